"""Applying a transform to what a user brings, which may not be what was registered."""

from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from ..errors import VibError
from ..model import Grid, LabelField, Stack, Transform
from .carry import carry_labels, carry_stack

Volume = TypeVar("Volume", bound=Stack | LabelField)


def apply(transform: Transform, volume: Volume) -> Volume:
    """A stack or labels from the transform's source, on its target's grid. For the way back, invert it."""
    carry: Any = carry_stack if isinstance(volume, Stack) else carry_labels
    return carry(transform, replace(volume, grid=_place(volume.grid, transform, volume.name)))


def _place(grid: Grid, transform: Transform, name: str) -> Grid:
    source, target = transform.source, transform.target
    reversed_since = grid.mirrored and not source.mirrored
    if grid.shape == source.shape and (not grid.placed or grid.origin == source.origin):
        grid = source  # the registered voxels, even if their size was corrected for registering
    elif grid.shape != source.shape and (
        grid.coincides(target) or (grid.shape == target.shape and not grid.calibrated)
    ):
        raise VibError(f"{name} already lies where this transform leads. Add or leave out --inverse.")
    grid.require_voxel_size(name)
    corners = source.to_index(grid.to_world(grid.corners))
    if (corners.max(axis=0) < 0).any() or (corners.min(axis=0) > source.shape).any():
        raise VibError(
            f"{name} lies outside the stack that this transform starts from. Choose that stack's transform."
        )
    if reversed_since:
        grid = Grid.from_matrix(grid.shape, grid.matrix @ [[-1, 0, 0, grid.shape[0] - 1], *np.eye(4)[1:]])
    return grid
