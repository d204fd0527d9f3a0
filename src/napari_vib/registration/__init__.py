"""Finding the transform from a specimen to a template, and carrying data through it.

A method is a module with a function `register`, and one line in `METHODS`.
"""

import numpy as np

from ..errors import VibError
from ..model import Affine, Stack, Transform
from . import affine, warp
from .applying import apply
from .carry import carry_labels, carry_stack

METHODS = {
    "warp": warp.register,
    "affine": affine.register,
}

__all__ = ["METHODS", "apply", "carry_labels", "carry_stack", "odd_size", "register"]


def register(specimen: Stack, template: Stack, *, method: str = "warp") -> Transform:
    """The transform from `specimen` to `template`, fitted on the first channel of each.

    Raises
    ------
    FitFailed
        If no pose gives a fit that can be trusted.
    """
    if method not in METHODS:
        raise VibError(f"There is no method '{method}'. Choose one of: {', '.join(METHODS)}.")
    return METHODS[method](specimen, template)


def odd_size(transform: Transform, name: str) -> str:
    """A caution if the brain is far larger or smaller than the template.

    A wrong voxel size still fits well.
    """
    matrix = np.array(transform.source.direction)
    for part in transform.parts:
        matrix = part.matrix[:3, :3] @ matrix if isinstance(part, Affine) else matrix
    sizes = dict(zip("zyx", 1 / np.linalg.norm(matrix, axis=0), strict=True))
    odd = [f"{size:.2f} times along {axis}" for axis, size in sizes.items() if not 0.75 < size < 1.33]
    return (
        f"Compared with the template, {name} measures {', '.join(odd)}. Check its voxel size." if odd else ""
    )
