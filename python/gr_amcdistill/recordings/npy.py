"""NumPy's own files."""

from pathlib import Path

import numpy as np

from gr_amcdistill.errors import AmcError
from gr_amcdistill.recordings.recording import Recording


def open_npy(path: Path) -> Recording:
    try:
        array = np.lib.format.open_memmap(path, "r").squeeze()
    except (ValueError, EOFError) as error:
        raise AmcError(f"{path} is not a NumPy array of numbers: {str(error).rstrip('.')}.") from None
    paired = array.ndim == 2 and 2 in array.shape and array.dtype.kind != "c"
    if array.dtype.kind not in "ifc" or not (array.ndim == 1 or paired):
        raise AmcError(f"{path} holds {array.dtype} {list(array.shape)}. Save complex [N], or I and Q as [N, 2].")
    across = paired and array.shape[1] != 2

    def read(start: int, count: int) -> np.ndarray:
        # Mapped anew each time, since a map holds a file open and a link may have thousands of recordings.
        stored = np.lib.format.open_memmap(path, "r").squeeze()
        part = (stored.T if across else stored)[start : start + count]
        with np.errstate(over="ignore", invalid="ignore"):
            return np.array(part[:, 0] + 1j * part[:, 1] if paired else part, np.complex64)

    return Recording(path, array.shape[across], None, read)
