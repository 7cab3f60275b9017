import os
from typing import Any

from gr_amcdistill.blocks.base import RESULTS, Block, Buffers, complex_ports
from gr_amcdistill.blocks.tags import between_breaks, signal_result, tuning
from gr_amcdistill.receiver.tracks import Result
from gr_amcdistill.recordings.annotations import SigmfWriter
from gr_amcdistill.recordings.recording import check_frequency, check_sample_rate


class sigmf_recorder(Block):
    """Saves a stream as SigMF, annotated with the `results` of a signal classifier on the same stream.

    Results that come after the stream has ended reach it through `note`.
    """

    def __init__(self, path: str | os.PathLike[str], sample_rate: float, frequency: float | None = None) -> None:
        super().__init__("sigmf_recorder", complex_ports(1, 1), None)
        self.writer = SigmfWriter(path, check_sample_rate(sample_rate), check_frequency(frequency))
        self.message_port_register_in(RESULTS)
        self.set_msg_handler(RESULTS, self.note_message)

    def set_sample_rate(self, sample_rate: float) -> None:
        self._set(check_sample_rate(sample_rate), self.writer.frequency)

    def set_frequency(self, frequency: float | None) -> None:
        self._set(self.writer.sample_rate, check_frequency(frequency))

    def _set(self, sample_rate: float, frequency: float | None) -> None:
        with self.reporting(), self.guard:
            if (sample_rate, frequency) != (self.writer.sample_rate, self.writer.frequency):
                self.writer.retune(sample_rate, frequency)

    def note_message(self, message: Any) -> None:
        with self.reporting():
            self.note(signal_result(message))

    def note(self, result: Result) -> None:
        self.writer.note(result)

    def process(self, inputs: Buffers, outputs: Buffers) -> int:
        for tags, piece in between_breaks(self, inputs[0]):
            if tags:
                self.writer.retune(*tuning(tags, self.writer.sample_rate, self.writer.frequency))
            self.writer.write(piece)
        self.consume_each(len(inputs[0]))
        return 0

    def finish(self) -> None:
        self.writer.save()
