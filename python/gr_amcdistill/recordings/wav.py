"""WAV files: two channels are I and Q, and one is a receiver's audio."""

from pathlib import Path

import numpy as np

from gr_amcdistill.errors import AmcError
from gr_amcdistill.recordings.recording import Recording


def open_wav(path: Path) -> Recording:
    import soundfile

    try:
        info = soundfile.info(path)
    except soundfile.LibsndfileError as error:
        raise AmcError(f"{path} is not a WAV file that can be read: {error.error_string}") from None
    if info.channels > 2:
        raise AmcError(f"{path} has {info.channels} channels. A recording has one (audio) or two (I and Q).")

    def read(start: int, count: int) -> np.ndarray:
        values = soundfile.read(path, count, start, dtype="float32", always_2d=True)[0]
        # Sound cards often store mono audio twice, which as I and Q would be a signal and its mirror image.
        if np.array_equal(values[:, 0], values[:, -1]):
            return values[:, 0].astype(np.complex64)
        return values.view(np.complex64)[:, 0]

    return Recording(path, info.frames, float(info.samplerate), read)
