"""Undoing a known blur."""

from collections.abc import Callable
from functools import partial

import numpy as np
import scipy
import skimage

from .. import progress
from ..numerics.filters import convolve_axes
from ..numerics.jit import in_slabs, inline, kernel
from .blocks import Filter
from .denoising import noise_level

Blur = Callable[[np.ndarray], np.ndarray]
_WIENER_BALANCE, _VARIATION_WEIGHT = 0.02, 0.01  # at a smoothing of 1
_USUAL_NOISE = 0.12
_TINY = np.float32(1e-12)  # values that sink further would make the processor crawl
_ONE_LINE_EACH = 0.03  # a point-spread function this close to the product of its profiles is taken as that


def wiener(psf: np.ndarray, smoothing: float) -> Filter:
    def work(block: np.ndarray) -> np.ndarray:
        padded, inner = _padded(block, psf)
        return skimage.restoration.wiener(padded, psf, _WIENER_BALANCE * smoothing + 1e-6, clip=False)[
            inner
        ].clip(0)

    return Filter(work, _reach(psf))


def graininess(image: np.ndarray) -> float:
    """The tissue's noise, relative to that of about 70 photons a voxel. Smoothing pays in proportion."""
    planes = image[:: len(image) // 8 + 1]
    bright = planes[scipy.ndimage.uniform_filter(planes, (1, 5, 5), np.float32) > planes.mean()]
    level = float(bright.mean()) if bright.size else 0
    return float(np.clip(noise_level(planes) / level / _USUAL_NOISE, 0.15, 3)) if level > 0 else 1


def richardson_lucy(psf: np.ndarray, pixel: np.ndarray, iterations: int, smoothing: float) -> Filter:
    """With a total-variation term, which keeps noise from growing into grains.

    Each iteration starts ahead of the last estimate, by Nesterov's momentum, and so does the work of several.
    """
    profiles = [psf.sum(axis=others) for others in ((1, 2), (0, 2), (0, 1))]
    separable = np.abs(np.einsum("z,y,x->zyx", *profiles) - psf).sum() < _ONE_LINE_EACH
    weight, scales = np.float32(_VARIATION_WEIGHT * smoothing), np.minimum(pixel, 1).astype(np.float32)

    def work(block: np.ndarray) -> np.ndarray:
        blur: Blur
        back: Blur
        inner: tuple[slice, ...]
        if separable:
            recorded, inner = block, (slice(None),) * 3
            blur, back = (
                partial(convolve_axes, weights=[line[::way] for line in profiles]) for way in (-1, 1)
            )
        else:
            recorded, inner = _padded(block, psf)
            transfer = _transfer(psf, recorded.shape)
            blur, back = partial(_by_spectrum, transfer), partial(_by_spectrum, transfer.conj())
        estimate = back(np.maximum(recorded, 0, out=recorded))
        ahead = estimate.copy()
        for done in progress.each(range(iterations)):
            ratio = blur(ahead)
            in_slabs(_divide, ratio.shape, recorded, ratio)
            factors = back(ratio)
            in_slabs(
                _update,
                factors.shape,
                ahead,
                weight,
                scales,
                np.float32(done / (done + 3)),
                estimate,
                factors,
            )
            ahead = factors
        return estimate[inner]

    return Filter(work, _reach(psf))


def _reach(psf: np.ndarray) -> tuple[int, ...]:
    """Each iteration reaches further, but ever more faintly."""
    return tuple(3 * length // 2 for length in psf.shape)


def _padded(block: np.ndarray, psf: np.ndarray) -> tuple[np.ndarray, tuple[slice, ...]]:
    """Mirrored at its edges, or the Fourier transform would blur each into the opposite one."""
    sizes = list(zip(block.shape, psf.shape, strict=True))
    extra = [scipy.fft.next_fast_len(max(length + 2 * far - 2, 3), True) - length for length, far in sizes]
    inner = tuple(
        slice(more // 2, more // 2 + length) for more, length in zip(extra, block.shape, strict=True)
    )
    return np.pad(block, [(more // 2, more - more // 2) for more in extra], "symmetric"), inner


def _transfer(psf: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    spread = np.zeros(shape, np.float32)
    spread[np.ix_(*(np.arange(length) - length // 2 for length in psf.shape))] = psf
    return scipy.fft.rfftn(spread, workers=-1)


def _by_spectrum(transfer: np.ndarray, image: np.ndarray) -> np.ndarray:
    spectrum = scipy.fft.rfftn(image, workers=-1)
    spectrum *= transfer
    return scipy.fft.irfftn(spectrum, image.shape, overwrite_x=True, workers=-1)


@kernel
def _divide(start: int, stop: int, recorded: np.ndarray, blurred: np.ndarray) -> None:
    above, below = recorded[start:stop].reshape(-1), blurred[start:stop].reshape(-1)
    for i in range(len(below)):
        below[i] = above[i] / max(below[i], above[i] * np.float32(1e-3), _TINY)


@inline
def _directions(image: np.ndarray, z: int, scales: np.ndarray, out: np.ndarray) -> None:
    """The unit gradients (3, y, x) of one plane, by forward differences."""
    depth, height, width = image.shape
    sz, sy, sx = scales[0], scales[1], scales[2]
    for y in range(height):
        row, over, beside = image[z, y], image[min(z + 1, depth - 1), y], image[z, min(y + 1, height - 1)]
        uz, uy, ux = out[0, y], out[1, y], out[2, y]
        for x in range(width - 1):
            ux[x] = sx * (row[x + 1] - row[x])
        ux[width - 1] = 0
        for x in range(width):
            dz, dy, dx = sz * (over[x] - row[x]), sy * (beside[x] - row[x]), ux[x]
            shrink = np.float32(1) / np.sqrt(
                dz * dz + dy * dy + dx * dx + np.float32(1e-4) * row[x] * row[x] + np.float32(1e-30)
            )
            uz[x], uy[x], ux[x] = sz * dz * shrink, sy * dy * shrink, sx * dx * shrink


@kernel
def _update(
    start: int,
    stop: int,
    ahead: np.ndarray,
    weight: np.float32,
    scales: np.ndarray,
    momentum: np.float32,
    estimate: np.ndarray,
    factors: np.ndarray,
) -> None:
    """Renew the `estimate`, and leave the next start in the place of `factors`."""
    _, height, width = ahead.shape
    before, here = np.zeros((3, height, width), np.float32), np.zeros((3, height, width), np.float32)
    curvature, nothing = np.empty(width, np.float32), np.zeros(width, np.float32)
    if start:
        _directions(ahead, start - 1, scales, before)
    for z in range(start, stop):
        _directions(ahead, z, scales, here)
        for y in range(height):
            uz, uy, ux, under = here[0, y], here[1, y], here[2, y], before[0, y]
            beside = here[1, y - 1] if y else nothing
            row, old, result = ahead[z, y], estimate[z, y], factors[z, y]
            for x in range(width):
                curvature[x] = uz[x] - under[x] + uy[x] - beside[x] + ux[x]
            for x in range(width - 1):
                curvature[x + 1] -= ux[x]
            for x in range(width):
                half = np.float32(0.5)
                new = max(result[x] * row[x], _TINY) / max(np.float32(1) - weight * curvature[x], half)
                result[x], old[x] = max(new + momentum * (new - old[x]), half * new), new
        before, here = here, before
