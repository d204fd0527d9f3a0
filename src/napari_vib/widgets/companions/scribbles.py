"""The dock that labels an image from a few strokes, and learns again after each."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from napari.layers import Image, Labels
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QCheckBox, QComboBox, QInputDialog, QLineEdit

from ... import io
from ...errors import VibError
from ...learning.folders import label_folder
from ...learning.scribbles import METHODS, Classifier, Learner, centres, performance_index
from ...model import LabelField, Neuropil, Neuropils
from ..choosing import LayerChoice
from ..controls import MUTED, VOLUMES, Listing, button, row, text_label
from ..layers import KEY, PASSING, colormap_of, features_of, labels_layer, points_layer, to_labels, to_stack
from ..tasks import single_shot
from .base import Companion

_HELP = (
    "Add a class for each thing that you see, the background too. Click a class, and paint a "
    "few strokes in it."
)


class ScribblesDock(Companion):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.image, self.scribbles = (
            LayerChoice(napari_viewer, Image),
            LayerChoice(napari_viewer, Labels, "New scribbles", by_choice=True),
        )
        self.name, self.classes, self.method = QLineEdit(), Listing("Class", "Index"), QComboBox()
        self.name.setPlaceholderText("A new class's name")
        self.add, self.live = button("Add", self.action(self._add_class)), QCheckBox("Update as I paint")
        self.classify = button("Label all slices", self.action(self._classify), "Into a new labels layer")
        self.method.addItems(METHODS)
        self.live.setChecked(True)
        self._learner: tuple[Any, Learner] | None = None
        self._watched: Any = None
        self._result: LabelField | None = None
        self._soon = single_shot(self, self._update_soon)
        self.rows.addRow(text_label(_HELP, f"color: {MUTED}"))
        self.rows.addRow("Image", self.image)
        self.rows.addRow("Scribbles", self.scribbles)
        self.rows.addRow(row(self.name, self.add, stretch=self.name))
        others = {
            "Save the scribbles…": self._save_scribbles,
            "Save the model…": self._save_model,
            "Apply a saved model to a folder…": self._apply_model,
            "Find the centres of this class's objects…": self._find_centres,
            "Score against test labels…": self._score,
        }
        self.other = self.menu_of(others)
        self.finish(
            self.classes, row(self.live, self.method), row(self.classify, self.other), stretch=self.classes
        )
        self.name.returnPressed.connect(self.add.click)
        self.classes.picked.connect(self._take_brush)
        self.scribbles.activated.connect(self._watch)
        for signal in (
            self.image.activated,
            self.method.activated,
            self.live.clicked,
            napari_viewer.dims.events.point,
        ):
            signal.connect(self._changed)

    def _add_class(self) -> None:
        if self.scribbles.layer is None:
            grid = to_stack(*self.image.content()).grid
            data, options, _ = labels_layer(
                LabelField(np.zeros(grid.shape, np.uint8), grid, Neuropils()), "scribbles"
            )
            layer = self.viewer.add_labels(data, **self.in_step(options) | {"opacity": 1})
            layer.brush_size = max(2, max(grid.shape) // 150)
            self.scribbles.setCurrentText(layer.name)
        layer, known = self.scribbles.layer, self._strokes().neuropils
        new = Neuropil(known.free_value, self.name.text() or f"class {known.free_value}")
        listed = layer.metadata.setdefault(KEY, {"grid": self._strokes().grid})["neuropils"] = Neuropils(
            [*known, new]
        )
        layer.colormap, layer.features = colormap_of(listed), features_of(listed)
        self.name.clear()
        self._watch()
        self.classes.setCurrentItem(self.classes.topLevelItem(len(listed) - 1))
        self._take_brush(new)

    def _strokes(self) -> LabelField:
        return to_labels(*self.scribbles.content())

    def _watch(self) -> None:
        if self._watched is not None:
            self._watched.events.paint.disconnect(self._changed)
        self._watched = layer = self.scribbles.layer
        if layer is not None:
            layer.events.paint.connect(self._changed)
        self._list({})
        self._changed()

    def _list(self, indices: dict[str, float]) -> None:
        self.classes.renew(object())
        self.classes.setColumnHidden(1, not indices)
        for one in self._strokes().neuropils if self.scribbles.layer is not None else ():
            item = self.classes.add(
                f"■ {one.name}", f"{indices[one.name]:.2f}" if one.name in indices else "", own=one
            )
            item.setForeground(0, QColor(one.color))

    def _take_brush(self, one: Neuropil) -> None:
        if (layer := self.scribbles.layer) is not None:
            self.viewer.layers.selection.active = layer
            layer.selected_label, layer.mode = one.value, "paint"

    def _changed(self) -> None:
        if self._watched is not None:
            self._soon.start(30)

    def _learning(self) -> Any:
        """What a worker calls to get the learner and its classifier."""
        (data, state), strokes, method = (
            self.image.content(),
            self.scribbles.content(),
            self.method.currentText(),
        )
        if self._learner is None or self._learner[0] is not data:
            self._learner = data, Learner(to_stack(data, state))
        learner, channel = self._learner[1], state["metadata"].get(KEY, {}).get("channel")
        return lambda: (learner, replace(learner.learn(to_labels(*strokes), method), channel=channel))

    def _update_soon(self) -> None:
        if self.worker.busy:
            self._soon.start(50)
        else:
            self.action(self._update)()

    def _update(self) -> None:
        if not self.live.isChecked() or self.scribbles.layer is None:
            self.drop_layer("preview")
            return
        learning, layer = self._learning(), self.image.layer
        z = round(layer.world_to_data(self.viewer.dims.point)[0]) if layer.ndim == 3 else 0

        def preview() -> Any:
            try:
                learner, classifier = learning()
            except VibError as error:
                return str(error)
            grid = learner.stack.grid
            plane = learner.preview(classifier, min(max(z, 0), grid.shape[0] - 1))
            return (
                plane,
                colormap_of(classifier.classes),
                {"scale": layer.scale[-2:], "translate": layer.translate[-2:], "units": layer.units[-2:]},
            )

        self.worker.start(preview, self._show_preview, "Learning")

    def _show_preview(self, found: Any) -> None:
        if isinstance(found, str):  # such as "one class only", which is no fault while she paints
            self.drop_layer("preview")
            self.tell(found)
        elif (layer := self.own_layer("preview")) is not None and layer.data.shape == found[0].shape:
            layer.data, layer.colormap = found[:2]
        else:
            options = {
                "name": "preview",
                "colormap": found[1],
                "opacity": 0.35,
                "metadata": PASSING,
                **found[2],
            }
            self.show_layer("preview", (found[0], options, "labels"))

    def _classify(self) -> None:
        learning, name = self._learning(), self.image.currentText()

        def classify() -> Any:
            learner, classifier = learning()
            return classifier.classify(learner.stack)

        def done(found: Any) -> None:
            self._result = found.labels
            self._soon.stop()
            self.live.setChecked(False)
            self.drop_layer("preview")
            self.show_prediction(found, name)

        self.worker.start(classify, done, "Labelling")

    def _save_scribbles(self) -> None:
        strokes = self._strokes()
        if path := self.ask_to_save("Save the scribbles", "scribbles_labels.nrrd"):
            io.write(path, strokes)
            self.tell(f"Saved {path}.")

    def _save_model(self) -> None:
        learning = self._learning()
        if path := self.ask_to_save("Save the model", "model.json"):
            self.worker.start(lambda: learning()[1].save(path), lambda _: self.tell(f"Saved {path}."))

    def _apply_model(self) -> None:
        if path := self.ask_to_open("A saved model", "Models (*.json)"):
            model = Classifier.load(path)
            self.label_a_folder(partial(label_folder, model.classify, channel=model.channel))

    def _labelled(self) -> LabelField:
        if self._result is None:
            raise VibError("There is no result yet. Press 'Label all slices' first.")
        return self._result

    def _find_centres(self) -> None:
        labels, value = self._labelled(), getattr(self.scribbles.layer, "selected_label", 0)
        name = (labels.neuropils.with_value(value) or next(iter(labels.neuropils))).name
        count, agreed = QInputDialog.getInt(
            self, "napari-vib", "How many objects of the chosen class are there?", 2, 1, 1000
        )

        def show(points: np.ndarray) -> None:
            places = labels.grid.in_own_axes().to_world(labels.grid.to_index(points))
            self.show_layer(
                "centres",
                points_layer({str(n): place for n, place in enumerate(places, 1)}, f"centres of {name}"),
            )

        if agreed:
            self.worker.start(partial(centres, labels, name, count), show)

    def _score(self) -> None:
        labels = self._labelled()
        if path := self.ask_to_open("Test labels of this image", VOLUMES):
            self.worker.start(lambda: performance_index(labels, io.read_labels(path)), self._list)
