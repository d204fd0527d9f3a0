"""The list of brains, each with its state in the current step."""

from typing import Any

from qtpy.QtCore import Qt
from qtpy.QtGui import QColor, QPainter
from qtpy.QtWidgets import QAbstractItemView, QHeaderView, QTableWidget, QTableWidgetItem

from ...editing.keeping import has_autosave
from ...protocol import Brain
from ...protocol.jobs import Stage, State
from ...protocol.overview import worst
from ..controls import BAD, DOUBTFUL, GOOD, MUTED
from .session import Session

COLORS = {Stage.DONE: GOOD, Stage.FAILED: BAD, Stage.STALE: DOUBTFUL, Stage.WAITING: MUTED}
_WORDS = {Stage.WAITING: "to do", Stage.STALE: "out of date"}
# The average has no job per brain; a brain is in it if it is registered.
_SHOWN_FOR = {"average": "register", "review": "label"}


class BrainTable(QTableWidget):
    def __init__(self, session: Session) -> None:
        super().__init__(0, 3)
        self._session, self._step = session, "study"
        self.setHorizontalHeaderLabels(["Brain", "Group", "State"])
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setMinimumHeight(80)
        rows: Any = self.verticalHeader()
        rows.hide()
        rows.setDefaultSectionSize(22)
        columns: Any = self.horizontalHeader()
        columns.setHighlightSections(False)
        columns.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        columns.setMaximumSectionSize(2000)
        columns.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        columns.resizeSection(1, 74)
        columns.resizeSection(2, 104)
        session.changed.connect(self._fill)
        session.status_changed.connect(self._fill)

    @property
    def selected(self) -> list[Brain]:
        brains = self._session.study.brains if self._session.study else []
        rows = sorted({index.row() for index in self.selectedIndexes()})
        return [brains[row] for row in rows if row < len(brains)]

    def show_step(self, step: str) -> None:
        self._step = step
        self._fill()

    def state_of(self, brain: Brain) -> State | None:
        """None if the step has nothing to do for it."""
        states = self._session.status.brains.get(brain.name)
        if obstacle := self._session.obstacles.get(brain.name):
            return State(Stage.FAILED, obstacle)
        study = self._session.study
        if self._step in ("study", "label", "review") and study and has_autosave(study.drawn_labels(brain)):
            caution = f"{brain.name} has unsaved work. Open it in the Label step to get it back."
            return State(Stage.WAITING, notes={"summary": "unsaved work", "caution": caution})
        if states is None:
            return State(Stage.WAITING)
        if self._step == "prepare":
            return State(
                Stage.DONE, notes={"summary": "cut" if study and study.mask(brain) else "as recorded"}
            )
        if self._step == "study":
            overall, done = (
                worst(states.values()),
                sum(state.stage == Stage.DONE for state in states.values()),
            )
            partly = overall.stage == Stage.WAITING and done
            cautions = " ".join(state.notes.get("caution", "") for state in states.values()).strip()
            notes = {"summary": partly and f"{done} of {len(states)} steps", "caution": cautions}
            return State(overall.stage, overall.reason, notes)
        if self._step == "review" and (state := states.get("label")) and state.stage == Stage.DONE:
            left, approved = state.notes.get("unreviewed"), state.notes.get("approved")
            word = f"{left} to review" if left else "approved" if approved else "nothing open"
            return State(Stage.STALE if left else Stage.DONE, notes={"summary": word})
        return states.get(_SHOWN_FOR.get(self._step, self._step))

    def paintEvent(self, event: Any) -> None:
        super().paintEvent(event)
        viewport: Any = self.viewport()
        if not self.rowCount():
            with QPainter(viewport) as painter:
                painter.setPen(QColor(MUTED))
                painter.drawText(
                    viewport.rect(),
                    Qt.AlignmentFlag.AlignCenter,
                    "Drop stacks here, or a study,\nor a folder of Fiji's VIB",
                )

    def _fill(self) -> None:
        brains = self._session.study.brains if self._session.study else []
        self.setRowCount(len(brains))
        for row, brain in enumerate(brains):
            state = self.state_of(brain) or State(Stage.WAITING, notes={"summary": "no labels"})
            word = state.notes.get("summary") or _WORDS.get(state.stage, state.summary)
            cells = (brain.name, str(brain.stack)), (brain.group, ""), (word, "")
            for column, (text, tooltip) in enumerate(cells):
                item = QTableWidgetItem(text)
                item.setToolTip(tooltip)
                self.setItem(row, column, item)
            item.setForeground(QColor(DOUBTFUL if state.notes.get("caution") else COLORS[state.stage]))
