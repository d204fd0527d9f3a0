"""Laying the template on the specimen, and deciding whether that worked."""

from dataclasses import dataclass

import numpy as np

from ... import progress
from ...errors import FitFailed, VibError
from ...model import Displacement, Stack
from . import pose
from .matching import Match
from .pyramid import Level, build_pyramid
from .warp import fit_warp

# Brains that land score 0.77 or more, even half brains and very noisy ones. Wrong poses, signal channels
# and other species score up to 0.60.
GOOD_FIT, LEAST_FIT = 0.75, 0.67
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
    judged: Level
    finer: list[Level]


def land(specimen: Stack, template: Stack) -> Landing:
    """Try the usual poses first and the rare ones only if need be. Raises FitFailed if none fits."""
    _check(specimen, template)
    with progress.part(0, 0.1):
        levels = build_pyramid(specimen, template)
    count = max(2, sum(level.voxels < _JUDGED_VOXELS for level in levels))
    coarse, finer = levels[:count], levels[count:]
    best = None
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
        fit = goodness(coarse[-1], affine, warp.field)
        if best is None or fit > best.fit:
            best = Landing(affine, warp, fit, coarse[-1], finer)
        if fit >= GOOD_FIT:
            break
    if best is None or best.fit < LEAST_FIT:
        raise FitFailed(
            f"{specimen.name} does not fit {template.name}: the best fit is {best.fit if best else 0:.2f}, and "
            f"{LEAST_FIT} is needed. Check that the channel holds the neuropil stain, that the voxel size is "
            f"right ({specimen.grid}), and that both show the same kind of brain."
        )
    return best


def goodness(level: Level, affine: np.ndarray, field: np.ndarray | None = None) -> float:
    """The mean local correlation, where the template has structure and the specimen has tissue."""
    match = Match(level, affine, field)
    weight = match.structure * np.minimum(match.brightness / 0.15, 1) ** 2
    whole = Match(Level(level.template, level.template), np.eye(4)).structure.sum(dtype=float)
    overlap = max(weight.sum(dtype=float), _LEAST_OVERLAP * whole, 1e-9)
    return float(np.sum(weight * match.correlation, dtype=float) / overlap)


def _check(specimen: Stack, template: Stack) -> None:
    for stack in (specimen, template):
        stack.grid.require_voxel_size(stack.name)
        if min(stack.grid.shape) < _FEWEST_VOXELS:
            raise VibError(
                f"{stack.name} has only {stack.grid}, and registering needs {_FEWEST_VOXELS} along each axis. "
                "Choose the whole stack, not a slice or a projection."
            )
    ratio = (specimen.grid.volume / template.grid.volume) ** (1 / 3)
    if not 1 / _MOST_SIZE_RATIO < ratio < _MOST_SIZE_RATIO:
        raise FitFailed(
            f"{specimen.name} ({specimen.grid}) is {ratio:.2g} times as wide as {template.name} "
            f"({template.grid}). Correct the voxel size that is wrong, or choose a template of this species."
        )
