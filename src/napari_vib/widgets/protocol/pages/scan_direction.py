"""A picture of the order in which a stack's slices were recorded."""

from typing import Any

from qtpy.QtCore import QPointF, QRectF, Qt
from qtpy.QtGui import QColor, QPainter, QPen
from qtpy.QtWidgets import QWidget

from ...controls import DOUBTFUL, MUTED


class ScanPicture(QWidget):
    """From the side: objective, cover slip, brain, and an arrow from the first slice to the last."""

    def __init__(self) -> None:
        super().__init__()
        self._upwards = False
        self.setFixedSize(54, 40)

    def show_direction(self, upwards: bool) -> None:
        self._upwards = upwards
        self.update()

    def paintEvent(self, event: Any) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(MUTED))
            painter.drawPolygon(
                [QPointF(x, y) for x, y in ((12, 0), (28, 0), (28, 5), (24, 10), (16, 10), (12, 5))]
            )
            painter.drawRect(QRectF(0, 13, 40, 1.5))
            painter.setBrush(QColor("#b8669f"))
            for lobe in (QRectF(1, 21, 10, 15), QRectF(10, 17, 20, 21), QRectF(29, 21, 10, 15)):
                painter.drawEllipse(lobe)
            first, last, barb = (38, 16, 5) if self._upwards else (16, 38, -5)
            painter.setPen(QPen(QColor(DOUBTFUL), 2))
            for x, y in ((47, first), (43, last + barb), (51, last + barb)):
                painter.drawLine(QPointF(47, last), QPointF(x, y))
