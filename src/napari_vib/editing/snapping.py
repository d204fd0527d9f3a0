"""The path along an edge between two clicks."""

from itertools import pairwise

import numpy as np
from skimage.graph import route_through_array

from .patches import box_around, corner
from .texture import Texture

_INTERVAL = 20  # grains
_LEEWAY = 0.35  # of the distance between the clicks
_MOST_PIXELS = 150  # along one side of the grid that is searched


def snapped(texture: Texture, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Points (n, 2) from `start` to `end`.

    Edges are measured across the way to go, and averaged along it, so grain and edges that cross do not
    lure the path away. Where there is no edge, it runs straight.
    """
    ends = np.clip(np.rint([start, end]), 0, np.subtract(texture.shape, 1)).astype(int)
    aspect = texture.grain / texture.grain.max()
    chord = (ends[1] - ends[0]) / aspect
    length = float(np.linalg.norm(chord))
    if length < 3:
        return np.array([start, end])
    leeway = max(_LEEWAY * length, 2 * texture.grain.max())
    box = box_around(ends.min(axis=0), ends.max(axis=0), leeway * aspect, texture.shape)
    step = -(-max(texture.mean[box].shape) // _MOST_PIXELS)
    grey = texture.mean[box][::step, ::step]
    if min(grey.shape) < 2:
        return np.array([start, end])
    normal = np.array([-chord[1], chord[0]]) / length
    slopes = np.array(np.gradient(grey)) * aspect[:, None, None]
    across = np.tensordot(normal, slopes, 1)
    strength = np.sqrt(np.maximum(0.7 * across**2 + 0.3 * (slopes**2).sum(axis=0), 0))
    places = (np.indices(grey.shape) * step + (corner(box) - ends[0])[:, None, None]) / aspect[:, None, None]
    astray = np.abs(np.tensordot(normal, places, 1)) / leeway
    edge = strength / (np.quantile(strength[astray < 1], 0.9) + 1e-12)
    costs = 1 / (0.35 + np.minimum(edge, 1.5)) + 1.3 * astray**2
    cells = (ends - corner(box)) // step
    path = np.array(route_through_array(costs, tuple(cells[0]), tuple(cells[1]))[0]) * step + corner(box)
    return np.vstack([start, _evened(path[1:-1].astype(float)), end])


def snapped_along(texture: Texture, path: np.ndarray) -> np.ndarray:
    """A freehand line (n, 2), as if it had been clicked at intervals."""
    lengths = np.cumsum([0, *np.linalg.norm(np.diff(path, axis=0) / texture.grain, axis=1)])
    stops = np.linspace(0, lengths[-1], int(lengths[-1] / _INTERVAL) + 2)
    clicks = np.transpose([np.interp(stops, lengths, part) for part in path.T])
    return np.vstack([snapped(texture, start, end) for start, end in pairwise(clicks)])


def _evened(path: np.ndarray) -> np.ndarray:
    """Without the grid's steps."""
    for _ in range(4):
        path[1:-1] = (path[:-2] + 2 * path[1:-1] + path[2:]) / 4
    return path
