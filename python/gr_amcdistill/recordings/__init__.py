"""Users' files as streams of complex64 samples. `_OPENERS` is the place to add a file format."""

import os
from pathlib import Path

from gr_amcdistill.errors import AmcError
from gr_amcdistill.files import user_path
from gr_amcdistill.recordings.npy import open_npy
from gr_amcdistill.recordings.raw import open_raw
from gr_amcdistill.recordings.recording import Recording, check_sample_rate
from gr_amcdistill.recordings.sigmf import open_sigmf
from gr_amcdistill.recordings.wav import open_wav

_OPENERS = {".sigmf-meta": open_sigmf, ".sigmf-data": open_sigmf, ".wav": open_wav, ".npy": open_npy}
SELF_DESCRIBING = tuple(_OPENERS)  # endings of files that need no datatype


def open_recording(
    path: str | os.PathLike[str], datatype: str | None = None, sample_rate: float | None = None
) -> Recording:
    """Opens a SigMF pair, a WAV or NumPy file, or raw samples. A `sample_rate` replaces the file's own."""
    path = user_path(path)
    if not path.exists() and (metadata := Path(f"{path}.sigmf-meta")).exists():
        path = metadata
    if not path.is_file():
        raise AmcError(f"{path} is not a file." if path.exists() else f"there is no file {str(path)!r}.")
    suffix = path.suffix.lower()
    if suffix not in _OPENERS or (
        datatype and suffix == ".sigmf-data" and not path.with_suffix(".sigmf-meta").exists()
    ):
        recording = open_raw(path, datatype)
    elif datatype:
        raise AmcError(f"{path} says how its samples are stored, so it takes no datatype.")
    else:
        recording = _OPENERS[suffix](path)
    if not recording.sample_count:
        raise AmcError(f"{path} holds no samples.")
    if sample_rate is not None:
        recording.sample_rate = check_sample_rate(sample_rate)
    return recording
