"""Bare samples, in a file or on standard input."""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from gr_amcdistill.errors import AmcError, warn
from gr_amcdistill.recordings.datatypes import HINT, Datatype
from gr_amcdistill.recordings.names import from_name
from gr_amcdistill.recordings.recording import Capture, Recording
from gr_amcdistill.recordings.segments import Segments

DATATYPES = {
    **dict.fromkeys([".cf32", ".fc32", ".cfile", ".complex", ".complex64"], "cf32_le"),
    **dict.fromkeys([".cf64", ".fc64"], "cf64_le"),
    # URH counts the bits of I and Q together.
    **dict.fromkeys([".ci16", ".cs16", ".sc16", ".c16", ".complex32s"], "ci16_le"),
    **dict.fromkeys([".ci8", ".cs8", ".sc8", ".c8", ".complex16s"], "ci8"),
    **dict.fromkeys([".cu8", ".complex16u"], "cu8"),
    **dict.fromkeys([".cu16", ".complex32u"], "cu16_le"),
}
_PIPE_SAMPLES = 2**16


def open_raw(path: Path, datatype: str | None) -> Recording:
    named = from_name(path.name)
    if not (name := datatype or DATATYPES.get(path.suffix.lower()) or named.datatype):
        raise AmcError(f"{path} does not say how its samples are stored. Pass --datatype ({HINT}).")
    stored = Datatype(name)
    segments = Segments(path, stored, [(0, path.stat().st_size)])
    captures = [Capture(0, named.frequency)]
    return Recording(path, segments.sample_count, named.sample_rate, segments.read, captures, datatype=stored.name)


class StandardInput(Recording):
    """It can be read once, in order. Its `sample_count` is what has come so far."""

    def __init__(self, datatype: str | None) -> None:
        if not datatype:
            raise AmcError(f"standard input does not say how its samples are stored. Pass --datatype ({HINT}).")
        super().__init__(Path("standard input"), 0, None, self._refuse)
        self._stored = Datatype(datatype)

    def _refuse(self, start: int, count: int) -> np.ndarray:
        raise AmcError("standard input can be read only once. Save it as a file first.")

    def pieces(self) -> Iterator[tuple[Capture | None, np.ndarray]]:
        size = self._stored.sample_bytes
        while content := bytearray(sys.stdin.buffer.read(_PIPE_SAMPLES * size)):
            if spare := len(content) % size:
                warn(f"standard input ends {spare} bytes into a sample. Those are left out.")
            samples = self._stored.decode(np.frombuffer(content, np.uint8, len(content) - spare))
            begun, self.sample_count = None if self.sample_count else Capture(0), self.sample_count + len(samples)
            yield begun, samples
        if not self.sample_count:
            raise AmcError("standard input holds no samples.")
