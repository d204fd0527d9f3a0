"""Asking which stacks of a file are meant, and what raw data hold."""

from pathlib import Path
from typing import Any

from qtpy.QtCore import Qt
from qtpy.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QListWidget,
    QListWidgetItem,
    QSpinBox,
    QWidget,
)

from .. import io
from ..errors import VibError
from .controls import button, row, text_label


def chosen_stacks(parent: QWidget | None, path: Path) -> list[Path]:
    """The path itself if there is nothing to ask; none if she cancels."""
    if path.suffix.lower() == ".raw":
        return raw_layout(parent, path)
    try:
        found = io.stacks_in(path) if io.is_volume(path) else {}
    except VibError:  # whoever reads it gives the message
        found = {}
    if len(found) < 2:
        return [path]
    listing = QListWidget()
    for text in found.values():
        QListWidgetItem(text, listing).setCheckState(Qt.CheckState.Checked)
    items: list[Any] = [listing.item(index) for index in range(len(found))]
    none = button("Untick all", lambda: [item.setCheckState(Qt.CheckState.Unchecked) for item in items])
    agreed = _asked(
        parent, f"{path.name} holds {len(found)} stacks. Which do you want?", [("", listing), ("", none)]
    )
    return [
        own
        for own, item in zip(found, items, strict=True)
        if agreed and item.checkState() == Qt.CheckState.Checked
    ]


def raw_layout(parent: QWidget | None, path: Path) -> list[Path]:
    x, y, z, channels, skip = boxes = [QSpinBox() for _ in range(5)]
    for box, (least, value) in zip(boxes, ((1, 1024), (1, 1024), (1, 1), (1, 1), (0, 0)), strict=True):
        box.setRange(least, 10**9 if box is skip else 99_999)
        box.setValue(value)
    kind, big = QComboBox(), QCheckBox("Big endian")
    kind.addItems(["uint8", "uint16", "int16", "float32"])
    rows = [
        ("x, y, z", row(x, y, z)),
        ("Channels", channels),
        ("Type", row(kind, big)),
        ("Bytes to skip", skip),
    ]
    if not _asked(parent, f"{path.name} does not say how its values are laid out.", rows):
        return []
    shape = "x".join(str(box.value()) for box in boxes[:4])
    layout = (
        f"#{shape}#{kind.currentText()}"
        + "#big-endian" * big.isChecked()
        + f"#skip{skip.value()}" * bool(skip.value())
    )
    return [path.with_name(path.name + layout)]


def _asked(parent: QWidget | None, text: str, rows: list[tuple[str, Any]]) -> bool:
    dialog = QDialog(parent)
    dialog.setWindowTitle("napari-vib")
    dialog.setMinimumWidth(480)
    buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
    buttons.accepted.connect(dialog.accept)
    buttons.rejected.connect(dialog.reject)
    layout: Any = QFormLayout(dialog)
    for title, widget in (("", text_label(text)), *rows, ("", buttons)):
        layout.addRow(*[title] * bool(title), widget)
    return bool(dialog.exec())
