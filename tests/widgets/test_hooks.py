import numpy as np

import napari_vib as vib
from napari_vib.model import Source


def test_open_paint_and_save(viewer, stacks):
    viewer.open([stacks / "a.tif", stacks / "truth_a.nrrd"], plugin="napari-vib")
    assert [layer.name for layer in viewer.layers] == ["a ch1", "a ch2", "truth_a"]
    layer = viewer.layers["truth_a"]
    assert np.allclose(layer.scale, (7.2, 6.4, 6.4)) and np.allclose(
        layer.translate, viewer.layers[0].translate
    )
    layer.paint((2, 5, 5), 3)
    layer.save(str(stacks / "saved.nrrd"), plugin="napari-vib")
    saved, before = vib.read(stacks / "saved.nrrd"), vib.read(stacks / "truth_a.nrrd")
    assert (saved.grid, saved.neuropils, saved.data[2, 5, 5]) == (before.grid, before.neuropils, 3)
    assert (saved.provenance[3].source, saved.provenance[4].source) == (Source.DRAWN, Source.AUTOMATIC)


def test_a_layer_in_millimetres_is_saved_in_micrometres(viewer, tmp_path):
    layer = viewer.add_image(
        np.ones((2, 3, 4), np.uint8), scale=(0.3, 0.2, 0.1), translate=(1, 0, 0), units=("mm",) * 3
    )
    layer.save(str(tmp_path / "a.nrrd"), plugin="napari-vib")
    assert vib.read(tmp_path / "a.nrrd").grid.coincides(vib.Grid((2, 3, 4), (300, 200, 100), (1000, 0, 0)))


def test_sample_data(viewer):
    viewer.open_sample("napari-vib", "brain")
    viewer.open_sample("napari-vib", "standard")
    assert len(viewer.layers) == 5 and all("synthetic" in layer.name for layer in viewer.layers)
    assert len(np.unique(viewer.layers[-1].data)) == 19
