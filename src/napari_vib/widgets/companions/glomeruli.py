"""The dock that maps and names the glomeruli of a calcium movie."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Image
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QComboBox, QSpinBox

from ... import io
from ...errors import VibError
from ...glomeruli import (
    Glomeruli,
    Naming,
    Scores,
    find_glomeruli,
    learn_scores,
    name_glomeruli,
    outputs,
    seen_from,
)
from ...glomeruli.graphs import SIDES
from ...glomeruli.naming import UNNAMED
from ...model import LabelField, Stack
from ...numerics.census import census
from ..choosing import LayerChoice
from ..controls import (
    DOUBTFUL,
    TABLES,
    VOLUMES,
    FilePicker,
    Fold,
    Listing,
    button,
    row,
    show_picture,
    show_zero_as,
)
from ..forms import Suggested
from ..layers import colormap_of, features_of, grid_of
from .base import Companion

_CLOSE = 3  # a runner-up that costs less than this more deserves a look


class GlomeruliDock(Companion):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.found: Glomeruli | None = None
        self.naming: Naming | None = None
        self._pins: dict[int, str] = {}
        self._value, self._names = 0, list[str]()
        self.movie, self.atlas, self.side = (
            LayerChoice(napari_viewer, Image),
            FilePicker("Named glomeruli", VOLUMES),
            QComboBox(),
        )
        self.scores = FilePicker("A learned scoring matrix", TABLES, "All pairs alike")
        self.diameter, self.baseline, more = QSpinBox(), QSpinBox(), Fold("More")
        for box, zero in ((self.diameter, "The usual one found"), (self.baseline, "The first tenth")):
            box.setRange(0, 5000)
            show_zero_as(box, zero)
        self.side.addItems(SIDES)
        self.side.setToolTip("From where the atlas is seen. The front is its first slice.")
        self.find_them = button("Find glomeruli", self.action(self._find))
        self.listing, self.choice = Listing("Glomerulus", "Runner-up", "Margin"), Suggested()
        self.pin = button(
            "Pin", self.action(self._pin), "Fix this name for the chosen glomerulus, and solve again"
        )
        self.rows.addRow("Movie", self.movie)
        self.rows.addRow("Atlas", row(self.atlas, self.side, stretch=self.atlas))
        for title, control in (
            ("Diameter, pixels", self.diameter),
            ("Frames at rest", self.baseline),
            ("Scoring matrix", self.scores),
        ):
            more.rows.addRow(title, control)
        self.rows.addRow(more)
        self.rows.addRow(self.find_them)
        self.heat_map, self.save = (
            button("Heat map", self.action(self._plot)),
            button("Save…", self.action(self._save)),
        )
        others = {
            "Free all pins": self._free,
            "Pool animals…": self._pool,
            "Learn a scoring matrix…": self._learn,
        }
        self.other = self.menu_of(others)
        self.finish(
            self.listing,
            row(self.choice, self.pin, stretch=self.choice),
            row(self.heat_map, self.save, self.other),
            stretch=self.listing,
        )
        for picker in (self.atlas, self.scores):
            picker.chosen.connect(picker.show_path)
        for signal in (self.atlas.chosen, self.side.currentIndexChanged):
            signal.connect(self.action(self._free))
        self.scores.chosen.connect(self.action(self._solve))
        self.listing.picked.connect(self._choose)
        self._refresh()

    def _find(self) -> None:
        data, state = self.movie.content()
        if data.ndim < 3 or state["rgb"] or state["multiscale"]:
            raise VibError(f"'{state['name']}' is no movie. Choose a layer with a slider for the frames.")
        self._placement = flat = {key: state[key][-2:] for key in ("scale", "translate", "units")}
        grid, options = (
            grid_of(data.shape[-2:], flat | {"name": state["name"]}),
            {"diameter": self.diameter.value() or None, "baseline": self.baseline.value() or None},
        )

        def find() -> Glomeruli:
            frames = np.reshape(data, (len(data), -1, *data.shape[-2:])).mean(axis=1, dtype=np.float32)
            return find_glomeruli(
                Stack(frames, grid.sublattice(frames.shape), f"'{state['name']}'"), **options
            )

        def done(found: Glomeruli) -> None:
            self.found = found
            self.action(self._free)()

        self.worker.start(find, done, "Finding")

    def _free(self) -> None:
        self._pins, self.naming = {}, None
        self._refresh()
        self._solve()

    def _view_reader(self) -> Callable[[], LabelField]:
        if (path := self.atlas.path) is None:
            raise VibError("No atlas is chosen. Choose a label file with named glomeruli.")
        side = self.side.currentText()
        return lambda: seen_from(io.read_labels(path), side)

    def _solve(self) -> None:
        if not (self.found and self.atlas.path):
            return
        map, view, pins, scores = self.found.map, self._view_reader(), dict(self._pins), self.scores.path

        def solve() -> tuple[Naming, list[str]]:
            atlas = view()
            names = [one.name for one in atlas.neuropils if one.value in census(atlas.data)]
            return name_glomeruli(
                map, atlas, pins=pins, scores=Scores.load(scores) if scores else None
            ), names

        def done(solved: tuple[Naming, list[str]]) -> None:
            self.naming, self._names = solved
            self._refresh()

        self.worker.start(solve, done, "Naming")

    @property
    def _map(self) -> LabelField:
        assert self.found
        return self.naming.map if self.naming else self.found.map

    def _refresh(self) -> None:
        self.listing.renew(object())
        self._choose(0)
        for control in (self.heat_map, self.save):
            control.setEnabled(self.found is not None)
        if self.found is None:
            return
        labels, extents = self._map, census(self._map.data)
        for one in labels.neuropils:
            others = self.naming.runners_up.get(one.value, []) if self.naming else []
            cells = (
                ("pinned",)
                if one.value in self._pins
                else (others[0][0], f"{others[0][1]:.0f}")
                if others
                else ()
            )
            item = self.listing.add(one.name, *cells, own=one.value)
            if others and others[0][1] < _CLOSE:
                item.setForeground(2, QColor(DOUBTFUL))
        look = {"colormap": colormap_of(labels.neuropils), "features": features_of(labels.neuropils)}
        layer = self.show_layer(
            "map", (labels.data[0], {"name": "glomeruli", **look, **self._placement}, "labels")
        )
        layer.contour, layer.editable = 1, False
        words = {"string": [one.name for one in labels.neuropils], "size": 8, "color": "white"}
        places = [extents[one.value].centre[1:] for one in labels.neuropils]
        self.show_layer(
            "names",
            (np.array(places), {"name": "names", "size": 0, "text": words, **self._placement}, "points"),
        )

    def _choose(self, value: int) -> None:
        """Its runners-up are offered first, and it is filled in the map."""
        self._value = value
        others = [name for name, _ in self.naming.runners_up.get(value, [])] if self.naming else []
        own = self._map.neuropils.with_value(value) if self.naming else None
        first = [own.name] if own and own.name in self._names else []
        self.choice.clear()
        self.choice.offer(list(dict.fromkeys([*first, *others, *self._names, UNNAMED])) if own else [])
        self.pin.setEnabled(own is not None)
        if self.found and (layer := self.own_layer("map")) is not None:
            layer.colormap = colormap_of(self._map.neuropils, foremost=[value] * bool(value))

    def _pin(self) -> None:
        name = self.choice.value
        self._pins = {value: old for value, old in self._pins.items() if old != name or old == UNNAMED} | {
            self._value: name
        }
        self._solve()

    def _plot(self) -> None:
        assert self.found
        draw = partial(outputs.heat_map, self.found.traces, [one.name for one in self._map.neuropils])
        self.worker.start(draw, partial(show_picture, self, "ΔF/F"), "Drawing")

    def _save(self) -> None:
        if self.found and (folder := self.ask_for_folder("A folder for this animal's map and traces")):
            save = partial(outputs.save, folder, self.found, self.naming, self._pins)
            self.worker.start(
                save, lambda _: self.tell(f"Saved the map, the traces and the heat map in {folder}.")
            )

    def _animals(self) -> list[Path]:
        parent = self.ask_for_folder("The folder that holds each animal's folder")
        folders = sorted(path.parent for path in parent.glob(f"*/{outputs.MAP}")) if parent else []
        if parent and not folders:
            raise VibError(
                f"No folder in {parent} holds a saved map. Choose the one above the animals' folders."
            )
        return folders

    def _pool(self) -> None:
        if (folders := self._animals()) and (path := self.ask_to_save("Save the table", "responses.csv")):
            self.worker.start(
                partial(outputs.pool, folders, path),
                lambda _: self.tell(f"{len(folders)} animals are in {path}."),
            )

    def _learn(self) -> None:
        view = self._view_reader()
        if (folders := self._animals()) and (
            path := self.ask_to_save("Save the scoring matrix", "scores.csv")
        ):
            maps = (io.read_labels(folder / outputs.MAP) for folder in folders)
            self.worker.start(
                lambda: learn_scores(maps, view()).save(path), lambda _: self.scores.chosen.emit(path)
            )
