"""A user's own link: recordings of symbols in `DIR/[condition/]class/`, as a dataset to learn and one to test."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gr_amcdistill.datasets.format import Header
from gr_amcdistill.datasets.reader import Dataset, load_dataset
from gr_amcdistill.datasets.symbol_labeller import symbol_batch
from gr_amcdistill.datasets.writer import DatasetWriter
from gr_amcdistill.errors import AmcError, check_whole
from gr_amcdistill.files import entries, user_path
from gr_amcdistill.inference.usable import usable_images
from gr_amcdistill.recordings import describes_itself, is_recording, open_recording
from gr_amcdistill.recordings.recording import Recording
from gr_amcdistill.signals.labels import own_or_known

_TENTHS = (6, 1, 3)  # that train, choose the epoch, and test
VALIDATION = _TENTHS[1] / sum(_TENTHS[:2])  # of the dataset to learn
_MAX_SYMBOLS = 2**30  # in all the frames: 8 GiB


class _Span(NamedTuple):
    recording: Recording
    start: int
    end: int


def recorded_datasets(
    symbols: str | os.PathLike[str],
    folder: str | os.PathLike[str],
    frame_length: int = 128,
    images: int = 600,
    datatype: str | None = None,
    labels: Sequence[str] | None = None,
    passed_over: Callable[[Path], Any] = lambda path: None,
) -> tuple[Dataset, Dataset]:
    """Cuts `images` frames for each class and condition into `folder`. No symbol is in both datasets.

    The last `VALIDATION` of each class in the first dataset is as far apart from the rest of it.
    `labels` are those of a model to go on from. `passed_over` hears of each file that is not a recording.
    """
    groups = _recordings(user_path(symbols), datatype, passed_over)
    if len(found := tuple(dict.fromkeys(label for _, label in groups))) < 2:
        raise AmcError(f"{symbols} must hold a folder of recordings for each of at least two classes.")
    header = Header(tuple(labels or found), frame_length, "symbols")
    if strangers := [label for label in found if label not in header.labels]:
        raise AmcError(f"the model does not know {', '.join(strangers)}. Its classes are {', '.join(header.labels)}.")
    tenth = -(-check_whole("images", images, 10, _MAX_SYMBOLS // len(groups) // header.frame_length) // 10)
    parts = {group: _split(recordings, header.frame_length) for group, recordings in groups.items()}
    names = np.array([condition for condition, _ in groups])
    for name, numbers in (("learn", (0, 1)), ("test", (2,))):
        with DatasetWriter(Path(folder, name), header) as writer:
            for number in numbers:
                for condition, ((_, label), spans) in enumerate(parts.items()):
                    frames = _frames(spans[number], tenth * _TENTHS[number], header.frame_length, name == "learn")
                    classes, conditions = np.full((2, len(frames)), [[header.labels.index(label)], [condition]])
                    writer.add(symbol_batch(frames, classes, len(header.labels), names[conditions]))
    return load_dataset(Path(folder, "learn")), load_dataset(Path(folder, "test"))


def _recordings(
    root: Path, datatype: str | None, passed_over: Callable[[Path], Any]
) -> dict[tuple[str, str], list[Recording]]:
    """By condition and class."""
    if not root.is_dir():
        raise AmcError(f"{root} is not a folder.")
    tops = [path for path in entries(root) if path.is_dir()]
    inner = {top: [path for path in entries(top) if path.is_dir()] for top in tops}
    if any(inner.values()) and not all(inner.values()):
        deep, shallow = max(tops, key=lambda top: len(inner[top])), min(tops, key=lambda top: len(inner[top]))
        raise AmcError(f"{deep} holds folders and {shallow} none. Use DIR/class/ or DIR/condition/class/ throughout.")
    groups: defaultdict[tuple[str, str], list[Recording]] = defaultdict(list)
    for top in tops:
        if inner[top] and (strays := list(filter(is_recording, entries(top)))):
            raise AmcError(f"{strays[0]} is not in the folder of a class.")
        for folder in inner[top] or [top]:
            if deeper := [path for path in entries(folder) if path.is_dir()]:
                raise AmcError(f"{deeper[0]} is deeper than DIR/condition/class/.")
            if not (files := list(filter(is_recording, entries(folder)))):
                raise AmcError(f"{folder} holds no recording: SigMF, WAV, .npy, or raw such as .cf32 or .bin.")
            for other in entries(folder):
                if not is_recording(other) and other.suffix.lower() != ".sigmf-meta":
                    passed_over(other)
            label = own_or_known(folder.name)
            groups[top.name if inner[top] else "", label] += [
                open_recording(path, None if describes_itself(path) else datatype) for path in files
            ]
    return groups


def _split(recordings: list[Recording], frame_length: int) -> list[list[_Span]]:
    """Whole recordings for each purpose if there are enough, and otherwise each recording's start, middle and end."""
    edges, by_recording = np.cumsum([0, *_TENTHS]), len(recordings) >= len(_TENTHS)
    for recording in recordings:
        if recording.sample_count < (least := frame_length * (1 if by_recording else 10)):
            raise AmcError(f"{recording.path} holds {recording.sample_count:,} symbols, and needs at least {least:,}.")
    if by_recording:
        spans = [_Span(recording, 0, recording.sample_count) for recording in recordings]
        validating, testing = (max(1, round(len(spans) * tenths / 10)) for tenths in _TENTHS[1:])
        return [spans[: -validating - testing], spans[-validating - testing : -testing], spans[-testing:]]
    return [
        [_Span(one, one.sample_count * first // 10, one.sample_count * end // 10) for one in recordings]
        for first, end in zip(edges.tolist(), edges[1:].tolist(), strict=False)
    ]


def _frames(spans: list[_Span], count: int, length: int, learning: bool) -> np.ndarray:
    """Evenly spaced, without those of NaN or silence. Frames to learn overlap and repeat if there are too few."""
    # Frames to test do neither, so that their number says how far to trust a score.
    step = 1 if learning else length
    edges = np.cumsum([0, *((span.end - span.start - length) // step + 1 for span in spans)])
    places = np.linspace(0, edges[-1] - 1, count if learning else min(count, edges[-1])).astype(int)
    numbers = np.searchsorted(edges, places, "right") - 1
    starts = (places - edges[numbers]) * step
    frames = np.array(
        [
            spans[n].recording.read(spans[n].start + start, length)
            for n, start in zip(numbers, starts.tolist(), strict=True)
        ]
    )
    usable = usable_images(frames)
    if usable.mean() < 0.5:
        recording, start, end = spans[numbers[usable.argmin()]]
        raise AmcError(f"{recording.path} is mostly NaN, silent or constant from symbol {start:,} to {end:,}.")
    return np.resize(frames[usable], frames.shape) if learning else frames[usable]
