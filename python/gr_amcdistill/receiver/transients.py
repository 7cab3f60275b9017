"""Splits a spectrogram into what is steady, and the regions where something comes and goes."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import ndimage, special

from gr_amcdistill.receiver.bands import runs

_BLOCKS = 8
_CELL_ROWS, _CELL_BINS = 2, 4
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
    rows = len(power) // _CELL_ROWS
    if rows < 2:
        return []
    weights = (~held / (_CELL_ROWS * _CELL_BINS * steady)).astype(np.float32)
    cells = _halved(_halved(_halved(power, 0) * weights, 1), 1)
    found = np.zeros(cells.shape, bool)
    row_span = 1
    while len(cells) >= 2:
        wide, bin_span = cells, 1
        while True:
            limit = _limit(row_span * _CELL_ROWS, bin_span * _CELL_BINS, averaged) * row_span * bin_span
            if wide.max() > limit:
                loud = wide > limit
                whole = loud.repeat(row_span, 0).repeat(bin_span, 1)
                found[: len(whole), : whole.shape[1]] |= whole
                # Left in, a strong burst would light the larger cells around it too.
                wide[loud] = row_span * bin_span
                if bin_span > 1:
                    cells[loud.repeat(bin_span, 1)] = row_span
            if wide.shape[1] < 4 or wide.shape[1] % 4:
                break
            wide, bin_span = _halved(_halved(wide, 1), 1), bin_span * 4
        cells, row_span = _halved(_halved(cells, 0), 0), row_span * 4
    if not found.any():
        return []
    for low, high in (runs(held) // _CELL_BINS).tolist():
        found[:, low : high + 1] |= (found[:, max(0, low - 1)] & found[:, min(high + 1, found.shape[1] - 1)])[:, None]
    return _regions(found, len(power))


def _halved(cells: np.ndarray, axis: int) -> np.ndarray:
    """Sums of pairs."""
    return cells[:, :-1:2] + cells[:, 1::2] if axis else cells[:-1:2] + cells[1::2]


@lru_cache(maxsize=1024)
def _limit(rows: int, bins: int, averaged: float) -> float:
    """What noise's mean over a cell seldom exceeds, allowing for the steady spectrum's own error."""
    terms = 0.95 * rows * (bins + 1) / 2
    error = 1 + 2.5 / np.sqrt(averaged * (bins + 1) / 2) + 1 / averaged
    return max(_LEAST_RISE, float(special.gammainccinv(terms, _FALSE_ALARM) / terms * error))


def _regions(found: np.ndarray, rows: int) -> list[Region]:
    """Rectangles around what was found, joined wherever they touch. So a chirp's sweeps are one region."""
    # Labelling is slow, and two empty columns keep things apart as well as many.
    columns = np.flatnonzero(np.convolve(found.any(axis=0), [1, 1, 1], "same"))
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
