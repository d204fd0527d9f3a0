"""Finding the transform from a specimen to a template, and carrying data through it.

A method is a module with a function `register`, and one line in `METHODS`.
"""

from ..errors import VibError
from ..model import Stack, Transform
from . import affine, warp
from .applying import apply
from .carry import carry_labels, carry_stack

METHODS = {
    "warp": warp.register,
    "affine": affine.register,
}

__all__ = ["METHODS", "apply", "carry_labels", "carry_stack", "register"]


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
