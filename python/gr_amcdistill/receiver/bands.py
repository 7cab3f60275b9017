"""Where in frequency a signal may be: humps that stand above the floor of a mean spectrum."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

_WIDTHS = np.array([1, 3, 9, 27, 81])[:, None]  # of the smoothings, in bins
_SURE = 3  # standard deviations
_RISE = 0.2  # in natural log of power: where a hump begins
_CONTRAST, _INNER_CONTRAST = 0.35, 0.7  # what it must surely reach, from the floor and from another hump
_VALLEY = 1.1  # the depth that may part two signals
_SLOPE = 3.2  # the most that a floor is taken to rise across the spectrum, 14 dB
_NOTCH = 0.07  # of both neighbours' widths; so narrow a gap is OFDM's empty middle, or an echo's null
_SAME_WIDTH = 0.7
_BROAD, _BODY = 100, 0.55  # A hump of more bins that is mostly lower is a swell of the floor, whatever stands on it.


class Band(NamedTuple):
    centre: float
    width: float

    def shared(self, other: "Band") -> float:
        """The width that both cover."""
        return min(self.width, other.width, max(0, (self.width + other.width) / 2 - self.distance(other)))

    def distance(self, other: "Band") -> float:
        """For bands in cycles a sample, which wrap round."""
        return abs((self.centre - other.centre + 0.5) % 1 - 0.5)

    def resembles(self, other: "Band") -> bool:
        return self.shared(other) > 0.55 * max(self.width, other.width)

    def holds(self, other: "Band", margin: float = 0) -> bool:
        return Band(self.centre, self.width + 2 * margin).shared(other) > 0.6 * other.width


class Hump(NamedTuple):
    """Places are in bins, where bin k covers k to k + 1, and powers are in the spectrum's units."""

    low: float
    high: float  # With `low`, 99% of its power once a carrier is trimmed, so that weak sidebands count.
    middle: float
    occupied: float  # the width around `middle` that holds 99% of all its power
    core: float  # the width of a rectangle that is as concentrated
    power: float  # summed over bins, without the floor
    floor: float  # in one bin

    @property
    def width(self) -> float:
        return self.high - self.low

    @property
    def level(self) -> float:
        return self.power / self.width

    @property
    def contrast(self) -> float:
        return self.level / self.floor

    def moved(self, bins: float) -> "Hump":
        return self._replace(low=self.low + bins, high=self.high + bins, middle=self.middle + bins)


def runs(flags: np.ndarray) -> np.ndarray:
    """[runs, 2]: where each run of true values starts, and ends."""
    padded = np.zeros(len(flags) + 2, bool)
    padded[1:-1] = flags
    return np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2)


def measured(excess: np.ndarray, floor: float, first: int = 0) -> Hump:
    """The hump of powers above the floor that start at bin `first`."""
    excess = np.maximum(excess, 1e-6 * floor, dtype=float)
    carrier = 3 * np.partition(excess, -5)[-5] if len(excess) > 5 else np.inf
    low, high = _most(np.minimum(excess, carrier))
    lower, upper = _most(excess) if excess.max() > carrier else (low, high)
    power = float(excess.sum())
    core = power**2 / float(excess @ excess)
    return Hump(first + low, first + high, first + (lower + upper) / 2, upper - lower, core, power, floor)


def _most(powers: np.ndarray) -> list[float]:
    sums = np.zeros(len(powers) + 1)
    powers.cumsum(out=sums[1:])
    return np.interp((0.005 * sums[-1], 0.995 * sums[-1]), sums, np.arange(len(sums))).tolist()


def find_humps(spectrum: np.ndarray, averaged: float, size: int, background: np.ndarray | None = None) -> list[Hump]:
    """In a mean of `averaged` rows, or a part of one of `size` bins. Only what exceeds a `background` counts.

    A hump is followed by those that stand on it. They may be its own peaks, or signals in a receiver's passband.
    """
    unit = np.ones(len(spectrum)) if background is None else background
    levels = _Levels(spectrum / unit, unit, averaged, _SLOPE / size)
    return list(levels.humps(0, len(spectrum), -np.inf, None))


