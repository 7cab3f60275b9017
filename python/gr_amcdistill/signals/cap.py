"""Carrierless amplitude and phase modulation: symbols on a pair of real band-pass pulses, four samples each."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gr_amcdistill.signals.filters import root_raised_cosine

SAMPLES_PER_SYMBOL = 4
_ROLLOFF = 0.2
_CENTRE = 0.65  # in symbol rates, which leaves the band just clear of the LED's bias
_REACH = 12  # symbols either way


def pulses() -> np.ndarray:
    """The in-phase pulse and its Hilbert transform, float32 [samples, 2], with symbol time 0 at sample 48."""
    t = np.arange((2 * _REACH + 1) * SAMPLES_PER_SYMBOL) / SAMPLES_PER_SYMBOL - _REACH
    analytic = np.sqrt(2) * root_raised_cosine(t, _ROLLOFF) * np.exp(2j * np.pi * _CENTRE * t)
    return np.stack([analytic.real, -analytic.imag], 1).astype(np.float32)


class Windows:
    """Hands a filter the samples around each `step`th one, so its output has no delay but waits for what follows."""

    def __init__(self, before: int, after: int, dtype: type, step: int = 1) -> None:
        self._held: np.ndarray = np.zeros(before, dtype)
        self._length, self._step = before + 1 + after, step

    def stretch(self, samples: np.ndarray) -> np.ndarray:
        """The samples under all the windows that are now whole."""
        stream = np.concatenate([self._held, samples], dtype=self._held.dtype)
        count = max(0, (len(stream) - self._length) // self._step + 1)
        self._held = stream[count * self._step :].copy()
        return stream[: (count - 1) * self._step + self._length if count else 0]

    def rows(self, samples: np.ndarray) -> np.ndarray:
        """The same, as a view with one window a row."""
        if not len(stretch := self.stretch(samples)):
            return stretch.reshape(0, self._length)
        return sliding_window_view(stretch, self._length)[:: self._step]


class CapModulator:
    """Complex symbols to real samples of the same power. Symbol k peaks at sample 4k."""

    def __init__(self) -> None:
        self._windows = Windows(_REACH, _REACH, np.complex64)
        by_symbol = pulses().reshape(-1, SAMPLES_PER_SYMBOL, 2)[::-1]
        self._taps = by_symbol.transpose(0, 2, 1).reshape(-1, SAMPLES_PER_SYMBOL)

    def process(self, symbols: np.ndarray) -> np.ndarray:
        return (self._windows.rows(symbols).copy().view(np.float32) @ self._taps).ravel()


class CapDemodulator:
    """The pair of matched filters, read once a symbol."""

    def __init__(self) -> None:
        self._taps = pulses() / SAMPLES_PER_SYMBOL
        before = _REACH * SAMPLES_PER_SYMBOL
        self._windows = Windows(before, len(self._taps) - before - 1, np.float32, SAMPLES_PER_SYMBOL)

    def process(self, samples: np.ndarray) -> np.ndarray:
        return (self._windows.rows(samples).copy() @ self._taps).view(np.complex64).ravel()
