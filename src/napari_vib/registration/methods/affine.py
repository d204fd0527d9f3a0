"""Turn, shift, stretch and shear only, from grey values."""

from ...model import Affine, Transform
from ..grey.affine import AFFINE, refine
from ..pair import Method, Pair


def register(pair: Pair) -> Transform:
    landing = pair.land()  # only a warp tells a right pose from a wrong one for sure
    affine = refine(landing.pyramid.judged, landing.affine, AFFINE, 10)
    return pair.transform(Affine(affine), fit=landing.fit(affine), evidence=landing.evidence)


METHOD = Method(register, "Turns and stretches the brain by its stain.", version=2)
