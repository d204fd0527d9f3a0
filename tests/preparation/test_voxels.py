import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import napari_vib as vib
from napari_vib.model import Provenance, Source
from napari_vib.preparation.stitching import Mosaic


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    turn=st.sampled_from([0, 90, 180, -90, 30, -135]),
    flip=st.sampled_from(["", "x", "y", "z", "xz", "xyz"]),
    bin=st.sampled_from([(1, 1, 1), (1, 2, 2), (2, 1, 2)]),
    crop=st.sampled_from([None, ((1, 15), (2, 27), (5, 38))]),
)
def test_labels_and_points_follow_the_stack(turn, flip, bin, crop):
    grid, data = vib.Grid((16, 30, 40), (2, 1, 0.5), (3, 4, 5)), np.zeros((16, 30, 40), np.uint8)
    data[4:10, 6:14, 20:34] = 1
    how = vib.Reshaping(1.2, crop, bin, turn, flip)
    stack, labels = (
        vib.reshape(vib.Stack(data * 200, grid), how),
        vib.reshape(vib.LabelField.from_array(data, grid), how),
    )
    assert stack.grid == labels.grid
    centre = how.follow(grid, ndimage.center_of_mass(data))
    assert np.allclose(ndimage.center_of_mass(stack.data[0]), centre, atol=0.2)
    assert np.allclose(ndimage.center_of_mass(labels.data), centre, atol=0.6)
    assert stack.data.sum() / 200 * stack.grid.voxel_volume == pytest.approx(1.2 * data.sum(), rel=0.03)


def test_a_turn_is_clockwise_and_a_crop_keeps_its_place_and_marks_what_it_cuts():
    labels = vib.LabelField.from_array(np.array([[[1, 1, 2], [0, 0, 2]]], np.uint8), vib.Grid((1, 2, 3)))
    assert vib.reshape(labels, vib.Reshaping(turn=90)).data.tolist() == [[[0, 1], [0, 1], [2, 2]]]
    cut = vib.reshape(labels, vib.Reshaping(crop=((0, 1), (0, 2), (1, 3))))
    assert cut.grid.origin == (0, 0, 1) and [cut.provenance_of(value).complete for value in (1, 2)] == [
        False,
        True,
    ]
    with pytest.raises(vib.VibError, match="does not fit"):
        vib.reshape(labels, vib.Reshaping(crop=((0, 1), (0, 2), (1, 4))))


def tissue(seed):
    texture = ndimage.gaussian_filter(
        np.random.default_rng(seed).normal(size=(2, 30, 220, 300)), (0, 1.5, 1.5, 1.5)
    )
    return (80 + 20 * texture / texture.std()).clip(0)


def tiles_of(whole, corners, seed=0):
    rng, grid = np.random.default_rng(seed), vib.Grid((27, 112, 152))
    return [
        vib.Stack(
            rng.poisson(whole[:, *map(slice, at, np.add(at, grid.shape))]).astype(np.uint8),
            grid,
            f"tile{number}",
        )
        for number, at in enumerate(corners)
    ]


@pytest.mark.parametrize("seed", range(3))
def test_noisy_tiles_in_any_order_are_stitched_exactly(seed):
    rng, whole = np.random.default_rng(seed), tissue(seed)
    corners = rng.permutation([(0, 0, 0), (0, 0, 135), (0, 99, 0), (0, 99, 135)] + rng.integers(0, 3, (4, 3)))
    stack, found = vib.stitch(tiles_of(whole, corners))
    assert np.array_equal(found, corners - (low := corners.min(axis=0)))
    truth, inner = whole[:, *map(slice, low, low + stack.grid.shape)], (slice(None), *[slice(3, -3)] * 3)
    assert np.std(stack.data[inner] - truth[inner]) < np.sqrt(80)


def test_a_tile_that_overlaps_none_is_refused_by_name():
    tiles = tiles_of(tissue(0), [(0, 0, 0), (0, 0, 135)])
    stranger = vib.Stack(tiles_of(tissue(1), [(0, 0, 0)])[0].data, tiles[0].grid, "stranger")
    with pytest.raises(vib.VibError, match="between stranger and tile0, tile1"):
        vib.stitch([stranger, *tiles])
    with pytest.raises(vib.VibError, match="not recorded like"):
        vib.stitch([tiles[0], tiles[1].channel(1)])


def test_the_commands(cli, tmp_path):
    for tile in (tiles := tiles_of(tissue(0), [(1, 0, 135), (0, 2, 0)])):
        vib.write(tmp_path / f"{tile.name}.tif", tile)
    first, out = tmp_path / "tile0.tif", tmp_path / "out.nrrd"
    status, text, _ = cli("stitch", first, tmp_path / "tile1.tif", "-o", out)
    assert status == 0 and "135, 0, 1" in text and vib.read(out).data.shape == (2, 28, 114, 287)
    for words in ("correct --even", "denoise --method diffusion", "deconvolve --aperture 0.3 --iterations 2"):
        assert cli(*words.split(), first, "-o", out)[0] == 0
        assert (done := vib.read(out).data).shape == tiles[0].data.shape and (done != tiles[0].data).any()
        assert "never overwritten" in cli(*words.split(), first, "-o", first)[2]
    assert (
        cli("denoise", first, "--method", "magic", "-o", out)[0]
        == cli("deconvolve", first, "-o", out)[0]
        == 2
    )
    vib.write(
        labels := tmp_path / "l.nrrd",
        vib.LabelField.from_array((tiles[0].data[0] > 90).astype("u1"), tiles[0].grid),
    )
    words = ["--crop", "0", "100", "0", "50", "0", "20", "--turn", "90", "--indices", "1", "1.5"]
    assert cli("reshape", first, "-o", out, *words, "--labels", labels, tmp_path / "m.nrrd")[0] == 0
    assert (done := vib.read(out)).grid.shape == (20, 100, 50) and done.grid.spacing == (1.5, 1, 1)
    assert np.array_equal(vib.read(tmp_path / "m.nrrd").data, done.data[0] > 90)


def test_a_mosaics_labels_stay_drawn_and_cut_ones_incomplete():
    grid, names = vib.Grid((5, 5, 8)), vib.Neuropils([vib.Neuropil(1, "whole"), vib.Neuropil(2, "cut")])
    first, second = np.zeros((2, *grid.shape), np.uint8)
    first[2, 2, 6:], second[2, 2, 3] = 2, 1
    automatic = dict.fromkeys((1, 2), Provenance(Source.AUTOMATIC))
    parts = [
        (vib.LabelField(first, grid, names, automatic), np.zeros(3, int)),
        (vib.LabelField(second, grid, names), np.array([0, 0, 6])),
    ]
    joined = Mosaic(vib.Stack(np.zeros((5, 5, 14)), vib.Grid((5, 5, 14))), None).labels(parts)
    assert joined.provenance == {1: Provenance(Source.DRAWN), 2: Provenance(Source.AUTOMATIC, complete=False)}