class _Levels:
    """The logarithm of a spectrum, each bin smoothed as widely as agrees with every narrower smoothing."""

    def __init__(self, spectrum: np.ndarray, unit: np.ndarray, averaged: float, slope: float) -> None:
        self._spectrum, self._unit = spectrum, unit
        count, reach = len(spectrum), int(_WIDTHS.max()) // 2
        sums = np.zeros(count + 2 * reach + 1)
        np.concatenate([np.full(reach, spectrum[0]), spectrum, np.full(reach, spectrum[-1])]).cumsum(out=sums[1:])
        widths = _WIDTHS[:, 0].tolist()
        means = np.array([sums[reach + w // 2 + 1 :][:count] - sums[reach - w // 2 :][:count] for w in widths])
        logs = np.log(np.maximum(means / _WIDTHS, spectrum.min()), dtype=np.float32)
        # Neighbouring bins share half of their noise.
        doubts = (_SURE / np.sqrt(averaged * (_WIDTHS + 1) / 2)).astype(np.float32)
        self._smooth, self._doubt = logs[0], np.full(count, doubts[0, 0])
        lower, upper = logs[0] - doubts[0], logs[0] + doubts[0]
        for level, doubt in zip(logs[1:], doubts[1:, 0], strict=True):
            lower, upper = np.maximum(lower, level - doubt), np.minimum(upper, level + doubt)
            agrees = lower <= upper
            np.copyto(self._smooth, level, where=agrees)
            np.copyto(self._doubt, doubt, where=agrees)
        self._ramp = (slope * np.arange(count)).astype(np.float32)

    def humps(self, first: int, last: int, base: float, outer: Hump | None) -> Iterator[Hump]:
        smooth, doubt, ramp = self._smooth[first:last], self._doubt[first:last], self._ramp[first:last]
        bound = np.maximum(smooth + doubt / 2, base)
        floor = np.minimum(
            np.minimum.accumulate(bound - ramp) + ramp, np.minimum.accumulate((bound + ramp)[::-1])[::-1] - ramp
        )
        above = smooth - floor
        sure = above - doubt > (_INNER_CONTRAST if outer else _CONTRAST)
        found = [run for run in runs(above > _RISE).tolist() if sure[run[0] : run[1]].any()]
        for low, high in [*(run for run in _bridged(found, smooth) if run not in found), *found]:
            under, inside = (
                np.exp(np.linspace(floor[low], floor[high - 1], high - low)),
                slice(first + low, first + high),
            )
            unit = self._unit[inside]
            hump = measured((self._spectrum[inside] - under) * unit, float(under @ unit) / len(unit), first + low)
            if outer and min(hump.high, outer.high) - max(hump.low, outer.low) > _SAME_WIDTH * outer.width:
                hump = outer
            elif hump.width < _BROAD or np.median(above[int(hump.low) - first : math.ceil(hump.high) - first]) > _BODY:
                yield hump
            if [low, high] in found and (inner := _inner_floor(smooth[low:high], doubt[low:high])) is not None:
                yield from self.humps(first + low, first + high, inner, hump)


def _inner_floor(smooth: np.ndarray, doubt: np.ndarray) -> float | None:
    """What other humps may stand on: the lowest deep valley, or a plateau. None if the hump has neither."""
    if len(smooth) < 8:
        return None
    sure = smooth - doubt
    rim = np.minimum(np.maximum.accumulate(sure), np.maximum.accumulate(sure[::-1])[::-1])
    valleys = smooth[rim - smooth > _VALLEY]
    ordered = np.sort(smooth)
    quarter = len(smooth) // 4
    rises = ordered[quarter:] - ordered[: len(smooth) - quarter]
    plateaus = ordered[quarter // 2 :][: len(rises)][rises < 0.6]
    floor = min(valleys.min(initial=math.inf), plateaus.min(initial=math.inf))
    return float(floor) if sure.max() > floor + _INNER_CONTRAST else None


def _bridged(found: list[list[int]], levels: np.ndarray) -> list[list[int]]:
    joined = [list(run) for run in found[:1]]
    for low, high in found[1:]:
        first, last = joined[-1]
        notch = low - last < _NOTCH * min(high - low, last - first)
        if notch and abs(levels[low:high].mean() - levels[first:last].mean()) < 2:  # A sidelobe is lower.
            joined[-1][1] = high
        else:
            joined.append([low, high])
    return joined
