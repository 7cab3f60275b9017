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

BUFFER_SAMPLES = 2**18  # A call into Python has a fixed cost, which the default 8,191 samples cannot carry.
DONE = -1
RESULTS = pmt.intern("results")

Buffers = Sequence[np.ndarray]


def complex_ports(least: int, most: int) -> Any:
    return gr.py_io_signature(least, most, [np.complex64] * most)


class Block(gr.basic_block):
    """Subclasses write `process`. An error in it is logged, kept in `error`, and ends the stream."""

    def __init__(self, name: str, inputs: Any, outputs: Any) -> None:
        super().__init__(f"amcdistill_{name}", inputs, outputs)
        self.error: Exception | None = None
        self.guard = threading.Lock()  # Setters come from other threads.
        self.set_tag_propagation_policy(gr.TPP_DONT)
        self._ask_for_large_input()
        for port in range(self.output_signature().max_streams()):
            self.set_min_output_buffer(port, 8 * BUFFER_SAMPLES // self.output_signature().sizeof_stream_item(port))

    def process(self, inputs: Buffers, outputs: Buffers) -> int:
        """Consumes input, and returns how many items it wrote, or DONE."""
        raise NotImplementedError

    def finish(self) -> None:
        """Called when the stream ends or the flowgraph stops."""

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [1] * ninputs

    def general_work(self, input_items: Buffers, output_items: Buffers) -> int:
        with self.reporting(), self.guard:
            return DONE if self.error else self.process(input_items, output_items)
        return DONE

    def start(self) -> bool:
        self.set_relative_rate(1.0)
        return True

    def stop(self) -> bool:
        with self.reporting(), self.guard:
            self.finish()
        self._ask_for_large_input()
        return True

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """An exception that reached the scheduler would hang the flowgraph, or abort the process."""
        try:
            yield
        except Exception as error:
            if self.error is None:
                self.error = error
                expected = isinstance(error, AmcError | OSError)
                gr.logger(self.name()).error(str(error) if expected else traceback.format_exc())

    def _ask_for_large_input(self) -> None:
        # Buffers are sized from the rate before `start`, which puts it right. An output multiple would drop the tail.
        self.set_relative_rate(2 / BUFFER_SAMPLES)
