"""What the networks for an unknown phase share: log-densities as series in the angle, and phase-blind statistics."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from gr_amcdistill.likelihood import log_likelihoods
from gr_amcdistill.signals.constellations import constellation, is_linear

MAX_RADIUS, SECTORS = 2.0, 128
QUARTER_HARMONICS = np.arange(0, 52, 4)  # all that a constellation with four-fold symmetry has
LAG_STATISTICS = 14
# Templates are stored large and scaled down, so that training refines the log-densities and does not scramble them.
TEMPLATE_SCALE = 20


def as_tensor(array: np.ndarray) -> Tensor:
    return torch.tensor(array, dtype=torch.float32)


def linear_labels(labels: Sequence[str]) -> list[str]:
    return [label for label in labels if is_linear(label)] or ["QPSK"]


def log_densities(labels: Sequence[str], rings: int, levels: Sequence[tuple[float, float]]) -> np.ndarray:
    """Cosine series in the angle, at unit total power: [harmonics, rings, levels x classes].

    A level is an SNR in dB, and a factor by which the power of few symbols may misjudge their gain.
    """
    angles = 2 * np.pi * np.arange(SECTORS) / SECTORS
    cells = ((np.arange(rings)[:, None] + 0.5) * MAX_RADIUS / rings * np.exp(1j * angles)).reshape(-1, 1)
    tables = []
    for snr_db, gain in levels:
        noise = 1 / (1 + 10 ** (snr_db / 10))
        classes = [constellation(label) * gain * (1 - noise) ** 0.5 for label in labels]
        # A floor of outliers keeps a few stray symbols from outvoting the rest.
        tables.append(np.logaddexp(log_likelihoods(cells, noise, classes), -7))
    series = np.cos(np.outer(QUARTER_HARMONICS, angles)) * np.where(QUARTER_HARMONICS, 2, 1)[:, None] / SECTORS
    return np.einsum("ms,rsk->mrk", series, np.concatenate(tables, 1).reshape(rings, SECTORS, -1))


def best_and_behind(fits: Tensor, weight: Tensor | float) -> list[Tensor]:
    """From [N, levels, classes]: each level's best log-likelihood a symbol, and how far each class is behind it."""
    best = fits.max(2, keepdim=True).values
    return [best.flatten(1), ((best - fits).flatten(1) * weight * 10).log1p()]


def squashed(x: Tensor) -> Tensor:
    """Linear near zero and logarithmic beyond, since evidence spans orders of magnitude."""
    return x.sign() * x.abs().log1p()


def lag_statistics(i: Tensor, q: Tensor, power: Tensor) -> Tensor:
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
