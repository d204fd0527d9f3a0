"""Turn, shift, stretch and shear only, from grey values."""

from ..model import Affine, Stack, Transform
from .grey.affine import AFFINE, refine
from .grey.landing import goodness, land


def register(specimen: Stack, template: Stack) -> Transform:
    landing = land(specimen, template)  # only a warp tells a right pose from a wrong one with certainty
    affine = refine(landing.judged, landing.affine, AFFINE, 10)
    return Transform(
        template.grid, specimen.grid, (Affine(affine),), goodness(landing.judged, affine)
    ).inverse()
