"""Runs a student's table in C++. ONNX Runtime would write every symbol's row to memory, at several times the cost."""

import base64
import json
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from gr_amcdistill import _native

_METADATA_KEY = "gr_amcdistill_lookup"


class Lookup(NamedTuple):
    """The numbers of the model's graph once more, since ONNX Runtime does not give them out."""

    rows: np.ndarray  # float32 [cells + 1, experts x classes, and any padding]; the last is added once
    gain: float  # cells for each unit of a frame's root sum of squares
    counts: bool
    experts: int
    classes: int

    def __call__(self, frames: np.ndarray) -> np.ndarray:
        return _native.lookup(frames, *self)

    def to_metadata(self) -> dict[str, str]:
        rows = base64.b64encode(self.rows.astype("<f4").tobytes()).decode()
        return {_METADATA_KEY: json.dumps(self._asdict() | {"rows": rows})}


def read_lookup(metadata: Mapping[str, str]) -> Lookup | None:
    if _METADATA_KEY not in metadata:
        return None
    fields = json.loads(metadata[_METADATA_KEY])
    stored = Lookup(**fields)
    rows = np.frombuffer(base64.b64decode(fields["rows"]), "<f4").reshape(-1, stored.experts * stored.classes)
    width = rows.shape[1] + -rows.shape[1] % _native.ROW_MULTIPLE
    # A row that starts on a cache line spans fewer of them.
    room = np.zeros(len(rows) * width + 16, np.float32)
    aligned = room[-room.ctypes.data % 64 // 4 :][: len(rows) * width].reshape(-1, width)
    aligned[:, : rows.shape[1]] = rows
    return stored._replace(rows=aligned)
