"""Fitting again, to a template that has changed only a little."""

from ..model import Affine, Displacement, Stack, Transform
from .fields import field_of
from .grey.landing import coarse_count, goodness
from .grey.pyramid import build_pyramid
from .grey.warp import fit_warp
from .pair import Pair
from .point_fits import Matches


def refit(specimen: Stack, template: Stack, start: Transform, *, finely: bool = True) -> Transform:
    """The warp near `start`, with no search for the pose. Unless `finely`, the finest level is left out."""
    pair, levels, back = Pair(specimen, template), build_pyramid(specimen, template), start.inverse()
    tissue, judged = levels[0].template.tissue(), levels[coarse_count(levels) - 1]
    affine = Affine(Matches(tissue, back(tissue)).affine())
    levels = levels[-2:] if finely else levels[-2:-1]
    field = field_of(lambda points: affine.inverse()(back(points)), levels[0].nodes)
    warp = fit_warp(levels, affine.matrix, Displacement(field, levels[0].nodes))
    return pair.transform(warp, affine, fit=goodness(judged, affine.matrix, warp))
