"""SigMF's names for the ways that samples are stored."""

import re

import numpy as np

from gr_amcdistill.errors import AmcError

HINT = "rtl_sdr: cu8, HackRF: ci8, GNU Radio: cf32_le"
_SYNONYMS = {
    **{f"cs{bits}": f"ci{bits}" for bits in (8, 16, 32)},
    **{"complex64": "cf32", "complex128": "cf64", "fc32": "cf32", "fc64": "cf64", "sc16": "ci16", "sc8": "ci8"},
}


class Datatype:
    """Such as `ci16_le`. Without an ending, the order is little-endian. `ri24` is WAV's, and not SigMF's."""

    def __init__(self, name: object) -> None:
        typed = str(name).strip().lower()
        match = re.fullmatch(r"([cr])(f32|f64|i24(?!_be)|[iu](?:8|16|32))(_le|_be)?", _SYNONYMS.get(typed, typed))
        if not match:
            raise AmcError(f"unknown datatype {name!r}. Use a SigMF name ({HINT}).")
        self._parts, self._bytes = 2 if match[1] == "c" else 1, int(match[2][1:]) // 8
        self._value = np.dtype(
            f"{'>' if match[3] == '_be' else '<'}{match[2][0]}{4 if self._bytes == 3 else self._bytes}"
        )
        self.sample_bytes = self._parts * self._bytes
        self.name = match[1] + match[2] + ("" if self._bytes == 1 else match[3] or "_le")

    def decode(self, stored: np.ndarray) -> np.ndarray:
        """Bytes [samples, sample_bytes] as complex64, with an integer type's full scale at 1. They may be reused."""
        stored = np.ascontiguousarray(stored).reshape(-1, self._bytes)
        if self._bytes == 3:
            stored = np.pad(stored, [(0, 0), (1, 0)])
        with np.errstate(over="ignore", invalid="ignore"):
            values = stored.view(self._value)[:, 0].astype(np.float32, copy=False)
        if self._value.kind != "f":
            half_range = 2.0 ** (8 * self._value.itemsize - 1)
            if self._value.kind == "u":
                values -= half_range - 0.5
            values /= half_range
        return values.view(np.complex64) if self._parts == 2 else values.astype(np.complex64)
