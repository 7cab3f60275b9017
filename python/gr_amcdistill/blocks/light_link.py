"""The three blocks of the underwater light link. They go in this order, after a transmitter of bare symbols."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from gnuradio import gr

from gr_amcdistill.blocks.base import Block, Buffers
from gr_amcdistill.blocks.tags import write_marks
from gr_amcdistill.signals.cap import SAMPLES_PER_SYMBOL, CapModulator
from gr_amcdistill.signals.cap_receiver import CapReceiver
from gr_amcdistill.signals.underwater import UnderwaterChannel


class _Resampling(Block):
    """Gives `up` items for every `down`. Its filters wait for later input, so a tag stays on its symbol."""

    buffer_samples = 2**15

    def __init__(self, name: str, types: tuple[type, type], up: int, down: int, make: Callable[[], Any]) -> None:
        super().__init__(name, [types[0]], [types[1]], output_multiple=up)
        self._up, self._down, self._make, self._filter = up, down, make, make()

    def begin_again(self) -> None:
        self._filter = self._make()

    def process(self, inputs: Buffers, outputs: Buffers) -> int:
        items = inputs[0][: len(outputs[0]) * self._down // self._up]
        for tag in self.get_tags_in_range(0, self.nitems_read(0), self.nitems_read(0) + len(items)):
            self.gateway.add_item_tag(0, tag.offset * self._up // self._down, tag.key, tag.value, tag.srcid)
        made = self._filter.process(items)
        outputs[0][: len(made)] = made
        self.consume_each(len(items))
        return len(made)


class cap_modulator(_Resampling):
    """Complex symbols to a real waveform of four samples each."""

    def __init__(self) -> None:
        super().__init__("cap_modulator", (np.complex64, np.float32), SAMPLES_PER_SYMBOL, 1, CapModulator)


class underwater_channel(Block):
    """The LED, the water and the photodiode. Arguments are those of `amc.UnderwaterChannel`.

    A setter takes effect from the next frame.
    """

    buffer_samples = _Resampling.buffer_samples

    def __init__(self, voltage_mv: float | Sequence[float] = 800, **settings: Any) -> None:
        super().__init__("underwater_channel", [np.float32], [np.float32])
        self._channel = UnderwaterChannel(voltage_mv, **settings)
        self.set_tag_propagation_policy(gr.TPP_ONE_TO_ONE)

    def set_voltage_mv(self, voltage_mv: float | Sequence[float]) -> None:
        self._update(voltage_mv=voltage_mv)

    def set_distance_m(self, distance_m: float) -> None:
        self._update(distance_m=distance_m)

    def set_attenuation_per_m(self, attenuation_per_m: float) -> None:
        self._update(attenuation_per_m=attenuation_per_m)

    def set_scintillation(self, scintillation: float) -> None:
        self._update(scintillation=scintillation)

    def set_noise_mv(self, noise_mv: float) -> None:
        self._update(noise_mv=noise_mv)

    def _update(self, **changes: Any) -> None:
        with self.guard:
            self._channel.update(**changes)

    def begin_again(self) -> None:
        self._channel.restart()

    def process(self, inputs: Buffers, outputs: Buffers) -> int:
        count = min(len(inputs[0]), len(outputs[0]))
        outputs[0][:count], marks = self._channel.process(inputs[0][:count])
        write_marks(self, marks)
        self.consume_each(count)
        return count


class cap_receiver(_Resampling):
    """The photodiode's samples to equalised symbols. Arguments are those of `amc.CapReceiver`."""

    def __init__(self, training_mv: float = 900, **water: Any) -> None:
        make = partial(CapReceiver, training_mv, **water)
        super().__init__("cap_receiver", (np.float32, np.complex64), 1, SAMPLES_PER_SYMBOL, make)
