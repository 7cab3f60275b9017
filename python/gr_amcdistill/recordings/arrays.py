"""Arrays that hold a signal: complex, real, or I and Q as two columns or two rows."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from gr_amcdistill.errors import AmcError
from gr_amcdistill.recordings.recording import Recording


def array_recording(path: Path, fetch: Callable[[], Any]) -> Recording:
    """`fetch` gives an array, or something that slices like one, each time that it is read."""
    array = fetch()
    shape, kind = array.shape, "c" if array.dtype.names == ("real", "imag") else array.dtype.kind
    sizes = [size for size in shape if size != 1]
    paired = len(sizes) == 2 and 2 in sizes and kind != "c"
    if kind not in "iufc" or not (len(sizes) == 1 or paired):
        raise AmcError(f"{path} holds {array.dtype} {list(shape)}. Save complex [N], or I and Q as [N, 2].")
    axis = shape.index(max(shape) if all(shape) else 0)
    middle = np.iinfo(array.dtype).max / 2 if kind == "u" else 0

    def read(start: int, count: int) -> np.ndarray:
        part = np.moveaxis(fetch()[(slice(None),) * axis + (slice(start, start + count),)], axis, 0)
        part = part.reshape(len(part), 1 + paired)
        with np.errstate(over="ignore", invalid="ignore"):
            if part.dtype.names:
                part, is_pair = np.hstack([part["real"], part["imag"]]), True
            else:
                part, is_pair = part - middle if middle else part, paired
            return (
                np.array(part, np.float32, order="C").view(np.complex64)[:, 0]
                if is_pair
                else np.array(part[:, 0], np.complex64)
            )

    return Recording(path, shape[axis], None, read)


def open_npy(path: Path) -> Recording:
    def fetch() -> np.ndarray:
        # Mapped anew each time, since a map holds a file open and a link may have thousands of recordings.
        try:
            return np.lib.format.open_memmap(path, "r")
        except Exception as error:  # A damaged header fails in NumPy's parser, in Python's, or in mmap.
            raise AmcError(f"{path} is not a NumPy array of numbers: {str(error).rstrip('.')}.") from None

    return array_recording(path, fetch)
