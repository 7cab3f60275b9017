"""Pulse shapes, and filters that can be read between samples."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from gr_amcdistill import _native

# Reading at the nearest of this many times a symbol errs by about -60 dB.
_PHASES = 512


def root_raised_cosine(t: np.ndarray, rolloff: float) -> np.ndarray:
    """The pulse of unit energy, at times `t` in symbols."""
    # The usual quotient has removable poles. This form, from the spectrum's three parts, has none.
    shoulders = sum(np.cos(np.pi * (t + side / 4)) * np.sinc(rolloff * t + side / 4) for side in (-1, 1))
    return (1 - rolloff) * np.sinc((1 - rolloff) * t) + rolloff * shoulders


def filter_bank(response: Callable[[np.ndarray], np.ndarray], half_width: float, phases: int = _PHASES) -> np.ndarray:
    """A response that lasts `half_width` input samples either way, tabulated for `filter_at`."""
    taps = math.ceil(2 * half_width / _native.TAP_MULTIPLE) * _native.TAP_MULTIPLE
    times = np.arange(phases)[:, None] / phases + taps // 2 - 1 - np.arange(taps)
    return np.repeat(response(times).astype(np.float32)[..., None], 2, axis=2)


def filter_at(samples: np.ndarray, bank: np.ndarray, start: ArrayLike, step: ArrayLike, count: int) -> np.ndarray:
    """y[k] = sum_n samples[n] h(start + k step - n), along the last axis, with zeros past its ends."""
    rows = np.atleast_2d(samples)
    output = _native.filter_at(rows, bank, np.full(len(rows), start, float), np.full(len(rows), step, float), count)
    return output if samples.ndim == 2 else output[0]


def _pulse_half_width(rolloff: float) -> int:
    """Symbols either way that hold interference between symbols near -50 dB. Tails grow as roll-off falls."""
    return 4 * max(2, math.ceil(0.69 / max(rolloff, 0.05)))


@lru_cache(maxsize=64)
def pulse_tails(rolloff: float) -> np.ndarray:
    """The pulse's energy beyond 0, 1, 2... symbols on one side, as far as our filters reach."""
    times = (np.arange(32 * _pulse_half_width(rolloff)) + 0.5) / 32
    within = np.cumsum(root_raised_cosine(times, rolloff) ** 2)[31::32] / 32
    return np.maximum(0.5 - np.append(0, within), 0)


@lru_cache(maxsize=64)
def shaping_bank(rolloff: float) -> np.ndarray:
    """Turns symbols into samples of the same power."""
    return filter_bank(lambda t: root_raised_cosine(t, rolloff), _pulse_half_width(rolloff))


@lru_cache(maxsize=64)
def matched_bank(samples_per_symbol: float, rolloff: float) -> np.ndarray:
    """Turns samples back into symbols. White noise leaves it with 1 / samples_per_symbol of its variance."""
    return filter_bank(
        lambda n: root_raised_cosine(n / samples_per_symbol, rolloff) / samples_per_symbol,
        _pulse_half_width(rolloff) * samples_per_symbol,
        phases=2 ** max(0, math.ceil(math.log2(_PHASES / samples_per_symbol))),
    )


@lru_cache(maxsize=1)
def interpolation_bank() -> np.ndarray:
    """Reads between samples. Flat to 0.4 of the sample rate."""
    half_width = 12
    return filter_bank(lambda t: np.sinc(t) * np.i0(7 * np.sqrt(1 - (t / half_width) ** 2)) / np.i0(7), half_width)


class Interpolator:
    """An endless input, filtered and read every `step` of its samples, with no start-up transient.

    The first output falls on an input sample, or `delay` input samples before one.
    """

    def __init__(self, draw: Callable[[int], np.ndarray], bank: np.ndarray, step: float, delay: float = 0) -> None:
        self._draw, self._bank, self._step = draw, bank, step
        self._reach = bank.shape[1] // 2 + 2
        self._input = np.empty(0, np.complex64)
        self._time = self._reach - delay

    def read(self, count: int) -> np.ndarray:
        end = self._time + count * self._step
        if (missing := int(end) + self._reach - len(self._input)) > 0:
            self._input = np.concatenate([self._input, self._draw(missing)], dtype=np.complex64)
        output = filter_at(self._input, self._bank, self._time, self._step, count)
        used = max(0, int(end) - self._reach)
        self._input, self._time = self._input[used:], end - used
        return output


def phasor(turns: np.ndarray) -> np.ndarray:
    """exp(2 pi j turns) as complex64, accurate however many whole turns there are."""
    angle = (turns - np.rint(turns)).astype(np.float32) * np.float32(2 * np.pi)
    result = np.empty(angle.shape, np.complex64)
    result.real, result.imag = np.cos(angle), np.sin(angle)
    return result
