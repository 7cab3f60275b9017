"""A network for recovered symbols: any number of them, at unknown phase and gain.

A linear layer on a histogram of symbols is a log-likelihood if its weights are a log-density.
So that layer starts as each class's log-density at several noise levels, and is tried at every rotation.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from gr_amcdistill.likelihood import log_likelihoods
from gr_amcdistill.signals.constellations import LINEAR_LABELS, constellation
from gr_amcdistill.training.networks.head import perceptron

_RINGS, _SECTORS, _MAX_RADIUS = 48, 128, 2.0
_QUARTER_HARMONICS = np.arange(0, 52, 4)  # all that a constellation with four-fold symmetry has
_OTHER_HARMONICS = np.array([1, 2, 3, 6, 7, 10])
_HARMONICS = np.concatenate([_QUARTER_HARMONICS, _OTHER_HARMONICS])
_ROTATIONS = 48  # in a quarter turn
_SNRS_DB = np.array([3, 6, 9, 11.5, 14, 16, 18, 21, 25])
_PROFILES, _SHAPES = 4, 24  # learned functions of the radius: for each harmonic's strength, and for the radius alone
_LAG_STATISTICS = 14


def _tensor(array: np.ndarray) -> Tensor:
    return torch.tensor(array, dtype=torch.float32)


def _log_densities(labels: Sequence[str]) -> np.ndarray:
    """Cosine series in the angle, at unit total power: [harmonics, rings, noise levels x classes]."""
    angles = 2 * np.pi * np.arange(_SECTORS) / _SECTORS
    cells = ((np.arange(_RINGS)[:, None] + 0.5) * _MAX_RADIUS / _RINGS * np.exp(1j * angles)).reshape(-1, 1)
    tables = []
    for noise in 1 / (1 + 10 ** (_SNRS_DB / 10)):
        classes = [constellation(label) * math.sqrt(1 - noise) for label in labels]
        # A floor of outliers keeps a few stray symbols from outvoting the rest.
        tables.append(np.logaddexp(log_likelihoods(cells, noise, classes), -7))
    series = np.cos(np.outer(_QUARTER_HARMONICS, angles)) * np.where(_QUARTER_HARMONICS, 2, 1)[:, None] / _SECTORS
    return np.einsum("ms,rsk->mrk", series, np.concatenate(tables, 1).reshape(_RINGS, _SECTORS, -1))


def _squashed(x: Tensor) -> Tensor:
    """Linear near zero and logarithmic beyond, since evidence spans orders of magnitude."""
    return x.sign() * x.abs().log1p()


def _lag_statistics(i: Tensor, q: Tensor, power: Tensor) -> Tensor:
    """Sums over neighbouring symbols. They show the memory of FSK, OQPSK and pi/4-DQPSK, which a histogram hides."""
    sums = []
    scale = (power + 0.05).rsqrt()
    i, q = i * scale, q * scale
    for lag in (1, 2):
        real = i[:, lag:] * i[:, :-lag] + q[:, lag:] * q[:, :-lag]
        imag = q[:, lag:] * i[:, :-lag] - i[:, lag:] * q[:, :-lag]
        for doubling in range(3):
            if doubling:
                real, imag = (real - imag) * (real + imag), 2 * real * imag
            sums += [real.sum(1), imag.sum(1).abs()]
        sums.append((power[:, lag:] * (power[:, :-lag] - 1)).sum(1))
    return torch.stack(sums, 1)


class PolarHistogram(nn.Module):
    """Symbols that are exactly zero are padding, and do not count."""

    learning_rate = 3e-3
    preprocessing = "unit_power"
    transform: Tensor
    rotations: Tensor

    def __init__(self, labels: Sequence[str], frame_length: int) -> None:
        super().__init__()
        linear = [label for label in labels if label in LINEAR_LABELS] or ["QPSK"]
        self._classes = len(linear)
        sector_phases = np.outer(_HARMONICS, 2 * np.pi * np.arange(_SECTORS) / _SECTORS)
        turn_phases = np.outer(np.pi / 2 * np.arange(_ROTATIONS) / _ROTATIONS, _QUARTER_HARMONICS)
        self.register_buffer("transform", _tensor(np.stack([np.cos(sector_phases), np.sin(sector_phases)], 1)))
        self.register_buffer("rotations", _tensor(np.stack([np.cos(turn_phases), np.sin(turn_phases)], 2)))
        # Stored large and scaled down, so that training refines the log-densities and does not scramble them.
        self.templates = nn.Parameter(_tensor(_log_densities(linear) * 20))

        rings = (np.arange(_RINGS)[:, None] + 0.5) / _RINGS
        bumps = np.exp(-(((rings - np.linspace(0.25, 0.7, _PROFILES)) / 0.12) ** 2))
        self.profiles = nn.Parameter(_tensor(np.tile(bumps, (len(_HARMONICS), 1, 1))))
        self.shapes = nn.Parameter(_tensor(np.cos(np.pi * rings * np.arange(1, _SHAPES + 1))))
        statistics = len(_SNRS_DB) * (self._classes + 1) + len(_HARMONICS) * _PROFILES + _SHAPES + _LAG_STATISTICS + 1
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
            *self._fits(harmonics[:, : len(_QUARTER_HARMONICS)], weight),
            (strengths.flatten(1) * weight).log1p(),
            harmonics[:, 0, 0] @ self.shapes,
            _squashed(_lag_statistics(i, q, power) / weight),
            count.log(),
        ]
        return self.head(torch.cat(statistics, 1))

    def _histogram(self, i: Tensor, q: Tensor, power: Tensor, shares: Tensor) -> Tensor:
        # ONNX's atan2 is wrong on the axes, where 8-bit samples often land.
        angle = (q / (i.abs() + 1e-12)).atan() * (_SECTORS / 2 / math.pi)
        sector = (torch.where(i < 0, _SECTORS / 2 - angle, angle) + 0.5).floor()
        ring = (power.sqrt() * (_RINGS / _MAX_RADIUS)).floor().clamp(max=_RINGS - 1)
        cell = (ring * _SECTORS + torch.where(sector < 0, sector + _SECTORS, sector)).long()
        empty = shares.new_zeros(shares.shape[0], _RINGS * _SECTORS)
        # The clamp keeps a NaN's index in range; the classifier then discards that frame.
        return empty.scatter_add(1, cell.clamp(0, _RINGS * _SECTORS - 1), shares).reshape(-1, _RINGS, _SECTORS)

    def _fits(self, harmonics: Tensor, weight: Tensor) -> list[Tensor]:
        """At each noise level, the best class's log-likelihood a symbol, and how far each class is behind it."""
        series = torch.einsum("nmpr,mrk->nkmp", harmonics, self.templates / 20)
        turned = series.flatten(2) @ self.rotations.flatten(1).T
        fits = turned.max(2).values.reshape(-1, len(_SNRS_DB), self._classes)
        best = fits.max(2, keepdim=True).values
        return [best.flatten(1), ((best - fits).flatten(1) * weight * 10).log1p()]
