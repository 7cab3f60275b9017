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
from gr_amcdistill.training.networks.resnet import ResNet

NetworkBuilder = Callable[[Sequence[str], int], nn.Module]  # (labels, frame_length)

NETWORKS: dict[str, NetworkBuilder] = {"compact": Compact, "resnet": ResNet, "histogram": PolarHistogram}
DEFAULT_NETWORKS = {"samples": "compact", "symbols": "histogram"}


def options_for(name: str, dataset: Dataset) -> dict[str, Any]:
    """What a built-in network takes from the data that it will learn. A model's file keeps these."""
    if name != "compact" or dataset.header.input_kind != "samples":
        return {}
    p = dataset.parameters
    rates = np.unique(p["samples_per_symbol"])
    fits = len(rates) <= MAX_STRIDES and rates[-1] <= MAX_STRIDE and not (rates % 1).any()
    varies = any(np.ptp(p[key]) for key in ("amplitude", "phase"))
    return {"strides": rates.astype(int).tolist() if fits else [8], "unknown_channel": dataset.faded or varies}
