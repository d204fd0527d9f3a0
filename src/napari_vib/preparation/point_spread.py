"""Point-spread functions: arrays of odd shape on a stack's voxels, centred, and with a sum of 1."""

import math

import numpy as np
import scipy

from ..errors import VibError
from ..model import Grid, Stack

LONGEST = 129  # voxels along an axis
_FAINT = 0.002  # of the peak; slices and rows below it are cut off


def computed(grid: Grid, aperture: float, wavelength: float, index: float) -> np.ndarray:
    """A Gaussian with the widths of a confocal spot at a pinhole of 1 Airy unit. `wavelength` is in nm."""
    if aperture >= index:
        raise VibError(
            f"An aperture of {aperture:g} needs an immersion whose refractive index is above "
            f"it, not {index:g}. "
            "Correct one of them."
        )
    across = 0.51 * wavelength / 1000 / aperture
    along = 0.88 * wavelength / 1000 / (index - math.sqrt(index**2 - aperture**2))
    sigmas = np.divide((along, across, across), grid.spacing) / 2.355
    reach = np.minimum(np.rint(3 * sigmas), np.subtract(grid.shape, 1)).astype(int)
    offsets = np.ogrid[tuple(slice(-far, far + 1) for far in _limited(reach))]
    spot = np.exp(-0.5 * sum((offset / sigma) ** 2 for offset, sigma in zip(offsets, sigmas, strict=True)))
    return (spot / spot.sum()).astype(np.float32)


def measured(bead: Stack, grid: Grid) -> np.ndarray:
    """From the image of one bead, without its background.

    Unless both sizes are known, its voxels are the stack's.
    """
    if bead.channels > 1:
        raise VibError(f"{bead.name} has {bead.channels} channels. Save the one with the bead alone.")
    image = bead.data[0].astype(np.float32)
    border = np.ones(image.shape, bool)
    border[:, 1:-1, 1:-1] = False
    image -= np.median(image[border])
    if not image.max() > 0:
        raise VibError(f"{bead.name} shows no bright spot. Choose the image of a bead.")
    spots, count = scipy.ndimage.label(image > image.max() / 2, np.ones((3, 3, 3)))
    if count > 1:
        raise VibError(f"{bead.name} shows {count} bright spots. Crop it to one bead.")
    centre = np.array(scipy.ndimage.center_of_mass(image, spots, 1))
    step = (
        np.divide(grid.spacing, bead.grid.spacing) if grid.calibrated and bead.grid.calibrated else np.ones(3)
    )
    floor = max(_FAINT * image.max(), 3 * 1.4826 * np.median(np.abs(image[border])))
    glow, _ = scipy.ndimage.label(image > min(floor, image.max() / 2), np.ones((3, 3, 3)))
    inside = glow == glow.flat[image.argmax()]
    reach = np.rint(np.abs(np.argwhere(inside) - centre).max(axis=0) / step).astype(int)
    reach = _limited(np.minimum(reach, np.subtract(grid.shape, 1)))
    image = scipy.ndimage.gaussian_filter(image * inside, np.sqrt(np.maximum(step**2 - 1, 0) / 12))
    shape = tuple(2 * reach + 1)
    spot = scipy.ndimage.affine_transform(
        image, step, centre - reach * step, shape, mode="grid-constant"
    ).clip(0)
    return spot / spot.sum()


def _limited(reach: np.ndarray) -> np.ndarray:
    if 2 * reach.max() + 1 > LONGEST:
        raise VibError(
            f"The point-spread function is over {LONGEST} voxels long. Check the voxel "
            "sizes, or bin the stack."
        )
    return reach
