"""What can be said of one window from its own rows alone: its power, and the steady part of that."""

from typing import NamedTuple

import numpy as np

from gr_amcdistill.receiver.stretch import pooled
from gr_amcdistill.receiver.transients import steady_spectrum


class Survey(NamedTuple):
    """Its bins start at the spectrogram's `cut`, and for most real signals leave out the negative frequencies."""

    first: int  # in the spectrogram, of its first row
    power: np.ndarray  # [rows, bins]
    steady: np.ndarray
    averaged: float  # the rows in that
    cut: int
    real: bool

    @property
    def last(self) -> int:
        return self.first + len(self.power)


def surveyed(first: int, power: np.ndarray, real: bool) -> Survey:
    size, (steady, averaged) = power.shape[1], steady_spectrum(power)
    steady += _stopband(steady, real)
    if real and not _reaches_zero(steady[size // 2 :]):
        return Survey(first, power[:, size // 2 :], steady[size // 2 :], averaged, size // 2, real)
    if cut := 0 if real else _cut(steady):
        power, steady = np.roll(power, -cut, axis=1), np.roll(steady, -cut)
    return Survey(first, power, steady, averaged, cut, real)


def _stopband(steady: np.ndarray, real: bool) -> float:
    """A level so far under the broad parts of a spectrum that only a filter's ripples are below it."""
    ordered = np.sort(steady)
    broad, narrow = ordered[3 * len(steady) // 4], ordered[-1 - len(steady) // 32]
    return float(max(1e-4 * broad, (2e-4 if real else 6e-6) * narrow))


def _reaches_zero(positive: np.ndarray) -> bool:
    """Whether a real signal is its own other half, as BPSK at baseband is. Audio is weak near 0 Hz."""
    levels = pooled(positive[2:], min(4, len(positive) // 4))
    return bool(positive[2:4].min() > max(0.4 * np.sort(levels)[-1 - len(levels) // 64], 4 * levels.min()))


def _cut(steady: np.ndarray) -> int:
    """Where to open the spectrum's circle: at its ends, unless a signal lies across them."""
    size = max(1, len(steady) // 128)
    levels = pooled(steady, size)
    ends = sorted([levels[0], levels[-1]])
    across = ends[0] > 2.5 * np.sort(levels)[len(levels) // 10] and ends[1] < 5 * ends[0]
    return int(levels.argmin()) * size + size // 2 if across else 0
