"""Where one tile lies beside another: a search of all shifts on coarse copies, checked on the real voxels."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import scipy

from .. import progress
from ..model import Stack
from ..numerics.filters import bin_mean, smooth

_COARSE = (24, 128, 128)  # voxels
_CHECKED = (48, 160, 160)  # voxels of an overlap
_CANDIDATES = 3
_LEAST_CORRELATION, _LEAST_EVIDENCE = 0.4, 12


class Overlap(NamedTuple):
    """The `second` tile's first voxel lies at `shift` in the `first`."""

    evidence: float
    first: int
    second: int
    shift: np.ndarray


def find_overlaps(tiles: Sequence[Stack]) -> list[Overlap]:
    """The best proven first."""
    largest = np.max([tile.grid.shape for tile in tiles], axis=0)
    factors = np.minimum(-(-largest // _COARSE), np.min([tile.grid.shape for tile in tiles], axis=0))
    shape = tuple(scipy.fft.next_fast_len(int(2 * length - 1), True) for length in largest // factors)
    with progress.part(0, 0.2):
        coarse = [
            _detail(np.sum([bin_mean(one, factors) for one in tile.data], axis=0), 0.6)
            for tile in progress.each(tiles)
        ]

    def compare(pair: tuple[int, int]) -> Overlap | None:
        progress.report(0)
        (first, second), found = pair, None
        for shift in _likely_shifts(coarse[first], coarse[second], shape):
            if checked := _check(tiles[first], tiles[second], shift * factors, factors + 1):
                found = Overlap(checked[0], first, second, checked[1])
                break
        progress.report(1)
        return found

    with progress.part(0.2, 1):
        found = progress.two_at_a_time(compare, list(combinations(range(len(tiles)), 2)))
    return sorted(filter(None, found), key=lambda overlap: -overlap.evidence)


def _detail(image: np.ndarray, sigma: float) -> np.ndarray:
    """Without the slices' broad shapes, which are alike in many places, and with bright spots subdued."""
    roots = np.sqrt(np.maximum(image - image.min(), 0))
    return smooth(roots, sigma) - smooth(roots, (sigma, 3 * sigma, 3 * sigma))


def _correlate(one: np.ndarray, other: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    return scipy.fft.irfftn(scipy.fft.rfftn(one, shape) * scipy.fft.rfftn(other, shape).conj(), shape)


def _likely_shifts(one: np.ndarray, other: np.ndarray, shape: tuple[int, ...]) -> Iterator[np.ndarray]:
    """By the sum of the products over the root of the sum of their squares, which is fair to any size of
    overlap.
    """
    squares = _correlate(one**2, other**2, shape)
    scores = _correlate(one, other, shape) / np.sqrt(np.maximum(squares, 1e-5 * squares.max() + 1e-20))
    for _ in range(_CANDIDATES):
        peak = np.array(np.unravel_index(scores.argmax(), shape))
        yield np.where(peak < one.shape, peak, peak - shape)
        scores[
            np.ix_(*((at + np.arange(-2, 3)) % length for at, length in zip(peak, shape, strict=True)))
        ] = 0


def _check(one: Stack, other: Stack, shift: np.ndarray, slack: np.ndarray) -> tuple[float, np.ndarray] | None:
    """The evidence and the exact shift, if the fine detail agrees near `shift`."""
    if (pair := _shared(one, other, shift)) is None:
        return None
    slack = np.minimum(slack, np.array(pair[0].shape) // 2)
    shape = [scipy.fft.next_fast_len(int(length), True) for length in pair[0].shape + slack]
    near = np.ix_(*(np.arange(-far, far + 1) for far in slack))
    scores = _correlate(*pair, shape)[near]
    shift = shift + np.unravel_index(scores.argmax(), scores.shape) - slack
    if (pair := _shared(one, other, shift)) is None:
        return None
    a, b = (part.ravel().astype(float) for part in pair)
    products = a * b
    correlation = products.sum() / np.sqrt((a**2).sum() * (b**2).sum() + 1e-30)
    evidence = products.sum() / np.sqrt((products**2).sum() + 1e-30)
    return (
        (float(evidence), shift) if correlation > _LEAST_CORRELATION and evidence > _LEAST_EVIDENCE else None
    )


def _shared(one: Stack, other: Stack, shift: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The detail of both in the brightest part of their overlap."""
    low, high = np.maximum(shift, 0), np.minimum(one.grid.shape, shift + other.grid.shape)
    if (high - low < (1, 4, 4)).any():
        return None
    sample = one.data[:, *map(slice, low, high, (4, 4, 4))].sum(axis=0, dtype=np.float32)
    for axis, longest in enumerate(_CHECKED):
        if high[axis] - low[axis] > longest:
            profile = sample.sum(axis=tuple({0, 1, 2} - {axis}))
            low[axis] = min(
                low[axis] + 4 * np.convolve(profile, np.ones(longest // 4), "valid").argmax(),
                high[axis] - longest,
            )
            high[axis] = low[axis] + longest
    first, second = (
        _detail(tile.data[:, *map(slice, low - at, high - at)].sum(axis=0, dtype=np.float32), 1.2)
        for tile, at in ((one, 0), (other, shift))
    )
    return first, second
