"""Where in time a signal may be: spans in which a band's power is steady."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gr_amcdistill.receiver.bands import Band
from gr_amcdistill.receiver.stretch import Stretch, pooled, squared

_BLOCK = 12  # samples at the band's own rate, so about as many symbols
_MIN_BLOCKS = 7
_MIN_STEP = 0.5  # in natural log of power, 2.2 dB
_DEPTH = 2


class Span(NamedTuple):
    start: float
    end: float
    level: float  # natural log of its power


def steady_spans(stretch: Stretch, band: Band) -> list[Span]:
    """The stretch cut wherever the band's power steps, most energy first. Spans too short to name are left out."""
    inside = stretch.narrowed(band.centre, band.width)
    powers = pooled(squared(inside.samples), _BLOCK)
    if len(powers) < _MIN_BLOCKS:
        return []
    levels = np.log(powers + (1e-6 * powers.max() + 1e-30))
    times = stretch.start + np.arange(len(levels) + 1) * _BLOCK * inside.step
    times[-1] = stretch.start + stretch.duration
    spans = [Span(times[a], times[b], float(levels[a:b].mean())) for a, b in _cut(levels, 0, len(levels), _DEPTH)]
    return sorted(spans, key=lambda span: -span.level - np.log(span.end - span.start))


def _cut(levels: np.ndarray, first: int, last: int, depth: int) -> list[tuple[int, int]]:
    if last - first < _MIN_BLOCKS:
        return []
    loud = _loud(levels[first:last]) if depth else None
    if loud is None:
        return [(first, last)]
    edges = (first + np.concatenate([[0], np.flatnonzero(np.diff(loud)) + 1, [len(loud)]])).tolist()
    return [span for a, b in pairwise(edges) for span in _cut(levels, a, b, depth - 1)]


def _moving_mean(values: np.ndarray, width: int) -> np.ndarray:
    sums, places = np.append(0, np.cumsum(values, dtype=float)), np.arange(len(values))
    first, last = np.maximum(places - width // 2, 0), np.minimum(places + width // 2 + 1, len(values))
    return (sums[last] - sums[first]) / (last - first)


def _loud(levels: np.ndarray) -> np.ndarray | None:
    """Which blocks are at the higher of two levels, or None if there is only one."""
    ordered = np.sort(_moving_mean(levels, 5))
    # Otsu's threshold, among those that leave a real step between the two groups.
    below, sums = np.arange(1, len(ordered)), np.cumsum(ordered)
    low, high = sums[:-1] / below, (sums[-1] - sums[:-1]) / below[::-1]
    best = (below * below[::-1] * (high - low) ** 2 * (high - low >= _MIN_STEP)).argmax()
    step = high[best] - low[best]
    if step < _MIN_STEP:
        return None
    # A small step needs a long average, or noise would chop the span up.
    smooth = _moving_mean(levels, 2 * int(min(2 + 6 / step**2, 20)) + 1)
    loud = smooth > (low[best] + high[best]) / 2
    return loud if loud.any() and not loud.all() else None
