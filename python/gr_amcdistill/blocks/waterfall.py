from typing import Any

import numpy as np

from gr_amcdistill.blocks.base import RESULTS, Block, Buffers, complex_ports
from gr_amcdistill.blocks.qt import require_qt
from gr_amcdistill.blocks.tags import between_breaks, signal_result, tuning
from gr_amcdistill.errors import check_number
from gr_amcdistill.receiver.display import spectrum_db
from gr_amcdistill.receiver.tracks import Result
from gr_amcdistill.recordings.recording import check_frequency, check_sample_rate

_ROWS, _SIZE, _RUNS_A_ROW = 400, 1024, 4


class waterfall(Block):
    """Shows the last `seconds` of a stream, with a labelled box for each of a signal classifier's `results`.

    Both blocks must be on the same stream. Put its `widget` in a window.
    """

    def __init__(self, sample_rate: float, frequency: float | None = None, seconds: float = 4) -> None:
        require_qt("the waterfall")
        from gr_amcdistill.blocks.waterfall_widget import WaterfallWidget

        super().__init__("waterfall", complex_ports(1, 1), None)
        self._seconds = check_number("seconds", seconds, 0.01, 3600)
        self._taken, self.sample_rate = 0, 0.0
        self.frequency: float | None = None
        self._tune(check_sample_rate(sample_rate), check_frequency(frequency))
        self.results: dict[int, Result] = {}
        self.message_port_register_in(RESULTS)
        self.set_msg_handler(RESULTS, self.note)
        self.widget = WaterfallWidget(self)

    def set_sample_rate(self, sample_rate: float) -> None:
        with self.guard:
            self._tune(check_sample_rate(sample_rate), self.frequency)

    def set_frequency(self, frequency: float | None) -> None:
        with self.guard:
            self._tune(self.sample_rate, check_frequency(frequency))

    def note(self, message: Any) -> None:
        with self.reporting():
            result, oldest = signal_result(message), self.position - self.span
            # A new dictionary each time, since the widget reads it on another thread.
            kept = {n: r for n, r in self.results.items() if r["start_sample"] + r["sample_count"] > oldest}
            self.results = kept | {result["id"]: result}

    def process(self, inputs: Buffers, outputs: Buffers) -> int:
        for tags, piece in between_breaks(self, inputs[0]):
            self._tune(*tuning(tags, self.sample_rate, self.frequency))
            self._add(piece)
        self.consume_each(len(inputs[0]))
        return 0

    def _tune(self, sample_rate: float, frequency: float | None) -> None:
        """What was shown belongs to another axis, so it goes."""
        if (sample_rate, frequency) == (self.sample_rate, self.frequency):
            return
        self.sample_rate, self.frequency = sample_rate, frequency
        self._row_samples = max(64, round(self._seconds * sample_rate / _ROWS))
        size = min(_SIZE, 2 ** (self._row_samples.bit_length() - 1))
        self.span, self.rows, self.levels = _ROWS * self._row_samples, 0, np.zeros((_ROWS, size), np.float32)
        self._row, self._filled = np.zeros(min(self._row_samples, _RUNS_A_ROW * size), np.complex64), 0
        self.position = self._taken  # in the stream, of the newest row's end

    def _add(self, samples: np.ndarray) -> None:
        while len(samples):
            taken, samples = samples[: self._row_samples - self._filled], samples[self._row_samples - self._filled :]
            room = self._row[self._filled :][: len(taken)]
            room[:] = taken[: len(room)]
            self._filled, self._taken = (self._filled + len(taken)) % self._row_samples, self._taken + len(taken)
            if not self._filled:
                self.levels[self.rows % _ROWS] = spectrum_db(self._row, self.levels.shape[1])
                self.rows, self.position = self.rows + 1, self._taken
