import numpy as np
import pytest
from gestures import Hand, click, click_row
from helpers import cut_section, scribbled
from PIL import Image
from qtpy.QtWidgets import QFileDialog

import napari_vib as vib
from napari_vib.synthetic import lobes
from napari_vib.widgets.controls import open_dock


def opened(viewer, name):
    return open_dock(getattr(viewer, "__wrapped__", viewer), name)[1]


def test_strokes_label_the_slice_as_she_paints(viewer, qtbot):
    stack, _, truth = scribbled()
    viewer.add_image(stack.data[0], name="image")
    dock, hand = opened(viewer, "Learn from scribbles"), Hand(viewer)
    for name, left in (("smooth", 5), ("rough", 70)):
        qtbot.keyClicks(dock.name, name)
        click(dock.add)
        hand.drag((10, left), (80, left + 10), (15, left + 45), (85, left + 50))
        if name == "smooth":
            qtbot.waitUntil(lambda: "one class only" in dock.message.text())
    qtbot.waitUntil(lambda: "preview" in viewer.layers and not dock.worker.busy, timeout=60_000)
    assert np.mean((viewer.layers["preview"].data == 2) == (truth[1] == 5)) > 0.85
    click(dock.classify)
    qtbot.waitUntil(lambda: "image labels" in viewer.layers, timeout=60_000)
    assert np.mean((viewer.layers["image labels"].data == 2) == (truth == 5)) > 0.85
    assert (
        list(viewer.layers["image labels"].features["name"]) == ["smooth", "rough"]
        and "preview" not in viewer.layers
    )


def test_a_colour_section_is_placed_learned_and_labelled(viewer, qtbot, atlas, tmp_path, monkeypatch):
    pytest.importorskip("torch")
    section, truth, _ = cut_section(atlas.image, atlas.labels, 0)
    Image.fromarray(section.data[0, 0]).convert("RGB").save(tmp_path / "section.png")
    viewer.open(str(tmp_path / "section.png"), plugin="napari-vib")
    dock = opened(viewer, "Sections")
    click(dock.place)
    assert viewer.layers[0].rgb and "No atlas" in dock.message.text()
    for picker, volume, name in (
        (dock.atlas, atlas.image, "a.nrrd"),
        (dock.atlas_labels, atlas.labels, "l.nrrd"),
    ):
        vib.write(tmp_path / name, volume)
        picker.chosen.emit(tmp_path / name)
    click(dock.place)
    qtbot.waitUntil(lambda: "tilted" in dock.message.text(), timeout=60_000)
    assert np.mean(viewer.layers["section labels"].data[0] == truth) > 0.95
    monkeypatch.setattr("napari_vib.learning.sections.training._STEPS", 3)
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "net"), ""))
    click(dock.switch.buttons["Network"])
    dock.train.menu().actions()[0].trigger()
    qtbot.waitUntil(lambda: dock.network.path == tmp_path / "net.safetensors", timeout=60_000)
    click(dock.predict)
    qtbot.waitUntil(lambda: "section doubt" in viewer.layers, timeout=60_000)


def test_glomeruli_are_found_pinned_and_saved(viewer, qtbot, tmp_path, monkeypatch):
    vib.write(tmp_path / "atlas.nrrd", atlas := lobes.lobe(1, 12))
    viewer.add_image(lobes.recording(atlas, 1, frames=150).movie.data[0])
    dock = opened(viewer, "Glomeruli")
    dock.atlas.chosen.emit(tmp_path / "atlas.nrrd")
    click(dock.find_them)
    qtbot.waitUntil(lambda: dock.naming is not None, timeout=60_000)
    click_row(dock.listing, 0)
    dock.choice.value = name = dock.listing.topLevelItem(1).text(0)
    click(dock.pin)
    qtbot.waitUntil(lambda: dock.listing.topLevelItem(0).text(1) == "pinned", timeout=60_000)
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(tmp_path / "bee"))
    for words in ("Saved", "Saved", "would be lost"):
        if words != "Saved":
            dock.other.menu().actions()[0].trigger()
            qtbot.waitUntil(lambda: not dock.worker.busy)
        click(dock.save)
        qtbot.waitUntil(lambda words=words: words in dock.message.text(), timeout=60_000)
    assert vib.read_labels(tmp_path / "bee" / "map.nrrd").neuropils[name].value == 1
