"""The blind path: find every signal, extract it, and name it."""

import copy
import os
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from gr_amcdistill.errors import AmcError
from gr_amcdistill.progress import Progress, silent
from gr_amcdistill.receiver.judges import Judges
from gr_amcdistill.receiver.stream import Receiver
from gr_amcdistill.receiver.tracks import Result
from gr_amcdistill.recordings import open_recording
from gr_amcdistill.recordings.recording import Recording, check_frequency, check_sample_rate

_MOST_CONSTELLATIONS = 500  # that a picture chooses from, so that a long file's do not fill the memory


def classify(
    samples: ArrayLike | Recording | str | os.PathLike[str],
    sample_rate: float | str | None = None,
    *,
    frequency: float | str | None = None,
    symbols: bool = False,
    model: str | os.PathLike[str] | None = None,
    classes: str | Iterable[str] | None = None,
    plot: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> list[Result]:
    """Names every signal: a result for each burst, one for each steady signal, and none for noise.

    `samples` is a real or complex array, a `Recording`, or the path of one. `sample_rate` and `frequency`,
    in Hz, replace a recording's own. `symbols` says that there is one sample a symbol, and needs no rate.
    `plot` names a picture to draw, which replaces a file only with `overwrite`.
    """
    if plot is not None:
        from gr_amcdistill.receiver import picture

        plot = picture.check_picture(Path(plot), overwrite)
    recording, results = _as_recording(samples), list[Result]()
    if sample_rate is not None:
        recording = copy.copy(recording)
        recording.sample_rate = check_sample_rate(sample_rate)
    for result in signals(recording, frequency, symbols, model, classes, plot is not None, progress):
        results.append(result | {"constellation": None} if len(results) > _MOST_CONSTELLATIONS else result)
    results.sort(key=lambda result: (result["start_sample"], result["offset_hz"]))
    if plot is not None:
        picture.draw(plot, recording, None if symbols else recording.sample_rate, results)
    return [{key: value for key, value in result.items() if key != "constellation"} for result in results]


def signals(
    recording: Recording,
    frequency: float | str | None = None,
    symbols: bool = False,
    model: str | os.PathLike[str] | None = None,
    classes: str | Iterable[str] | None = None,
    constellations: bool = False,
    progress: Progress = silent,
) -> Iterator[Result]:
    """The same results, each as its signal ends."""
    rate, tuned = None if symbols else recording.known_sample_rate(), check_frequency(frequency)
    ended, done = deque[Result](), 0

    def note(result: Result) -> None:
        if result.pop("final"):
            del result["id"]
            ended.append(result)

    receiver = Receiver(Judges(model, classes, symbols), note, rate, constellations=constellations)
    for capture, chunk in recording.chunks():
        if capture:
            receiver.restart(rate, capture.frequency if tuned is None else tuned)
        receiver.push(chunk)
        progress(done := done + len(chunk), recording.sample_count)
        while ended:
            yield ended.popleft()
    receiver.finish()
    yield from ended


def _as_recording(samples: ArrayLike | Recording | str | os.PathLike[str]) -> Recording:
    if isinstance(samples, Recording):
        return samples
    if isinstance(samples, str | os.PathLike):
        return open_recording(samples)
    array = np.asarray(samples)
    if array.ndim != 1 or array.dtype.kind not in "iufc":
        raise AmcError(f"samples must be a one-dimensional array of numbers, not {array.dtype} {list(array.shape)}.")
    return Recording(None, len(array), None, lambda start, count: array[start : start + count])
