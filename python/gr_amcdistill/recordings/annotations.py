"""Results as SigMF annotations, and a SigMF recording that is written as it is heard."""

import json
import os
import time
from bisect import bisect_right
from collections.abc import Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from gr_amcdistill import __version__
from gr_amcdistill.errors import AmcError, warn
from gr_amcdistill.files import check_writable, replacing
from gr_amcdistill.recordings.recording import Recording
from gr_amcdistill.recordings.sigmf import MAX_METADATA_BYTES

GENERATOR = "gr-amcdistill"  # marks an annotation as a model's, so that nobody takes it for the truth
_EXTENSION = {"name": "amcdistill", "version": "1.0.0", "optional": True}
_OWN_KEYS = ("label", "channel", "confidence", "family", "family_confidence", "symbol_rate", "snr_db")
_SECONDS_BETWEEN_SAVES = 2
MAX_ANNOTATIONS = 50_000  # in a recording of ours, whose metadata must stay readable


def annotation(result: Mapping[str, Any]) -> dict[str, Any]:
    fields = {
        "core:sample_start": result["start_sample"],
        "core:sample_count": result["sample_count"],
        "core:label": result["label"],
        "core:comment": f"Model-labelled, with confidence {result['confidence']:.2f}",
        "core:generator": GENERATOR,
    }
    if (centre := result["offset_hz"] if result["frequency_hz"] is None else result["frequency_hz"]) is not None:
        half = result["bandwidth_hz"] / 2
        fields |= {"core:freq_lower_edge": centre - half, "core:freq_upper_edge": centre + half}
    return fields | {f"amcdistill:{key}": result[key] for key in _OWN_KEYS if result.get(key) is not None}


def is_predicted(entry: Mapping[str, Any]) -> bool:
    """Whether an annotation is our guess. One whose label the user has changed is theirs."""
    label = entry.get("core:label")
    return entry.get("core:generator") == GENERATOR and entry.get("amcdistill:label", label) == label


def _encoded(content: Any, **options: Any) -> bytes:
    return json.dumps(content, ensure_ascii=False, **options).encode(errors="backslashreplace")


def _line(entry: Mapping[str, Any]) -> tuple[int, bytes]:
    return entry["core:sample_start"], _encoded(entry)


def _write(path: Path, metadata: dict[str, Any], lines: list[tuple[int, bytes]], channel: int | None = None) -> None:
    """Replaces our guesses for that channel in `metadata`, keeps all else, and writes it whole or not at all."""
    kept = [
        _line(entry)
        for entry in metadata.get("annotations") or []
        if not is_predicted(entry) or entry.get("amcdistill:channel") != channel
    ]
    others = [
        entry for entry in metadata["global"].get("core:extensions", []) if entry.get("name") != _EXTENSION["name"]
    ]
    rest = {key: value for key, value in metadata.items() if key != "annotations"}
    rest["global"] = metadata["global"] | {"core:extensions": [*others, _EXTENSION]}
    listed = b",\n  ".join(line for _, line in sorted([*kept, *lines], key=itemgetter(0)))
    content = _encoded(rest, indent=1).removesuffix(b"\n}") + b',\n "annotations": [\n  ' + listed + b"\n ]\n}\n"
    if len(content) > MAX_METADATA_BYTES:
        raise AmcError(
            f"{path} would pass the limit of {MAX_METADATA_BYTES >> 20} MiB for metadata. Use --json or --csv."
        )
    with replacing(path) as file:
        file.write(content)


def sidecar(path: Path) -> Path:
    """The metadata of bare samples. The dot in 433.92M starts no ending."""
    return path.with_suffix(".sigmf-meta") if path.suffix[1:2].isalpha() else Path(f"{path}.sigmf-meta")


def metadata_file(recording: Recording) -> Path:
    """Where a recording's annotations go: in its own SigMF metadata or, for bare samples, in a new one beside them."""
    path = recording.path
    if not path or not (recording.datatype or path.suffix.lower() == ".sigmf-meta"):
        raise AmcError(f"only a SigMF pair or a raw file can be annotated, and {path} is neither. Use --json or --csv.")
    meta = check_writable(sidecar(path) if recording.datatype else path, overwrite=True)
    if recording.datatype and meta.exists() and not describes(meta, path):
        raise AmcError(f"{meta} is already there, and describes another file than {path.name}.")
    return meta


def describes(meta: Path, samples: Path) -> bool:
    fields = _content(meta).get("global") if meta.is_file() else None
    return isinstance(fields, dict) and fields.get("core:dataset") == samples.name


def _content(meta: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(meta.read_bytes()))
    except (ValueError, TypeError, RecursionError):
        raise AmcError(f"{meta} is not valid SigMF.") from None


