import os

import numpy as np
import pmt

from gr_amcdistill.blocks.base import DONE, Block, Buffers, complex_ports
from gr_amcdistill.blocks.tags import symbol
from gr_amcdistill.recordings import open_recording


class recording_source(Block):
    """Plays a recording once, with `rx_rate` and any `rx_freq` tagged at the start of each capture."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        datatype: str | None = None,
        sample_rate: float | str | None = None,
        *,
        channel: int | None = None,
        variable: str | None = None,
    ) -> None:
        super().__init__("recording_source", None, complex_ports(1, 1))
        recording = open_recording(path, datatype, sample_rate, channel=channel, variable=variable)
        self.sample_rate = recording.known_sample_rate()
        self._recording = recording
        self.begin_again()

    def begin_again(self) -> None:
        self._chunks = self._recording.chunks()
        self._waiting = np.empty(0, np.complex64)

    def process(self, inputs: Buffers, outputs: Buffers) -> int:
        if not len(self._waiting):
            if not (chunk := next(self._chunks, None)):
                return DONE
            capture, self._waiting = chunk
            tags = {"rx_rate": self.sample_rate, "rx_freq": capture.frequency} if capture else {}
            for name, value in tags.items():
                if value is not None:
                    self.add_item_tag(0, self.nitems_written(0), symbol(name), pmt.from_double(value))
        samples, self._waiting = np.split(self._waiting, [len(outputs[0])])
        outputs[0][: len(samples)] = samples
        return len(samples)
