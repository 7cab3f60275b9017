"""A network for recovered symbols: any number of them, at unknown phase and gain.

A linear layer on a histogram of symbols is a log-likelihood if its weights are a log-density.
So that layer starts as each class's log-density at several noise levels, and is tried at every rotation.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from gr_amcdistill.training.networks import polar
from gr_amcdistill.training.networks.head import perceptron
from gr_amcdistill.training.networks.polar import MAX_RADIUS, QUARTER_HARMONICS, SECTORS, TEMPLATE_SCALE, as_tensor

_RINGS = 48
_HARMONICS = np.concatenate([QUARTER_HARMONICS, [1, 2, 3, 6, 7, 10]])
_ROTATIONS = 48  # in a quarter turn
_LEVELS = [(snr_db, 1) for snr_db in (3, 6, 9, 11.5, 14, 16, 18, 21, 25)]
_PROFILES, _SHAPES = 4, 24  # learned functions of the radius: for each harmonic's strength, and for the radius alone


class PolarHistogram(nn.Module):
    """Symbols that are exactly zero are padding, and do not count."""

    learning_rate = 3e-3
    preprocessing = "unit_power"
    transform: Tensor
    rotations: Tensor

    def __init__(self, labels: Sequence[str], frame_length: int) -> None:
        super().__init__()
        linear = polar.linear_labels(labels)
        self._classes = len(linear)
        sector_phases = np.outer(_HARMONICS, 2 * np.pi * np.arange(SECTORS) / SECTORS)
        turn_phases = np.outer(np.pi / 2 * np.arange(_ROTATIONS) / _ROTATIONS, QUARTER_HARMONICS)
        self.register_buffer("transform", as_tensor(np.stack([np.cos(sector_phases), np.sin(sector_phases)], 1)))
        self.register_buffer("rotations", as_tensor(np.stack([np.cos(turn_phases), np.sin(turn_phases)], 2)))
        self.templates = nn.Parameter(as_tensor(polar.log_densities(linear, _RINGS, _LEVELS) * TEMPLATE_SCALE))

        rings = (np.arange(_RINGS)[:, None] + 0.5) / _RINGS
        bumps = np.exp(-(((rings - np.linspace(0.25, 0.7, _PROFILES)) / 0.12) ** 2))
        self.profiles = nn.Parameter(as_tensor(np.tile(bumps, (len(_HARMONICS), 1, 1))))
        self.shapes = nn.Parameter(as_tensor(np.cos(np.pi * rings * np.arange(1, _SHAPES + 1))))
        statistics = (
            len(_LEVELS) * (self._classes + 1) + len(_HARMONICS) * _PROFILES + _SHAPES + polar.LAG_STATISTICS + 1
        )
        self.head = perceptron(statistics, 256, len(labels))

    def forward(self, frames: Tensor) -> Tensor:
        i, q = frames.permute(2, 0, 1).contiguous()
        power = i * i + q * q
        present = power.sign()
        count = present.sum(1, keepdim=True).clamp(min=1)
        scale = (power.sum(1, keepdim=True) / count + 1e-30).rsqrt()
        i, q, power = i * scale, q * scale, power * (scale * scale)

        histogram = self._histogram(i, q, power, present / count)
        harmonics = torch.einsum("mps,nrs->nmpr", self.transform, histogram)
        weight = count.sqrt()  # makes each statistic's sampling noise the same at any count
        strengths = (torch.einsum("nmpr,mrk->nmpk", harmonics, self.profiles).square().sum(2) + 1e-9).sqrt()
        statistics = [
            *self._fits(harmonics[:, : len(QUARTER_HARMONICS)], weight),
            (strengths.flatten(1) * weight).log1p(),
            harmonics[:, 0, 0] @ self.shapes,
            polar.squashed(polar.lag_statistics(i, q, power) / weight),
            count.log(),
        ]
        return self.head(torch.cat(statistics, 1))

    def _histogram(self, i: Tensor, q: Tensor, power: Tensor, shares: Tensor) -> Tensor:
        # ONNX's atan2 is wrong on the axes, where 8-bit samples often land.
        angle = (q / (i.abs() + 1e-12)).atan() * (SECTORS / 2 / math.pi)
        sector = (torch.where(i < 0, SECTORS / 2 - angle, angle) + 0.5).floor()
        ring = (power.sqrt() * (_RINGS / MAX_RADIUS)).floor().clamp(max=_RINGS - 1)
        cell = (ring * SECTORS + torch.where(sector < 0, sector + SECTORS, sector)).long()
        empty = shares.new_zeros(shares.shape[0], _RINGS * SECTORS)
        # The clamp keeps a NaN's index in range; the classifier then discards that frame.
        return empty.scatter_add(1, cell.clamp(0, _RINGS * SECTORS - 1), shares).reshape(-1, _RINGS, SECTORS)

    def _fits(self, harmonics: Tensor, weight: Tensor) -> list[Tensor]:
        series = torch.einsum("nmpr,mrk->nkmp", harmonics, self.templates / TEMPLATE_SCALE)
        turned = series.flatten(2) @ self.rotations.flatten(1).T
        return polar.best_and_behind(turned.max(2).values.reshape(-1, len(_LEVELS), self._classes), weight)
