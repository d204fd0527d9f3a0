"""Turn and shift only, so that the neuropils' centres come closest."""

from ...model import Affine, Transform
from ..pair import Method, Pair


def register(pair: Pair) -> Transform:
    return pair.transform(Affine(pair.centres.rigid(scale=pair.scale)))


METHOD = Method(
    register, "Turns the brain by its neuropils' centres, and keeps its shape.", needs_labels=True, rigid=True
)
