"""An answer as a table of coloured cells, which draws only the rows in sight."""

from html import escape
from typing import Any

import numpy as np
from napari.utils.colormaps import AVAILABLE_COLORMAPS
from qtpy.QtCore import QAbstractTableModel, QSize, Qt
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QAbstractItemView, QHeaderView, QTableView

from ...analysis.catalogue import Answer
from ..controls import MUTED

_ROLE = Qt.ItemDataRole
_CELL = 17  # pixels


class HeatMap(QTableView):
    def __init__(self) -> None:
        super().__init__()
        self.cells = _Cells(self)
        self.setModel(self.cells)
        self.setHorizontalHeader(_UprightHeader(self))
        self.setShowGrid(False)
        self.setSelectionMode(QAbstractItemView.SelectionMode.NoSelection)
        self.setStyleSheet("QHeaderView::section { padding: 0 4px } QTableView::item { padding: 0 }")
        header: Any
        for header in (self.horizontalHeader(), self.verticalHeader()):
            header.setMinimumSectionSize(_CELL)
            header.setDefaultSectionSize(_CELL)
            header.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        header.setMaximumWidth(130)


class _Cells(QAbstractTableModel):
    def __init__(self, parent: HeatMap) -> None:
        super().__init__(parent)
        self.answer: Answer | None = None
        self.columns: list[int] = []
        shades = AVAILABLE_COLORMAPS["viridis"].map(np.linspace(0, 1, 101))
        self._colors = [QColor.fromRgbF(*shade) for shade in shades.tolist()]

    def show(self, answer: Answer | None) -> None:
        self.beginResetModel()
        self.answer, self.columns = answer, []
        if answer:  # a dock is narrow: what was asked about first, then the strongest
            highest = np.nan_to_num(answer.lines.levels[answer.rows[:30]]).max(axis=0, initial=0)
            self.columns = list(dict.fromkeys([*answer.asked, *np.argsort(-highest, kind="stable").tolist()]))
        self.endResetModel()

    def rowCount(self, parent: Any = None) -> int:
        return len(self.answer.rows) if self.answer else 0

    def columnCount(self, parent: Any = None) -> int:
        return len(self.columns)

    def headerData(self, section: int, orientation: Any, role: int = _ROLE.DisplayRole) -> Any:
        if self.answer is None or role != _ROLE.DisplayRole:
            return None
        lines = self.answer.lines
        across = orientation == Qt.Orientation.Horizontal
        if across:
            return lines.neuropils[self.columns[section]]
        count = lines.recordings[row := self.answer.rows[section]]
        return lines.names[row] + f" ({count})" * int(count > 1)

    def data(self, index: Any, role: int = _ROLE.DisplayRole) -> Any:
        assert self.answer
        lines, cell = self.answer.lines, (self.answer.rows[index.row()], self.columns[index.column()])
        level, saturated = float(lines.levels[cell]), bool(lines.saturated[cell])
        if role == _ROLE.ToolTipRole:
            figure = f"{level:.2f}" + ", saturated" * saturated if level >= 0 else "not measured"
            return f"<p>{escape(lines.names[cell[0]])} in {escape(lines.neuropils[cell[1]])}: {figure}</p>"
        return {
            _ROLE.BackgroundRole: self._colors[round(100 * min(level, 1))] if level >= 0 else QColor(MUTED),
            _ROLE.DisplayRole: "×" * saturated,
            _ROLE.ForegroundRole: QColor("#c0392b"),
            _ROLE.TextAlignmentRole: Qt.AlignmentFlag.AlignCenter,
        }.get(_ROLE(role))


class _UprightHeader(QHeaderView):
    """Names that read from the bottom up."""

    def __init__(self, parent: HeatMap) -> None:
        super().__init__(Qt.Orientation.Horizontal, parent)
        self._cells = parent.cells

    def sectionSizeFromContents(self, section: int) -> QSize:
        return QSize(_CELL, min(self.fontMetrics().horizontalAdvance(self._name(section)), 96) + 8)

    def paintSection(self, painter: Any, box: Any, section: int) -> None:
        font, answer = self.font(), self._cells.answer
        font.setBold(bool(answer and self._cells.columns[section] in answer.asked))
        painter.setFont(font)
        painter.setPen(self.palette().windowText().color())
        painter.translate(box.right() - 3, box.bottom() - 3)
        painter.rotate(-90)
        name = painter.fontMetrics().elidedText(
            self._name(section), Qt.TextElideMode.ElideMiddle, box.height() - 2
        )
        painter.drawText(0, 0, name)

    def _name(self, section: int) -> str:
        return self._cells.headerData(section, Qt.Orientation.Horizontal)
