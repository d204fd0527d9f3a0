"""The area of a mask's surface, from how often lines in 13 directions cross it (Crofton's formula)."""

from functools import cache
from itertools import product

import numpy as np

_STEPS = np.array([step for step in product((-1, 0, 1), repeat=3) if step > (0, 0, 0)])


def surface_area(mask: np.ndarray, spacing: tuple[float, ...]) -> float:
    """Counting voxel faces instead would overstate a ball's by half."""
    padded = np.pad(mask, 1)
    flat, strides = padded.ravel(), np.abs(_STEPS @ padded.strides) // padded.itemsize
    crossings = [np.count_nonzero(flat[stride:] != flat[:-stride]) for stride in strides]
    return float(_weights(spacing) @ crossings)


@cache
def _weights(spacing: tuple[float, ...]) -> np.ndarray:
    """The share of all directions nearest to each, times the area that one of its lines stands for."""
    lengths = np.linalg.norm(_STEPS * spacing, axis=1)
    height, angle = np.linspace(-1, 1, 20_000), np.arange(20_000) * np.pi * (3 - np.sqrt(5))
    sphere = np.c_[height, np.sqrt(1 - height**2)[:, None] * np.c_[np.cos(angle), np.sin(angle)]]
    nearest = np.abs(np.einsum("ni,di->nd", sphere, _STEPS * spacing / lengths[:, None])).argmax(axis=1)
    return 2 * np.bincount(nearest, minlength=len(_STEPS)) / len(sphere) * np.prod(spacing) / lengths
