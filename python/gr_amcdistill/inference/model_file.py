"""What a model's ONNX file says about itself. docs/formats.md describes it for users."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from gr_amcdistill.errors import AmcError, check_choice, check_whole
from gr_amcdistill.signals.transmitter import MAX_FRAME_LENGTH

FORMAT_VERSION = 1
METADATA_KEY = "gr_amcdistill"
INPUT_KINDS = ("samples", "symbols")
# The graph does these itself, so that training and live use cannot differ.
PREPROCESSING = ("none", "unit_power")


def check_labels(labels: Any) -> tuple[str, ...]:
    names = tuple(labels) if isinstance(labels, list | tuple) else ()
    if not names or not all(isinstance(name, str) and name for name in names) or len(set(names)) < len(names):
        raise AmcError(f"labels must be a list of different names, not {labels!r}.")
    return names


@dataclass
class ModelInfo:
    labels: tuple[str, ...]
    frame_length: int
    input_kind: str
    synchronised: bool  # trained on frames whose timing, phase and gain were known
    preprocessing: str
    network: dict[str, Any] = field(default_factory=dict)  # what rebuilds the PyTorch module
    recipe: dict[str, Any] = field(default_factory=dict)  # the data, settings and seed that trained it
    description: str = ""

    def __post_init__(self) -> None:
        self.labels = check_labels(self.labels)
        self.frame_length = check_whole("frame_length", self.frame_length, 1, MAX_FRAME_LENGTH)
        self.input_kind = check_choice("input kind", self.input_kind, INPUT_KINDS)
        self.preprocessing = check_choice("preprocessing", self.preprocessing, PREPROCESSING)
        self.network, self.recipe = dict(self.network), dict(self.recipe)

    def to_metadata(self) -> dict[str, str]:
        return {METADATA_KEY: json.dumps({"format_version": FORMAT_VERSION, **asdict(self)})}


def read_info(metadata: Mapping[str, str], path: Path) -> ModelInfo:
    try:
        fields = dict(json.loads(metadata[METADATA_KEY]))
        version = fields.pop("format_version", None)
        if version == FORMAT_VERSION:
            return ModelInfo(**fields)
    except (ValueError, TypeError, RecursionError) as error:
        raise AmcError(f"{path} has damaged metadata: {error}") from None
    raise AmcError(
        f"{path} has model format {version}, and this release reads {FORMAT_VERSION}. Upgrade gr-amcdistill."
    )
