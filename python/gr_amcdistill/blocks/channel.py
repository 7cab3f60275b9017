from typing import Any

import numpy as np
from gnuradio import gr

from gr_amcdistill.blocks.base import Block, Buffers, complex_ports
from gr_amcdistill.blocks.tags import write_marks
from gr_amcdistill.signals.channel import Channel
from gr_amcdistill.signals.channel_plan import MAX_CLOCK_PPM
from gr_amcdistill.signals.draws import Draw
from gr_amcdistill.signals.marks import Marks, Series

_INCOMING = "incoming tags"
_LEAST_ROOM = 64  # for the extra samples of a slow clock


class channel(Block):
    """Impairs a stream. Arguments are those of `amc.Channel`.

    The optional second output is the fading-free twin. A setter takes effect from the next frame.
    """

    def __init__(self, snr_db: Draw = 10, **settings: Any) -> None:
        super().__init__("channel", complex_ports(1, 1), complex_ports(1, 2), output_multiple=_LEAST_ROOM)
        self._channel = Channel(snr_db, **settings)

    def set_snr_db(self, snr_db: Draw) -> None:
        self._update(snr_db=snr_db)

    def set_fading(self, fading: Any) -> None:
        self._update(fading=fading)

    def set_carrier_offset_hz(self, offset: Draw) -> None:
        self._update(carrier_offset_hz=offset)

    def set_clock_offset_ppm(self, offset: Draw) -> None:
        self._update(clock_offset_ppm=offset)

    def set_phase(self, phase: Draw) -> None:
        self._update(phase=phase)

    def set_gain_db(self, gain_db: Draw) -> None:
        self._update(gain_db=gain_db)

    def set_sample_rate(self, sample_rate: float) -> None:
        self._update(sample_rate=sample_rate)

    def _update(self, **changes: Any) -> None:
        with self.guard:
            self._channel.update(**changes)

    def begin_again(self) -> None:
        self._channel = self._channel.from_next_frame()

    def process(self, inputs: Buffers, outputs: Buffers) -> int:
        # The scheduler copies tags far faster than Python, but cannot follow a clock offset.
        resamples = self._channel.resamples
        self._channel.marks_taps = len(outputs) > 1
        self.set_tag_propagation_policy(gr.TPP_DONT if resamples else gr.TPP_ALL_TO_ALL)
        room = int(len(outputs[0]) * (1 - 1e-6 * MAX_CLOCK_PPM)) - 2 if resamples else len(outputs[0])
        samples = inputs[0][:room]
        received = self._channel.process(samples, self._incoming(len(samples)) if resamples else None)
        self.consume_each(len(samples))

        for output, values in zip(outputs, (received.samples, received.twin), strict=False):
            output[: len(values)] = values
        for offset, tag in zip(*received.marks.pop(_INCOMING, ()), strict=True):
            for port in range(len(outputs)):
                self.add_item_tag(port, int(offset), tag.key, tag.value, tag.srcid)
        write_marks(self, received.marks)
        return len(received.samples)

    def _incoming(self, count: int) -> Marks:
        tags = self.get_tags_in_range(0, self.nitems_read(0), self.nitems_read(0) + count)
        return {_INCOMING: Series(np.array([tag.offset for tag in tags], int), np.array(tags, object))}
