"""HDF5 files, read without following them into other files."""

from pathlib import Path
from typing import Any

from gr_amcdistill.errors import AmcError


def top_arrays(path: Path) -> dict[str, Any]:
    """The datasets at the top of a file, which stays open while they live."""
    import h5py

    try:
        file = h5py.File(path, "r", locking=False)
        own = {name: file[name] for name in file if isinstance(file.get(name, getlink=True), h5py.HardLink)}
        return {
            n: d for n, d in own.items() if isinstance(d, h5py.Dataset) and d.shape and not (d.external or d.is_virtual)
        }
    except (OSError, KeyError, RuntimeError, ValueError) as error:
        raise AmcError(f"{path} is not an HDF5 file that can be read: {error}") from None
