"""Which boxes are one transmitter's. Its sidelobes and images are dropped, and its tones get a box around them."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from gr_amcdistill.receiver.boxes import LINE_BINS, Box, around, bins_of

_SIDELOBE_POWER, _IMAGE_POWER, _SPUR_POWER = 0.07, 0.03, 0.05  # the most, as shares of the signal's
_HARMONIC_POWER = 0.2  # A saturated converter gives the third harmonic a ninth.
_DEPENDENT = 4  # standard deviations
_MOST_COMPARED = 48

Spectrum = Callable[[Box], np.ndarray]  # the mean while a box lasts


def grouped(power: np.ndarray, boxes: list[Box], zero_bin: float | None) -> list[Box]:
    """`zero_bin` is where 0 Hz is, if the receiver can have mirrored signals about it."""

    @lru_cache(maxsize=16)
    def mean(first: int, last: int) -> np.ndarray:
        return power[first:last].mean(axis=0)

    def spectrum(box: Box) -> np.ndarray:
        return mean(0, len(power)) if box.rows > 0.9 * len(power) else mean(box.first, box.last)

    kept: list[Box] = []
    for box in sorted(boxes, key=lambda box: -box.hump.power):
        if not any(_is_ghost(spectrum, power.shape[1], box, other, zero_bin) for other in kept[:_MOST_COMPARED]):
            _keep(box, kept)
    if len(kept) < 2:
        return kept
    groups, spurs = _dependent(power, kept[:_MOST_COMPARED])
    kept = [box for box in kept if box not in spurs]
    unions = [around(power, group) for group in (*groups, *_around_carriers(kept), *_combs(kept))]
    merged: list[Box] = []
    for box in (*sorted(unions, key=lambda union: -union.hump.width), *kept):
        _keep(box, merged)
    return merged


def _keep(box: Box, kept: list[Box]) -> None:
    """If one is there already, that takes in the times of both."""
    low, high = box.hump[:2]
    for place, other in enumerate(kept):
        if other.hump.low < high and low < other.hump.high and _is_same(box, other):
            kept[place] = other._replace(first=min(box.first, other.first), last=max(box.last, other.last))
            return
    kept.append(box)


def with_swings(power: np.ndarray, steady: list[Box], bursts: list[Box]) -> list[Box]:
    """Both lists, where a burst that is only a steady signal's swing past its usual band has become part of that."""
    boxes = []
    for box in sorted(steady, key=lambda box: box.hump.width * box.rows, reverse=True):
        hump, reach = box.hump, 1.5 * box.hump.width + 8
        swings = [
            burst
            for burst in bursts
            if hump.low - reach < burst.hump.low < hump.high + 1
            and hump.low - 1 < burst.hump.high < hump.high + reach
            and burst.shared_rows(box) > 0.7 * burst.rows < 0.6 * box.rows
            and burst.shared_bins(box) < burst.hump.width - 0.5
            and burst.hump.power < 2 * hump.power
            and burst.hump.width < 3 * hump.width + 8
        ]
        if swings:
            taken = set(swings)
            bursts = [burst for burst in bursts if burst not in taken]
        boxes.append(around(power, [box, *swings])._replace(first=box.first, last=box.last) if swings else box)
    return boxes + bursts


def _is_same(a: Box, b: Box) -> bool:
    return a.shared_rows(b) > 0.7 * max(a.rows, b.rows) and a.shared_bins(b) > 0.75 * max(a.hump.width, b.hump.width)


def _is_ghost(spectrum: Spectrum, size: int, weak: Box, strong: Box, zero_bin: float | None) -> bool:
    if weak.hump.power > _SIDELOBE_POWER * strong.hump.power or weak.shared_rows(strong) < 0.7 * weak.rows - 2:
        return False
    return _is_image(weak, strong, zero_bin, size) or _is_sidelobe(spectrum, size, weak, strong)


def _is_image(weak: Box, strong: Box, zero_bin: float | None, size: int) -> bool:
    hump, source = weak.hump, strong.hump
    if zero_bin is None or hump.power > _IMAGE_POWER * source.power or weak.shared_bins(strong) > 0:
        return False
    # Only its highest part may show above the noise.
    miss = abs((2 * zero_bin - weak.centre - strong.centre + size / 2) % size - size / 2)
    faint = hump.contrast < 3
    return miss < 1 + (0.5 if faint else 0.15) * source.width and (
        faint or 0.5 * source.core < hump.width < 1.5 * source.width + 3
    )


