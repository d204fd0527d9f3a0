"""Choosing atlases, and labelling from them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Image, Labels
from qtpy.QtCore import QPoint, Signal
from qtpy.QtWidgets import QCheckBox, QFileDialog, QListWidget, QMenu, QVBoxLayout, QWidget
from superqt import QCollapsible

from ... import io
from ...editing import listing
from ...errors import VibError
from ...model import LabelField, Stack
from ...segmentation import STAGES, Atlas, segment
from ..controls import MUTED, TABLES, VOLUMES, FilePicker, button, heading, row, text_label
from ..editor.bench import Bench
from ..layers import to_labels, to_stack

_STAGES = {
    "warp": "Warp the atlas on",
    "localize": "Localize each neuropil",
    "deform": "Bend outlines to edges",
}


class AtlasPage(QWidget):
    """`segmented` carries the doubt map."""

    segmented = Signal(object)

    def __init__(self, viewer: Any, bench: Bench, run: Callable[[], None]) -> None:
        super().__init__()
        self._viewer, self._bench = viewer, bench
        self._atlases: list[Callable[[], Atlas]] = []
        self.list, self.menu = QListWidget(), QMenu(self)
        self.add = button(
            "Add an atlas…", self._offer, "A labelled brain. Several are fused, and do better than one."
        )
        self.names = FilePicker(
            "A table of names, for atlas files that carry none", TABLES, "Names table, if needed…"
        )
        self.names.chosen.connect(self.names.show_path)
        self.upwards = QCheckBox("This stack was scanned from the bottom up")
        self.upwards.setToolTip("The wrong setting swaps left and right")
        self._own = QWidget()
        own = QVBoxLayout(self._own)
        own.setContentsMargins(0, 0, 0, 0)
        own.addWidget(heading("Atlases: labelled brains to go by"))
        for part in (self.list, row(self.add, button("Remove", self._remove)), self.names, self.upwards):
            own.addWidget(part)
        self._from_study = text_label(
            "The atlases are the study's template and its approved brains.", f"color: {MUTED}"
        )
        self.stages, folded = (
            {stage: QCheckBox(text) for stage, text in _STAGES.items()},
            QCollapsible("Stages"),
        )
        for box in self.stages.values():
            box.setChecked(True)
            folded.addWidget(box)
        self.run = button("Auto-segment", run, "What you drew, approved or marked absent stays as it is")
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for widget in (self._own, self._from_study, folded, self.run):
            layout.addWidget(widget)
        layout.addStretch()
        bench.changed.connect(self._refresh)
        self._refresh()

    def fill_menu(self) -> None:
        self.menu.clear()
        self.menu.addAction("From files…", self._add_files)
        images = [layer for layer in self._viewer.layers if isinstance(layer, Image)]
        for labels in (
            layer for layer in self._viewer.layers if isinstance(layer, Labels) and layer.editable
        ):
            for image in (image for image in images if image.data.shape == labels.data.shape):
                title = f"{labels.name} on {image.name}"
                self.menu.addAction(title.replace("&", "&&"), partial(self._add_layers, title, image, labels))

    def segment(self) -> None:
        bench, document = self._bench, self._bench.document
        bench.settle()
        makers, from_study = list(self._atlases), document and document.atlases
        if not (from_study or makers):
            raise VibError("Auto-segment needs a labelled brain to go by. Add an atlas.")
        editor, image = bench.editor, bench.image
        stages = [stage for stage in STAGES if stage not in self.stages or self.stages[stage].isChecked()]
        grid = editor.grid if from_study else replace(editor.grid, mirrored=self.upwards.isChecked())
        keep, revision, locked = editor.labels, editor.revision, editor.protected

        def work() -> tuple[LabelField, Stack, str]:
            atlases = from_study() if from_study else [make() for make in makers]
            stack = Stack(np.ascontiguousarray(image), grid, "This image")
            result = segment(stack, *atlases, stages=stages, keep=keep, locked=locked)
            return result.for_review, result.doubt.as_stack(np.uint8), result.caution

        def done(found: tuple[LabelField, Stack, str]) -> None:
            if bench.document is document and editor.revision == revision:
                bench.stretch = None
                listing.replace_all(editor, found[0], "Auto-segment")
                bench.say(
                    f"Labelled. {len(found[0].unreviewed)} places are worth a look: press J "
                    f"for the first. {found[2]}"
                )
                self.segmented.emit(found[1])

        bench.worker.start(work, done, "Labelling")

    def _offer(self) -> None:
        self.fill_menu()
        self.menu.popup(self.add.mapToGlobal(QPoint(0, self.add.height())))

    def _add_files(self) -> None:
        image, _ = QFileDialog.getOpenFileName(self, "The atlas's stain", "", VOLUMES)
        labels = (
            image and QFileDialog.getOpenFileName(self, "Its labels", str(Path(image).parent), VOLUMES)[0]
        )

        def read() -> Atlas:
            names = io.read_names(self.names.path) if self.names.path else None
            return Atlas(io.read_template(image, 1), io.read_labels(labels, names=names))

        if labels:
            self._append(Path(image).name, read)

    def _add_layers(self, title: str, image: Any, labels: Any) -> None:
        stain, outlines = image.as_layer_data_tuple()[:2], labels.as_layer_data_tuple()[:2]
        image.visible = labels.visible = False  # they would cover the brain to be labelled
        self._append(title, lambda: Atlas(to_stack(*stain), to_labels(*outlines)))

    def _append(self, title: str, make: Callable[[], Atlas]) -> None:
        self._atlases.append(make)
        self.list.addItem(title)

    def _remove(self) -> None:
        if self._atlases:
            index = self.list.currentRow() % len(self._atlases)
            del self._atlases[index]
            self.list.takeItem(index)

    def _refresh(self) -> None:
        in_study = bool(self._bench.document and self._bench.document.atlases)
        self._own.setVisible(not in_study)
        self._from_study.setVisible(in_study)
