"""Maps over the labels: doubt, edge information, its variance along the outlines, and a shape's scores."""

from functools import partial
from typing import Any

import numpy as np
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QCheckBox, QHBoxLayout, QLabel, QWidget

from ... import io
from ...edges import edge_information
from ...editing import Plane
from ...model import Stack
from ...segmentation.scene import outline_of
from ..editor.dock import EditorDock
from ..tasks import Worker

_MAPS = {
    "Doubt": ("inferno", "How likely each voxel of the automatic outlines is to be wrong"),
    "Edges": ("green", "The edge information of this slice"),
    "Variance": (
        "magma",
        "How uncertain the edge information is along the outlines. It does not tell wrong from right.",
    ),
}
_RADIUS = 3.5  # grains


class Overlays(QWidget):
    def __init__(self, editor: EditorDock) -> None:
        super().__init__()
        self._editor, self._viewer, self._bench = editor, editor.viewer, editor.bench
        self._layers: dict[str, Any] = {}
        self._doubt: Stack | None = None
        self.worker, self._timer = Worker(self), QTimer(self)
        self.boxes = {name: QCheckBox(name) for name in _MAPS}
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(QLabel("Show"))
        for name, box in self.boxes.items():
            box.setToolTip(_MAPS[name][1])
            box.toggled.connect(self.update_soon)
            layout.addWidget(box)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self._update)
        self.worker.failed.connect(self._bench.complain)
        self._bench.closing.connect(self._forget)
        for event in (self._viewer.dims.events.point, self._viewer.dims.events.order):
            event.connect(self.update_soon)

    @property
    def busy(self) -> bool:
        return self._timer.isActive() or self.worker.busy

    def update_soon(self) -> None:
        if self._layers or any(box.isChecked() for box in self.boxes.values()):
            self._timer.start(100)

    def show_doubt(self, doubt: Stack) -> None:
        self._doubt = doubt
        self._remove("Doubt")
        self.update_soon()

    def show_scores(self, scores: Stack) -> None:
        """In the layers' own axes, until the proposal is settled."""
        to_voxels = np.linalg.inv(self._bench.editor.grid.matrix) @ scores.grid.matrix
        order = np.abs(to_voxels[:3, :3]).argmax(axis=1)
        data = scores.data[0].transpose(order)
        self._put(
            "Scores",
            data,
            to_voxels[:3, 3],
            np.abs(to_voxels[:3, :3]).max(axis=1),
            "inferno",
            (np.median(data), data.max()),
        )

    def settle_scores(self) -> None:
        if self._bench.proposal is None:
            self._remove("Scores")

    def _update(self) -> None:
        document, canvas = self._bench.document, self._editor.canvas
        wanted = {name for name, box in self.boxes.items() if box.isChecked()}
        for name in _MAPS.keys() - wanted:
            self._remove(name)
        if document is None or canvas is None or document.image is None:
            return
        editor, plane, known, file = document.editor, canvas.plane, self._doubt, document.doubt_file
        spacing = plane.flatten(editor.grid.spacing)
        radius = float(np.clip(_RADIUS * self._bench.settings.grain / spacing.min(), 2, 20))

        def work() -> dict[str, Any]:
            found: dict[str, Any] = {}
            if "Doubt" in wanted and "Doubt" not in self._layers:
                found["Doubt"] = known or (io.read_stack(file) if file and file.exists() else None)
            if wanted & {"Edges", "Variance"}:
                edges = edge_information(
                    np.asarray(plane.of(document.image)), radius=radius, spacing=(1, *spacing), variance=True
                )
                found |= {
                    "Edges": edges.information,
                    "Variance": edges.variance * outline_of(plane.of(editor.data)),
                }
            return {name: one for name, one in found.items() if name in wanted}

        self.worker.start(work, partial(self._show, plane))

    def _show(self, plane: Plane, found: dict[str, Any]) -> None:
        for name, one in found.items():
            if one is None:
                self.boxes[name].setChecked(False)
                self._bench.say("There is no doubt map yet. Auto-segment makes one.")
            elif name == "Doubt":
                self._doubt = one
                self._put(name, one.data[0], np.zeros(3), np.ones(3), _MAPS[name][0], (0, 160))
            else:
                limits = np.quantile(one, 0.1), one.max() + 1e-9
                self._put(
                    name,
                    np.expand_dims(one, plane.axis),
                    np.eye(3)[plane.axis] * plane.at,
                    np.ones(3),
                    _MAPS[name][0],
                    limits,
                )

    def _put(
        self, name: str, data: np.ndarray, start: np.ndarray, step: np.ndarray, colormap: str, limits: Any
    ) -> None:
        """`start` and `step` are in the labels' voxels."""
        if (canvas := self._editor.canvas) is None:
            return
        labels, last = canvas.layer, slice(3 - canvas.layer.ndim, None)
        data = data.reshape(data.shape[last])
        place = {
            "translate": labels.translate + start[last] * labels.scale,
            "scale": step[last] * labels.scale,
        }
        if (layer := self._layers.get(name)) is not None and layer in self._viewer.layers:
            layer.data, layer.translate, layer.scale = data, place["translate"], place["scale"]
            return
        limits = float(limits[0]), max(float(limits[1]), float(limits[0]) + 1e-6)
        look = {
            "colormap": colormap,
            "contrast_limits": limits,
            "blending": "additive",
            "units": labels.units,
        }
        self._layers[name] = self._viewer.add_image(data, name=name.lower(), **look, **place)
        self._viewer.layers.selection.active = labels

    def _remove(self, name: str) -> None:
        if (layer := self._layers.pop(name, None)) is not None and layer in self._viewer.layers:
            self._viewer.layers.remove(layer)

    def _forget(self) -> None:
        self.worker.cancel()
        self._doubt = None
        for name in list(self._layers):
            self._remove(name)
