"""The underwater link's receiver: an LMS-Volterra equaliser, the matched filters, and an LMS symbol equaliser."""

from functools import lru_cache
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from gr_amcdistill.errors import AmcError, check_choice, check_number
from gr_amcdistill.signals.cap import CapDemodulator, CapModulator, Windows
from gr_amcdistill.signals.transmitter import Transmitter
from gr_amcdistill.signals.underwater import WATER, UnderwaterChannel, UnderwaterSettings

_SAMPLE_REACH, _SYMBOL_REACH = 10, 5  # taps either way
# Every product of two or three among a sample and its two neighbours.
_PRODUCTS = [group for order in (2, 3) for group in combinations_with_replacement((-1, 0, 1), order)]
_TRAINING_SYMBOLS, _TRAINING_SEED = 2**14, 2**33
_BLOCK, _PASSES = 64, 12


def volterra_terms(windows: np.ndarray) -> np.ndarray:
    """What the waveform equaliser weighs, for each row of samples: those, their products, and a constant."""
    products = [np.prod([windows[:, _SAMPLE_REACH + lag] for lag in group], 0) for group in _PRODUCTS]
    return np.vstack([windows.T, *products, np.ones(len(windows), windows.dtype)]).T


def least_mean_squares(terms: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Weights learned by block LMS, with a step that shrinks to nothing.

    The terms are whitened first. Neighbouring samples are so alike that it would otherwise need millions of them.
    """
    wide = terms.astype(np.result_type(terms, float))
    powers, directions = np.linalg.eigh(wide.conj().T @ wide / len(wide))
    whitening = directions / np.sqrt(np.maximum(powers, 1e-7 * powers[-1]))
    white, weights = wide @ whitening, np.zeros(terms.shape[1], wide.dtype)
    starts = np.tile(np.arange(0, len(terms), _BLOCK), _PASSES)
    for start, step in zip(starts, np.linspace(0.02 / _BLOCK, 0, len(starts)), strict=True):
        block = white[start : start + _BLOCK]
        weights += step * ((wanted[start : start + _BLOCK] - block @ weights) @ block.conj())
    return (whitening @ weights).astype(terms.dtype)


@lru_cache(maxsize=8)
def _trained(settings: tuple[tuple[str, Any], ...]) -> tuple[float, np.ndarray, np.ndarray]:
    """The gain that gives unit power, and both equalisers' weights."""
    symbols, _ = Transmitter("cikd", samples_per_symbol=1, frame_length=128, seed=_TRAINING_SEED).read(
        _TRAINING_SYMBOLS
    )
    sent = CapModulator().process(symbols)
    received, _ = UnderwaterChannel(**dict(settings)).process(sent)
    if not received.std() > 1e-12:
        raise AmcError("no light comes through so much water, so the equalisers cannot be trained.")
    gain = 1 / float(received.std())
    terms = volterra_terms(Windows(_SAMPLE_REACH, _SAMPLE_REACH, np.float32).rows(gain * received))
    volterra = least_mean_squares(terms, sent[: len(terms)])
    rough = Windows(_SYMBOL_REACH, _SYMBOL_REACH, np.complex64).rows(CapDemodulator().process(terms @ volterra))
    return gain, volterra, least_mean_squares(rough, symbols[: len(rough)])


class CapReceiver:
    """The photodiode's samples to symbols. Symbol k is the one that was sent as k.

    Both equalisers learn from known symbols at `training_mv`, and are then frozen. So the symbols have unit power
    at that drive, and follow it elsewhere. `water` has the `WATER` settings of the link that trains them.
    """

    def __init__(self, training_mv: float = 900, **water: Any) -> None:
        water = {check_choice("setting of the receiver", key, WATER): value for key, value in water.items()}
        settings = UnderwaterSettings(check_number("training_mv", training_mv, 100, 1200), seed=_TRAINING_SEED, **water)
        self._gain, self._volterra, self._taps = _trained(tuple(vars(settings).items()))
        self._samples = Windows(_SAMPLE_REACH, _SAMPLE_REACH, np.float32)
        self._demodulator = CapDemodulator()
        self._symbols = Windows(_SYMBOL_REACH, _SYMBOL_REACH, np.complex64)

    def process(self, samples: np.ndarray) -> np.ndarray:
        # Cubes of absurd samples overflow, and the classifier gives those frames no label.
        with np.errstate(over="ignore", invalid="ignore"):
            waveform = volterra_terms(self._samples.rows(self._gain * samples)) @ self._volterra
            return self._symbols.rows(self._demodulator.process(waveform)).copy() @ self._taps
