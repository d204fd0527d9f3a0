"""The brightest way between two voxels."""

import heapq
from itertools import pairwise

import numpy as np
import scipy

from .. import progress
from ..numerics.filters import bin_mean, smooth
from ..numerics.jit import kernel
from ..numerics.resampling import sample

_MOST_VOXELS = 300_000  # in one search; a longer way is found on binned voxels first
_LEG = 24  # voxels between the waypoints of such a way
_LEAST_MARGIN = 10
_NEAR = np.indices((5, 5, 5)).reshape(3, -1).T - 2


def brightest_near(image: np.ndarray, voxel: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """Of equally bright voxels, the nearest."""
    low, box = _box(image, voxel - reach - 2, voxel + reach + 2)
    part = smooth(_numbers(image[box]), 0.8)
    offsets = (np.moveaxis(np.indices(part.shape), 0, -1) + low - voxel) / (reach + 0.5)
    return low + np.unravel_index(
        ((part - part.min() + 1e-6) * (1 - 0.5 * (offsets**2).sum(axis=-1))).argmax(), part.shape
    )


def ridge(
    image: np.ndarray, spacing: np.ndarray, start: np.ndarray, end: np.ndarray, bow: float
) -> np.ndarray:
    """Indices (n, 3) along the middle of the ridge, about one voxel apart.

    It may `bow` out by this share of the distance between its ends.
    """
    path = _route(image, spacing, start, end, bow).astype(float)
    for _ in range(3 * (len(path) > 2)):
        path = _centred(image, _evened(path))
    return _evened(path)


def _numbers(values: np.ndarray) -> np.ndarray:
    return np.nan_to_num(values, posinf=0, neginf=0)


def _box(image: np.ndarray, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, tuple[slice, ...]]:
    low = np.maximum(low, 0)
    return low, tuple(map(slice, low, np.minimum(high + 1, image.shape)))


def _route(
    image: np.ndarray, spacing: np.ndarray, start: np.ndarray, end: np.ndarray, bow: float
) -> np.ndarray:
    margin = np.maximum(bow * np.linalg.norm((end - start) * spacing) / spacing, _LEAST_MARGIN).astype(int)
    low, box = _box(image, np.minimum(start, end) - margin, np.maximum(start, end) + margin)
    part, factors = image[box], np.ones(3, int)
    while bow and np.prod(part.shape // factors) > _MOST_VOXELS:
        factors[np.where(part.shape // factors > 3, factors * spacing, np.inf).argmin()] += 1
    values = smooth(_numbers(part), 0.7) if factors.max() == 1 else bin_mean(part, factors)
    first, last = (
        tuple(np.minimum((one - low) // factors, np.subtract(values.shape, 1)).tolist())
        for one in (start, end)
    )
    dark = np.median(values[::2, ::2, ::2])
    level = max(float(values[first] + values[last]) / 2 - dark, 1e-6)
    # Brighter than the ends counts a little, so that the way keeps to the middle but no bright neighbour
    # lures it.
    bright = np.clip((values - dark) / level, 0, 2)
    costs = np.pad(
        (1 / (0.05 + bright / (1 + bright / 2)) ** 2).astype(np.float32), 1, constant_values=np.inf
    )
    ends = (int(np.ravel_multi_index(np.add(one, 1), costs.shape)) for one in (first, last))
    found = np.transpose(np.unravel_index(_cheapest(costs, spacing * factors, *ends), costs.shape)) - 1
    way = low + found * factors + factors // 2
    if factors.max() == 1:
        return way
    every = max(1, _LEG // factors.max())
    stops = [start, *(brightest_near(image, stop, factors) for stop in way[every : -every // 2 : every]), end]
    legs = [_route(image, spacing, *pair, 0)[1:] for pair in progress.each(list(pairwise(stops)))]
    return np.concatenate([[start], *legs])


def _evened(path: np.ndarray) -> np.ndarray:
    """Without the voxels' steps; the ends stay."""
    even = scipy.ndimage.gaussian_filter1d(path, 1.2, axis=0, mode="nearest")
    even[[0, -1]] = path[[0, -1]]
    return even


def _centred(image: np.ndarray, path: np.ndarray) -> np.ndarray:
    """Each point moves across the path, to the centre of the light around it."""
    values = _numbers(sample(image, (path[:, None] + _NEAR).reshape(-1, 3))).reshape(len(path), -1)
    weights = np.maximum(values - values.mean(axis=1, keepdims=True), 0) * np.exp(-(_NEAR**2).sum(axis=1) / 8)
    pull = weights @ _NEAR / (weights.sum(axis=1, keepdims=True) + 1e-9)
    along = np.gradient(path, axis=0)
    along /= np.linalg.norm(along, axis=1, keepdims=True) + 1e-9
    return np.clip(
        path + pull - along * (pull * along).sum(axis=1, keepdims=True), 0, np.subtract(image.shape, 1)
    )


@kernel
def _cheapest(costs: np.ndarray, spacing: np.ndarray, start: int, end: int) -> np.ndarray:
    """Dijkstra's search among 26 neighbours. The costs are infinite all around the edge."""
    _, height, width = costs.shape
    flat, steps, lengths = costs.reshape(-1), np.empty(27, np.int64), np.empty(27, np.float32)
    for n in range(27):
        z, y, x = n // 9 - 1, n // 3 % 3 - 1, n % 3 - 1
        steps[n] = (z * height + y) * width + x
        lengths[n] = np.sqrt((z * spacing[0]) ** 2 + (y * spacing[1]) ** 2 + (x * spacing[2]) ** 2)
    totals, towards = np.full(len(flat), np.inf, np.float32), np.full(len(flat), end, np.int64)
    totals[end], waiting = 0, [(np.float32(0), np.int64(end))]
    while waiting:
        total, here = heapq.heappop(waiting)
        if here == start:
            break
        if total == totals[here]:
            for n in range(27):
                there = here + steps[n]
                new = np.float32(total + lengths[n] * (flat[here] + flat[there]))
                if new < totals[there]:
                    totals[there], towards[there] = new, here
                    heapq.heappush(waiting, (new, there))
    path = [np.int64(start)]
    while path[-1] != end:
        path.append(towards[path[-1]])
    return np.array(path)
