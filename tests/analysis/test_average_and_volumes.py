import numpy as np

import napari_vib as vib
from napari_vib import Grid, LabelField, Neuropil, Neuropils, Stack, Transform

GRID = Grid((4, 4, 6), (2, 1, 0.5))


def mean_of(*stacks, equalise=False):
    average = vib.Average(GRID, equalise=equalise)
    for stack in stacks:
        average.add(stack, Transform(stack.grid, GRID))
    return average.finish().data[0, 0, 0].tolist()


def test_only_brains_that_cover_a_voxel_count_there():
    most, part = (
        Stack(np.full((4, 4, n), v, np.uint8), GRID.sublattice((4, 4, n))) for n, v in ((5, 10), (2, 30))
    )
    assert mean_of(most, part) == [20, 20, 10, 10, 10, 0]
    assert mean_of(most, part, equalise=True) == [20, 20, 20, 20, 20, 0]


def test_volumes_go_by_name_and_know_what_is_missing():
    data = np.zeros(GRID.shape, np.uint8)
    data[1:3, 1:3, 1:3], data[1, 1, 4:] = 5, 6
    labels = LabelField.from_array(data, GRID, Neuropils([Neuropil(5, "al"), Neuropil(6, "extra")]))
    assert vib.measure_volumes(labels, Neuropils([Neuropil(6, "AL"), Neuropil(5, "ME")])) == [
        ("AL", 8.0, True, "drawn"),
        ("ME", None, False, "unlabelled"),
        ("extra", 2.0, False, "drawn"),
    ]


def test_torn_off_and_cut_off_neuropils_are_not_measured_as_whole(atlas):
    data = atlas.image.data[0, :, :, :192].copy()  # cuts the left medulla
    data[:, :, :56] = 0  # the right optic lobe was lost
    labels = vib.segment(Stack(data, atlas.image.grid.sublattice(data.shape)), atlas).labels
    rows = {row.neuropil: row for row in vib.measure_volumes(labels)}
    assert rows["medulla_r"][1:] == rows["lobula_r"][1:] == (None, False, "absent")
    assert rows["medulla_l"].volume_um3 > 0 and not rows["medulla_l"].complete
    assert rows["antennal_lobe_l"].complete and rows["antennal_lobe_l"].source == "automatic"


def test_what_the_template_lacks_of_a_neuropil_is_not_measured_as_whole(atlas):
    grid = atlas.image.grid.sublattice((58, 104, 192))
    cut = vib.Atlas(
        Stack(atlas.image.data[..., :192].copy(), grid),
        atlas.labels.moved(atlas.labels.data[..., :192].copy(), grid),
    )
    labels = vib.segment(atlas.image, cut, transforms=[Transform(atlas.image.grid, grid)]).labels
    assert [row.complete for row in vib.measure_volumes(labels)[:2]] == [True, False]
