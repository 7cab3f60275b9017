"""What every file format opens as."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gr_amcdistill.errors import AmcError, check_number

_CHUNK_SAMPLES = 2**20


def check_sample_rate(rate: Any) -> float:
    return check_number("the sample rate", rate, 1e-3, 1e12)


def check_frequency(frequency: Any) -> float | None:
    return None if frequency is None else check_number("the frequency", frequency, -1e15, 1e15)


class Capture(NamedTuple):
    """A stretch at one tuning, which lasts until the next."""

    start_sample: int
    frequency: float | None = None


@dataclass
class Recording:
    path: Path | None  # None for samples in memory
    sample_count: int
    sample_rate: float | None
    read: Callable[[int, int], np.ndarray]  # (start, count) -> complex64; a real-valued file has Q all zero
    captures: list[Capture] = field(default_factory=lambda: [Capture(0)])

    def known_sample_rate(self) -> float:
        if self.sample_rate is None:
            raise AmcError(
                f"{self.path} does not give its sample rate. Pass --sample-rate."
                if self.path
                else "give a sample_rate."
            )
        return self.sample_rate

    def chunks(self) -> Iterator[tuple[Capture | None, np.ndarray]]:
        """All the samples, in pieces of bounded size. A piece that starts a capture comes with it."""
        ends = [capture.start_sample for capture in self.captures[1:]] + [self.sample_count]
        for capture, end in zip(self.captures, ends, strict=True):
            for start in range(capture.start_sample, end, _CHUNK_SAMPLES):
                begun = capture if start == capture.start_sample else None
                yield begun, self.read(start, min(_CHUNK_SAMPLES, end - start))
