"""A list of the viewer's layers, for a dock to say which it works on."""

import re
from typing import Any

from napari.layers import Image
from qtpy.QtCore import Signal
from qtpy.QtWidgets import (
    QComboBox,
)

from ..errors import VibError
from ..model import LabelField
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
