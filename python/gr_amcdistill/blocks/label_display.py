from collections import Counter, deque
from typing import Any

import pmt
from gnuradio import gr

from gr_amcdistill.blocks.base import RESULTS
from gr_amcdistill.blocks.qt import require_qt
from gr_amcdistill.blocks.tags import symbol
from gr_amcdistill.errors import check_whole

_BARS, _REFRESH_MS = 4, 100


class label_display(gr.basic_block):
    """Shows the labels of a classifier's last `history` results as Qt bars. Put its `widget` in a window."""

    def __init__(self, title: str = "", history: int = 200) -> None:
        require_qt("the label display")
        from PyQt5 import QtCore, QtWidgets

        super().__init__("amcdistill_label_display", None, None)
        self._labels: deque[str] = deque(maxlen=check_whole("history", history, 1, 100_000))
        self.message_port_register_in(RESULTS)
        self.set_msg_handler(RESULTS, self.note)

        self.widget = QtWidgets.QGroupBox(title.replace("&", "&&"))
        layout = QtWidgets.QGridLayout(self.widget)
        self._rows = [(QtWidgets.QLabel(), QtWidgets.QProgressBar()) for _ in range(_BARS)]
        for row, (name, bar) in enumerate(self._rows):
            name.setTextFormat(QtCore.Qt.TextFormat.PlainText)
            name.setMinimumWidth(name.fontMetrics().horizontalAdvance("256APSK  "))
            layout.addWidget(name, row, 0)
            layout.addWidget(bar, row, 1)
        # Messages come on the scheduler's thread, where no widget may be touched.
        self._timer = QtCore.QTimer(self.widget)
        self._timer.timeout.connect(self._draw)
        self._timer.start(_REFRESH_MS)

    def note(self, message: Any) -> None:
        if pmt.is_dict(message) and pmt.is_symbol(label := pmt.dict_ref(message, symbol("label"), pmt.PMT_NIL)):
            self._labels.append(pmt.symbol_to_string(label))

    def _draw(self) -> None:
        labels = self._labels.copy()
        commonest = Counter(labels).most_common(_BARS) + [("", 0)] * _BARS
        for (name, bar), (label, count) in zip(self._rows, commonest, strict=False):
            name.setText(label)
            bar.setValue(round(100 * count / max(len(labels), 1)))
            bar.setTextVisible(count > 0)
