"""Making recordings fit for use: brightness, noise, blur, framing and tiles. Inputs are never changed."""

from .recipe import Recipe, prepare
from .reshaping import Reshaping, reshape
from .stitching import stitch

__all__ = ["Recipe", "Reshaping", "prepare", "reshape", "stitch"]
