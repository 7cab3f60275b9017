"""Splits a spectrogram into what is steady, and the regions where something comes and goes."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import ndimage, special

from gr_amcdistill import _native
from gr_amcdistill.receiver.bands import runs

_BLOCKS = 8
_CELL_ROWS, _CELL_BINS = _native.CELL_ROWS, _native.CELL_BINS
_LEVELS = 7  # of the sizes of rectangle, each way
_FALSE_ALARM = 1e-9  # in one cell
_LEAST_RISE = 1.8
# A pause of so many symbols is part of one transmission. A keyed carrier's narrow core makes its pauses long.
PAUSE_SYMBOLS = 60


class Region(NamedTuple):
    first: int
    last: int  # rows, without this one
    low: int
    high: int  # bins, likewise


def steady_spectrum(power: np.ndarray) -> tuple[np.ndarray, float]:
    """Each bin's mean, without the times at which it is unusually loud; and the fewest rows that this averages."""
    length = max(1, len(power) // _BLOCKS)
    blocks = power[: len(power) // length * length].reshape(-1, length, power.shape[1]).sum(axis=1)
    lowest, second = blocks[0], np.full_like(blocks[0], np.inf)
    for block in blocks[1:]:
        lowest, second = np.minimum(lowest, block), np.minimum(second, np.maximum(lowest, block))
    kept = blocks <= second * np.float32(np.exp(4.5 / np.sqrt(length)))
    spectrum = (blocks * kept).sum(axis=0, dtype=float) / (kept.sum(axis=0) * length)
    # Below this is rounding error, or digital silence.
    return spectrum + (1e-11 * float(blocks.max()) / length + 1e-30), 0.85 * len(power)


def find_regions(power: np.ndarray, steady: np.ndarray, averaged: float, held: np.ndarray) -> list[Region]:
    """Where `power` exceeds the steady spectrum by more than chance, in cells of any size and shape.

    Bins that are `held` by a known signal are not searched, though a burst may reach across them.
    """
    if len(power) < 2 * _CELL_ROWS:
        return []
    weights = (~held / (_CELL_ROWS * _CELL_BINS * steady)).astype(np.float32)
    found = _native.loud_cells(power, weights, _limits(averaged))
    if not found.any():
        return []
    for low, high in (runs(held) // _CELL_BINS).tolist():
        found[:, low : high + 1] |= (found[:, max(0, low - 1)] & found[:, min(high + 1, found.shape[1] - 1)])[:, None]
    return _regions(found, len(power))


@lru_cache(maxsize=64)
def _limits(averaged: float) -> np.ndarray:
    """What noise's sum over 4^i by 4^j cells seldom exceeds, allowing for the steady spectrum's own error."""
    spans = 4.0 ** np.arange(_LEVELS)
    rows, bins = _CELL_ROWS * spans[:, None], _CELL_BINS * spans
    terms = 0.95 * rows * (bins + 1) / 2
    error = 1 + 2.5 / np.sqrt(averaged * (bins + 1) / 2) + 1 / averaged
    means = np.maximum(_LEAST_RISE, special.gammainccinv(terms, _FALSE_ALARM) / terms * error)
    return (means * np.outer(spans, spans)).astype(np.float32)


def _regions(found: np.ndarray, rows: int) -> list[Region]:
    """Rectangles around what was found, joined wherever they touch. So a chirp's sweeps are one region."""
    # Labelling is slow, and two empty columns keep things apart as well as many.
    columns = np.flatnonzero(np.convolve(found.any(axis=0), [1, 1, 1])[1:-1])
    found = found[:, columns]
    places = ndimage.find_objects(ndimage.label(found, np.ones((3, 3)))[0])
    while True:
        reached = np.zeros_like(found)
        for rows_in, bins_in in places:
            found[rows_in, bins_in] = True
            pause = 1 + PAUSE_SYMBOLS // (2 * _CELL_BINS * (bins_in.stop - bins_in.start))
            reached[rows_in.start : rows_in.stop + pause, bins_in.start : bins_in.stop + 1] = True
        joined = ndimage.find_objects(ndimage.label(reached)[0] * found)
        if len(joined) == len(places):
            break
        places = joined
    return [
        Region(
            rows_in.start * _CELL_ROWS,
            rows if rows_in.stop == len(found) else rows_in.stop * _CELL_ROWS,
            int(columns[bins_in.start]) * _CELL_BINS,
            int(columns[bins_in.stop - 1] + 1) * _CELL_BINS,
        )
        for rows_in, bins_in in places
    ]
