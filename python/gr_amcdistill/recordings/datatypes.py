"""SigMF's names for the ways that samples are stored."""

import re
from pathlib import Path

import numpy as np

from gr_amcdistill.errors import AmcError

HINT = "rtl_sdr: cu8, HackRF: ci8, GNU Radio: cf32_le"
_SYNONYMS = {"cs8": "ci8", "cs16": "ci16", "cs32": "ci32", "complex64": "cf32", "fc32": "cf32", "sc16": "ci16"}


class Datatype:
    """Such as `ci16_le`. Without an ending, the order is little-endian."""

    def __init__(self, name: object) -> None:
        typed = str(name).strip().lower()
        match = re.fullmatch(r"([cr])(f32|f64|[iu](?:8|16|32))(_le|_be)?", _SYNONYMS.get(typed, typed))
        if not match:
            raise AmcError(f"unknown datatype {name!r}. Use a SigMF name ({HINT}).")
        self._parts = 2 if match[1] == "c" else 1
        self._value = np.dtype(f"{'>' if match[3] == '_be' else '<'}{match[2][0]}{int(match[2][1:]) // 8}")
        self.sample_bytes = self._parts * self._value.itemsize

    def read(self, path: Path, byte_offset: int, count: int) -> np.ndarray:
        """Complex64 samples, with an integer type's full scale at 1."""
        stored = np.fromfile(path, self._value, count * self._parts, offset=byte_offset)
        with np.errstate(over="ignore", invalid="ignore"):
            values = stored.astype(np.float32, copy=False)
        if self._value.kind != "f":
            half_range = 2.0 ** (8 * self._value.itemsize - 1)
            if self._value.kind == "u":
                values -= half_range - 0.5
            values /= half_range
        return values.view(np.complex64) if self._parts == 2 else values.astype(np.complex64)
