"""Users' files as streams of complex64 samples. `_OPENERS` is the place to add a file format."""

import os
from collections.abc import Callable
from pathlib import Path

from gr_amcdistill.errors import AmcError, check_whole
from gr_amcdistill.files import user_path
from gr_amcdistill.recordings.arrays import open_npy
from gr_amcdistill.recordings.file_meta import header_file, open_file_meta
from gr_amcdistill.recordings.matlab import open_matlab
from gr_amcdistill.recordings.names import from_name
from gr_amcdistill.recordings.raw import DATATYPES, StandardInput, open_raw
from gr_amcdistill.recordings.recording import Recording, check_sample_rate
from gr_amcdistill.recordings.sigmf import ARCHIVES, open_archive, open_sigmf
from gr_amcdistill.recordings.table import open_table
from gr_amcdistill.recordings.wav import open_wav

# Each takes a path and the variable that the user chose, and gives a recording for each channel.
_OPENERS: dict[str, Callable[[Path, str | None], list[Recording]]] = {
    **dict.fromkeys([".sigmf-meta", ".sigmf-data"], lambda path, _: open_sigmf(path)),
    **dict.fromkeys(ARCHIVES, lambda path, _: open_archive(path)),
    **dict.fromkeys([".wav", ".rf64"], lambda path, _: [open_wav(path)]),
    **dict.fromkeys([".csv", ".tsv", ".txt"], lambda path, _: [open_table(path)]),
    ".npy": lambda path, _: [open_npy(path)],
    ".mat": lambda path, variable: [open_matlab(path, variable)],
}
_LEAST_TEXT_BYTES = 2**14  # Less is a note.
_UNTYPED = (".bin", ".dat", ".raw", ".iq", "")  # endings of raw files that do not say how they store samples


def describes_itself(path: Path) -> bool:
    """Whether it needs no datatype."""
    typed = path.suffix.lower() in DATATYPES or from_name(path.name).datatype
    return bool(typed) or path.name.lower().endswith(tuple(_OPENERS)) or header_file(path) is not None


def is_recording(path: Path) -> bool:
    """Among the files of a folder. A pair counts once, and notes do not."""
    name, ending = path.name.lower(), path.suffix.lower()
    if ending == ".sigmf-meta" or path.stem.lower() in ("readme", "notes", "license") or not path.is_file():
        return False
    if ending == ".txt":
        return path.stat().st_size > _LEAST_TEXT_BYTES
    return name.endswith(tuple(_OPENERS)) or ending in (*DATATYPES, *_UNTYPED)


def open_channels(
    path: str | os.PathLike[str],
    datatype: str | None = None,
    sample_rate: float | str | None = None,
    *,
    variable: str | None = None,
) -> list[Recording]:
    """Each channel of a file, or of each recording in an archive. The path `-` is standard input."""
    rate = None if sample_rate is None else check_sample_rate(sample_rate)
    recordings: list[Recording] = (
        [StandardInput(datatype)] if path == "-" else _opened(user_path(path), datatype, variable)
    )
    for recording in recordings:
        recording.sample_rate = rate or (recording.sample_rate and check_sample_rate(recording.sample_rate))
    return recordings


def open_recording(
    path: str | os.PathLike[str],
    datatype: str | None = None,
    sample_rate: float | str | None = None,
    *,
    channel: int | None = None,
    variable: str | None = None,
) -> Recording:
    """A `sample_rate` replaces the file's own. `channel` counts from 0, and `variable` is a MATLAB file's."""
    recordings = open_channels(path, datatype, sample_rate, variable=variable)
    if channel is None and len(recordings) > 1:
        raise AmcError(f"{path} has {len(recordings)} channels. Choose a channel from 0 to {len(recordings) - 1}.")
    return recordings[check_whole("the channel", channel or 0, 0, len(recordings) - 1)]


def _opened(path: Path, datatype: str | None, variable: str | None) -> list[Recording]:
    if not path.is_file():
        named = (Path(f"{path}{ending}") for ending in (".sigmf-meta", ".sigmf"))
        if not (found := next(filter(Path.is_file, named), None)):
            raise AmcError(
                f"{path} is not a file. For a pipe, use -." if path.exists() else f"there is no file {str(path)!r}."
            )
        path = found
    ending = next((ending for ending in _OPENERS if path.name.lower().endswith(ending)), None)
    if variable and ending != ".mat":
        raise AmcError(f"only a MATLAB file has variables, and {path} is not one.")
    headers = None if ending else header_file(path)
    if not (ending or headers) or (
        datatype and ending == ".sigmf-data" and not path.with_suffix(".sigmf-meta").exists()
    ):
        recordings = [open_raw(path, datatype)]
    elif datatype:
        raise AmcError(f"{path} says how its samples are stored, so it takes no datatype.")
    else:
        recordings = [open_file_meta(path, headers)] if headers else _OPENERS[ending or ""](path, variable)
    if not all(recording.sample_count for recording in recordings):
        raise AmcError(f"{path} holds no samples.")
    return recordings
