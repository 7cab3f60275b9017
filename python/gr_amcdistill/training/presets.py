"""The settings that a run has unless it is given others, and how each preset learns."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import nn


def _adamw(network: nn.Module) -> torch.optim.Optimizer:
    # Decay would pull the filters and log-densities from where theory started them, so only dense layers have it.
    dense = {id(layer.weight) for layer in network.modules() if isinstance(layer, nn.Linear)}
    groups = [
        {"params": [p for p in network.parameters() if (id(p) in dense) == decays], "weight_decay": 0.05 * decays}
        for decays in (True, False)
    ]
    return torch.optim.AdamW(groups, fused=True)


def _sgd(network: nn.Module) -> torch.optim.Optimizer:
    return torch.optim.SGD(network.parameters(), momentum=0.9, weight_decay=5e-4)


def _warm_up_then_cosine(share: float, epoch: int) -> float:
    return min(share / 0.05, (1 + math.cos(math.pi * share)) / 2)


class Preset(NamedTuple):
    network: str | None  # None picks by the data
    attack: str  # for the adversarial methods
    epochs: int
    batch_size: int | None  # None is the network's own
    learning_rate: float | None  # likewise
    optimiser: Callable[[nn.Module], torch.optim.Optimizer]
    schedule: Callable[[float, int], float]  # (share of the run, finished epochs) -> share of the learning rate


PRESETS = {
    "default": Preset(None, "pgd-3", 10, None, None, _adamw, _warm_up_then_cosine),
    "paper": Preset("resnet", "pgd", 100, 1024, 0.01, _sgd, lambda share, epoch: 0.95**epoch),
}
