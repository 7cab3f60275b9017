"""Where a user's labelled signals are, in class folders or SigMF annotations, and which of them may train a model."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gr_amcdistill.errors import AmcError, check_number, check_whole
from gr_amcdistill.files import entries
from gr_amcdistill.receiver.bands import Band
from gr_amcdistill.recordings import describes_itself, is_recording, open_channels
from gr_amcdistill.recordings.annotations import GENERATOR
from gr_amcdistill.recordings.recording import Recording
from gr_amcdistill.signals.labels import own_or_known

_MAX_DEPTH = 4
_TIME_SHARES = (0.6, 0.15, 0.25)  # that train, choose the epoch, and test


class Span(NamedTuple):
    recording: Recording
    start: int
    end: int
    band: Band | None = None  # in cycles a sample; without one, the signal is the strongest


def labelled_spans(root: Path, datatype: str | None, predicted: bool) -> dict[str, list[Span]]:
    """By class. A folder's name labels all that is in it, unless a recording has annotations of its own."""
    if not root.exists():
        raise AmcError(f"there is no folder or file {str(root)!r}.")
    spans: defaultdict[str, list[Span]] = defaultdict(list)
    for path in _files(root, _MAX_DEPTH):
        folders = path.relative_to(root).parts[:-1]
        for recording in open_channels(path, None if describes_itself(path) else datatype):
            annotated = list(_annotated(recording, predicted))
            whole = [(own_or_known(folders[0]), Span(recording, 0, recording.sample_count))] if folders else []
            if not (annotated or whole):
                ours = any(entry.get("core:generator") == GENERATOR for entry in recording.annotations)
                cause = "only our own predictions, which need --use-predicted" if ours else "no labelled annotation"
                raise AmcError(f"{path} is in no folder of a class, and has {cause}.")
            for label, span in annotated or whole:
                spans[label].append(span)
    if not spans:
        raise AmcError(f"{root} holds no recording. Put each class's in a folder of its name, or annotate SigMF files.")
    return spans


def _files(path: Path, depth: int) -> Iterator[Path]:
    if path.is_file():
        yield from [path] * (depth == _MAX_DEPTH or is_recording(path))
    elif not depth:
        raise AmcError(f"{path} is more than {_MAX_DEPTH} folders deep.")
    elif path.is_dir():
        for entry in entries(path):
            yield from _files(entry, depth - 1)


def _annotated(recording: Recording, predicted: bool) -> Iterator[tuple[str, Span]]:
    try:
        for entry in recording.annotations:
            label = entry.get("core:label", "").strip()
            if label and (predicted or entry.get("core:generator") != GENERATOR):
                start = check_whole("core:sample_start", entry["core:sample_start"]) - recording.offset
                count = check_whole("core:sample_count", entry.get("core:sample_count", recording.sample_count))
                if 0 <= start < (end := min(start + count, recording.sample_count)):
                    yield own_or_known(label), Span(recording, start, end, _band(recording, start, entry))
    except (AmcError, KeyError, TypeError, AttributeError) as error:
        raise AmcError(f"{recording.path} has an annotation that cannot be used: {error}") from None


def _band(recording: Recording, start: int, entry: dict[str, Any]) -> Band | None:
    if "core:freq_lower_edge" not in entry:
        return None
    low, high = sorted(
        check_number(key, entry[key], -1e15, 1e15) for key in ("core:freq_lower_edge", "core:freq_upper_edge")
    )
    rate, tuned = (
        recording.known_sample_rate(),
        [c for c in recording.captures if c.start_sample <= start][-1].frequency,
    )
    # Some tools write offsets even where the capture has a frequency.
    centre = next((c for c in ((low + high) / 2 - (tuned or 0), (low + high) / 2) if abs(c) <= rate / 2), None)
    if centre is None or high == low:
        raise AmcError(f"{low:,.0f} to {high:,.0f} Hz is not a band inside the recording.")
    return Band(centre / rate, min(1, (high - low) / rate))


def split_spans(spans: list[Span]) -> list[list[Span]]:
    """To train, to choose the epoch, and to test: whole recordings as far as there are enough, and else times."""
    paths = list(dict.fromkeys(span.recording.path for span in spans))
    if len(paths) == 1:
        return _by_time(spans, _TIME_SHARES)
    testing, validating = (max(1, round(len(paths) * share)) for share in (0.2, 0.1))
    tested, rest = ([s for s in spans if (s.recording.path in paths[-testing:]) == flag] for flag in (True, False))
    if len(paths) == 2:
        return [*_by_time(rest, (0.8, 0.2)), tested]
    chosen = paths[-testing - validating : -testing]
    return [*([s for s in rest if (s.recording.path in chosen) == flag] for flag in (False, True)), tested]


def _by_time(spans: list[Span], shares: tuple[float, ...]) -> list[list[Span]]:
    """Cut at the same times for all, so that spans which overlap share no samples between parts."""
    times = np.concatenate([np.linspace(span.start, span.end, 2 + (span.end - span.start) // 256) for span in spans])
    cuts = [0, *np.quantile(times, np.cumsum(shares[:-1])).astype(int).tolist(), max(span.end for span in spans)]
    clipped = [[s._replace(start=max(s.start, a), end=min(s.end, b)) for s in spans] for a, b in pairwise(cuts)]
    return [[span for span in part if span.end > span.start] for part in clipped]
