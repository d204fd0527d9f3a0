"""A neuron that grows click by click."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from ..errors import VibError
from ..model import Neuron, Stack
from .ridges import brightest_near, ridge

_SNAP = np.array([2, 3, 3])  # voxels


@dataclass(frozen=True, eq=False)
class Tracer:
    """On the `stack`'s first channel. Each step returns a new tracer, so keeping the old ones gives Undo."""

    stack: Stack
    neuron: Neuron = field(default_factory=Neuron)

    def to(self, point: ArrayLike, *, branch: bool = False) -> "Tracer":
        """Go on from the last node, or for a `branch` from the nearest, to the bright spot by `point` (z, y,
        x in µm).
        """
        grid, image, neuron = self.stack.grid, self.stack.data[0], self.neuron
        end = brightest_near(image, self._voxel(point), _SNAP)
        if not len(neuron.points):
            return replace(self, neuron=neuron.grown(grid.to_world([end]), -1))
        parent = self._nearest(grid.to_world(end))[0] if branch else len(neuron.points) - 1
        bow = 1.5 if branch else 0.5  # a branch seldom leaves the trunk at the nearest place
        path = grid.to_world(
            ridge(image, np.array(grid.spacing), self._voxel(neuron.points[parent]), end, bow)
        )
        # The way may run along what is traced already, and branches off only where it leaves that.
        gaps = [self._nearest(place) for place in path]
        leaves = next((index for index, (_, gap) in enumerate(gaps[1:]) if gap > 1.5), len(gaps) - 1)
        if branch or leaves > 3:
            parent, path = gaps[leaves][0], path[leaves:]
        return replace(self, neuron=neuron.grown(path[1:], parent))

    def _nearest(self, point: np.ndarray) -> tuple[int, float]:
        """A node, and how many voxels away it is."""
        offsets = (self.neuron.points - point) @ np.linalg.inv(self.stack.grid.matrix[:3, :3]).T
        gaps = np.einsum("ni,ni->n", offsets, offsets)
        return int(gaps.argmin()), float(np.sqrt(gaps.min()))

    def _voxel(self, point: ArrayLike) -> np.ndarray:
        grid = self.stack.grid
        voxel = np.rint(grid.to_index(point)).astype(int)
        if (voxel < 0).any() or (voxel >= grid.shape).any():
            x_y_z = ", ".join(f"{at:.4g}" for at in np.asarray(point)[::-1])
            raise VibError(
                f"The point {x_y_z} (x, y, z in µm) lies outside {self.stack.name}. Choose one inside it."
            )
        return voxel
