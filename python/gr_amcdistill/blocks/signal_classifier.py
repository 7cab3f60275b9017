import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

import pmt
from gnuradio import gr

from gr_amcdistill.blocks.base import RESULTS, Block, Buffers, complex_ports
from gr_amcdistill.blocks.tags import between_breaks, tuning
from gr_amcdistill.receiver.feed import Feed
from gr_amcdistill.receiver.judges import Judges
from gr_amcdistill.receiver.stream import Receiver
from gr_amcdistill.receiver.tracks import Result
from gr_amcdistill.recordings.recording import check_frequency, check_sample_rate

_ENDED = pmt.intern("ended")
_LONGEST_REST = 0.025  # seconds


class signal_classifier(gr.hier_block2):
    """The blind path: finds every signal, and publishes what `amc.classify` would on `results`.

    Each dictionary also has the signal's `id`, and `final`. Only `realtime=True` may skip samples.
    `on_result` is called with the same dictionaries, and unlike the port has the last ones after a `stop` too.
    """

    def __init__(
        self,
        sample_rate: float,
        realtime: bool = False,
        *,
        frequency: float | None = None,
        model: str | os.PathLike[str] | None = None,
        classes: str | Iterable[str] | None = None,
        on_result: Callable[[Result], None] = lambda result: None,
    ) -> None:
        super().__init__(
            "amcdistill_signal_classifier", gr.io_signature(1, 1, gr.sizeof_gr_complex), gr.io_signature(0, 0, 0)
        )
        self._model, self._outlet = Judges(model, classes), _Outlet(on_result)
        receiver = Receiver(
            self._model, self._outlet.publish, check_sample_rate(sample_rate), check_frequency(frequency)
        )
        self._feed = Feed(receiver, realtime)
        self._inlet = _Inlet(self._feed, self._outlet, realtime)
        self.message_port_register_hier_out("results")
        self.connect(self, self._inlet)
        self.msg_connect(self._outlet, "results", self, "results")

    @property
    def error(self) -> Exception | None:
        return self._inlet.error

    @property
    def ended(self) -> threading.Event:
        """Set once the stream has ended, and the last result is out."""
        return self._inlet.stopped

    @property
    def skipped_samples(self) -> int:
        return self._feed.skipped_samples

    def set_sample_rate(self, sample_rate: float) -> None:
        self._inlet.settings.append({"rx_rate": pmt.from_double(check_sample_rate(sample_rate))})

    def set_frequency(self, frequency: float | None) -> None:
        """For a source that tags no retune."""
        self._inlet.settings.append({"rx_freq": pmt.to_pmt(check_frequency(frequency))})

    def set_classes(self, classes: str | Iterable[str] | None) -> None:
        self._model.set_classes(classes)


class _Outlet(gr.basic_block):
    """Keeps the subscribers listening until the last results are out.

    A block learns that its stream has ended only in `stop`, after the scheduler has told its own subscribers
    to quit. So results leave through this block, which has no stream and quits when it is told to.
    """

    def __init__(self, on_result: Callable[[Result], None]) -> None:
        super().__init__("amcdistill_results", None, None)
        self._ended, self._on_result = False, on_result
        self.message_port_register_out(RESULTS)
        self.message_port_register_in(_ENDED)
        self.set_msg_handler(_ENDED, self.quit_if_ended)

    def publish(self, result: Result) -> None:
        if not pmt.is_null(self.gateway.message_subscribers(RESULTS)):
            self.message_port_pub(RESULTS, pmt.to_pmt(result))
        self._on_result(result)

    def start(self) -> bool:
        self._ended = False  # A notice left from before a restart must not end this run.
        return True

    def end(self) -> None:
        self._ended = True
        self.to_basic_block()._post(_ENDED, pmt.PMT_T)

    def quit_if_ended(self, message: Any) -> None:
        if self._ended:
            self.to_basic_block()._post(pmt.intern("system"), pmt.cons(pmt.intern("done"), pmt.from_long(1)))


class _Inlet(Block):
    buffer_samples = 2**19

    def __init__(self, feed: Feed, outlet: _Outlet, realtime: bool) -> None:
        super().__init__("signal_classifier", complex_ports(1, 1), None)
        self._feed, self._outlet, self._realtime = feed, outlet, realtime
        self.settings: deque[dict[str, Any]] = deque()  # Setters wait for nothing, as `on_result` may call them.

    def process(self, inputs: Buffers, outputs: Buffers) -> int:
        feed = self._feed
        while self.settings:
            before = feed.sample_rate, feed.frequency
            if (tuned := tuning(self.settings.popleft(), *before)) != before:
                feed.restart(*tuned)
        for tags, piece in between_breaks(self, inputs[0]):
            if tags:
                feed.restart(*tuning(tags, feed.sample_rate, feed.frequency))
            feed.push(piece)
        self.consume_each(len(inputs[0]))
        # A radio's small pieces would each cost a call. While they gather, most of the buffer stays free.
        if self._realtime and len(inputs[0]) < (gathered := self.buffer_samples // 4):
            time.sleep(min(_LONGEST_REST, min(feed.lacking, gathered) / feed.sample_rate))
        return 0

    def finish(self) -> None:
        try:
            self._feed.finish()
        finally:
            self._outlet.end()
