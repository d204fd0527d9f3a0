"""Laying the template on the specimen, and deciding whether that worked."""

from dataclasses import dataclass

import numpy as np

from ... import progress
from ...errors import FitFailed, VibError
from ...model import Displacement, Stack, Transform
from ...numerics.filters import bin_mean, smooth
from ..fields import field_of
from . import pose
from .matching import Match
from .picture import TISSUE
from .pyramid import Level, build_pyramid
from .warp import fit_warp

# Wrong poses score up to 0.65 on a level of 100,000 voxels, where little detail is left, and up to 0.4 on
# finer ones. Brains that land score 0.75 or more, even half brains and very noisy ones.
_VOXELS, _LEAST_FITS = np.log([1.2e5, 3e5]), [0.72, 0.58]
_CLEARLY_BETTER = 0.1
_LEAST_OVERLAP = 0.08  # of the template's structure; a small patch can match anywhere
_JUDGED_VOXELS = 900_000  # on finer levels the grain of a recording would decide
_FEWEST_VOXELS = 8
_MOST_SIZE_RATIO = 7


@dataclass(frozen=True)
class Landing:
    """A fit up to the `judged` level, from which `finer` levels can go on."""

    affine: np.ndarray
    warp: Displacement
    fit: float
    coarse: list[Level]
    finer: list[Level]

    @property
    def judged(self) -> Level:
        return self.coarse[-1]

    @property
    def levels(self) -> list[Level]:
        return self.coarse + self.finer


def coarse_count(levels: list[Level]) -> int:
    """The last of so many levels is the one that a fit is judged on."""
    return max(2, sum(level.voxels < _JUDGED_VOXELS for level in levels))


def land(specimen: Stack, template: Stack) -> Landing:
    """Try the usual poses first and the rare ones only if need be. Raises FitFailed if none fits."""
    _check(specimen, template)
    with progress.part(0, 0.1):
        levels = build_pyramid(specimen, template)
    count = coarse_count(levels)
    coarse, finer = levels[:count], levels[count:]
    best, least = None, float(np.interp(np.log(coarse[-1].voxels), _VOXELS, _LEAST_FITS))
    for poses, start, stop in (
        (pose.on_the_slide, 0.1, 0.8),
        (pose.resized, 0.8, 0.9),
        (pose.tilted, 0.9, 1),
    ):
        with progress.part(start, (start + stop) / 2):
            affine = pose.find_affine(coarse, poses())
        if affine is None:
            continue
        with progress.part((start + stop) / 2, stop):
            warp = fit_warp(coarse, affine)
        fit = goodness(coarse[-1], affine, warp)
        if best is None or fit > best.fit:
            best = Landing(affine, warp, fit, coarse, finer)
        if fit >= least + _CLEARLY_BETTER:
            break
    if best is None or best.fit < least:
        fit = best.fit if best else 0
        raise FitFailed(
            f"{specimen.name} does not fit {template.name}: the best fit is {fit:.2f}, and "
            f"{least:.2f} is needed. Check that the channel holds the neuropil stain, that the voxel size is "
            f"right ({specimen.grid}), and that both show the same kind of brain. "
            "For a small part of a brain, crop the template to that part."
        )
    return best


def goodness_of(transform: Transform, specimen: Stack, template: Stack) -> float:
    """Of any transform, on the scale of those that `land` has judged."""
    levels = build_pyramid(specimen, template)
    return goodness(levels[coarse_count(levels) - 1], np.eye(4), transform.inverse())


def goodness(level: Level, affine: np.ndarray, warp: Displacement | Transform | None = None) -> float:
    """The mean local correlation inside the brain, where the specimen has tissue.

    The brain's surface hardly counts: a warp can match it in any pose.
    """
    field = field_of(warp, level.nodes) if warp else None
    itself, match = Match(Level(level.template, level.template), np.eye(4)), Match(level, affine, field)
    tissue = bin_mean(level.template.values, 2) > TISSUE
    depth = np.clip((smooth(tissue, 0.8) - 0.88) / 0.1, 0.01, 1)
    weight = depth * match.structure * np.minimum(match.brightness / TISSUE, 1) ** 2
    whole = np.sum(depth * itself.structure, dtype=float)
    overlap = max(weight.sum(dtype=float), _LEAST_OVERLAP * whole, 1e-9)
    return float(np.sum(weight * match.correlation, dtype=float) / overlap)


def _check(specimen: Stack, template: Stack) -> None:
    for stack in (specimen, template):
        if min(stack.grid.shape) < _FEWEST_VOXELS:
            raise VibError(
                f"{stack.name} has only {stack.grid}, and registering needs {_FEWEST_VOXELS} along each "
                "axis. Choose the whole stack, not a slice or a projection."
            )
    ratio = (specimen.grid.volume / template.grid.volume) ** (1 / 3)
    if not 1 / _MOST_SIZE_RATIO < ratio < _MOST_SIZE_RATIO:
        raise FitFailed(
            f"{specimen.name} ({specimen.grid}) is {ratio:.2g} times as wide as {template.name} "
            f"({template.grid}). Correct the voxel size that is wrong, or choose a template of this species."
        )
