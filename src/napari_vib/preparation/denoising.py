"""Filters against noise. A `strength` of 1 reaches about one pixel, and as many micrometres along z."""

from collections.abc import Callable
from functools import partial

import numpy as np
import scipy
import skimage

from ..numerics.filters import smooth
from ..numerics.jit import in_slabs, inline, kernel
from .blocks import Filter

_STEP = 1 / 7  # the longest that is stable with six neighbours


def median(image: np.ndarray, pixel: np.ndarray, strength: float) -> Filter:
    reach = tuple(np.maximum(np.rint(strength * pixel), (0, 1, 1)).astype(int).tolist())
    offsets = np.ogrid[tuple(slice(-far, far + 1) for far in reach)]
    ball = sum((offset / (far + 0.5)) ** 2 for offset, far in zip(offsets, reach, strict=True)) <= 1

    def work(block: np.ndarray) -> np.ndarray:
        in_slabs(
            _median, block.shape, np.pad(block, np.c_[reach, reach], "symmetric"), np.argwhere(ball), block
        )
        return block

    return Filter(work, reach)


def gaussian(image: np.ndarray, pixel: np.ndarray, strength: float) -> Filter:
    return Filter(partial(smooth, sigma=strength * pixel), _whole(2.5 * strength * pixel))


def low_pass(image: np.ndarray, pixel: np.ndarray, strength: float) -> Filter:
    """Butterworth's, which halves waves of 4 × `strength` pixels. Cosines mirror the image at its edges."""

    def work(block: np.ndarray) -> np.ndarray:
        axes = np.ogrid[tuple(map(slice, block.shape))]
        squares = sum(
            np.float32(4 * strength * size / (2 * length)) ** 2 * waves.astype(np.float32) ** 2
            for waves, length, size in zip(axes, block.shape, pixel, strict=True)
        )
        return scipy.fft.idctn(scipy.fft.dctn(block, workers=-1) / (1 + squares**2), workers=-1)

    return Filter(work, _whole(6 * strength * pixel + 2))


def wavelet(image: np.ndarray, pixel: np.ndarray, strength: float) -> Filter:
    """BayesShrink, slice by slice, since the noise grows with depth."""

    def work(block: np.ndarray) -> np.ndarray:
        sigma = strength * noise_level(block)
        if sigma == 0 or min(block.shape[1:]) < 16:
            return block
        return skimage.restoration.denoise_wavelet(block[0], sigma, "sym4", rescale_sigma=False)[np.newaxis]

    return Filter(work, (0, *image.shape[1:]), image[0].size)


def diffusion(image: np.ndarray, pixel: np.ndarray, strength: float) -> Filter:
    """Perona and Malik's: grey values flow, but hardly across steps that stand out of the noise."""
    rounds, edge = max(1, round(6 * strength)), 2 * noise_level(image[:: len(image) // 8 + 1])
    rates = (_STEP * np.minimum(pixel, 1) ** 2).astype(np.float32)

    def work(block: np.ndarray) -> np.ndarray:
        other = np.empty_like(block)
        for _ in range(rounds * (edge > 0)):
            in_slabs(_flow, block.shape, block, rates, np.float32(edge**-2), other)
            block, other = other, block
        return block

    return Filter(work, (rounds,) * 3)


METHODS: dict[str, Callable[[np.ndarray, np.ndarray, float], Filter]] = {
    "median": median,
    "gaussian": gaussian,
    "low-pass": low_pass,
    "wavelet": wavelet,
    "diffusion": diffusion,
}


def noise_level(planes: np.ndarray) -> float:
    """The noise's standard deviation in the brighter parts, from the finest diagonal detail."""
    planes = planes.astype(np.float32)
    detail = np.abs(np.diff(np.diff(planes, axis=1), axis=2)) / 2
    bright = scipy.ndimage.uniform_filter(planes, (1, 5, 5))[:, 1:, 1:] > planes.mean()
    return float(1.4826 * np.median(detail[bright])) if bright.any() else 0.0


def _whole(reach: np.ndarray) -> tuple[int, ...]:
    return tuple(np.ceil(reach).astype(int).tolist())


@kernel
def _median(start: int, stop: int, padded: np.ndarray, offsets: np.ndarray, out: np.ndarray) -> None:
    """Half a bubble sort, on whole rows at once."""
    count, width = len(offsets), out.shape[2]
    rows = np.empty((count, width), np.float32)
    for z in range(start, stop):
        for y in range(out.shape[1]):
            for n in range(count):
                source, row = padded[z + offsets[n, 0], y + offsets[n, 1], offsets[n, 2] :], rows[n]
                for x in range(width):
                    row[x] = source[x]
            for n in range(count // 2 + 1):
                for other in range(n + 1, count):
                    low, high = rows[n], rows[other]
                    for x in range(width):
                        a, b = low[x], high[x]
                        low[x], high[x] = (a if a < b else b), (b if a < b else a)
            out[z, y] = rows[count // 2]


@inline
def _flux(step: np.float32, sharpness: np.float32) -> np.float32:
    return step / (np.float32(1) + step * step * sharpness)


@kernel
def _flow(
    start: int, stop: int, image: np.ndarray, rates: np.ndarray, sharpness: np.float32, out: np.ndarray
) -> None:
    depth, height, width = image.shape
    for z in range(start, stop):
        for y in range(height):
            row, result = image[z, y], out[z, y]
            result[:] = row
            for side in (-1, 1):
                over, beside = (
                    image[min(max(z + side, 0), depth - 1), y],
                    image[z, min(max(y + side, 0), height - 1)],
                )
                for x in range(width):
                    result[x] += rates[0] * _flux(over[x] - row[x], sharpness) + rates[1] * _flux(
                        beside[x] - row[x], sharpness
                    )
            for x in range(width - 1):
                flux = rates[2] * _flux(row[x + 1] - row[x], sharpness)
                result[x] += flux
                result[x + 1] -= flux
