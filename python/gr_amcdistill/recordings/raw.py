"""Files of bare samples."""

from pathlib import Path

from gr_amcdistill.errors import AmcError
from gr_amcdistill.recordings.datatypes import HINT, Datatype
from gr_amcdistill.recordings.recording import Recording

DATATYPES = {
    **dict.fromkeys([".cf32", ".fc32", ".cfile", ".complex"], "cf32_le"),
    **dict.fromkeys([".ci16", ".cs16", ".sc16"], "ci16_le"),
    **dict.fromkeys([".ci8", ".cs8"], "ci8"),
    ".cu8": "cu8",
}


def open_raw(path: Path, datatype: str | None) -> Recording:
    if path.suffix.lower() == ".sigmf":
        raise AmcError(f"{path} is a SigMF archive. Unpack it with tar, and name its .sigmf-meta file.")
    if not (name := datatype or DATATYPES.get(path.suffix.lower())):
        raise AmcError(f"{path} does not say how its samples are stored. Pass --datatype ({HINT}).")
    stored = Datatype(name)
    sample_count = path.stat().st_size // stored.sample_bytes
    return Recording(
        path, sample_count, None, lambda start, count: stored.read(path, start * stored.sample_bytes, count)
    )
