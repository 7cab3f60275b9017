"""Where a user's labelled signals are, in class folders or SigMF annotations, and which of them may train a model."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gr_amcdistill.errors import AmcError, check_number, check_whole, warn
from gr_amcdistill.files import entries
from gr_amcdistill.receiver.bands import Band
from gr_amcdistill.recordings import describes_itself, is_recording, open_channels
from gr_amcdistill.recordings.annotations import describes, is_predicted, sidecar
from gr_amcdistill.recordings.recording import Recording
from gr_amcdistill.signals.labels import own_or_known

_MAX_DEPTH = 4
_TIME_SHARES = (0.6, 0.15, 0.25)  # that train, choose the epoch, and test


class Span(NamedTuple):
    recording: Recording
    start: int
    end: int
    band: Band | None = None  # in cycles a sample; without one, the signal is the strongest

    @property
    def source(self) -> tuple[Path | None, str]:
        """Channels of one recording hear the same thing, so they stay together."""
        return self.recording.path, self.recording.member


def labelled_spans(root: Path, datatype: str | None, predicted: bool) -> dict[str, list[Span]]:
    """By class. A folder's name labels all that is in it, unless a recording has annotations of its own."""
    if not root.exists():
        raise AmcError(f"there is no folder or file {str(root)!r}.")
    spans: defaultdict[str, list[Span]] = defaultdict(list)
    for top in [root] if root.is_file() else entries(root):
        files = [top] if top == root else list(_files(top, _MAX_DEPTH))
        if top.is_dir() and not files:
            raise AmcError(
                f"{top} holds no recording. A raw file's name must end in its type, such as .cu8, or in .bin."
            )
        for path in files:
            for recording in open_channels(path, None if describes_itself(path) else datatype):
                found = list(_annotated(recording, predicted)) or [_whole(recording, top)]
                for label, span in found:
                    spans[next((known for known in spans if known.casefold() == label.casefold()), label)].append(span)
    if not spans:
        raise AmcError(f"{root} holds no recording. Put each class's in a folder of its name, or annotate SigMF files.")
    return spans


def _files(path: Path, depth: int) -> Iterator[Path]:
    """A raw file that has metadata beside it is read through that."""
    if path.is_dir() and not depth:
        raise AmcError(f"{path} is more than {_MAX_DEPTH} folders deep.")
    if path.is_dir():
        for entry in entries(path):
            yield from _files(entry, depth - 1)
    elif is_recording(path):
        yield sidecar(path) if describes(sidecar(path), path) else path


def _whole(recording: Recording, top: Path) -> tuple[str, Span]:
    if not top.is_dir():
        ours = any(map(is_predicted, recording.annotations))
        cause = "only our own predictions, which need --use-predicted" if ours else "no labelled annotation"
        raise AmcError(f"{recording.path} is in no folder of a class, and has {cause}.")
    if top.name.lower() in ("train", "test", "val", "validation") or "," in top.name:
        raise AmcError(f"{top} would be a class of that name. Give the folder that holds the classes, with no commas.")
    return own_or_known(top.name), Span(recording, 0, recording.sample_count)


def _annotated(recording: Recording, predicted: bool) -> Iterator[tuple[str, Span]]:
    try:
        for entry in recording.annotations:
            label = entry.get("core:label", "").strip()
            if (
                label
                and (predicted or not is_predicted(entry))
                and entry.get("amcdistill:channel", recording.channel) == recording.channel
            ):
                start = check_whole("core:sample_start", entry["core:sample_start"]) - recording.offset
                count = check_whole("core:sample_count", entry.get("core:sample_count", recording.sample_count))
                if 0 <= start < (end := min(start + count, recording.sample_count)):
                    yield own_or_known(label), Span(recording, start, end, _band(recording, start, entry))
                else:
                    warn(f"{recording.path} has an annotation with no samples, which is left out.")
    except (AmcError, KeyError, TypeError, AttributeError) as error:
        raise AmcError(f"{recording.path} has an annotation that cannot be used: {error}") from None


def _band(recording: Recording, start: int, entry: dict[str, Any]) -> Band | None:
    if "core:freq_lower_edge" not in entry:
        return None
    if recording.sample_rate is None:
        raise AmcError("its band means nothing without a core:sample_rate.")
    low, high = sorted(
        check_number(key, entry[key], -1e15, 1e15) for key in ("core:freq_lower_edge", "core:freq_upper_edge")
    )
    rate, tuned = (
        recording.sample_rate,
        [c for c in recording.captures if c.start_sample <= start][-1].frequency,
    )
    # Some tools write offsets even where the capture has a frequency.
    centre = next((c for c in ((low + high) / 2 - (tuned or 0), (low + high) / 2) if abs(c) <= rate / 2), None)
    if centre is None or high == low:
        raise AmcError(f"{low:,.0f} to {high:,.0f} Hz is not a band inside the recording.")
    return Band(centre / rate, min(1, (high - low) / rate))


def split_spans(spans: list[Span]) -> list[list[Span]]:
    """To train, to choose the epoch, and to test: whole recordings as far as there are enough, and else times."""
    paths = list(dict.fromkeys(span.source for span in spans))
    if len(paths) == 1:
        return _by_time(spans, _TIME_SHARES)
    testing, validating = (max(1, round(len(paths) * share)) for share in (0.2, 0.1))
    tested, rest = ([s for s in spans if (s.source in paths[-testing:]) == flag] for flag in (True, False))
    if len(paths) == 2:
        return [*_by_time(rest, (0.8, 0.2)), tested]
    chosen = paths[-testing - validating : -testing]
    return [*([s for s in rest if (s.source in chosen) == flag] for flag in (False, True)), tested]


def _by_time(spans: list[Span], shares: tuple[float, ...]) -> list[list[Span]]:
    """Cut at the same times for all, so that spans which overlap share no samples between parts."""
    times = np.concatenate([np.linspace(span.start, span.end, 2 + (span.end - span.start) // 256) for span in spans])
    cuts = [0, *np.quantile(times, np.cumsum(shares[:-1])).astype(int).tolist(), max(span.end for span in spans)]
    clipped = [[s._replace(start=max(s.start, a), end=min(s.end, b)) for s in spans] for a, b in pairwise(cuts)]
    return [[span for span in part if span.end > span.start] for part in clipped]
