"""A mapping between two brains, which inverts and composes."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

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


class Verdict(StrEnum):
    SOUND = "sound"
    DOUBTFUL = "doubtful"
    NO_FIT = "no fit"


class Evidence(NamedTuple):
    """Why a registration by grey values is trusted, or is not.

    Attributes
    ----------
    score, rival
        The local correlation of the best pose, and of the best one that differs from it.
    other_stain
        The grey values did not match, and edges were compared instead.
    cause
        Unless it is sound: what is likely to be wrong, and the repair.
    """

    verdict: Verdict
    score: float
    rival: float
    other_stain: bool = False
    cause: str = ""

    @property
    def lead(self) -> float:
        """The score above the rival's, as a share of what the rival leaves to gain."""
        return (self.score - self.rival) / max(1 - self.rival, 1e-9)


@dataclass(frozen=True, eq=False)
class Transform:
    """Takes points from the `source` grid's world to the `target` grid's, through `parts` in order.

    A registration's source is the specimen and its target the template. `fit` says how well their grey
    values agree, from 0 to 1, and `overlap` is the mean Dice of their neuropils, if both were labelled.
    `evidence` is given if the pose was searched for by grey values.
    """

    source: Grid
    target: Grid
    parts: tuple[Affine | Displacement, ...] = ()
    fit: float | None = None
    overlap: float | None = None
    evidence: Evidence | None = None

    @property
    def mirrors(self) -> bool:
        """Whether it swaps the animal's left and right."""
        flips = sum(np.linalg.det(part.matrix) < 0 for part in self.parts if isinstance(part, Affine))
        return bool((flips + self.source.mirrored + self.target.mirrored) % 2)

    @property
    def magnification(self) -> float:
        """The target's volume per unit of the source's, by the affine parts alone."""
        determinants = [np.linalg.det(part.matrix) for part in self.parts if isinstance(part, Affine)]
        return abs(float(np.prod(determinants)))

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
