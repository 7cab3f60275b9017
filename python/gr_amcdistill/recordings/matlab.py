"""MATLAB's .mat files. Version 7.3 is HDF5 and is read in pieces; a variable of an older one is loaded whole."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from gr_amcdistill.errors import AmcError, check_choice
from gr_amcdistill.recordings.arrays import array_recording
from gr_amcdistill.recordings.hdf5 import top_arrays
from gr_amcdistill.recordings.recording import Capture, Recording, stated_settings

MAX_LOADED_VALUES = 2**23
_LEAST_VALUES = 16
_NUMERIC = ("double", "single", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32")


def open_matlab(path: Path, variable: str | None) -> Recording:
    sizes, load = _contents(path)
    rate, frequency = stated_settings({name: np.ravel(load(name)[...])[0] for name, size in sizes.items() if size == 1})
    names = [name for name, size in sizes.items() if size >= _LEAST_VALUES]
    parts = [array_recording(path, _constant(load(name))) for name in _chosen(path, names, variable, load)]
    if parts[0].sample_count != parts[-1].sample_count:
        raise AmcError(f"{path} has an I and a Q of different lengths.")

    def both(start: int, count: int) -> np.ndarray:
        return np.stack([part.read(start, count).real for part in parts], 1).view(np.complex64)[:, 0]

    if parts[1:] and any(part.read(0, 4096).imag.any() for part in parts):
        raise AmcError(f"{path}: I and Q must be real. Name one complex variable.")
    # A real signal's frequencies count from 0 Hz, so its carrier's is already in them.
    frequency = frequency if parts[1:] or parts[0].read(0, 4096).imag.any() else None
    return Recording(path, parts[0].sample_count, rate, both if parts[1:] else parts[0].read, [Capture(0, frequency)])


def _constant(array: Any) -> Callable[[], Any]:
    return lambda: array


def _chosen(path: Path, names: list[str], variable: str | None, load: Callable[[str], Any]) -> list[str]:
    """One variable, or those of I and Q."""
    if variable:
        typed = [name.strip() for name in variable.split(",", 1)]
        return [name if name in names else check_choice("variable", name, names) for name in typed]
    lowered = {name.lower(): name for name in names}
    for i, q in (("i", "q"), ("re", "im"), ("real", "imag")):
        if i in lowered and q in lowered:
            return [lowered[i], lowered[q]]
    signals = names if len(names) < 2 else [n for n in names if (kind := load(n).dtype).kind == "c" or kind.names]
    if len(signals) != 1:
        cause = f"Pass --variable, with one of {', '.join(names)}." if names else "Structs and cells are not searched."
        raise AmcError(f"{path} has {'several arrays' if names else 'no array'} that could be the signal. {cause}")
    return signals


def _contents(path: Path) -> tuple[dict[str, int], Callable[[str], Any]]:
    """The size of each numeric variable, and what gives its array."""
    from scipy.io import matlab

    def guarded(call: Callable[..., Any], **options: Any) -> Any:
        try:
            with path.open("rb") as file:
                return call(file, **options)
        except Exception as error:  # SciPy's parser fails in many ways.
            raise AmcError(f"{path} is not a MATLAB file that can be read: {str(error).rstrip('.')}.") from None

    if guarded(matlab.matfile_version)[0] == 2:
        arrays = top_arrays(path)
        kinds = {name: np.bytes_(array.attrs.get("MATLAB_class", b"double")).decode() for name, array in arrays.items()}
        return {name: array.size for name, array in arrays.items() if kinds[name] in _NUMERIC}, arrays.__getitem__
    sizes = {name: math.prod(shape) for name, shape, kind in guarded(matlab.whosmat) if kind in _NUMERIC}

    def load(name: str) -> np.ndarray:
        if sizes[name] > MAX_LOADED_VALUES:
            raise AmcError(f"{path}: {name} is over the limit of {MAX_LOADED_VALUES:,} values. Save it with -v7.3.")
        return guarded(matlab.loadmat, variable_names=[name])[name]

    return sizes, load
