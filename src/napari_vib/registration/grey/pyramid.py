"""Both brains at a ladder of resolutions. Every length follows from the template's size; none is fixed."""

import math
from dataclasses import dataclass

import numpy as np

from ... import progress
from ...model import Grid, Stack
from .picture import Picture

# Voxels in the box around the template's brain.
_COARSEST, _FINEST, _SURVEY = 9_000, 8_000_000, 100_000
_MARGIN = 0.06  # of the brain's length
_BLUR = 0.45  # voxels


@dataclass(frozen=True)
class Level:
    """The template on cubic voxels, cropped to its brain, and the specimen, as sharp, in its own axes."""

    template: Picture
    specimen: Picture
    coarseness: float = 1  # its voxel size, over the finest level's

    @property
    def voxels(self) -> int:
        return self.template.values.size

    @property
    def nodes(self) -> Grid:
        """Where the warp is defined: at the centre of each block of 2 × 2 × 2 voxels."""
        return self.template.grid.binned(2)


def build_pyramid(specimen: Stack, template: Stack) -> list[Level]:
    """Two or more levels, from coarse to fine."""
    box = _brain_box(template)
    finest = max(specimen.grid.voxel_volume, template.grid.voxel_volume, box.volume / _FINEST) ** (1 / 3)
    coarsest = (box.volume / _COARSEST) ** (1 / 3)
    finest = min(finest, coarsest / 1.5)
    sizes = np.geomspace(finest, coarsest, round(math.log2(coarsest / finest)) + 1)

    fixed, moving = Picture.of(template, finest), Picture.of(specimen, finest)
    levels: list[Level] = []
    for size in progress.each(sizes.tolist()):
        blur = size * _BLUR
        grid = box.with_spacing(size)
        fixed, moving = (
            fixed.blurred(blur).on(grid.sublattice(np.maximum(grid.shape, 4))),
            moving.blurred(blur),
        )
        if levels:
            moving = moving.on(moving.grid.with_spacing(np.maximum(moving.grid.spacing, size)))
        levels.insert(0, Level(fixed, moving, size / finest))
    return levels


def _brain_box(template: Stack) -> Grid:
    """The part of the template's grid that holds its tissue, with a margin."""
    grid = template.grid
    survey = Picture.of(template, (grid.volume / _SURVEY) ** (1 / 3))
    tissue = np.argwhere(survey.values > 0.25)
    ends = grid.to_index(survey.grid.to_world(np.quantile(tissue, [0.001, 0.999], axis=0)))
    margin = _MARGIN * np.max((ends[1] - ends[0]) * grid.spacing) / np.array(grid.spacing)
    start = np.maximum(np.floor(ends[0] - margin), 0)
    stop = np.minimum(np.ceil(ends[1] + margin) + 1, grid.shape)
    return grid.sublattice(stop - start, 1, start)
