"""Seeds, and parameters that are fixed or drawn for each frame."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gr_amcdistill.errors import AmcError, check_number


def generator(seed: int, purpose: str, *indices: int) -> np.random.Generator:
    """Random numbers that are independent of those for any other seed, purpose or indices."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(zlib.crc32(purpose.encode()), *indices)))


@dataclass(frozen=True)
class Uniform:
    """A value drawn evenly between `low` and `high` for each frame."""

    low: float
    high: float


# A number is fixed. From a list, one entry is picked for each frame.
Draw = float | Sequence[float] | Uniform


def check_draw(name: str, value: Any, low: float, high: float) -> Draw:
    if isinstance(value, Uniform):
        first = check_number(name, value.low, low, high)
        return Uniform(first, check_number(f"the upper end of {name}", value.high, first, high))
    if isinstance(value, list | tuple | range | np.ndarray):
        if len(value) == 0:
            raise AmcError(f"{name} is an empty list.")
        return tuple(check_number(name, entry, low, high) for entry in value)
    return check_number(name, value, low, high)


def extremes(value: Draw) -> tuple[float, float]:
    """The least and the most that can be drawn."""
    ends = np.array((value.low, value.high) if isinstance(value, Uniform) else value)
    return float(ends.min()), float(ends.max())


def draw(value: Draw, rng: np.random.Generator, count: int) -> np.ndarray:
    # Every form uses the same random numbers, so changing one parameter leaves the others' draws alone.
    share = rng.random(count)
    if isinstance(value, Uniform):
        return value.low + share * (value.high - value.low)
    choices = np.atleast_1d(np.asarray(value, float))
    return choices[(share * len(choices)).astype(int)]
