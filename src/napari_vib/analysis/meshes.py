"""A neuropil's surface."""

import numpy as np
from skimage.measure import marching_cubes

from ..numerics.filters import bin_mean, smooth


def surface(mask: np.ndarray, spacing: np.ndarray, detail: float) -> tuple[np.ndarray, np.ndarray]:
    """Vertices (n, 3), in the mask's voxels, and triangles (m, 3) about `detail` micrometres wide."""
    factors = np.clip(np.rint(detail / spacing), 1, mask.shape).astype(int)
    padded = np.pad(mask, [(2 * factor, 3 * factor) for factor in factors])
    share = bin_mean(padded.view(np.uint8), factors)
    if not share.any():
        return np.empty((0, 3)), np.empty((0, 3), int)
    # A lone drawn slice is thinner than a cell, and must still show.
    share = smooth(np.minimum(share * factors.max(), 1), 0.55)
    vertices, triangles, *_ = marching_cubes(share, min(0.5, share.max() / 2), gradient_direction="ascent")
    return (vertices - 2) * factors + (factors - 1) / 2, triangles
