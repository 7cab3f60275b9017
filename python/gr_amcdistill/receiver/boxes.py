"""Rectangles of a spectrogram that may hold a signal, and when in a window a band is on."""

import math
from typing import NamedTuple

import numpy as np

from gr_amcdistill.receiver.bands import Hump, measured, runs
from gr_amcdistill.receiver.stretch import pooled
from gr_amcdistill.receiver.transients import PAUSE_SYMBOLS

LINE_BINS = 2.6  # a core narrower than this is a bare carrier's


class Box(NamedTuple):
    first: int
    last: int  # rows, without this one
    hump: Hump

    @property
    def rows(self) -> int:
        return self.last - self.first

    @property
    def centre(self) -> float:
        return (self.hump.low + self.hump.high) / 2

    def shared_rows(self, other: "Box") -> int:
        return min(self.last, other.last) - max(self.first, other.first)

    def shared_bins(self, other: "Box") -> float:
        return min(self.hump.high, other.hump.high) - max(self.hump.low, other.hump.low)


def bins_of(hump: Hump) -> slice:
    return slice(max(0, math.floor(hump.low)), math.ceil(hump.high))


def around(power: np.ndarray, boxes: list[Box]) -> Box:
    """One box in place of several that may be parts of one signal."""
    first, last = min(box.first for box in boxes), max(box.last for box in boxes)
    low, high = min(bins_of(box.hump).start for box in boxes), max(bins_of(box.hump).stop for box in boxes)
    floor = min(box.hump.floor for box in boxes)
    excess, inside = power[first:last, low:high].mean(axis=0) - floor, np.zeros(high - low, bool)
    for box in boxes:
        inside[bins_of(box.hump.moved(-low))] = True
    return Box(first, last, measured(excess * inside, floor, low))


def on_times(power: np.ndarray, box: Box, real: bool) -> list[Box]:
    """The box cut down to when its band is on. Pauses that belong to one transmission stay in."""
    hump, bins = box.hump, bins_of(box.hump)
    series = power[box.first : box.last, bins].sum(axis=1, dtype=float)
    noise = hump.floor * (bins.stop - bins.start)
    level = float(series @ series / (series.sum() + 1e-300))  # the mean while it is on, however briefly that is
    if real and len(series) >= 32 and hump.width > 16:
        # In a receiver's audio the floor may be its filter's stopband, so the quietest time shows the noise.
        quiet = float(np.sort(pooled(series, 4))[len(series) // 32])
        noise = max(noise, quiet) if level > 3 * quiet else noise
    step = math.log(max(level / noise, 1.2))
    length = min(len(series), 1 + 2 * int(60 / (step**2 * (hump.width + 1))))
    if length > 1:
        series = np.convolve(np.pad(series, length // 2, "reflect"), np.full(length, 1 / length), "valid")
    spans = runs(series[: box.rows] > max(level * math.exp(-step / 2), level / 100)).tolist()
    joined = spans[:1]
    for first, last in spans[1:]:
        if first - joined[-1][1] <= pause_rows(hump):
            joined[-1][1] = last
        else:
            joined.append([first, last])
    return [Box(box.first + first, box.first + last, hump) for first, last in joined]


def pause_rows(hump: Hump) -> float:
    """The longest pause within one transmission. A signal of one bin's width sends a symbol in two rows."""
    return max(1, 2 * PAUSE_SYMBOLS / hump.core)
