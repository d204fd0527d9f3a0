"""What is done to a stack's grey values, in order: deconvolving, correcting the brightness, denoising."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from .. import progress
from ..errors import VibError
from ..model import Stack
from . import deconvolution, denoising, point_spread
from .blocks import Filter, in_blocks
from .brightness import Brightness

_EXPERT: dict[str, Any] = {"expert": True}


class Recipe(BaseModel):
    """By default it does nothing."""

    model_config = ConfigDict(extra="forbid", validate_assignment=True)

    depth: bool = Field(
        False, title="Correct dimming with depth", description="In all channels, as the stain shows it."
    )
    even: bool = Field(
        False,
        title="Even out the stain",
        description="Removes slow changes of brightness from the stain channel.",
    )
    denoise: Literal["none", "median", "gaussian", "low-pass", "wavelet", "diffusion"] = Field(
        "none", title="Denoise", description="Median and diffusion keep edges; gaussian is the quickest."
    )
    strength: float = Field(
        1,
        ge=0.3,
        le=5,
        title="Strength",
        description="About how many pixels the filter reaches.",
        json_schema_extra={"step": 0.5},
    )
    deconvolve: Literal["none", "richardson-lucy", "wiener"] = Field(
        "none", title="Deconvolve", description="Richardson-Lucy suits shot noise; Wiener takes one pass."
    )
    aperture: float = Field(
        0.8,
        ge=0.1,
        le=1.7,
        title="Aperture",
        description="The objective's numerical aperture.",
        json_schema_extra={"step": 0.05},
    )
    wavelength: int = Field(520, ge=300, le=1400, title="Wavelength, nm", description="Of the light.")
    index: float = Field(
        1.52,
        ge=1,
        le=1.8,
        title="Refractive index",
        description="Of the immersion: air 1, water 1.33, glycerol 1.47, oil 1.52.",
        json_schema_extra=_EXPERT | {"step": 0.01},
    )
    iterations: int = Field(
        15, ge=1, le=500, title="Iterations", description="More sharpen more.", json_schema_extra=_EXPERT
    )
    smoothing: float = Field(
        1,
        ge=0,
        le=10,
        title="Smoothing",
        description="Raise it if deconvolving brings out grains.",
        json_schema_extra=_EXPERT | {"step": 0.5},
    )

    @property
    def is_empty(self) -> bool:
        return not (self.depth or self.even) and self.denoise == self.deconvolve == "none"

    def in_words(self, psf: str = "") -> list[str]:
        """`psf` names a measured point-spread function."""
        blur = psf or f"aperture {self.aperture:g}, {self.wavelength} nm, index {self.index:g}"
        rounds = f", {self.iterations} iterations" * (self.deconvolve != "wiener")
        done = {
            f"deconvolved ({self.deconvolve}{rounds}, smoothing {self.smoothing:g}; {blur})": self.deconvolve
            != "none",
            "dimming with depth corrected": self.depth,
            "stain evened out": self.even,
            f"denoised ({self.denoise}, strength {self.strength:g})": self.denoise != "none",
        }
        return [text for text, applies in done.items() if applies]


def prepare(
    stack: Stack, recipe: Recipe, *, stain: int = 1, psf: Stack | None = None, only_slice: int | None = None
) -> Stack:
    """All channels, in their own type or a wider one. `psf`, the image of a bead, replaces a computed one.

    With `only_slice`, just that slice is computed, as it would be in the whole.
    """
    grid, depth = stack.grid, stack.grid.shape[0]
    pixel = min(grid.spacing[1:]) / np.array(grid.spacing)  # in voxels along each axis
    if stack.data.dtype.kind == "f" and not all(
        np.isfinite(plane).all() for one in stack.data for plane in one
    ):
        raise VibError(f"{stack.name} holds values that are no numbers. Replace them with 0 first.")
    blur = _point_spread(stack, recipe, psf)
    brightness = (
        Brightness(stack.channel(stain), recipe.depth, recipe.even) if recipe.depth or recipe.even else None
    )
    first, last = (0, depth) if only_slice is None else (only_slice, only_slice + 1)

    def channel(number: int) -> np.ndarray:
        recorded = stack.data[number - 1]
        sharpen = None if blur is None else _deconvolving(recorded, recipe, blur, pixel)
        denoise = (
            None
            if recipe.denoise == "none"
            else denoising.METHODS[recipe.denoise](recorded, pixel, recipe.strength)
        )
        reach = denoise.reach[0] if denoise else 0
        planes = slice(max(first - reach, 0), min(last + reach, depth))
        split = 0.0 if not sharpen else 0.8 if denoise else 1
        with progress.part(0, split, "Deconvolving" * bool(sharpen)):
            image = in_blocks(sharpen, recorded, planes) if sharpen else recorded[planes]
        if brightness:
            image = brightness.correct(image, planes.start, brightness.dark_level(recorded), number == stain)
        if denoise:
            with progress.part(split, 1, "Denoising"):
                image = in_blocks(denoise, image, slice(first - planes.start, last - planes.start))
        return _narrowed(image, recorded.dtype)

    data = np.stack(progress.in_parts(channel, range(1, stack.channels + 1)))
    return replace(stack, data=data, grid=grid.sublattice(data.shape[1:], 1, (first, 0, 0)))


def _point_spread(stack: Stack, recipe: Recipe, bead: Stack | None) -> np.ndarray | None:
    if recipe.deconvolve == "none":
        return None
    if bead:
        psf = point_spread.measured(bead, stack.grid)
    else:
        stack.grid.require_voxel_size(stack.name)
        psf = point_spread.computed(stack.grid, recipe.aperture, recipe.wavelength, recipe.index)
    if psf.max() > 0.99:
        raise VibError(
            f"The voxels of {stack.name} are larger than the blur, so there is none to undo. "
            "Check the aperture and the voxel size, or do without deconvolving."
        )
    return psf


def _deconvolving(recorded: np.ndarray, recipe: Recipe, psf: np.ndarray, pixel: np.ndarray) -> Filter:
    if recipe.deconvolve == "wiener":
        return deconvolution.wiener(psf, recipe.smoothing)
    smoothing = recipe.smoothing * deconvolution.graininess(recorded)
    return deconvolution.richardson_lucy(psf, pixel, recipe.iterations, smoothing)


def _narrowed(image: np.ndarray, recorded: np.dtype) -> np.ndarray:
    """Whole numbers again, in a type that cuts no bright value off."""
    if recorded.kind == "f" or image.dtype == recorded:
        return image
    np.rint(image, out=image)
    if recorded.kind == "u":
        np.maximum(image, 0, out=image)
    low, high = float(image.min()), float(image.max())
    fitting = (
        kind
        for kind in (recorded, np.dtype(np.uint16))
        if np.iinfo(kind).min <= low and high <= np.iinfo(kind).max
    )
    return image.astype(next(fitting, image.dtype), copy=False)