def annotate(meta: Path, recording: Recording, results: Iterable[Mapping[str, Any]], frequency: float | None) -> None:
    """`frequency` is what the user gave in place of the recording's own."""
    metadata = _content(meta) if meta.exists() else {}
    if recording.datatype:  # It was read by the user's word, which the metadata must now give.
        assert recording.path
        own = {} if recording.path.suffix == ".sigmf-data" else {"core:dataset": recording.path.name}
        tuned = recording.captures[0].frequency if frequency is None else frequency
        new = _new_metadata(recording.datatype, recording.sample_rate, [_capture(0, tuned)], own)
        first, *later = metadata.get("captures") or [{}]
        metadata |= {
            "global": metadata.get("global", {}) | new["global"],
            "captures": [first | new["captures"][0], *later],
        }
    elif (own_rate := metadata["global"].get("core:sample_rate")) and own_rate != recording.sample_rate:
        raise AmcError(
            f"{meta} gives a rate of {own_rate:,}, so annotations at another would be misplaced. Correct it."
        )
    try:
        captures = metadata.get("captures") or [{}]
        starts = [entry.get("core:sample_start", 0) for entry in captures]

        def placed(result: Mapping[str, Any]) -> dict[str, Any]:
            # Viewers read the edges against the file's own frequency, whatever the user gave.
            start = result["start_sample"] + recording.offset
            centre = captures[max(0, bisect_right(starts, start) - 1)].get("core:frequency")
            hertz = None if centre is None or result["offset_hz"] is None else centre + result["offset_hz"]
            return annotation({**result, "start_sample": start, "frequency_hz": hertz, "channel": recording.channel})

        _write(meta.resolve(), metadata, [_line(placed(result)) for result in results], recording.channel)
    except (KeyError, TypeError, AttributeError):
        raise AmcError(
            f"{meta} has annotations or extensions that are not valid SigMF, so it is left as it is."
        ) from None


def _capture(start: int, frequency: float | None) -> dict[str, Any]:
    return {"core:sample_start": start} | ({} if frequency is None else {"core:frequency": frequency})


def _new_metadata(
    datatype: str, rate: float | None, captures: list[dict[str, Any]], more: dict[str, Any]
) -> dict[str, Any]:
    fields = {"core:datatype": datatype, "core:version": "1.2.0"} | ({"core:sample_rate": rate} if rate else {})
    return {"global": fields | more, "captures": captures}


class SigmfWriter:
    """Its metadata is saved every few seconds, so a kill loses only the latest annotations. It never overwrites."""

    def __init__(self, path: str | os.PathLike[str], sample_rate: float, frequency: float | None = None) -> None:
        self.label = ""  # the user's own, for the whole recording
        stem = os.fspath(path).removesuffix(".sigmf-meta").removesuffix(".sigmf-data")
        if not stem or stem.endswith(os.sep):
            raise AmcError("name a file for the recording.")
        self.meta, self._data = (
            check_writable(Path(f"{stem}.sigmf-{end}"), overwrite=False) for end in ("meta", "data")
        )
        self.sample_rate, self.frequency, self.samples = sample_rate, frequency, 0
        self._captures: list[dict[str, Any]] = []
        self._annotations: dict[int, tuple[int, bytes]] = {}
        self._disk = ThreadPoolExecutor(1)  # so that a radio does not wait for the metadata
        self._saving: Future[None] | None = None
        self._next_save = 0.0
        self.retune(sample_rate, frequency)

    def retune(self, sample_rate: float, frequency: float | None) -> None:
        """Starts a capture. SigMF has one rate for a whole recording."""
        if self.samples and sample_rate != self.sample_rate:
            raise AmcError(f"the sample rate changed, which {self.meta.name} cannot hold. It ends here.")
        self.sample_rate, self.frequency = sample_rate, frequency
        self._captures = [
            *(c for c in self._captures if c["core:sample_start"] < self.samples),
            _capture(self.samples, frequency),
        ]

    def write(self, samples: np.ndarray) -> None:
        with self._data.open("ab" if self.samples else "xb") as file:
            file.write(np.ascontiguousarray(samples, "<c8").data)
        self.samples += len(samples)
        if time.monotonic() > self._next_save and (self._saving is None or self._saving.done()):
            self._start_saving()

    def note(self, result: Mapping[str, Any]) -> None:
        """A signal's latest result replaces its earlier ones."""
        if result["id"] in self._annotations or len(self._annotations) < MAX_ANNOTATIONS:
            self._annotations[result["id"]] = _line(annotation(result))
        else:
            warn(f"{self.meta} has {MAX_ANNOTATIONS:,} annotations, and takes no more. Its samples go on.")

    def save(self) -> None:
        if self.samples:
            self._start_saving().result()

    def _start_saving(self) -> Future[None]:
        if self._saving:
            self._saving.result()
        recorder = {"core:recorder": f"{GENERATOR} {__version__}"}
        metadata = _new_metadata("cf32_le", self.sample_rate, self._captures, recorder)
        typed = _line({"core:sample_start": 0, "core:sample_count": self.samples, "core:label": self.label})
        lines = [*[typed] * bool(self.label), *list(self._annotations.values())]
        # Ever longer metadata is saved ever less often, so that it stays a small share of the disk's work.
        self._next_save = time.monotonic() + _SECONDS_BETWEEN_SAVES + len(lines) / 5000
        self._saving = self._disk.submit(_write, self.meta, metadata, lines)
        return self._saving
