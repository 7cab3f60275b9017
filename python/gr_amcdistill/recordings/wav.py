"""WAV files: two channels are I and Q, and one is a receiver's audio.

libsndfile believes a stale length, and refuses KiwiSDR's many data chunks. So it decodes only compressed audio here.
"""

import re
import struct
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import numpy as np

from gr_amcdistill.errors import AmcError, warn
from gr_amcdistill.recordings.datatypes import Datatype
from gr_amcdistill.recordings.names import from_name
from gr_amcdistill.recordings.recording import Capture, Recording
from gr_amcdistill.recordings.segments import MAX_SEGMENTS, Segments

# By format tag and the bytes of one value.
_DATATYPES = {(1, 1): "ru8", (1, 2): "ri16", (1, 3): "ri24", (1, 4): "ri32", (3, 4): "rf32", (3, 8): "rf64"}
_EXTENSIBLE = 0xFFFE
_HEADING_BYTES = 2**16  # that are read of a chunk
_ONE_SIGNAL = 0.995


@dataclass
class _Chunks:
    runs: list[tuple[int, int]] = field(default_factory=list)
    headings: dict[bytes, bytes] = field(default_factory=dict)


def open_wav(path: Path) -> Recording:
    with path.open("rb") as file:
        if not re.fullmatch(rb"(RIFF|RF64|BW64)....WAVE", file.read(12), re.DOTALL):
            raise AmcError(f"{path} is not a WAV file.")
        chunks = _walk(file, path)
    if len(fields := chunks.headings.get(b"fmt ", b"")) < 16 or not chunks.runs:
        raise AmcError(f"{path} is a damaged WAV file: it has no format, or no samples.")
    tag, channels, rate, _, frame_bytes = struct.unpack_from("<HHIIH", fields)
    tag = int.from_bytes(fields[24:26], "little") if tag == _EXTENSIBLE else tag
    if channels not in (1, 2):
        raise AmcError(f"{path} has {channels} channels. A recording has one (audio) or two (I and Q).")
    if name := _DATATYPES.get((tag, frame_bytes // channels)):
        segments = Segments(path, Datatype(name), chunks.runs, channels)
        count, values = segments.sample_count, lambda start, count: segments.read_channels(start, count).real
    else:
        count, values = _compressed(path)

    audio = 0 if channels == 1 or not count else _audio_channel(values, count)

    def read(start: int, count: int) -> np.ndarray:
        if audio is None:
            return np.ascontiguousarray(values(start, count)).view(np.complex64)[:, 0]
        return values(start, count)[:, audio].astype(np.complex64)

    # In a receiver's audio, the dial's frequency is not that of 0 Hz.
    frequency = _tuning(chunks.headings.get(b"auxi", b"")) or from_name(path.name).frequency if audio is None else None
    return Recording(path, count, float(rate) or None, read, [Capture(0, frequency)])


def _walk(file: IO[bytes], path: Path) -> _Chunks:
    chunks, size, place = _Chunks(), path.stat().st_size, 12

    def heading(place: int) -> tuple[bytes, int]:
        """With no name if there is no chunk there."""
        file.seek(min(place, size))
        name, length = struct.unpack("<4sI", file.read(8).ljust(8, b"\0"))
        return name if re.fullmatch(rb"[A-Za-z_][\w ]{3}", name) else b"", length

    def is_trailer(place: int) -> bool:
        """Whether what follows samples is more chunks. Samples can look like one, but not like a chain to the end."""
        for _ in range(64):
            name, length = heading(place)
            if (
                size - place < 8
                or name in (b"data", b"kiwi")
                or (name[:3] in (b"ID3", b"TAG") and size - place < 2**20)
            ):
                return True
            if not name or (place := place + 8 + length + length % 2) > size + 1:
                break
        return False

    for _ in range(2 * MAX_SEGMENTS):
        name, length = heading(place)
        if not name:
            return chunks
        place += 8
        if name == b"data":
            if length == 2**32 - 1 and len(sizes := chunks.headings.get(b"ds64", b"")) >= 16:
                length = int.from_bytes(sizes[8:16], "little")
            if place + length > size or not is_trailer(place + length + length % 2):
                warn(
                    f"{path} declares {length:,} bytes of samples and has {size - place:,}, as after a crash. "
                    "All are read."
                )
                length = size - place
            chunks.runs.append((place, length))
        elif name in (b"fmt ", b"ds64", b"auxi"):
            chunks.headings[name] = file.read(min(length, _HEADING_BYTES))
        place += length + length % 2
    raise AmcError(f"{path} is over the limit of {MAX_SEGMENTS:,} chunks.")


def _tuning(auxi: bytes) -> float | None:
    """SpectraVue's layout, or SDR Console's XML."""
    text = auxi.replace(b"\0", b"")
    if b"<?xml" in text[:16]:
        found = re.search(rb'RadioCenterFreq="(\d{1,12})"', text)
        return float(found[1]) if found else None
    return float(int.from_bytes(auxi[32:36], "little")) or None


def _compressed(path: Path) -> tuple[int, Callable[[int, int], np.ndarray]]:
    import soundfile

    try:
        frames = soundfile.info(path).frames
    except soundfile.LibsndfileError as error:
        raise AmcError(f"{path} is not a WAV file that can be read: {error.error_string}") from None
    return frames, lambda start, count: soundfile.read(path, count, start, dtype="float32", always_2d=True)[0]


def _audio_channel(values: Callable[[int, int], np.ndarray], count: int) -> int | None:
    """Sound cards store mono audio twice, or on one side. As I and Q that would be a signal and its image."""
    parts = [
        np.nan_to_num(values(start, 4096), posinf=0, neginf=0).astype(float)
        for start in range(0, count, 4096 + count // 64)
    ]
    # A radio's DC spike, or a strong carrier at 0 Hz, is also alike in both. So each frequency has one vote.
    bins = np.array([np.fft.rfft(part * np.hanning(len(part) + 2)[1:-1, None], 4096, axis=0) for part in parts])
    (left, right), shared = (abs(bins) ** 2).sum(axis=0).T, (bins[..., 0] * bins[..., 1].conj()).real.sum(axis=0)
    heard = left + right > 0.1 * np.quantile(left + right, 0.9)
    alike = np.hypot(left - right, 2 * shared)[heard] > _ONE_SIGNAL * (left + right)[heard]
    return int(right.sum() > left.sum()) if heard.any() and alike.mean() > 0.8 else None
