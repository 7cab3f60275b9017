"""The flowgraph behind `amcdistill live`: a radio or a simulated band, into the signal classifier."""

import os
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from gnuradio import blocks as stock
from gnuradio import gr

from gr_amcdistill.blocks.base import Block, Buffers, complex_ports
from gr_amcdistill.blocks.sigmf_recorder import sigmf_recorder
from gr_amcdistill.blocks.signal_classifier import signal_classifier
from gr_amcdistill.blocks.simulated_band import simulated_band
from gr_amcdistill.errors import AmcError
from gr_amcdistill.receiver.tracks import Result

_FULL_SCALE = 0.99  # SoapySDR's is 1, and an 8-bit converter's last step is just under it.


class Source(NamedTuple):
    chain: list[Any]
    sample_rate: float  # what the radio really gives
    frequency: float


def simulated(sample_rate: float, frequency: float) -> Source:
    throttle = stock.throttle(gr.sizeof_gr_complex, sample_rate)
    throttle.set_max_noutput_items(max(1, int(sample_rate / 50)))
    return Source([simulated_band(), throttle], sample_rate, frequency)


def radio(device: str, sample_rate: float, frequency: float, gain: float | None, ppm: float) -> Source:
    """`device` is SoapySDR's arguments. With no `gain`, the radio sets its own if it can."""
    from gnuradio import soapy

    try:
        source = soapy.source(device, "fc32", 1, "", "", [""], [""])
    except (RuntimeError, ValueError) as error:
        raise RadioMissing(str(error)) from None
    _check_within("sample rate", sample_rate, source.get_sample_rate_range(0))
    _check_within("frequency", frequency, source.get_frequency_range(0))
    if gain is not None:
        _check_within("gain", gain, [source.get_gain_range(0)])
    try:
        source.set_sample_rate(0, sample_rate)
        corrects = source.has_frequency_correction(0)
        if corrects:
            source.set_frequency_correction(0, ppm)
        # A crystal that runs fast tunes high by the same share.
        error_factor = 1 if corrects else 1 + ppm * 1e-6
        source.set_frequency(0, frequency / error_factor)
        if source.has_gain_mode(0):
            source.set_gain_mode(0, gain is None)
        if gain is not None:
            source.set_gain(0, gain)
        return Source([source], source.get_sample_rate(0), source.get_frequency(0) * error_factor)
    except (RuntimeError, ValueError) as error:
        raise AmcError(f"the radio refused its settings: {error}") from None


class RadioMissing(AmcError):
    """SoapySDR could not open the radio, and does not say why."""


def _check_within(name: str, value: float, ranges: list[Any]) -> None:
    spans = [(span.minimum(), span.maximum()) for span in ranges]
    if spans and not any(low <= value <= high for low, high in spans):
        offered = ", ".join(f"{low:,.10g}" if low == high else f"{low:,.10g} to {high:,.10g}" for low, high in spans)
        raise AmcError(f"this radio cannot take a {name} of {value:,.10g}. It offers {offered}.")


class _Meter(Block):
    """Counts samples, and those at the converter's limit."""

    def __init__(self) -> None:
        super().__init__("meter", complex_ports(1, 1), None)
        self.samples = self.clipped = 0

    def process(self, inputs: Buffers, outputs: Buffers) -> int:
        values = inputs[0].view(np.float32)
        if max(values.max(), -values.min()) >= _FULL_SCALE:
            self.clipped += int(np.count_nonzero((abs(values) >= _FULL_SCALE).view(np.uint16)))
        self.samples += len(inputs[0])
        self.consume_each(len(inputs[0]))
        return 0


class Listener:
    """Use it in a `with`. `on_result` is called on another thread, and has had every signal's end by the exit."""

    def __init__(
        self,
        source: Source,
        on_result: Callable[[Result], None],
        seconds: float | None = None,
        save: str | os.PathLike[str] | None = None,
        **choices: Any,
    ) -> None:
        self._on_result = on_result
        rate, frequency = source.sample_rate, source.frequency
        self.classifier = signal_classifier(rate, True, frequency=frequency, on_result=self._note, **choices)
        self.meter, self.recorder = _Meter(), None if save is None else sigmf_recorder(save, rate, frequency)
        self._chain = [*source.chain, *([] if seconds is None else [stock.head(8, max(1, round(seconds * rate)))])]
        self._sinks: list[Any] = [self.classifier, self.meter, *filter(None, [self.recorder])]
        self._graph = gr.top_block("live")
        self._graph.connect(*self._chain, self.classifier)
        for sink in self._sinks[1:]:
            self._graph.connect(self._chain[-1], sink)

    def __enter__(self) -> "Listener":
        self._graph.start()
        return self

    def __exit__(self, *details: object) -> None:
        self._graph.stop()
        self._graph.wait()
        if self.recorder and not self.recorder.error:
            self.recorder.writer.save()
        if error := next((sink.error for sink in self._sinks if sink.error), None):
            raise error

    def has_ended(self, timeout: float) -> bool:
        saved = self.recorder is None or self.recorder.stopped.is_set()
        return (self.classifier.ended.wait(timeout) and saved) or any(sink.error for sink in self._sinks)

    def _note(self, result: Result) -> None:
        if self.recorder:
            self.recorder.note(result)
        self._on_result(result)
