"""A traced neuron."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True, eq=False)
class Neuron:
    """Nodes: `points` (n, 3) as z, y, x in micrometres, each with the index of its parent, or -1."""

    points: np.ndarray = field(default_factory=lambda: np.zeros((0, 3)))
    parents: np.ndarray = field(default_factory=lambda: np.zeros(0, int))

    @property
    def segments(self) -> np.ndarray:
        """(n, 2, 3): from each parent to its child."""
        children = np.flatnonzero(self.parents >= 0)
        return np.stack([self.points[self.parents[children]], self.points[children]], axis=1)

    @property
    def length(self) -> float:
        return float(np.linalg.norm(np.diff(self.segments, axis=1), axis=2).sum())

    def grown(self, points: np.ndarray, parent: int) -> "Neuron":
        """With a chain of points that hangs on the node `parent`."""
        parents = np.arange(len(points)) + len(self.points) - 1
        parents[:1] = parent
        return Neuron(np.concatenate([self.points, points]), np.concatenate([self.parents, parents]))
