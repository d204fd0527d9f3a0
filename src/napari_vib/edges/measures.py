"""Four measures of how two histograms differ, as tables that a kernel sums over the bins.

With counts n for side i and bin j, let a = n + 1, with sums a_i, a_j and A, and G(k) = 1 + 1/2 + … + 1/k.
The inferred mutual information is `G(A) − Σ a_i G(a_i) / A − Σ a_ij (G(a_j) − G(a_ij)) / A`.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Measure(NamedTuple):
    """`table(half, bins)[inside, outside]` is one bin's term, if each side has `half` voxels."""

    table: Callable[[int, int], np.ndarray]
    root: bool = False

    def beyond_equal_halves(self, half: int, bins: int) -> np.ndarray:
        """The table, in float32, less what the same counts give when they are shared evenly."""
        table = self.table(half, bins)
        total = np.add.outer(np.arange(half + 1), np.arange(half + 1))
        return (table - table[total // 2, total - total // 2]).astype(np.float32)


def _inferred(half: int, bins: int) -> np.ndarray:
    harmonic = np.concatenate([[0], np.cumsum(1 / np.arange(1, 2 * (half + bins) + 1))])
    inside, outside = np.ogrid[1 : half + 2, 1 : half + 2]
    both, total = inside + outside, 2 * (half + bins)
    spread = both * harmonic[both] - inside * harmonic[inside] - outside * harmonic[outside]
    return (harmonic[total] - harmonic[half + bins]) / bins - spread / total


def _plain(half: int, bins: int) -> np.ndarray:
    p, q = (counts / half for counts in np.ogrid[: half + 1, : half + 1])
    mean = np.maximum((p + q) / 2, 1e-30)
    return (p * np.log(np.maximum(p, 1e-30) / mean) + q * np.log(np.maximum(q, 1e-30) / mean)) / 2


def _squares(half: int, bins: int) -> np.ndarray:
    return (np.subtract.outer(np.arange(half + 1), np.arange(half + 1)) / half) ** 2


MEASURES = {
    "inferred": Measure(_inferred),
    "mutual": Measure(_plain),
    "metric": Measure(lambda half, bins: 2 * _plain(half, bins), root=True),
    "euclidean": Measure(_squares, root=True),
}
