"""A mapping between two brains, which inverts and composes."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ..numerics.points import displace, multiply
from .grid import Grid


@dataclass(frozen=True, eq=False)
class Affine:
    """A 4 × 4 matrix on world points z, y, x."""

    matrix: np.ndarray

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return multiply(self.matrix, points)

    def inverse(self) -> "Affine":
        return Affine(np.linalg.inv(self.matrix))


@dataclass(frozen=True, eq=False)
class Displacement:
    """A smooth warp: float32 `field` (3, z, y, x) moves each node of a coarse grid, in that grid's voxels.

    Its inverse is the same field, solved `backwards`, so a round trip loses nothing.
    """

    field: np.ndarray
    grid: Grid
    backwards: bool = False

    def __call__(self, points: np.ndarray) -> np.ndarray:
        indices = multiply(np.linalg.inv(self.grid.matrix), points)
        return multiply(self.grid.matrix, displace(self.field, indices, backwards=self.backwards))

    def inverse(self) -> "Displacement":
        return replace(self, backwards=not self.backwards)


@dataclass(frozen=True, eq=False)
class Transform:
    """Takes points from the `source` grid's world to the `target` grid's, through `parts` in order.

    A registration's source is the specimen and its target the template. `fit` says how well their grey
    values agree, from 0 to 1, and `overlap` is the mean Dice of their neuropils, if both were labelled.
    """

    source: Grid
    target: Grid
    parts: tuple[Affine | Displacement, ...] = ()
    fit: float | None = None
    overlap: float | None = None

    @property
    def mirrors(self) -> bool:
        """Whether it swaps the animal's left and right."""
        flips = sum(np.linalg.det(part.matrix) < 0 for part in self.parts if isinstance(part, Affine))
        return bool((flips + self.source.mirrored + self.target.mirrored) % 2)

    def __call__(self, points: ArrayLike) -> np.ndarray:
        """Points (…, 3), as z, y, x in micrometres."""
        given = np.asarray(points, float)
        moved = given.reshape(-1, 3)
        for part in self.parts:
            moved = part(moved)
        return moved.reshape(given.shape)

    def inverse(self) -> "Transform":
        parts = tuple(part.inverse() for part in reversed(self.parts))
        return replace(self, source=self.target, target=self.source, parts=parts)

    def then(self, other: "Transform") -> "Transform":
        return Transform(self.source, other.target, self.parts + other.parts)
