"""Draws a waterfall block, newest at the top. It only reads the block, and only on Qt's own thread."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.ticker import MaxNLocator
from PyQt5.QtCore import QRectF, Qt, QTimer
from PyQt5.QtGui import QColor, QImage, QPainter
from PyQt5.QtWidgets import QSizePolicy, QWidget

from gr_amcdistill.receiver.display import COLOURS, NAMED, UNNAMED, caption, colour_range, frequency_unit
from gr_amcdistill.signals.labels import UNKNOWN

_REFRESH_MS = 66


class WaterfallWidget(QWidget):
    def __init__(self, block: Any) -> None:
        super().__init__()
        self._block = block
        self._palette = [QColor(*colour).rgb() for colour in colormaps[COLOURS](range(256), bytes=True).tolist()]
        self.captions: list[str] = []  # those on show
        self.setMinimumSize(640, 320)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self._timer = QTimer(self)
        self._timer.timeout.connect(self.update)
        self._timer.start(_REFRESH_MS)

    def paintEvent(self, event: Any) -> None:
        block = self._block
        with block.guard:
            rows, position, span, rate, centre = (
                block.rows,
                block.position,
                block.span,
                block.sample_rate,
                block.frequency,
            )
            levels = block.levels[(rows - 1 - np.arange(min(rows, len(block.levels)))) % len(block.levels)]
            share = len(levels) / len(block.levels)
        with QPainter(self) as painter:
            area = QRectF(self.rect()).adjusted(0, 0, 0, -1.6 * painter.fontMetrics().height())
            self._draw_axis(painter, area, rate, centre)
            painter.fillRect(area, QColor(self._palette[0]))
            if len(levels):
                painter.setClipRect(area.adjusted(0, 0, 0, (share - 1) * area.height()))
                low, high = colour_range(levels[::5, ::3])
                pixels = np.clip((levels - low) * (255 / (high - low)), 0, 255).astype(np.uint8)
                height, width = pixels.shape
                image = QImage(pixels.tobytes(), width, height, width, QImage.Format.Format_Indexed8).copy()
                image.setColorTable(self._palette)
                painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
                painter.drawImage(painter.clipBoundingRect(), image)
                self._draw_signals(painter, area, position, span, rate, share)

    def _draw_axis(self, painter: QPainter, area: QRectF, rate: float, centre: float | None) -> None:
        low = (centre or 0) - rate / 2
        unit, name = frequency_unit(low + rate)
        for hertz in MaxNLocator(max(2, int(area.width() / 130))).tick_values(low, low + rate):
            if 40 < (x := (hertz - low) / rate * area.width()) < area.width() - 40:
                painter.drawLine(int(x), int(area.bottom()), int(x), int(area.bottom()) + 4)
                place = QRectF(x - 70, area.bottom() + 4, 140, self.height() - area.bottom() - 4)
                painter.drawText(place, Qt.AlignmentFlag.AlignCenter, f"{hertz / unit:.9g} {name}")

    def _draw_signals(
        self, painter: QPainter, area: QRectF, position: int, span: int, rate: float, share: float
    ) -> None:
        plates: list[QRectF] = []
        self.captions = []
        for result in self._block.results.values():
            end = result["start_sample"] + result["sample_count"] if result["final"] else position
            top, bottom = ((position - time) / span * area.height() for time in (end, result["start_sample"]))
            if top >= share * area.height():
                continue
            width = max(6, result["bandwidth_hz"] / rate * area.width())
            middle = (result["offset_hz"] / rate + 0.5) * area.width()
            painter.setPen(QColor(UNNAMED if result["label"] == UNKNOWN else NAMED))
            painter.drawRect(QRectF(middle - width / 2, top, width, max(2, min(bottom, area.height()) - top)))
            plate = QRectF(painter.fontMetrics().boundingRect(text := caption(result))).adjusted(-4, 0, 4, 0)
            plate.moveTo(min(max(middle - plate.width() / 2, 0), area.width() - plate.width()), top + 2)
            for _ in range(3):
                if not any(plate.intersects(other) for other in plates):
                    plates.append(plate)
                    self.captions.append(text)
                    painter.fillRect(plate, QColor(0, 0, 0, 170))
                    painter.drawText(plate, Qt.AlignmentFlag.AlignCenter, text)
                    break
                plate.translate(0, plate.height() + 1)
