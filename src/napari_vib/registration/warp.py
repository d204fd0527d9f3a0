"""The default method: pose, affine and a smooth warp, all from grey values."""

from .. import progress
from ..model import Affine, Stack, Transform
from .grey.landing import land
from .grey.warp import fit_warp


def register(specimen: Stack, template: Stack) -> Transform:
    with progress.part(0, 0.6):
        landing = land(specimen, template)
    with progress.part(0.6, 1):
        warp = fit_warp(landing.finer, landing.affine, landing.warp)
    return Transform(template.grid, specimen.grid, (warp, Affine(landing.affine)), landing.fit).inverse()
