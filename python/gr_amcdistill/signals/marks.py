"""The truth that travels beside a stream. Blocks turn marks into stream tags and back."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np


class Series(NamedTuple):
    offsets: np.ndarray  # ascending sample numbers, counted from the stream's start
    values: np.ndarray

    def where(self, keep: np.ndarray | slice) -> "Series":
        return Series(self.offsets[keep], self.values[keep])

    def in_force(self, offsets: np.ndarray) -> np.ndarray:
        """The values at samples that are not before the first mark."""
        return self.values[np.searchsorted(self.offsets, offsets, "right") - 1]


def one_a_row(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """Arrays of any sizes as the values of a series."""
    return np.fromiter(arrays, object, len(arrays))


Marks = dict[str, Series]  # a value holds until the next one of its key


def joined(*parts: Marks) -> Marks:
    """Marks of consecutive stretches of one stream, as one."""
    result: Marks = {}
    for key in dict.fromkeys(key for part in parts for key in part):
        if series := [part[key] for part in parts if key in part and len(part[key].offsets)]:
            result[key] = series[0] if len(series) == 1 else Series(*map(np.concatenate, zip(*series, strict=True)))
    return result


def split(marks: Marks, offset: int) -> tuple[Marks, Marks]:
    """The marks before `offset`, and the rest."""
    cuts = {key: np.searchsorted(series.offsets, offset) for key, series in marks.items()}
    return (
        {key: marks[key].where(slice(cut)) for key, cut in cuts.items() if cut},
        {key: marks[key].where(slice(cut, None)) for key, cut in cuts.items() if cut < len(marks[key].offsets)},
    )


class ChangeFilter:
    """Drops marks that repeat the value in force, since each tag costs microseconds in Python."""

    def __init__(self, *always: str) -> None:
        self._always = always
        self._last: dict[str, Any] = {}

    def __call__(self, marks: Marks) -> Marks:
        changes = {}
        for key, series in marks.items():
            if key not in self._always and len(series.values):
                changed = np.append(series.values[0] != self._last.get(key), series.values[1:] != series.values[:-1])
                self._last[key] = series.values[-1]
                series = series.where(changed)
            if len(series.values):
                changes[key] = series
        return changes
