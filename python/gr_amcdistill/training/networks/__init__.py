"""The built-in networks. `NETWORKS` is the place to add one.

A network turns frames, float32 [N, frame_length, 2] of I and Q, into logits [N, K].
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from torch import nn

from gr_amcdistill.datasets.reader import Dataset
from gr_amcdistill.training.networks.compact import MAX_STRIDE, MAX_STRIDES, Compact
from gr_amcdistill.training.networks.histogram import PolarHistogram
from gr_amcdistill.training.networks.image import Image
from gr_amcdistill.training.networks.resnet import ResNet
from gr_amcdistill.training.networks.student import Student
from gr_amcdistill.training.networks.teacher import Teacher
from gr_amcdistill.training.networks.waveform import Waveform

NetworkBuilder = Callable[[Sequence[str], int], nn.Module]  # (labels, frame_length)

NETWORKS: dict[str, Callable[..., nn.Module]] = {
    "compact": Compact,
    "resnet": ResNet,
    "waveform": Waveform,
    "histogram": PolarHistogram,
    "teacher": Teacher,
    "student": Student,
    "lookup": Student,
}
IMAGE_NETWORKS = ("teacher", "student", "lookup")
_MOST_EXPERTS = 4


def default_network(dataset: Dataset) -> str:
    if dataset.header.input_kind == "samples":
        return "waveform" if dataset.header.extracted else "compact" if dataset.has_likelihood else "resnet"
    return "histogram" if dataset.conditions is None else "lookup"


def options_for(name: str, dataset: Dataset) -> dict[str, Any]:
    """Every option of a built-in network, at its default for this data. A model's file keeps these."""
    if name == "teacher":
        return vars(Image())
    if name == "student":
        return vars(Image()) | {"radius": 0.4, "edge": 0, "noise": 1e-3, "experts": 1}
    if name == "lookup":
        experts = 1 if dataset.conditions is None else min(_MOST_EXPERTS, len(np.unique(dataset.conditions)))
        image = Image(pixels=24, limit=1.75, ink=(1,), background=(0,), counts=True)
        return vars(image) | {"radius": None, "edge": 0, "noise": 0, "experts": experts}
    if name != "compact" or dataset.header.input_kind != "samples":
        return {}
    if not dataset.has_likelihood:
        return {"strides": [8], "unknown_channel": True, "waves": 32, "width": 96}
    p = dataset.parameters
    rates = np.unique(p["samples_per_symbol"])
    fits = len(rates) <= MAX_STRIDES and rates[-1] <= MAX_STRIDE and not (rates % 1).any()
    varies = any(np.ptp(p[key]) for key in ("amplitude", "phase"))
    strides = rates.astype(int).tolist() if fits else [8]
    return {"strides": strides, "unknown_channel": dataset.faded or varies, "waves": 32, "width": 96}
