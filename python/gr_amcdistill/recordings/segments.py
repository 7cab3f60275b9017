"""Samples that lie in a file in one run or several, between whatever else its format keeps there."""

from bisect import bisect_right
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np

from gr_amcdistill.errors import AmcError, warn
from gr_amcdistill.recordings.datatypes import Datatype

MAX_SEGMENTS = 2**20
Opener = Callable[[], AbstractContextManager[Any]]  # of a binary file


class Segments:
    """`runs` are byte offsets and lengths. The file is opened for each read, as a dataset may have thousands."""

    def __init__(
        self,
        path: Path,
        stored: Datatype,
        runs: Iterable[tuple[int, int]],
        channels: int = 1,
        opener: Opener | None = None,
    ) -> None:
        self._path, self._stored, self._channels = path, stored, channels
        self._open: Opener = opener or partial(path.open, "rb")
        self._frame_bytes = channels * stored.sample_bytes
        self._offsets, lengths = zip(*runs, strict=True)
        self.starts = [0, *accumulate(length // self._frame_bytes for length in lengths)]
        self.sample_count = self.starts[-1]
        if self.sample_count and (spare := lengths[-1] % self._frame_bytes):
            warn(f"{path} ends {spare} bytes into a sample, so it was cut off or is not {stored.name}.")

    def read(self, start: int, count: int, channel: int = 0) -> np.ndarray:
        return self.read_channels(start, count, slice(channel, channel + 1))[:, 0]

    def read_channels(self, start: int, count: int, channels: slice = slice(None)) -> np.ndarray:
        """Complex64 [count, channels]."""
        end = min(start + count, self.sample_count)
        stored = np.empty((max(0, end - start), self._frame_bytes), np.uint8)
        place, run = start, bisect_right(self.starts, start) - 1
        with self._open() as file:
            while place < end:
                into = stored[place - start : min(end, self.starts[run + 1]) - start].reshape(-1)
                file.seek(self._offsets[run] + (place - self.starts[run]) * self._frame_bytes)
                if file.readinto(into) != len(into):
                    raise AmcError(f"{self._path} is shorter than it says, or than it was when it was opened.")
                place, run = self.starts[run + 1], run + 1
        chosen = stored.reshape(len(stored), self._channels, self._stored.sample_bytes)[:, channels]
        return self._stored.decode(chosen).reshape(chosen.shape[:2])
