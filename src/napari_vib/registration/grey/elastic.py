"""The step that balances the pictures' forces against the warp's resistance to bending.

It solves `(stiffness + bending L²) step = pull − bending L² field`, with L the Laplacian, by Chebyshev
iteration of the fourth kind. That needs no sums over the whole grid, so threads need not agree on an order.
"""

import numpy as np

from ...numerics.jit import in_slabs, inline, kernel
from .matching import Forces

_LARGEST_EIGENVALUE = 144  # of L²


def balanced_step(field: np.ndarray, forces: Forces, bending: float, rounds: int) -> np.ndarray:
    shape, weight = field.shape[1:], np.float32(bending)
    residual, step, direction = forces.pull.copy(), np.zeros_like(field), np.zeros_like(field)
    curvature = np.empty_like(field)
    for k in range(rounds):
        in_slabs(_laplacian, shape, direction if k else field, curvature)
        keep, push = np.float32((2 * k - 1) / (2 * k + 3)), np.float32((8 * k + 4) / (2 * k + 3))
        in_slabs(_advance, shape, forces.stiffness, weight, curvature, keep, push, residual, direction, step)
    return step


def laplacian(field: np.ndarray) -> np.ndarray:
    out = np.empty_like(field)
    in_slabs(_laplacian, field.shape[1:], field, out)
    return out


@inline
def _laplacian_row(image: np.ndarray, z: int, y: int, out: np.ndarray) -> None:
    depth, height, width = image.shape
    above, below = image[max(z - 1, 0), y], image[min(z + 1, depth - 1), y]
    behind, row, ahead = image[z, max(y - 1, 0)], image[z, y], image[z, min(y + 1, height - 1)]
    for x in range(width):
        out[x] = above[x] + below[x] + behind[x] + ahead[x] - np.float32(6) * row[x]
    for x in range(width - 2):
        out[x + 1] += row[x] + row[x + 2]
    out[0] += row[0] + row[1]
    out[width - 1] += row[width - 1] + row[width - 2]


@kernel
def _laplacian(start: int, stop: int, field: np.ndarray, out: np.ndarray) -> None:
    for axis in range(3):
        for z in range(start, stop):
            for y in range(field.shape[2]):
                _laplacian_row(field[axis], z, y, out[axis, z, y])


@kernel
def _advance(
    start: int,
    stop: int,
    stiffness: np.ndarray,
    bending: np.float32,
    curvature: np.ndarray,
    keep: np.float32,
    push: np.float32,
    residual: np.ndarray,
    direction: np.ndarray,
    step: np.ndarray,
) -> None:
    width = step.shape[3]
    bend, sizes = np.empty(width, np.float32), np.empty((3, width), np.float32)
    bound = np.float32(_LARGEST_EIGENVALUE) * bending
    for z in range(start, stop):
        for y in range(step.shape[2]):
            for axis in range(3):
                i, j = (axis + 1) % 3, (axis + 2) % 3
                h, hi, hj = (
                    stiffness[axis, z, y],
                    stiffness[2 + axis + i, z, y],
                    stiffness[2 + axis + j, z, y],
                )
                d, di, dj, r = (
                    direction[axis, z, y],
                    direction[i, z, y],
                    direction[j, z, y],
                    residual[axis, z, y],
                )
                _laplacian_row(curvature[axis], z, y, bend)
                for x in range(width):
                    r[x] -= bending * bend[x] + h[x] * d[x] + hi[x] * di[x] + hj[x] * dj[x]
                for x in range(width):
                    sizes[axis, x] = bound + h[x] + abs(hi[x]) + abs(hj[x])  # Gershgorin's bound
            for axis in range(3):
                d, r, total = direction[axis, z, y], residual[axis, z, y], step[axis, z, y]
                for x in range(width):
                    d[x] = keep * d[x] + push * r[x] / sizes[axis, x]
                    total[x] += d[x]
