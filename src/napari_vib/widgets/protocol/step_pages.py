"""The pages of the steps that compute: a form, a Run button, and what came out."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from qtpy.QtCore import Qt, QUrl, Signal
from qtpy.QtGui import QDesktopServices
from qtpy.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem, QVBoxLayout, QWidget

from ...errors import VibError
from ...protocol import Brain, Study
from ...protocol.jobs import Stage, Step
from ...protocol.steps.measure import measured
from ..controls import Message, button, row
from ..forms import Form
from .brain_table import COLORS
from .session import Session


class StepPage(QWidget):
    def __init__(self, session: Session, selected: Callable[[], list[Brain]], step: Step[Any]) -> None:
        super().__init__()
        self._session, self._selected, self._step = session, selected, step
        self.form, self._outcome = Form(step.form, self._save), Message()
        self.run = button(
            f"Run {step.title}", lambda: session.run(step.name), "Runs only what is out of date"
        )
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        for part in (self.form.native, self.run, self._outcome):
            self._layout.addWidget(part)

    def refresh(self) -> None:
        if study := self._session.study:
            with suppress(VibError):  # the status check reports it
                self.form.value = self._step.parameters(study)
        state = self._session.status.shared.get(self._step.name)
        if state is None or state.stage == Stage.WAITING:
            self._outcome.say()
        else:
            words = {
                Stage.STALE: f"Out of date: {state.reason}.",
                Stage.DONE: "Up to date" + f": {state.summary}" * bool(state.notes) + ".",
            }
            self._outcome.say(words.get(state.stage, state.reason), COLORS[state.stage])

    def _save(self, parameters: Any) -> None:
        self._session.edit(
            lambda study: study.steps.update({self._step.name: parameters.model_dump(mode="json")})
        )


class MeasurePage(StepPage):
    def __init__(self, session: Session, selected: Callable[[], list[Brain]], step: Step[Any]) -> None:
        super().__init__(session, selected, step)
        self.volumes = QTreeWidget()
        self.volumes.setHeaderLabels(["Neuropil", "µm³", ""])
        self.volumes.setRootIsDecorated(False)
        header: Any = self.volumes.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.open_buttons = row(
            button("Open report", lambda: self._open(lambda study: study.layout.report)),
            button("Open table", lambda: self._open(lambda study: study.layout.volumes)),
            button("Open folder", lambda: self._open(lambda study: study.layout.results)),
        )
        self._layout.addWidget(self.open_buttons)
        self._layout.addWidget(self.volumes)

    def refresh(self) -> None:
        super().refresh()
        study, brains = self._session.study, self._selected()
        self.open_buttons.setEnabled(bool(study and study.layout.report.exists()))
        self.volumes.clear()
        state = (
            self._session.status.brains.get(brains[0].name, {}).get("measure") if len(brains) == 1 else None
        )
        if study and state and state.stage == Stage.DONE:
            with suppress(VibError):
                for name, volume, complete, source in measured(study, brains[0].name)["volumes"]:
                    remark = source if volume is None else "" if complete else "incomplete"
                    item = QTreeWidgetItem(
                        self.volumes, [name, "" if volume is None else f"{volume:,.0f}", remark]
                    )
                    item.setTextAlignment(1, Qt.AlignmentFlag.AlignRight)
        self.volumes.setVisible(self.volumes.topLevelItemCount() > 0)

    def _open(self, which: Callable[[Study], Path]) -> None:
        if study := self._session.study:
            QDesktopServices.openUrl(QUrl.fromLocalFile(str(which(study))))


class LabelPage(StepPage):
    """`edit_wanted` carries a brain, or the template."""

    edit_wanted = Signal(object)

    def __init__(self, session: Session, selected: Callable[[], list[Brain]], step: Step[Any]) -> None:
        super().__init__(session, selected, step)
        self.edit = button(
            "Draw or correct…", self._edit, "Open the Label editor on this brain, and go on from there"
        )
        self.edit_template = button(
            "The template's…", self._edit_template, "Change the list that all brains follow"
        )
        self._layout.insertWidget(0, row(self.edit, self.edit_template))

    def _edit(self) -> None:
        if study := self._session.study:
            self.edit_wanted.emit((self._selected() or study.brains)[0])

    def _edit_template(self) -> None:
        if study := self._session.study:
            self.edit_wanted.emit(study.reference)


class ReviewPage(QWidget):
    review_wanted = Signal(object)

    def __init__(self, session: Session, selected: Callable[[], list[Brain]]) -> None:
        super().__init__()
        self._session, self._selected = session, selected
        self.review = button(
            "Review…", self._review, "Walk through this brain's doubtful outlines, and go on from there"
        )
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.review)

    def refresh(self) -> None:
        brains = self._selected()
        state = self._session.status.brains.get(brains[0].name, {}).get("label") if brains else None
        self.review.setEnabled(bool(state and state.stage == Stage.DONE))

    def _review(self) -> None:
        self.review_wanted.emit(self._selected()[0])


PAGES = {"label": LabelPage, "measure": MeasurePage}
