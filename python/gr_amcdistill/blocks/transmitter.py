from collections.abc import Sequence
from typing import Any

from gr_amcdistill.blocks.base import Block, Buffers, complex_ports
from gr_amcdistill.blocks.tags import write_marks
from gr_amcdistill.signals.draws import Draw
from gr_amcdistill.signals.transmitter import Transmitter


class transmitter(Block):
    """One modulation or a schedule of several, with the truth in tags. Arguments are those of `amc.Transmitter`.

    A setter takes effect from the next frame.
    """

    def __init__(self, modulations: str | Sequence[str] = "QPSK", **settings: Any) -> None:
        super().__init__("transmitter", None, complex_ports(1, 1))
        self._transmitter = Transmitter(modulations, **settings)

    def set_modulations(self, modulations: str | Sequence[str]) -> None:
        self._update(modulations=modulations)

    def set_frames_per_modulation(self, frames: int) -> None:
        self._update(frames_per_modulation=frames)

    def set_samples_per_symbol(self, samples_per_symbol: Draw) -> None:
        self._update(samples_per_symbol=samples_per_symbol)

    def set_rolloff(self, rolloff: Draw) -> None:
        self._update(rolloff=rolloff)

    def set_sample_rate(self, sample_rate: float) -> None:
        self._update(sample_rate=sample_rate)

    def _update(self, **changes: Any) -> None:
        with self.guard:
            self._transmitter.update(**changes)

    def begin_again(self) -> None:
        self._transmitter = self._transmitter.from_next_frame()

    def process(self, inputs: Buffers, outputs: Buffers) -> int:
        outputs[0][:], marks = self._transmitter.read(len(outputs[0]))
        write_marks(self, marks)
        return len(outputs[0])
