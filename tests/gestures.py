"""What a user's hands do, as Qt events."""

from qtpy.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from qtpy.QtGui import QDragEnterEvent, QDropEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication

LEFT, NO_KEY = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


def click(widget):
    assert widget.isEnabled() and widget.isVisible()
    QTest.mouseClick(widget, LEFT)


def click_row(view, row, column=0):
    QTest.mouseClick(view.viewport(), LEFT, NO_KEY, view.visualRect(view.model().index(row, column)).center())


def type_into(widget, text):
    widget.selectAll()
    QTest.keyClicks(widget, text)
    QTest.keyClick(widget, Qt.Key.Key_Return)


def drop(widget, *paths):
    data, copy = QMimeData(), Qt.DropAction.CopyAction
    data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
    QApplication.sendEvent(widget, QDragEnterEvent(QPoint(5, 5), copy, data, LEFT, NO_KEY))
    QApplication.sendEvent(widget, QDropEvent(QPointF(5, 5), copy, data, LEFT, NO_KEY))
