"""Ask for lines by their expression, and click through to one's pattern in the standard brain."""

from functools import partial
from pathlib import Path
from typing import Any

from qtpy.QtWidgets import QCheckBox, QFileDialog, QLineEdit, QSizePolicy, QVBoxLayout, QWidget

from ...analysis.catalogue import Answer, Catalogue
from ...errors import VibError
from ...protocol import Study, add_to_catalogue
from ...protocol.jobs import Plan
from ...protocol.steps import register
from ..controls import MUTED, FilePicker, Message, button, row
from ..layers import LayerData
from ..protocol import views
from ..protocol.showcase import Showcase
from ..tasks import ProgressRow, Worker
from .heat_map import HeatMap

_FILES = "Catalogues (*.sqlite)"


class CatalogueDock(QWidget):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__()
        self.showcase, self.worker = Showcase(self, napari_viewer), Worker(self)
        self._study: Study | None = None
        self.file, self.question = FilePicker("A catalogue", _FILES, "Choose a catalogue…"), QLineEdit()
        self.question.setPlaceholderText("high in antennal lobe, none in peduncle")
        self.question.setToolTip(
            "Words: high, some, low, negligible. Or 'like' and a line's name. Press Enter."
        )
        self.like = button("Lines like this one", self._like)
        self.solid, self.message, self.heat_map = QCheckBox("3D"), Message(), HeatMap()
        self.share = button(
            "Add study to…", self._share, "Put the open study's lines into a shared catalogue"
        )
        layout = QVBoxLayout(self)
        layout.setSpacing(4)
        for part in (row(self.file, self.share, stretch=self.file), self.question, self.message):
            layout.addWidget(part)
        layout.addWidget(self.heat_map, 1)
        layout.addWidget(ProgressRow(self.worker, "Loading", delay=400))
        layout.addWidget(row(self.like, self.solid, stretch=self.like))
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        self.file.chosen.connect(self.open)
        self.question.returnPressed.connect(self.ask)
        self.worker.failed.connect(self.message.say)
        self.heat_map.clicked.connect(self._show_line)
        self.solid.clicked.connect(self._show_line)
        names: Any = self.heat_map.verticalHeader()
        names.sectionClicked.connect(self._choose_row)
        self.open(None)

    def open(self, path: Path | None, study: Study | None = None) -> None:
        self._study = study or self._study
        self.share.setVisible(self._study is not None)
        self.file.show_path(path)
        self.ask()

    def ask(self) -> None:
        self.heat_map.cells.show(None)
        self.like.setEnabled(False)
        if self.file.path is None:
            self.message.say("A study's Measure step writes a catalogue: results/catalogue.sqlite.", MUTED)
        else:
            self.worker.start(partial(Catalogue(self.file.path).ask, self.question.text()), self._answered)

    def _answered(self, answer: Answer) -> None:
        self.heat_map.cells.show(answer)
        count, legend = (
            len(answer.lines.names),
            "Yellow is a line's strongest neuropil, × is saturated. Click a line to see it.",
        )
        empty = "It has no lines: that needs labelled brains with a channel beside the stain."
        self.message.say(f"{len(answer.rows):,} of {count:,} lines. {legend}" if count else empty, MUTED)

    @property
    def _line(self) -> str | None:
        answer, at = self.heat_map.cells.answer, self.heat_map.currentIndex().row()
        return answer.lines.names[answer.rows[at]] if answer and at >= 0 else None

    def _choose_row(self, at: int) -> None:
        self.heat_map.setCurrentIndex(self.heat_map.cells.index(at, 0))
        self._show_line()

    def _show_line(self) -> None:
        if self._line and self.file.path:
            self.like.setEnabled(True)
            solid = self.solid.isChecked()
            self.worker.start(
                partial(_pattern, Catalogue(self.file.path), self._line, solid),
                lambda layers: self.showcase.show(lambda: layers, solid=solid),
            )

    def _like(self) -> None:
        self.question.setText(f"like {self._line}")
        self.ask()

    def _share(self) -> None:
        keep = QFileDialog.Option.DontConfirmOverwrite
        name, _ = QFileDialog.getSaveFileName(
            self, "A new or an existing catalogue", "catalogue.sqlite", _FILES, options=keep
        )
        if name and (study := self._study):
            self.worker.start(
                lambda: add_to_catalogue(Study.open(study.folder), name), lambda _: self.open(Path(name))
            )


def _pattern(catalogue: Catalogue, line: str, solid: bool) -> list[LayerData]:
    """Of the line's first recording that is within reach."""
    failure = VibError(f"The catalogue no longer has {line}. Ask again.")
    for folder, brain, channel in catalogue.recordings(line):
        try:
            study = Study.open(folder)
            registration = register.registrations(Plan(study))[0]
            return views.registered(registration, study.brain(brain), "Signal", solid, channel=channel)
        except VibError as error:
            failure = VibError(f"The pattern of {line} is in the study {folder.name}: {error}")
    raise failure
