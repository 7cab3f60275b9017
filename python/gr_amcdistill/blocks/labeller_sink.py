import itertools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from gr_amcdistill.blocks.base import DONE, Block, Buffers, complex_ports
from gr_amcdistill.blocks.sigmf_recorder import sigmf_recorder
from gr_amcdistill.blocks.tags import read_marks
from gr_amcdistill.datasets.format import Header
from gr_amcdistill.datasets.labeller import Labeller
from gr_amcdistill.datasets.symbol_labeller import SymbolLabeller
from gr_amcdistill.datasets.writer import DatasetWriter
from gr_amcdistill.errors import AmcError, check_whole
from gr_amcdistill.files import user_path
from gr_amcdistill.recordings.recording import check_sample_rate
from gr_amcdistill.signals.constellations import own_labels
from gr_amcdistill.signals.labels import parse_labels
from gr_amcdistill.signals.modulators import MODULATORS


class WriterSink(Block):
    """Labels a stream into a writer that is already open."""

    buffer_samples = 2**20  # Labelling has the highest cost a call, and nobody waits for its result.

    def __init__(self, writer: DatasetWriter) -> None:
        super().__init__("labeller_sink", complex_ports(1, 2), None)
        self._writer = writer
        self._labeller = self._new_labeller()

    def _new_labeller(self) -> Labeller | SymbolLabeller:
        header = self._writer.header
        return (Labeller if header.input_kind == "samples" else SymbolLabeller)(header.labels, header.frame_length)

    @property
    def frames_stored(self) -> int:
        return self._writer.stored

    def start(self) -> bool:
        with self.reporting():
            self._writer.lock()
        return super().start()

    def begin_again(self) -> None:
        if self._writer.next_frame < self._writer.stored:
            raise AmcError("the flowgraph restarted while it was replaying stored frames. Run it again to resume.")
        self._labeller = self._new_labeller()

    def process(self, inputs: Buffers, outputs: Buffers) -> int:
        count = min(map(len, inputs))
        twin = inputs[1][:count] if len(inputs) > 1 else None
        if batch := self._labeller.push(inputs[0][:count], twin, read_marks(self, self._labeller.truth_keys, count)):
            self._writer.add(batch)
        self.consume_each(count)
        return DONE if self._writer.full else 0

    def finish(self) -> None:
        self._writer.close()


class _TypedSink(sigmf_recorder):
    """A real signal has no likelihood, so it is kept whole, for `amcdistill train --recordings` to cut."""

    _taken: ClassVar[set[Path]] = set()  # by sinks that may not have written yet

    def __init__(self, folder: Path, label: str, samples: int | None, sample_rate: float) -> None:
        stems = (folder / f"recording-{number}" for number in itertools.count(1))
        stem = next(stem for stem in stems if stem not in self._taken and not any(folder.glob(f"{stem.name}.*")))
        self._taken.add(stem)
        super().__init__(stem, sample_rate)
        self.writer.label, self._limit = label, samples

    def process(self, inputs: Buffers, outputs: Buffers) -> int:
        super().process([inputs[0][: self._limit and self._limit - self.writer.samples]], outputs)
        return DONE if self.writer.samples == self._limit else 0


def labeller_sink(
    folder: str | os.PathLike[str],
    classes: str | Sequence[str] = "paper",
    frames: int | None = None,
    *,
    label: str = "",
    if_exists: str = "refuse",
    frame_length: int = 1024,
    sample_rate: float = 200e3,
    input_kind: str = "samples",
) -> Block:
    """Stores frames with their likelihood labels. The optional second input is the channel's twin.

    The stream ends once `folder` holds `frames`, if that is given. `if_exists` is "refuse", "resume" or "overwrite".
    `input_kind="symbols"` is for the end of the underwater link, and stores each frame's voltage as its condition.
    With a `label`, the stream is a radio's, and each run adds one SigMF recording of that class to `folder`.
    """
    if label.strip():
        samples = (
            None if frames is None else check_whole("frames", frames, 1) * check_whole("frame_length", frame_length, 1)
        )
        return _TypedSink(user_path(folder).absolute(), label.strip(), samples, sample_rate)
    labels = tuple(dict.fromkeys(parse_labels(classes, (*MODULATORS, *own_labels()))))
    header = Header(labels, frame_length, input_kind, check_sample_rate(sample_rate))
    return WriterSink(DatasetWriter(folder, header, if_exists, frames))
