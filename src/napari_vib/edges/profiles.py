"""Edge information along an outline's normals: at which depth a border of known direction really lies."""

import numpy as np

from ..numerics.interpolation import trilinear
from ..numerics.jit import in_slabs, kernel
from .measures import MEASURES

_DISC = np.array([(u, v) for u in range(-2, 3) for v in range(-2, 3) if u * u + v * v <= 5], np.float32)
_HALF = 2  # discs on each side of a border
_BINS, _BINNED_SPREADS = 6, 3.5  # the bins span so many standard deviations of the cylinder's grey values


def edge_profiles(image: np.ndarray, points: np.ndarray, frames: np.ndarray, reach: int) -> np.ndarray:
    """Cut a cylinder around each point's normal at every depth, and infer what a grey value says of its side.

    Parameters
    ----------
    image
        z, y, x.
    points
        (n, 3), as indices into the image.
    frames
        (n, 3, 3): one step along the normal, and along two directions across it, as indices too.
    reach
        In steps, to each side of the point.

    Returns
    -------
    numpy.ndarray
        (n, 2 reach + 1): the mutual information beyond that of two equal halves, in nats. It is negative
        where the side that the normal points to is the brighter.
    """
    half = _HALF * len(_DISC)
    table = MEASURES["inferred"].beyond_equal_halves(half, _BINS)
    profiles = np.empty((len(points), 2 * reach + 1), np.float32)
    points, frames = (np.ascontiguousarray(part, np.float32) for part in (points, frames))
    in_slabs(_profiles, (*profiles.shape, half), image, points, frames, _DISC, table, profiles)
    return profiles


@kernel
def _profiles(
    start: int,
    stop: int,
    image: np.ndarray,
    points: np.ndarray,
    frames: np.ndarray,
    disc: np.ndarray,
    table: np.ndarray,
    out: np.ndarray,
) -> None:
    layers = out.shape[1] - 1 + 2 * _HALF
    values = np.empty((layers, len(disc)), np.float32)
    counts = np.zeros((layers + 1, _BINS), np.int64)  # summed over the layers before
    for index in range(start, stop):
        point, frame = points[index], frames[index]
        for layer in range(layers):
            depth = np.float32(layer - (layers - 1) / 2)
            for spot in range(len(disc)):
                u, v = disc[spot, 0], disc[spot, 1]
                z = point[0] + depth * frame[0, 0] + u * frame[1, 0] + v * frame[2, 0]
                y = point[1] + depth * frame[0, 1] + u * frame[1, 1] + v * frame[2, 1]
                x = point[2] + depth * frame[0, 2] + u * frame[1, 2] + v * frame[2, 2]
                values[layer, spot] = trilinear(image, z, y, x)
        mean, bin_width = values.mean(), (values.std() + 1e-4) * _BINNED_SPREADS / _BINS
        for layer in range(layers):
            counts[layer + 1] = counts[layer]
            for value in values[layer]:
                counts[layer + 1, min(max(int((value - mean) / bin_width + _BINS / 2), 0), _BINS - 1)] += 1
        for cut in range(out.shape[1]):
            information, surplus = 0.0, 0
            for grey in range(_BINS):
                inside = counts[cut + _HALF, grey] - counts[cut, grey]
                outside = counts[cut + 2 * _HALF, grey] - counts[cut + _HALF, grey]
                information += table[inside, outside]
                surplus += grey * (inside - outside)
            out[index, cut] = information * np.sign(surplus)
