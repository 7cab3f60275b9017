"""Gives a trained network more classes."""

from typing import cast

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy

from gr_amcdistill.datasets.reader import Dataset
from gr_amcdistill.datasets.split import in_batches
from gr_amcdistill.training.examples import as_pairs
from gr_amcdistill.training.networks.waveform import Waveform

_FRAMES, _DECAY = 1500, 2e-3


def add_classes(network: Waveform, dataset: Dataset, rows: np.ndarray) -> None:
    """The dataset's last classes, fitted to what the network already sees in some of those rows.

    Fine-tuning then starts near its end, and disturbs the old classes less.
    """
    layers = cast(nn.Sequential, network.head)
    old = cast(nn.Linear, layers[-1]).requires_grad_(False)
    rows = np.sort(np.random.default_rng(0).permutation(rows)[:_FRAMES])
    layers[-1] = nn.Identity()
    with torch.no_grad():
        features = torch.cat([network.eval()(as_pairs(dataset.frames(part))) for part in in_batches(rows, 16)])
    targets, old_logits = torch.from_numpy(dataset.posteriors[rows]).float(), old(features)
    change = nn.Linear(old.in_features, len(dataset.labels) - old.out_features)
    optimiser = torch.optim.LBFGS(change.parameters(), max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        logits = torch.cat([old_logits, old_logits.mean(1, keepdim=True) + change(features)], 1)
        value = cross_entropy(logits, targets) + _DECAY * change.weight.square().sum()
        value.backward()
        return value.detach()

    optimiser.step(loss)
    layers[-1] = new = nn.Linear(old.in_features, len(dataset.labels))
    with torch.no_grad():
        new.weight[:] = torch.cat([old.weight, old.weight.mean(0) + change.weight])
        new.bias[:] = torch.cat([old.bias, old.bias.mean() + change.bias])
