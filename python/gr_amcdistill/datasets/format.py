"""What a dataset folder holds. docs/formats.md describes it for users."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gr_amcdistill.errors import AmcError, check_choice, check_whole
from gr_amcdistill.inference.model_file import INPUT_KINDS, check_labels
from gr_amcdistill.signals.transmitter import MAX_FRAME_LENGTH

FORMAT_VERSION = 1
HEADER_NAME = "dataset.json"
ARRAYS = ("labels", "posteriors", "parameters")
_SHARD_SAMPLES = 2**22  # 32 MiB


class Part(NamedTuple):
    number: int  # from 1
    parts: int
    first_frame: int
    frames: int

    @property
    def folder_name(self) -> str:
        return f"part-{self.number}-of-{self.parts}"


@dataclass
class Header:
    labels: tuple[str, ...]
    frame_length: int
    input_kind: str = "samples"
    sample_rate: float | None = None
    source: dict[str, Any] = field(default_factory=dict)  # the scenario and seed, where they are known
    part: Part | None = None  # where this folder is one machine's share of a capture

    def __post_init__(self) -> None:
        self.labels = check_labels(self.labels)
        self.frame_length = check_whole("frame_length", self.frame_length, 16, MAX_FRAME_LENGTH)
        self.input_kind = check_choice("input kind", self.input_kind, INPUT_KINDS)
        self.source = dict(self.source)
        if self.part is not None:
            self.part = Part(*(check_whole("each number of a part", number) for number in self.part))

    @property
    def extracted(self) -> bool:
        """Whether the blind receiver made the frames, so that a model of them needs no synchronised stream."""
        return self.source.get("extracted") is True

    @property
    def shard_frames(self) -> int:
        return max(1, _SHARD_SAMPLES // self.frame_length)

    def to_json(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self)}, indent=1)


@dataclass
class Batch:
    """Labelled frames, one row each."""

    frames: np.ndarray  # complex64 [n, frame_length]
    twins: np.ndarray  # the frames without fading; the same object as `frames` if none faded
    labels: np.ndarray  # int16 [n], the true classes
    posteriors: np.ndarray  # float32 [n, K], the likelihood's labels; one-hot where it has none
    tap_posteriors: np.ndarray  # the same from the faded frames and their taps; `posteriors` itself if none faded
    parameters: np.ndarray  # structured [n]

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: slice | np.ndarray) -> "Batch":
        frames = self.frames[rows]
        twins = self.twins[rows] if self.faded else frames
        arrays = (self.labels, self.posteriors, self.tap_posteriors, self.parameters)
        return Batch(frames, twins, *(array[rows] for array in arrays))

    @classmethod
    def joined(cls, batches: list["Batch"]) -> "Batch":
        return cls(*(np.concatenate([vars(batch)[name] for batch in batches]) for name in vars(batches[0])))

    @property
    def faded(self) -> bool:
        return self.twins is not self.frames


def has_likelihood(parameters: np.ndarray) -> bool:
    return "noise_variance" in (parameters.dtype.names or ())


def shard_file(folder: Path, number: int, ending: str) -> Path:
    return folder / f"shard-{number:05d}.{ending}"


def finished_shards(folder: Path) -> int:
    """How many shards there are. A shard's `.sigmf-meta` is written last, and makes it count."""
    count = sum(1 for _ in folder.glob("shard-*[0-9].sigmf-meta"))
    for number in range(count):
        if not (path := shard_file(folder, number, "sigmf-meta")).exists():
            raise AmcError(f"{path} is missing, though later shards exist.")
    return count


def read_header(folder: Path) -> Header:
    path = folder / HEADER_NAME
    if not path.is_file():
        cause = f"it has no {HEADER_NAME}" if folder.exists() else "it does not exist"
        raise AmcError(f"{folder} is not a dataset: {cause}. Make one with `amcdistill capture`.")
    try:
        fields = dict(json.loads(path.read_bytes()))
        version = fields.pop("format_version", None)
        if version == FORMAT_VERSION:
            return Header(**fields)
    except (ValueError, TypeError, RecursionError) as error:
        raise AmcError(f"{path} is damaged: {error}") from None
    raise AmcError(
        f"{folder} has dataset format {version}, and this release reads {FORMAT_VERSION}. Upgrade gr-amcdistill."
    )
