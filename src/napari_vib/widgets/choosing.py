"""Asking which layer is meant, which stacks of a file, and what raw data hold."""

import re
from pathlib import Path
from typing import Any

from napari.layers import Image
from qtpy.QtCore import Qt, Signal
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
from ..model import LabelField
from .controls import button, row, text_label
from .layers import KEY, PASSING, to_labels


class LayerChoice(QComboBox):
    """Lists the viewer's layers of one kind. `otherwise` is a last entry, which stands for none.

    It takes the layer that she selects or opens, unless it goes `by_choice`: then that entry, or else the
    first layer, stays until she chooses here.
    """

    changed = Signal()

    def __init__(self, viewer: Any, kind: Any, otherwise: str = "", *, by_choice: bool = False) -> None:
        super().__init__()
        self._viewer, self._kind, self._otherwise = viewer, kind, otherwise
        self._field: tuple[Any, LabelField] | None = None
        self._by_choice, self._told = by_choice, ""
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        events = viewer.layers.events
        for event in (events.inserted, events.removed, events.renamed):
            event.connect(self._list)
        self.activated.connect(self._chosen)
        self._list()
        self._seen = ""  # the layer of this kind that was last selected
        self._opened(viewer.layers.selection.active)
        if not otherwise or not by_choice:
            self._follow()
        if not by_choice:
            events.inserted.connect(self._inserted)
            viewer.layers.selection.events.active.connect(self._follow)

    @property
    def layer(self) -> Any:
        return None if self.currentData() is None else self._viewer.layers[self.currentText()]

    def content(self) -> tuple[Any, dict[str, Any]]:
        """The layer's data and state."""
        if self.layer is None:
            raise VibError(
                f"No {self._kind.__name__.lower()} layer is chosen. Open one first: drop its file on napari."
            )
        return self.layer.as_layer_data_tuple()[:2]

    def label_field(self) -> LabelField:
        """It shares the layer's voxels, and so is made once."""
        data, state = self.content()
        if self._field is None or self._field[0] is not data:
            self._field = data, to_labels(data, state)
        return self._field[1]

    def go_with(self, image: "LayerChoice") -> None:
        """From now on, take the labels that are named after the chosen image, if there are any."""

        def follow() -> None:
            stem = re.sub(r" ch\d+$", "", image.currentText())
            for name in (f"{image.currentText()} labels", f"{stem} labels", f"{stem}_labels"):
                self.take(name)

        image.changed.connect(follow)
        follow()

    def uncover(self) -> None:
        """Hide the images that lie over the chosen one."""
        layers = list(self._viewer.layers)
        if isinstance(self.layer, Image):
            self.layer.visible = True
            for other in layers[[one.name for one in layers].index(self.layer.name) + 1 :]:
                if isinstance(other, Image) and other.blending != "additive" and other.opacity == 1:
                    other.visible = False

    def _chosen(self) -> None:
        self.uncover()
        self._tell()

    def _inserted(self, event: Any) -> None:
        self._opened(event.value)

    def _opened(self, layer: Any) -> None:
        """napari selects a file's last channel, but she means its stain."""
        if layer is not None and "channel" in layer.metadata.get(KEY, {}) and layer.colormap.name != "gray":
            self._seen = layer.name

    def _follow(self) -> None:
        layer = self._viewer.layers.selection.active
        if layer is not None and layer.name != self._seen and self.findText(layer.name) >= 0:
            self._seen = layer.name
            self.take(layer.name)

    def take(self, name: str) -> None:
        if self.itemData(index := self.findText(name)):
            self.setCurrentIndex(index)
            self._tell()

    def _tell(self) -> None:
        if self._told != self.currentText():
            self._told = self.currentText()
            self.changed.emit()

    def _list(self) -> None:
        chosen, self._field = self.currentText() if self.currentData() or self._by_choice else "", None
        self.clear()
        for layer in self._viewer.layers:
            if isinstance(layer, self._kind) and not PASSING.keys() & layer.metadata.keys():
                self.addItem(layer.name, True)
        self.addItems([self._otherwise] * bool(self._otherwise))
        fallback = self.count() - 1 if self._by_choice and self._otherwise else 0
        self.setCurrentIndex(self.findText(chosen) if self.findText(chosen) >= 0 else fallback)
        self._tell()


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
