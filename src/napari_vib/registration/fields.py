"""Between any mapping of points and a displacement on a grid of nodes."""

from collections.abc import Callable

import numpy as np

from ..model import Grid
from ..numerics.points import multiply


def cubic_nodes(grid: Grid, most: int) -> Grid:
    """About that many, or else one per voxel, over the grid's box."""
    nodes = grid.with_spacing(max(grid.voxel_volume, grid.volume / most) ** (1 / 3))
    return nodes.sublattice(np.add(nodes.shape, 2), 1, -1)


def node_points(nodes: Grid) -> np.ndarray:
    """(n, 3), in the world."""
    return multiply(nodes.matrix, np.indices(nodes.shape, float).reshape(3, -1).T)


def as_field(moved: np.ndarray, nodes: Grid) -> np.ndarray:
    """The field (3, z, y, x) that takes `node_points` to `moved`."""
    places = multiply(np.linalg.inv(nodes.matrix), moved).T.reshape(3, *nodes.shape)
    return np.ascontiguousarray(places - np.indices(nodes.shape), np.float32)


def field_of(move: Callable[[np.ndarray], np.ndarray], nodes: Grid) -> np.ndarray:
    return as_field(move(node_points(nodes)), nodes)
