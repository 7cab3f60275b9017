"""Every place in one window of the spectrogram where a signal may be. The models then say which are signals."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gr_amcdistill.receiver.bands import Band, Hump, find_humps, measured, runs
from gr_amcdistill.receiver.boxes import LINE_BINS, Box, around, bins_of, on_times, pause_rows
from gr_amcdistill.receiver.grouping import grouped, with_swings
from gr_amcdistill.receiver.spectrogram import Spectrogram
from gr_amcdistill.receiver.stretch import pooled
from gr_amcdistill.receiver.survey import Survey, surveyed
from gr_amcdistill.receiver.transients import Region, find_regions

_MOST_BOXES = 400  # in a window, of which the strongest are kept


class Candidate(NamedTuple):
    """Times are in input samples, and frequencies in cycles for each."""

    start: float
    end: float
    band: Band  # all that belongs to it
    occupied: Band  # what holds 99% of its power
    snr: float  # inside that, as a ratio; 0 if there is no floor beside it to measure
    power: float  # with its noise, in the spectrogram's units
    pause: float  # the longest that is part of one transmission
    is_line: bool
    is_real: bool  # in a real-valued stream, whose negative frequencies only mirror its positive ones
    calm: tuple[float, float]  # when to look at it: for a steady one, while no burst is in its band

    @property
    def symbols(self) -> float:
        """Roughly how many it could hold."""
        return (self.end - self.start) * self.band.width

    def covers(self, other: "Candidate") -> bool:
        """Whether `other` is a part of this signal: one of its peaks, or a moment's swing past its band."""
        duration, own = other.end - other.start, self.end - self.start
        if min(self.end, other.end) - max(self.start, other.start) < 0.6 * duration:
            return False
        if duration < 0.3 * own and other.power < 2 * self.power and other.band.width < 4 * self.band.width:
            return self.band.shared(other.band) > 0 or self.band.holds(other.band, 0.3 * self.band.width)
        return self.band.holds(other.band, 0.05 * self.band.width)


def whole_candidates(samples: np.ndarray) -> tuple[Spectrogram, list[Candidate]]:
    """For samples of a sane scale that make up one window."""
    spectrogram, rows = Spectrogram.of_whole(samples)
    return spectrogram, find_candidates(spectrogram, surveyed(1, spectrogram.power(1, rows), not samples.imag.any()))


