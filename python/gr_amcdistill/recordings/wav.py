"""WAV files: two channels are I and Q, and one is a receiver's audio."""

from pathlib import Path

import numpy as np

from gr_amcdistill.errors import AmcError
from gr_amcdistill.recordings.recording import Recording

_SAMPLE_BYTES = {"PCM_U8": 1, "PCM_16": 2, "PCM_24": 3, "PCM_32": 4, "FLOAT": 4}
_TAG_BYTES = 2**16
_ONE_SIGNAL = 0.995


def open_wav(path: Path) -> Recording:
    import soundfile

    try:
        info = soundfile.info(path)
    except soundfile.LibsndfileError as error:
        raise AmcError(f"{path} is not a WAV file that can be read: {error.error_string}") from None
    if info.channels > 2:
        raise AmcError(f"{path} has {info.channels} channels. A recording has one (audio) or two (I and Q).")
    declared = info.frames * info.channels * _SAMPLE_BYTES.get(info.subtype, 8)
    if (size := path.stat().st_size) > 2 * declared + _TAG_BYTES:
        raise AmcError(
            f"{path} has {size:,} bytes, but its header declares {declared:,} of samples, as after a crash. "
            f"Mend it with: sox --ignore-length IN.wav OUT.wav"
        )

    def read(start: int, count: int) -> np.ndarray:
        values = soundfile.read(path, count, start, dtype="float32", always_2d=True)[0]
        if info.channels == 2:
            # Sound cards store mono audio twice, or on one side. As I and Q that would be a signal and its image.
            finite = np.nan_to_num(values[:: 1 + len(values) // 2**16], posinf=0, neginf=0).astype(float)
            (left, shared), (_, right) = finite.T @ finite
            if np.hypot(left - right, 2 * shared) < _ONE_SIGNAL * (left + right):
                return values.view(np.complex64)[:, 0]
            values = values[:, :: 1 if left >= right else -1]
        return values[:, 0].astype(np.complex64)

    return Recording(path, info.frames, float(info.samplerate), read)
