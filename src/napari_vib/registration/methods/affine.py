"""Turn, shift, stretch and shear only, from grey values."""

from ...model import Affine, Transform
from ..grey.affine import AFFINE, refine
from ..grey.landing import goodness, land
from ..pair import Method, Pair


def register(pair: Pair) -> Transform:
    landing = land(pair.specimen, pair.template)  # only a warp tells a right pose from a wrong one for sure
    affine = refine(landing.judged, landing.affine, AFFINE, 10)
    return pair.transform(Affine(affine), fit=goodness(landing.judged, affine))


METHOD = Method(register, "Turns and stretches the brain by its stain.")
