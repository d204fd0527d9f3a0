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

    While it `follows`, it takes the layer that she selects or opens.
    """

    changed = Signal()

    def __init__(self, viewer: Any, kind: Any, otherwise: str = "", *, follows: bool = True) -> None:
        super().__init__()
        self._viewer, self._kind, self._otherwise = viewer, kind, otherwise
        self._field: tuple[Any, LabelField] | None = None
        self._told = self._seen = None  # the layer that was last announced, and the one last selected
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        events = viewer.layers.events
        for event in (events.inserted, events.removed, events.renamed):
            event.connect(self._list)
        events.inserted.connect(self._inserted)
        viewer.layers.selection.events.active.connect(self._follow)
        self.activated.connect(self._chosen)
        self._list()
        self.follows = follows or not otherwise
        if self.follows:
            self._choose(0)
            self._opened(viewer.layers.selection.active)
            self._follow()
        self.follows = follows

    @property
    def layer(self) -> Any:
        return next((one for one in self._viewer.layers if _key(one) == self.currentData()), None)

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

    def take(self, name: str) -> None:
        self._choose(self.findText(name))

    def go_with(self, image: "LayerChoice") -> None:
        """From now on, take the labels that are named after the chosen image, and never another brain's."""
        before = brain_of(image.currentText())

        def follow() -> None:
            nonlocal before
            brain = brain_of(image.currentText())
            if before not in ("", brain):
                self.take(self._otherwise)
            for name in (f"{brain}_labels", f"{brain} labels", f"{image.currentText()} labels"):
                self.take(name)
            before = brain

        image.changed.connect(follow)
        follow()

    def uncover(self) -> None:
        """Hide the images that lie over the chosen one."""
        layers = list(self._viewer.layers)
        if isinstance(self.layer, Image):
            self.layer.visible = True
            for other in layers[list(map(_key, layers)).index(self.currentData()) + 1 :]:
                if isinstance(other, Image) and other.blending != "additive" and other.opacity == 1:
                    other.visible = False

    def _chosen(self, index: int) -> None:
        self.uncover()
        self._choose(index)

    def _inserted(self, event: Any) -> None:
        self._opened(event.value)

    def _opened(self, layer: Any) -> None:
        """napari selects a file's last channel, but she means its stain."""
        if layer is not None and "channel" in layer.metadata.get(KEY, {}) and layer.colormap.name != "gray":
            self._seen = _key(layer)

    def _follow(self) -> None:
        layer = self._viewer.layers.selection.active
        if layer is not None and _key(layer) != self._seen and (index := self.findData(_key(layer))) >= 0:
            self._seen = _key(layer)
            if self.follows:
                self._choose(index)

    def _choose(self, index: int) -> None:
        if index >= 0:
            self.setCurrentIndex(index)
        if self._told != self.currentData():
            self._told = self.currentData()
            self.changed.emit()

    def _list(self) -> None:
        chosen, self._field = self.currentData(), None
        self.clear()
        for layer in self._viewer.layers:
            if isinstance(layer, self._kind) and not PASSING.keys() & layer.metadata.keys():
                self.addItem(layer.name, _key(layer))
        self.addItems([self._otherwise] * bool(self._otherwise))
        index = self.findData(chosen) if chosen else -1
        self._choose(index if index >= 0 else self.count() - 1 if self._otherwise else 0)


def brain_of(layer_name: str) -> str:
    return re.sub(r" ch\d+$", "", layer_name)


def _key(layer: Any) -> Any:
    return str(layer.unique_id)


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
