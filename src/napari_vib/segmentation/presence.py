"""Whether the specimen has each of an atlas's neuropils: all of it, part of it, or none."""

from typing import NamedTuple

import numpy as np

from ..model import LabelField, Stack, Transform
from ..numerics.census import Extent, census
from ..numerics.resampling import sample
from ..registration.grey.picture import Picture

_SAMPLES = 2_000  # per neuropil
_PICTURE_VOXELS = 1_000_000
_STAINED = 0.15  # below this the atlas itself is dark, as in a ventricle, and darkness means nothing
_DARK = 0.12  # of the atlas's brightness; dimming with depth stays above it
_ABSENT, _TORN, _CUT_OFF = 0.6, 0.1, 0.01  # shares of a neuropil


class Presence(NamedTuple):
    present: bool
    complete: bool


def presence(stack: Stack, image: Stack, labels: LabelField, transform: Transform) -> dict[int, Presence]:
    """By voxel value. `image` and `labels` are the atlas, and `transform` leads from `stack` to it."""
    size = (image.grid.volume / _PICTURE_VOXELS) ** (1 / 3)
    expected, recorded = (Picture.of(brain, size).blurred(size / 2) for brain in (image, stack))
    to_stack, verdicts = transform.inverse(), {}
    for value, extent in census(labels.data).items():
        in_atlas = labels.grid.to_world(_spread(labels.data, value, extent))
        in_stack = to_stack(in_atlas)
        indices = stack.grid.to_index(in_stack)
        in_view = ((indices >= -0.5) & (indices <= np.subtract(stack.grid.shape, 0.5))).all(axis=1)
        stain = sample(expected.values, expected.grid.to_index(in_atlas))
        dark = (sample(recorded.values, recorded.grid.to_index(in_stack)) < _DARK * stain) & (
            stain > _STAINED
        )
        missing = dark[in_view].mean() if in_view.any() else 1
        whole = not extent.touches_edge(labels.grid.shape) and labels.provenance_of(value).complete
        verdicts[value] = Presence(
            bool(missing < _ABSENT), bool(whole and missing < _TORN and in_view.mean() > 1 - _CUT_OFF)
        )
    return verdicts


def _spread(labels: np.ndarray, value: int, extent: Extent) -> np.ndarray:
    """Indices of voxels from all over one neuropil."""
    step = max(1, int((extent.voxels / _SAMPLES) ** (1 / 3)))
    inside = labels[extent.box] == value
    step = step if inside[::step, ::step, ::step].any() else 1
    return np.argwhere(inside[::step, ::step, ::step]) * step + [axis.start for axis in extent.box]
