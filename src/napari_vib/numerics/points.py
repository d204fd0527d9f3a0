"""Moving points (n, 3) through a matrix, or through a field (3, z, y, x) whose unit is its own voxel."""

import numpy as np

from .interpolation import trilinear
from .jit import in_slabs, inline, kernel

_TOLERANCE = 1e-3  # voxels of the field
_MOST_STEPS = 200


def multiply(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Points through a 4 × 4 matrix. Not by BLAS, whose idle threads would spin against ours."""
    moved = np.empty(points.shape)
    in_slabs(
        _multiply,
        moved.shape,
        np.ascontiguousarray(matrix, float),
        np.ascontiguousarray(points, float),
        moved,
    )
    return moved


def displace(field: np.ndarray, points: np.ndarray, *, backwards: bool = False) -> np.ndarray:
    """Points moved by the field, or the points that the field moves onto them."""
    moved = np.array(points, float, order="C")
    in_slabs(_move_back if backwards else _move, moved.shape, field, moved)
    return moved


@kernel
def _multiply(start: int, stop: int, matrix: np.ndarray, points: np.ndarray, moved: np.ndarray) -> None:
    for i in range(start, stop):
        z, y, x = points[i, 0], points[i, 1], points[i, 2]
        for axis in range(3):
            moved[i, axis] = matrix[axis, 0] * z + matrix[axis, 1] * y + matrix[axis, 2] * x + matrix[axis, 3]


@inline
def _moved(field: np.ndarray, z: float, y: float, x: float) -> tuple[float, float, float]:
    dz, dy, dx = trilinear(field[0], z, y, x), trilinear(field[1], z, y, x), trilinear(field[2], z, y, x)
    return z + float(dz), y + float(dy), x + float(dx)


@kernel
def _move(start: int, stop: int, field: np.ndarray, points: np.ndarray) -> None:
    for i in range(start, stop):
        points[i, 0], points[i, 1], points[i, 2] = _moved(field, points[i, 0], points[i, 1], points[i, 2])


@kernel
def _move_back(start: int, stop: int, field: np.ndarray, points: np.ndarray) -> None:
    """Step against the miss, with shorter steps where the field stretches so much that they overshoot."""
    for i in range(start, stop):
        goal_z, goal_y, goal_x = points[i, 0], points[i, 1], points[i, 2]
        z, y, x = goal_z, goal_y, goal_x
        rate, last_z, last_y, last_x = 1.0, 0.0, 0.0, 0.0
        for _ in range(_MOST_STEPS):
            at_z, at_y, at_x = _moved(field, z, y, x)
            dz, dy, dx = goal_z - at_z, goal_y - at_y, goal_x - at_x
            miss = dz * dz + dy * dy + dx * dx
            agreement = dz * last_z + dy * last_y + dx * last_x
            if last_z or last_y or last_x:
                rate = min(1.2 * rate, 1.0) if agreement > 0.7 * miss else max(0.7 * rate, 0.1)
            z, y, x = z + rate * dz, y + rate * dy, x + rate * dx
            if miss < _TOLERANCE**2:
                break
            last_z, last_y, last_x = dz, dy, dx
        points[i, 0], points[i, 1], points[i, 2] = z, y, x
