"""Gains that undo dimming with depth and an uneven stain. Both are judged from the stain in the tissue."""

import numpy as np
import scipy
import skimage

from ..errors import VibError
from ..model import Stack
from ..numerics.filters import bin_mean, smooth
from ..numerics.resampling import Lattice, resample

_COARSE = 128  # voxels along the longest side
_ROUNDS = 4  # dim tissue is recognised only once it has been brightened
_MOST_GAIN = 20
_STAIN_WIDTH = 1 / 10  # of the stack's length: wider than a neuropil, so that their differences stay


class Brightness:
    """Of a stack's first channel."""

    def __init__(self, stain: Stack, depth: bool, even: bool) -> None:
        grid = stain.grid
        self._factors = np.clip(
            np.rint(grid.length / _COARSE / np.array(grid.spacing)), 1, grid.shape
        ).astype(int)
        self._factors[0] = min(self._factors[0], max(grid.shape[0] // 16, 1))
        coarse = bin_mean(stain.data[0], self._factors)
        coarse = np.maximum(coarse - _dark(coarse), 0)
        if not coarse.any():
            raise VibError(
                f"{stain.name} shows no stain to judge its brightness by. Check the stain channel."
            )
        self._by_depth = np.ones((len(coarse), 1, 1), np.float32)
        for _ in range(_ROUNDS * depth):
            self._by_depth = _depth_gain(coarse, _tissue(coarse * self._by_depth))
        coarse, self._by_place = coarse * self._by_depth, np.ones(coarse.shape, np.float32)
        sigma = _STAIN_WIDTH * grid.length / np.multiply(grid.spacing, self._factors)
        for _ in range(_ROUNDS * even):
            self._by_place = _even_gain(coarse, _tissue(coarse * self._by_place), sigma)

    def dark_level(self, image: np.ndarray) -> np.float32:
        """What the detector gives without light, which is not dimmed."""
        return _dark(bin_mean(image, self._factors))

    def correct(self, planes: np.ndarray, first: int, dark: np.float32, is_stain: bool) -> np.ndarray:
        """The planes from `first` on.

        Depth dims all channels alike; an uneven stain is that channel's own.
        """
        gain = np.ascontiguousarray(self._by_depth * (self._by_place if is_stain else 1), np.float32)
        matrix = np.diag([*1 / self._factors, 1])
        matrix[:3, 3] = ((first, 0, 0) - (self._factors - 1) / 2) / self._factors
        out = resample(gain, Lattice.of_matrix(matrix, planes.shape), np.empty(planes.shape, np.float32))
        for gains, plane in zip(out, planes, strict=True):
            gains[:] = ((plane - dark) * gains + dark) * (plane != 0)
        return out


def _dark(coarse: np.ndarray) -> np.float32:
    """Turning and stitching leave empty corners, which were not recorded."""
    recorded = scipy.ndimage.minimum_filter(coarse != 0, 3)
    return np.float32(np.percentile(coarse[recorded] if recorded.mean() > 0.3 else coarse, 1))


def _tissue(image: np.ndarray) -> np.ndarray:
    roots = np.sqrt(image)  # so that a few bright spots do not pass for all the tissue
    return roots > skimage.filters.threshold_otsu(roots.ravel())


def _depth_gain(image: np.ndarray, tissue: np.ndarray) -> np.ndarray:
    """Light fades exponentially. The slope is robust, and leaves out slices that only graze the brain."""
    areas = tissue.sum(axis=(1, 2))
    slices = np.flatnonzero(areas > 0.2 * areas.max())
    levels = [np.percentile(image[z][tissue[z]], 90) for z in slices]
    slope = scipy.stats.theilslopes(np.log(levels), slices).slope if len(slices) > 1 else 0
    logs = -slope * np.arange(len(image))
    return np.clip(np.exp(logs - logs[slices].min()), 1, _MOST_GAIN).astype(np.float32)[:, None, None]


def _even_gain(image: np.ndarray, tissue: np.ndarray, sigma: np.ndarray) -> np.ndarray:
    logs = np.log(image[tissue])
    departures = np.zeros(image.shape, np.float32)
    departures[tissue] = logs - logs.mean()
    return np.exp(-smooth(departures, sigma) / (smooth(tissue, sigma) + 1e-3))
