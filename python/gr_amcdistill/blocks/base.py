"""What every block needs to live safely in GNU Radio's scheduler."""

import threading
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from gr_amcdistill.errors import AmcError

DONE = -1
RESULTS = pmt.intern("results")

Buffers = Sequence[np.ndarray]

errors_logged: list[str] = []  # by these blocks


def complex_ports(least: int, most: int) -> Any:
    return gr.py_io_signature(least, most, [np.complex64] * most)


class Block(gr.basic_block):
    """Subclasses write `process`. An error in it is logged, kept in `error`, and ends the stream."""

    # A call into Python has a fixed cost, which the default 8,191 samples cannot carry. More delays a setter's effect.
    buffer_samples = 2**17

    def __init__(self, name: str, inputs: Any, outputs: Any, output_multiple: int = 1) -> None:
        super().__init__(f"amcdistill_{name}", inputs, outputs)
        self.error: Exception | None = None
        self.guard = threading.Lock()  # Setters come from other threads.
        self.stopped = threading.Event()
        self._has_worked = False
        self.set_tag_propagation_policy(gr.TPP_DONT)
        self.set_output_multiple(output_multiple)
        self.ask_for_large_buffers()

    def process(self, inputs: Buffers, outputs: Buffers) -> int:
        """Consumes input, and returns how many items it wrote, or DONE."""
        raise NotImplementedError

    def begin_again(self) -> None:
        """Called when the flowgraph restarts on new buffers: samples were lost, and offsets count from 0 again."""

    def finish(self) -> None:
        """Called when the stream ends or the flowgraph stops."""

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [1] * ninputs

    def general_work(self, input_items: Buffers, output_items: Buffers) -> int:
        self._has_worked = True
        with self.reporting(), self.guard:
            return DONE if self.error else self.process(input_items, output_items)
        return DONE

    def start(self) -> bool:
        self.set_relative_rate(1.0)
        self.stopped.clear()
        counter = self.nitems_read if self.input_signature().min_streams() else self.nitems_written
        if self._has_worked and counter(0) == 0:
            with self.reporting(), self.guard:
                self.begin_again()
        return True

    def stop(self) -> bool:
        with self.reporting(), self.guard:
            self.finish()
        self.ask_for_large_buffers()
        self.stopped.set()
        return True

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """An exception that reached the scheduler would hang the flowgraph, or abort the process."""
        try:
            yield
        except Exception as error:
            if self.error is None:
                self.error = error
                errors_logged.append(self.name())
                expected = isinstance(error, AmcError | OSError)
                gr.logger(self.name()).error(str(error) if expected else traceback.format_exc())

    def ask_for_large_buffers(self) -> None:
        # The input's is sized from the rate, which `start` puts right. A large output multiple would drop the tail.
        self.set_relative_rate(2 * self.output_multiple() / self.buffer_samples)
        outputs = self.output_signature()
        for port in range(outputs.max_streams()):
            self.set_max_output_buffer(port, -1)  # A run leaves a limit here that would shrink the next one's.
            self.set_min_output_buffer(port, 8 * self.buffer_samples // outputs.sizeof_stream_item(port))
