"""Matrices that lay points (n, 3) on their counterparts."""

from dataclasses import dataclass

import numpy as np

from ..errors import FitFailed
from ..numerics.points import multiply

_ON_A_LINE, _IN_A_PLANE = 0.03, 0.08  # the points' width and thickness, over their length
_CLEARLY_MIRRORED = 0.5


@dataclass(frozen=True)
class Matches:
    """The matrices lead from `source` to `target`. They mirror if `mirrored`, and only then."""

    source: np.ndarray
    target: np.ndarray
    mirrored: bool = False

    @property
    def on_a_line(self) -> bool:
        return len(self.source) < 3 or self._proportions[1] < _ON_A_LINE

    @property
    def in_a_plane(self) -> bool:
        return len(self.source) < 4 or self._proportions[2] < _IN_A_PLANE

    @property
    def _proportions(self) -> np.ndarray:
        spreads = [
            np.linalg.svd(one - one.mean(axis=0), compute_uv=False) for one in (self.source, self.target)
        ]
        return np.min([spread / max(spread[0], 1e-300) for spread in spreads], axis=0)

    def rigid(self, *, scale: bool = False, weights: np.ndarray | None = None) -> np.ndarray:
        """By least squares (Umeyama 1991)."""
        weights = np.ones(len(self.source)) if weights is None else weights
        middle, goal = (np.average(one, 0, weights) for one in (self.source, self.target))
        spokes = self.source - middle
        left, sizes, right = np.linalg.svd(np.einsum("n,ni,nj->ij", weights, self.target - goal, spokes))
        signs = np.array([1, 1, np.sign(np.linalg.det(left @ right)) * (-1 if self.mirrored else 1)])
        factor = sizes @ signs / np.einsum("n,ni,ni", weights, spokes, spokes) if scale else 1
        matrix = np.eye(4)
        matrix[:3, :3] = factor * (left * signs) @ right
        matrix[:3, 3] = goal - matrix[:3, :3] @ middle
        return matrix

    def affine(self) -> np.ndarray:
        matrix, source = np.eye(4), np.c_[self.source, np.ones(len(self.source))]
        matrix[:3] = np.linalg.lstsq(source, self.target)[0].T
        return matrix

    def robust(self) -> np.ndarray:
        """Turn, shift and size, with little say for the points that disagree with the rest."""
        weights = np.ones(len(self.source))
        for _ in range(12):
            matrix = self.rigid(scale=True, weights=weights)
            misses = self.misses(matrix)
            weights = 1 / (1 + (misses / (2 * np.median(misses) + 1e-9)) ** 2) ** 2
        return matrix

    def misses(self, matrix: np.ndarray) -> np.ndarray:
        return np.linalg.norm(multiply(matrix, self.source) - self.target, axis=1)

    @property
    def fits_only_mirrored(self) -> bool:
        """Points in one plane cannot tell."""
        if self.in_a_plane or len(self.source) < 5:
            return False
        other = Matches(self.source, self.target, not self.mirrored)
        own_miss, other_miss = (np.median(one.misses(one.robust())) for one in (self, other))
        return bool(other_miss < _CLEARLY_MIRRORED * own_miss - 1e-6 * np.ptp(self.target))

    def check(self, specimen: str, template: str, kind: str) -> None:
        """`kind` says what the points are."""
        shared = f"{specimen} and {template} share {len(self.source)} {kind}"
        if len(self.source) < 3:
            raise FitFailed(f"{shared}, and 3 are needed. Add some, or give them the same names in both.")
        if self.on_a_line:
            raise FitFailed(
                f"{shared}, but they lie on one line, so the turn about it is open. Add one beside it."
            )
        if self.fits_only_mirrored:
            raise FitFailed(
                f"{shared}, but they fit only as a mirror image. Left and right are swapped in their names, "
                "or the scan direction is wrong: correct it."
            )
