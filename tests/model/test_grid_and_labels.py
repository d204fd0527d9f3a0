import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_vib import Grid, LabelField, Neuropil, Neuropils, VibError

GRID = Grid((4, 6, 8), (2, 0.5, 0.25), (10, 20, 30))


def test_the_origin_is_the_first_voxels_centre():
    assert GRID.to_world([[0, 0, 0], [1, 2, 4]]).tolist() == [[10, 20, 30], [12, 21, 31]]
    assert GRID.to_index([12, 21, 31]).tolist() == [1, 2, 4]


def test_binning_and_respacing_keep_the_box():
    assert GRID.binned(2) == Grid((2, 3, 4), (4, 1, 0.5), (11, 20.25, 30.125))
    assert GRID.with_spacing((4, 1, 0.5)) == GRID.binned(2)


@pytest.mark.parametrize("spacing", [(0, 1, 1), (1, -1, 1), (1, 1, np.nan)])
def test_a_grid_needs_a_real_voxel_size(spacing):
    with pytest.raises(ValueError):
        Grid((2, 2, 2), spacing)


def test_names_match_whatever_their_case_and_spaces():
    neuropils = Neuropils([Neuropil(8, "Antennal lobe R"), Neuropil(2)])
    assert neuropils["antennal_lobe_r"].value == 8
    assert neuropils.with_value(2).name == "2"
    with pytest.raises(VibError, match="both named"):
        Neuropils([Neuropil(1, "AL"), Neuropil(2, "al")])


def test_labels_with_no_calibration_take_their_stacks():
    labels = LabelField.from_array(np.ones(GRID.shape, np.uint8), Grid(GRID.shape, calibrated=False))
    assert labels.fitted_to(GRID, "stack").grid == GRID


@pytest.mark.parametrize(
    "grid",
    [
        Grid((4, 6, 7), GRID.spacing),
        Grid(GRID.shape, (1, 0.5, 0.25)),
        Grid(GRID.shape, GRID.spacing, (14, 20, 30)),
    ],
)
def test_labels_of_another_stack_are_refused(grid):
    with pytest.raises(VibError, match="does not fit my stack"):
        LabelField.from_array(np.ones(grid.shape, np.uint8), grid).fitted_to(GRID, "my stack")


@given(st.permutations([0, 1, 2]), st.tuples(*[st.booleans()] * 3))
def test_cropped_labels_with_turned_axes_come_back_in_place(order, flips):
    whole = np.zeros(GRID.shape, np.uint8)
    whole[1:3, 2:5, 3:7] = np.arange(1, 25).reshape(2, 3, 4)
    data, matrix = whole[1:3, 2:5, 3:7].transpose(order), GRID.sublattice((2, 3, 4), 1, (1, 2, 3)).matrix
    matrix = matrix[:, [*order, 3]]
    for axis in np.flatnonzero(flips):
        data = np.flip(data, axis)
        matrix[:, 3] += matrix[:, axis] * (data.shape[axis] - 1)
        matrix[:, axis] *= -1
    labels = LabelField.from_array(np.ascontiguousarray(data), Grid.from_matrix(data.shape, matrix))
    assert np.array_equal(labels.fitted_to(GRID, "stack").data, whole)


def test_labels_from_programs_that_drop_the_turn_or_the_unit_still_fit():
    grid = Grid(
        GRID.shape, (150,) * 3, (150, -300, 450), np.diag([1, -1, -1]), anatomical=True, file_unit=1000
    )
    in_millimetres = Grid.from_matrix(grid.shape, np.diag([0.001] * 3 + [1]) @ grid.matrix, anatomical=True)
    for saved in (grid.in_own_axes(), in_millimetres):
        assert (
            LabelField.from_array(np.ones(grid.shape, np.uint8), saved).fitted_to(grid, "stack").grid == grid
        )