def find_candidates(
    spectrogram: Spectrogram, survey: Survey, settled: Sequence[Band] = (), due: Sequence[Band] = ()
) -> list[Candidate]:
    """In one window, largest first. One may lie inside another.

    `settled` are the bands of signals that are known. While those are steady, what stirs in them is not searched.
    Of them, those that are `due` for a look are measured afresh.
    """
    (first, power, steady, averaged, cut, real), size = survey, spectrogram.size

    def band(middle: float, width: float) -> Band:
        return Band(((middle + cut - 0.5) / size) % 1 - 0.5, width / size)

    levelled, held = steady.copy(), np.zeros(len(steady), bool)
    steadily_on = {
        each: kept
        for each in settled
        if (kept := _held_bins(power, ((each.centre + 0.5) * size + 0.5 - cut) % size, each.width * size))
    }
    for each, (bins, level) in steadily_on.items():
        if each not in due:  # Its lines and ripples would be found, and grouped again, in every window.
            levelled[bins] = level
    humps = find_humps(levelled, averaged, size)
    for each, (bins, _) in steadily_on.items():
        held[bins] |= each not in due or any(band(hump.middle, hump.width).resembles(each) for hump in humps)
    known = [hump for hump in humps if any(band(hump.middle, hump.width).resembles(other) for other in settled)]
    humps = [h for h in humps if h in known or not any(k.low <= h.low and h.high <= k.high for k in known)]
    boxes: list[Box] = []
    for hump in humps:
        box = Box(0, len(power), hump)
        boxes += [box] if hump in known and held[int(hump.middle)] else _parts(power, box, real)
    lasting = [box.hump for box in boxes if box.hump in known and box.rows == len(power)]
    regions = [
        r
        for r in find_regions(power, steady, averaged, held)
        if not any(_stirs(power, r, hump, held) for hump in lasting)
    ]
    if len(regions) > _MOST_BOXES:
        regions.sort(key=lambda region: -power[region.first : region.last, region.low : region.high].sum())
    bursts = [box for region in regions[:_MOST_BOXES] for box in _bursts(power, region, steady, size, real)]
    boxes = [box for box in boxes if not _is_slice(power, box, regions)]
    steady_boxes = set(boxes)
    boxes = with_swings(power, boxes, bursts)
    boxes = sorted(boxes, key=lambda box: -box.hump.power * box.rows)[:_MOST_BOXES]
    if any(box.hump not in known for box in boxes):
        boxes = grouped(power, boxes, None if real else (size // 2 - cut) % size + 0.5)
    if all(box.hump.core < LINE_BINS for box in boxes):
        boxes.append(Box(0, len(power), _whole(steady, np.inf)))

    def times(begin: int, end: int) -> tuple[float, float]:
        return spectrogram.time(first + begin - 0.5), spectrogram.time(first + end - 0.5)

    candidates = [
        Candidate(
            *times(box.first, box.last),
            band(box.centre, hump.width),
            band(hump.middle, hump.occupied),
            hump.power / (hump.floor * hump.occupied),
            hump.power + (hump.floor * hump.width if hump.floor < np.inf else 0),
            pause_rows(hump) * spectrogram.hop,
            hump.core < LINE_BINS and hump.width < 5 * LINE_BINS,
            real,
            times(*(_calm(box, regions) if box in steady_boxes else box[:2])),
        )
        for box in boxes
        if (hump := box.hump).high + cut > size / 2 or not real
    ]
    return sorted(candidates, key=lambda candidate: (-candidate.symbols, candidate.start))


def _held_bins(power: np.ndarray, centre: float, width: float) -> tuple[slice, float] | None:
    """A band's bins and their mean level, if its power never dips."""
    bins = slice(round(centre - width / 2), round(centre + width / 2))
    if width <= 8 or bins.start < 0 or bins.stop > power.shape[1] or len(power) < 16:
        return None
    levels = pooled(np.einsum("ij->i", power[:, bins]), 2)
    return (bins, levels.mean() / (bins.stop - bins.start)) if levels.min() > 0.25 * levels.mean() else None


def _stirs(power: np.ndarray, region: Region, hump: Hump, held: np.ndarray) -> bool:
    """Whether it is the hump's swing, which touches that and stays near; or its splatter, brief and faint."""
    beyond = max(hump.low - region.low, region.high - hump.high)
    near, touches = beyond <= 0.7 * hump.width + 8, region.low < hump.high + 4 and region.high > hump.low - 4
    if (near and touches) or beyond > 2.5 * hump.width + 8:
        return near
    cells, free = power[region.first : region.last, region.low : region.high], ~held[region.low : region.high]
    share = (cells.mean(axis=0)[free].sum() - free.sum() * hump.floor) / hump.power
    if len(cells) <= 4:
        return share < (1 if touches else 0.1)
    return near and len(cells) < len(power) / 6 and share < 0.02


def _is_slice(power: np.ndarray, box: Box, regions: list[Region]) -> bool:
    """Whether it is only a ripple in the mean spectrum of far wider bursts, and is off between them."""
    hump, bins = box.hump, bins_of(box.hump)
    wider = [r for r in regions if r.low < hump.high and hump.low < r.high and r.high - r.low > 4 * hump.width]
    if not wider:
        return False
    series, between = power[:, bins].sum(axis=1, dtype=float), np.zeros(len(power), bool)
    between[box.first : box.last] = True
    share = 0.0
    for region in wider:
        rows = slice(region.first, region.last)
        between[max(0, region.first - 1) : region.last + 1] = False
        share += series[rows].sum() / (power[rows, region.low : region.high].sum() + 1e-300) / len(wider)
    left = series[between].mean() - hump.floor * (bins.stop - bins.start) if between.any() else np.inf
    return share < 0.2 and left < 0.1 * hump.power


def _calm(box: Box, regions: list[Region]) -> tuple[int, int]:
    """The longest run of a box's rows that no region disturbs, or all of them if that is short."""
    free = np.ones(box.last, bool)
    free[: box.first] = False
    for region in regions:
        if min(region.high, box.hump.high) - max(region.low, box.hump.low) > 0.1 * box.hump.width:
            free[region.first : region.last] = False
    first, last = max(runs(free).tolist(), key=lambda run: run[1] - run[0], default=(0, 0))
    return (first, last) if last - first > 0.25 * box.rows else box[:2]


def _whole(spectrum: np.ndarray, floor: float, first: int = 0) -> Hump:
    """For a signal that leaves no floor beside it."""
    count = len(spectrum)
    return Hump(first, first + count, first + count / 2, count, count, float(spectrum.sum()), floor)


def _bursts(power: np.ndarray, region: Region, steady: np.ndarray, size: int, real: bool) -> Iterator[Box]:
    margin = max(12, (region.high - region.low) // 2)
    near = slice(max(0, region.low - margin), region.high + margin)
    rows = region.last - region.first
    spectrum = power[region.first : region.last, near].mean(axis=0, dtype=float) + 1e-3 * steady[near]
    # What lasts long is itself in the steady spectrum, at least in part.
    background = steady[near] if rows < 0.6 * len(power) else None
    humps = [hump.moved(near.start) for hump in find_humps(spectrum, 0.85 * rows, size, background)]
    humps = [hump for hump in humps if hump.low < region.high and hump.high > region.low]
    if not humps:
        inside = slice(region.low - near.start, region.high - near.start)
        floor = float(np.median(steady[region.low : region.high]))
        humps = [measured(spectrum[inside] - steady[region.low : region.high], floor, region.low)]
    first, last = max(0, region.first - 2), min(len(power), region.last + 2)
    boxes = [part for hump in humps for part in _parts(power, Box(first, last, hump), real)]
    yield from boxes
    # Speech's harmonics and syllables are separate humps, and yet one signal.
    if len(boxes) > 1 and len(humps) > 1:
        yield around(power, boxes)


def _parts(power: np.ndarray, box: Box, real: bool) -> Iterator[Box]:
    """When the box is on, each time with its own power."""
    bins, hump = bins_of(box.hump), box.hump
    for part in on_times(power, box, real):
        if part.rows > 0.8 * box.rows:
            yield part
        else:
            own = measured(power[part.first : part.last, bins].mean(axis=0) - hump.floor, hump.floor, bins.start)
            narrower = own.core < 0.6 * hump.core or own.width < 0.6 * hump.width
            yield part._replace(hump=own if narrower else hump._replace(power=own.power))
