"""Where in frequency a signal may be: bands that stand above the spectrum on both sides."""

from typing import NamedTuple

import numpy as np
from scipy import fft

from gr_amcdistill.receiver.stretch import Stretch, pooled, squared

_FINEST_CELL = 12  # bins; the narrowest band is 8 cells, which is about 100 symbols
_WIDTHS = (8, 10, 12, 14, 16, 19, 23, 27)  # in cells, whose size then grows fourfold
_WIDEST = 0.72  # of the spectrum; a wider band leaves no floor to compare it with
_PAD = 48


class Band(NamedTuple):
    centre: float
    width: float
    contrast: float = 1  # its level over that of its higher side
    strength: float = 0

    def shared(self, other: "Band") -> float:
        """The width that both cover."""
        return min(self.width, other.width, max(0, (self.width + other.width) / 2 - abs(self.centre - other.centre)))

    def resembles(self, other: "Band") -> bool:
        return self.shared(other) > 0.55 * max(self.width, other.width)


def whole_band(stretch: Stretch) -> Band:
    return Band(stretch.centre, 0.85 / stretch.step)


def find_bands(stretch: Stretch, limit: int) -> list[Band]:
    """Up to `limit` bands, strongest first. One may lie inside another, as a signal does in a receiver's passband."""
    if len(stretch.samples) < 12 * _FINEST_CELL:
        return []
    cells, size = pooled(fft.fftshift(squared(stretch.spectrum)), _FINEST_CELL), _FINEST_CELL
    found = []
    while len(cells) * _WIDEST >= _WIDTHS[0]:
        found.append(_boxes(cells, size))
        cells, size = pooled(cells, 4), size * 4
    scores, middles, widths, contrasts = np.concatenate(found, axis=1)
    centres = stretch.centre + (middles - len(stretch.spectrum) // 2) * stretch.bin_width
    widths = widths * stretch.bin_width

    bands: list[Band] = []
    while len(bands) < limit and scores.any():
        best = scores.argmax()
        band = Band(float(centres[best]), float(widths[best]), float(contrasts[best]), float(scores[best]))
        bands.append(band)
        shared = (widths + band.width) / 2 - abs(centres - band.centre)
        scores[(shared > 0.3 * band.width) & (widths > 0.6 * band.width) & (widths < band.width / 0.6)] = 0
    return bands


def _boxes(cells: np.ndarray, size: int) -> np.ndarray:
    """Score, middle bin, width in bins and contrast of every box that stands out by more than chance."""
    # Means of logarithms make light of spurs, and fall fast once a box reaches past its signal.
    logs = np.log(cells + (1e-9 * cells.max() + 1e-30))
    sums = np.append(0, np.cumsum(logs.take(np.arange(-_PAD, len(logs) + _PAD), mode="wrap"), dtype=float))
    boxes = [np.empty((4, 0))]
    for width in (width for width in _WIDTHS if width <= len(cells) * _WIDEST):
        side = width // 4
        sides = (sums[side:] - sums[:-side]) / side
        # The lower of two steps outwards, so that neither a slow roll-off nor a neighbour hides the floor.
        valleys = np.minimum(sides[:-side], sides[side:])
        floor = np.maximum(valleys[_PAD - 2 * side :][: len(logs)], valleys[_PAD + width :][: len(logs)])
        level = (sums[_PAD + width :][: len(logs)] - sums[_PAD:][: len(logs)]) / width
        starts = np.flatnonzero(level - floor > 0.1 + 5 / np.sqrt(side * size))
        level, floor = np.exp(level[starts]), np.exp(floor[starts])
        # Power over the floor, with a lean to the narrow: a signal then comes before the passband around it.
        score = (level - floor) * (width * size) ** 0.75
        boxes.append(np.stack([score, (starts + width / 2) * size, np.full(len(starts), width * size), level / floor]))
    return np.concatenate(boxes, axis=1)
