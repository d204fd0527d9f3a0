"""What the user says of the selected brains: group, voxel size, scan direction and labels."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QAbstractSpinBox, QComboBox, QDoubleSpinBox, QHBoxLayout, QLineEdit, QWidget

from ...errors import VibError
from ...protocol import Brain, Recording, Study
from ...protocol.intake import absolute
from ..controls import VOLUMES, FilePicker, form, heading, row
from .scan_direction import ScanPicture
from .session import Session

_SCAN_HELP = (
    "Does the first slice lie nearest to the objective (top), or furthest (bottom)?\n"
    "The wrong choice mirrors the brain: it still fits, but left and right are swapped."
)


class VoxelSize(QWidget):
    """Three sizes, x, y and z. `chosen` fires once all are known."""

    chosen = Signal(tuple)

    def __init__(self) -> None:
        super().__init__()
        self.boxes = [QDoubleSpinBox() for _ in "xyz"]
        self._shown: tuple[float, ...] = ()
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(3)
        for axis, box in zip("xyz", self.boxes, strict=True):
            box.setDecimals(3)
            box.setMaximum(9999)
            box.setSpecialValueText(f"{axis}?")
            box.setToolTip(f"Voxel size along {axis}, in µm")
            box.setButtonSymbols(QAbstractSpinBox.ButtonSymbols.NoButtons)
            box.setStyleSheet("min-width: 0; padding: 1px 2px")
            box.setMinimumWidth(40)
            box.editingFinished.connect(self._edited)
            layout.addWidget(box)

    def show_size(self, recording: Recording | None) -> None:
        self._shown = (0.0, 0.0, 0.0)
        with suppress(VibError):
            if recording and (grid := recording.grid()).calibrated:
                self._shown = grid.spacing[::-1]
        for box, size in zip(self.boxes, self._shown, strict=True):
            box.setValue(size)

    def _edited(self) -> None:
        # Sizes that were left alone keep the digits that the box does not show.
        pairs = zip(self.boxes, self._shown, strict=True)
        sizes = tuple(old if abs(box.value() - old) <= 5.1e-4 else box.value() for box, old in pairs)
        if all(sizes) and sizes != self._shown:
            self.chosen.emit(sizes)


class BrainSettings(QWidget):
    def __init__(self, session: Session, selected: Callable[[], list[Brain]]) -> None:
        super().__init__()
        self._session, self._selected = session, selected
        self._title, self._picture = heading(""), ScanPicture()
        self.group, self.voxel_size, self.direction = QLineEdit(), VoxelSize(), QComboBox()
        self.labels = FilePicker("Labels that you have for this brain", VOLUMES, "None yet")
        self.direction.addItems(["Top to bottom", "Bottom to top"])
        scan = row(self.direction, self._picture, stretch=self.direction)
        scan.setToolTip(_SCAN_HELP)
        layout = form(self)
        layout.addRow(self._title)
        layout.addRow("Group", self.group)
        layout.addRow("Voxel (µm)", self.voxel_size)
        layout.addRow("Scanned", scan)
        layout.addRow("Own labels", self.labels)
        self.group.editingFinished.connect(self._name_group)
        self.voxel_size.chosen.connect(lambda size: self._set(lambda brain: {"voxel_size_xyz": size}))
        self.direction.activated.connect(
            lambda up: self._set(lambda brain: {"flip_z": bool(up) != _file_runs_up(brain)})
        )
        self.labels.chosen.connect(self._choose_labels)
        self._names: list[str] = []

    def refresh(self) -> None:
        brains = self._selected()
        self._names = [brain.name for brain in brains]
        self.setEnabled(bool(brains))
        self._title.setText(
            {0: "Select brains to change them", 1: "".join(self._names)}.get(
                len(brains), f"{len(brains)} brains"
            )
        )
        groups, first = {brain.group for brain in brains}, brains[0] if brains else None
        self.group.setPlaceholderText("several" if len(groups) > 1 else "such as the genotype")
        self.group.setText(groups.pop() if len(groups) == 1 else "")
        self.voxel_size.show_size(first)
        upwards = bool(first and first.flip_z != _file_runs_up(first))
        self.direction.setCurrentIndex(upwards)
        self._picture.show_direction(upwards)
        self.labels.setEnabled(len(brains) == 1)
        self.labels.show_path(first.labels if first and len(brains) == 1 else None)

    def _name_group(self) -> None:
        if self.group.isModified():
            group = self.group.text().strip()
            self._set(lambda brain: {"group": group})

    def _choose_labels(self, path: Path | None) -> None:
        self._set(lambda brain: {"labels": path and absolute(path)})

    def _set(self, changes: Callable[[Brain], dict[str, Any]]) -> None:
        def change(study: Study) -> None:
            for brain in map(study.brain, self._names):
                for key, value in changes(brain).items():
                    setattr(brain, key, value)

        self._session.edit(change)


def _file_runs_up(brain: Brain) -> bool:
    """Whether the file itself has a negative z step."""
    with suppress(VibError):
        return bool(np.linalg.det(brain.grid().direction) < 0)
    return False
