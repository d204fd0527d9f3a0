"""The stage `deform`: the outlines bend toward the specimen's edges, as a thin plate would."""

from collections.abc import Mapping

import numpy as np

from .. import progress
from ..model import Transform
from ..numerics.filters import bin_mean, smooth
from ..registration.grey.elastic import balanced_step
from ..registration.grey.matching import Forces, Match
from ..registration.grey.picture import Picture
from ..registration.grey.pyramid import Level
from .scene import Scene

# Steps, resistance to bending, and resistance to moving at all. After a warp, little is left to find.
_AFTER_AFFINE, _AFTER_WARP = (7, 30.0, 0.02), (4, 200.0, 4.0)
_LEAST_MOVE = 0.3  # nodes; after a warp, a smaller move is more often noise than not


def deform(scene: Scene, transform: Transform, freedom: Mapping[int, float], *, warped: bool) -> Transform:
    """The three components of the edge fields are matched like grey values, but only along the outlines."""
    steps, bending, anchor = _AFTER_WARP if warped else _AFTER_AFFINE
    found = np.nan_to_num(1 + scene.found_edges(transform), nan=-1e3)  # the matcher ignores what is negative
    levels = [
        Level(Picture(1 + own, scene.grid), Picture(other, scene.grid))
        for own, other in zip(scene.expected_edges, found, strict=True)
    ]
    usual = np.median(list(freedom.values()))
    say = np.zeros(scene.grid.shape, np.float32)
    values, which = np.unique(scene.labels[scene.outline], return_inverse=True)
    say[scene.outline] = np.array([freedom[value] / usual for value in values.tolist()])[which]
    share, total = (smooth(bin_mean(part, 2), 0.7) for part in (scene.outline.view(np.uint8), say))
    band = np.minimum(8 * share, 1) * total / (share + 1e-6)
    field = np.zeros((3, *scene.nodes.shape), np.float32)
    velocity = np.zeros_like(field)
    for _ in progress.each(range(steps)):
        pull, stiffness, agreement = (
            np.zeros_like(field),
            np.zeros((6, *band.shape), np.float32),
            np.zeros_like(band),
        )
        for level in levels:
            match = Match(level, np.eye(4), field)
            forces = match.forces()
            pull += forces.pull
            stiffness += forces.stiffness
            agreement += match.correlation / 3
        # Edges overrule the warp only where they are the atlas's own edges, slightly out of place.
        weight = band * smooth(agreement, 2) ** 6 if warped else band
        stiffness *= weight
        stiffness[:3] += anchor
        velocity *= 0.6
        velocity += balanced_step(
            field, Forces(pull * weight - anchor * field, stiffness), bending, 20 if warped else 30
        )
        field += np.clip(velocity, -0.7, 0.7, out=velocity)
    if warped:
        field *= np.clip(np.linalg.norm(field, axis=0) / _LEAST_MOVE - 1, 0, 1)
    return scene.moved(transform, field) if field.any() else transform