def _is_sidelobe(spectrum: Spectrum, size: int, weak: Box, strong: Box) -> bool:
    """Square pulses have the highest, which fall with the square of the distance, alike on both sides."""
    hump, source = weak.hump, strong.hump
    offset = (weak.centre - strong.centre + size / 2) % size - size / 2
    distance = max(abs(offset) - hump.width / 2, source.width / 4)
    if weak.shared_bins(strong) > 0.5 * hump.width or hump.level > source.power * source.width / (4 * distance**2):
        return False
    if weak.rows <= 6 and min(abs(weak.first - strong.first), abs(weak.last - strong.last)) <= 4:
        return True  # the click of its start or its end
    if (
        hump.contrast > 3
        and weak.rows > 6
        and (not 0.5 < weak.rows / strong.rows < 1.3 or hump.width > 0.6 * source.width)
    ):
        return False

    def excess(offsets: np.ndarray) -> np.ndarray:
        return spectrum(weak).take((strong.centre + offsets).astype(int), mode="wrap") - hump.floor

    mirror = excess(np.arange(-hump.width / 2, hump.width / 2) - offset).mean()
    if not hump.level / 5 - 0.3 * hump.floor < mirror < 5 * hump.level + hump.floor:
        return False
    # A further lobe has higher ones inside it, and the first is close.
    between = np.arange(source.width / 2 + 1, distance)
    if len(between) < 2 + hump.width / 2:
        return True
    return all(np.sort(excess(side * between))[int(0.6 * len(between))] > hump.level / 4 for side in (-1, 1))


def _dependent(power: np.ndarray, boxes: list[Box]) -> tuple[list[list[Box]], list[Box]]:
    """Groups whose powers keep changing together, as FSK's tones or AM's sidebands do; and weak such spurs.

    `boxes` are strongest first.
    """
    changes, levels = np.zeros((2, len(boxes), len(power)))
    for row, level, box in zip(changes, levels, boxes, strict=True):
        series = np.sqrt(power[box.first : box.last, bins_of(box.hump)].sum(axis=1, dtype=float))
        row[box.first : box.last][2:] = series[2:] - series[:-2]
        level[box.first : box.last] = (series - series.mean()) / (series.std() * box.rows**0.25 + 1e-300)
    # Scaled by its own terms, the sum cannot be carried by a few common steps, such as a gain control's.
    scores = changes @ changes.T / np.sqrt(1.5 * changes**2 @ changes.T**2 + 1e-300)
    # Tones that take turns are known sooner by their levels, which a common step cannot set against each other.
    linked = (abs(scores) > _DEPENDENT) | (levels @ levels.T < -0.85 * _DEPENDENT)
    owners, spurs = list(range(len(boxes))), []
    for strong, weak in np.argwhere(np.triu(linked, 1)).tolist():
        a, b = boxes[strong], boxes[weak]
        overlap, score = a.shared_bins(b) > 0, scores[strong, weak]
        if b.hump.power < (_HARMONIC_POWER if score > 0 else _SPUR_POWER) * a.hump.power:
            inside = overlap and b.hump.width < a.hump.width  # It may be a signal in a passband.
            spurs += [b] if abs(score) > _DEPENDENT and not inside else []
        elif not overlap and a not in spurs and b not in spurs:
            owners = [owners[strong] if owner == owners[weak] else owner for owner in owners]
    groups = [[box for box, owner in zip(boxes, owners, strict=True) if owner == number] for number in set(owners)]
    return [group for group in groups if len(group) > 1], spurs


def _around_carriers(boxes: list[Box]) -> list[list[Box]]:
    """A carrier with what speech puts around it, or with a pair of sidebands."""
    boxes, groups = boxes[: 2 * _MOST_COMPARED], []
    first, last, centre, width, power = np.array(
        [(*box[:2], box.centre, box.hump.width, box.hump.power) for box in boxes]
    ).T
    powers, widths = power[:, None] / power, width[:, None] / width
    tolerance = 1 + 0.1 * width[:, None]
    alike = (
        (powers > 0.3) & (powers < 3.3) & (widths > 0.6) & (widths < 1.7) & (abs(centre[:, None] - centre) > tolerance)
    )
    for place, carrier in enumerate(boxes[:_MOST_COMPARED]):
        if carrier.hump.core >= 2 * LINE_BINS:
            continue
        shared = np.minimum(last, carrier.last) - np.maximum(first, carrier.first)
        during, offsets = (
            (shared > 0.7 * (last - first)) & (power < 2 * carrier.hump.power),
            centre - carrier.hump.middle,
        )
        during[place] = False
        mirrored = alike & during & during[:, None] & (abs(offsets[:, None] + offsets) < tolerance)
        members = mirrored.any(axis=1) | (during & (abs(offsets) < 0.15 * width) & (width > carrier.hump.width))
        if members.any():
            groups.append([carrier, *(boxes[number] for number in np.flatnonzero(members))])
    return groups


def _combs(boxes: list[Box]) -> list[list[Box]]:
    """Bare carriers in a row that are evenly spaced, or are many and alike."""
    lines = sorted((box for box in boxes if box.hump.core < LINE_BINS), key=lambda box: box.hump.middle)
    groups: list[list[Box]] = []
    for place in range(len(lines) - 2):
        three, four = lines[place : place + 3], lines[place : place + 4]
        even = abs(three[0].hump.middle + three[2].hump.middle - 2 * three[1].hump.middle) < 1
        powers = [box.hump.power for box in four]
        members = four if len(four) == 4 and max(powers) < 4 * min(powers) else three if even else []
        if members and all(box.shared_rows(members[0]) > 0.7 * box.rows for box in members):
            if groups and members[0] in groups[-1]:
                groups[-1] += members
            else:
                groups.append(members)
    return groups
