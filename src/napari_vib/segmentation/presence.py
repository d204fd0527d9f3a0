"""Whether the specimen has each of an atlas's neuropils: all of it, part of it, or none."""

from typing import NamedTuple

import numpy as np

from ..numerics.census import census
from ..numerics.filters import smooth
from ..registration.grey.picture import TISSUE
from .atlas import Fit

_DARK = 0.12  # of the atlas's brightness; dimming with depth stays above it
_FAINT = 0.62  # of what its surroundings lead one to expect
_ABSENT, _TORN, _CUT_OFF = 0.6, 0.1, 0.01  # shares of a neuropil
_SURROUNDINGS = 5  # voxels


class Presence(NamedTuple):
    """`faint` is the share that is much darker than its surroundings.

    `worst` is where that shows most, in the atlas's world.
    """

    present: bool
    complete: bool
    faint: float
    worst: np.ndarray


def presence(fit: Fit) -> dict[int, Presence]:
    """By the atlas's voxel values. A neuropil too small for the fit's voxels has no entry."""
    scene, labels = fit.scene, fit.atlas.labels
    in_view = np.isfinite(fit.seen)
    recorded, stain = (
        smooth(np.where(in_view, part, 0), 0.8) for part in (fit.seen, scene.level.template.values)
    )
    stained = in_view & (stain > TISSUE)  # elsewhere, as in a ventricle, darkness means nothing
    ratio, found = recorded / np.maximum(stain, 1e-3), {}
    for value, extent in census(scene.labels).items():
        box = tuple(
            slice(max(axis.start - _SURROUNDINGS, 0), axis.stop + _SURROUNDINGS) for axis in extent.box
        )
        inside = scene.labels[box] == value
        own, nearness = inside & stained[box], smooth(inside, _SURROUNDINGS / 2)
        around = ratio[box][~inside & stained[box] & (nearness > 0.03)]
        seen = np.count_nonzero(inside & in_view[box])
        missing = np.count_nonzero(own & (ratio[box] < _DARK)) / seen if seen else 1
        whole = (
            not fit.extents[value].touches_edge(labels.grid.shape) and labels.provenance_of(value).complete
        )
        # A lobe that was cut away in the dissection has dark surroundings too, and so is not faint.
        usual = np.median(around) if len(around) else 0
        faint = own & (ratio[box] < _FAINT * usual) & (usual > 2 * _DARK)
        worst = np.unravel_index((smooth(faint, 2) + 1e-3 * nearness).argmax(), inside.shape)
        found[value] = Presence(
            bool(missing < _ABSENT),
            bool(whole and missing < _TORN and seen > (1 - _CUT_OFF) * extent.voxels),
            np.count_nonzero(faint) / extent.voxels,
            scene.grid.to_world(np.add(worst, [axis.start for axis in box])),
        )
    return found
