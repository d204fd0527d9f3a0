"""Independent components of a movie, and the spots in them that could be glomeruli."""

import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy
import skimage
from threadpoolctl import threadpool_limits

from ..numerics.filters import bin_mean, smooth

_MOST_COMPONENTS = 80
_LEAST_HEIGHT = 5  # of a spot, in standard deviations of the rest of its component
_LEAST_SOLIDITY, _MOST_ELONGATION, _SIZE_RANGE = 0.8, 2.2, 2


class Spot(NamedTuple):
    """`shape` (y, x) is 1 at its peak, above a half within it, and 0 elsewhere."""

    height: float
    shape: np.ndarray

    @property
    def diameter(self) -> float:
        return float(2 * np.sqrt(np.count_nonzero(self.shape) / np.pi))


def independent_components(movie: np.ndarray) -> np.ndarray:
    """Images (component, y, x); none if nothing stands out of the noise.

    The strongest principal component is among them, since the response to a single odour is just that.
    """
    from sklearn.decomposition import FastICA  # slow to import
    from sklearn.exceptions import ConvergenceWarning

    noise = smooth(np.median(np.abs(np.diff(movie[:200], axis=0)), axis=0)[None], (0, 3, 3))
    changes = (movie - movie.mean(axis=0)) / (noise + 1e-3 * noise.mean() + 1e-12)
    changes -= changes.mean(axis=(1, 2), keepdims=True)
    # On larger pixels a glomerulus stands out more, and the noise is still independent.
    flat = bin_mean(changes, (1, *[max(2, min(movie.shape[1:]) // 32)] * 2)).reshape(len(movie), -1)
    powers, courses = np.linalg.eigh((flat @ flat.T).astype(float))
    # Marchenko and Pastur: the greatest power that noise alone reaches.
    edge = (
        np.percentile(powers[-min(flat.shape) :], 35)
        * ((1 + (root := np.sqrt(min(flat.shape) / max(flat.shape)))) / (1 - 0.3 * root)) ** 2
    )
    clear = int((powers > max(1.05 * edge, 1e-9)).sum())
    count = min(
        2 * clear, _MOST_COMPONENTS, int((powers > 1e-6 * powers[-1]).sum())
    )  # faint sources lie just below it
    if not count:
        return np.zeros((0, *movie.shape[1:]))
    images = smooth(
        np.tensordot(courses[:, -count:].T.astype(np.float32), changes, 1),
        (0, grain := max(1, min(movie.shape[1:]) / 110), grain),
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning), threadpool_limits(1):
        sources = FastICA(count, max_iter=100, tol=1e-3, whiten_solver="eigh", random_state=0).fit_transform(
            images.reshape(count, -1).T.astype(float)
        )
    return np.concatenate([sources.T.reshape(images.shape), images[-1:]])


def spots_in(components: np.ndarray) -> Iterator[Spot]:
    """Round ones only. Glomeruli that always respond together share a component, so each peak counts."""
    if not len(components):
        return
    side = min(components.shape[1:])
    components = components - np.median(components, axis=(1, 2), keepdims=True)
    flattened = components - smooth(components, (0, side / 5, side / 5))  # without the whole lobe's glow
    grains = components - smooth(components, (0, *[2 * max(1, side / 110)] * 2))
    for component, plain, grain in zip(components, flattened, grains, strict=True):
        spread = max(2.5 * float(np.median(np.abs(grain))), 1e-3 * (most := np.abs(plain).max()))
        for image, whole in ((plain, component), (-plain, -component)):
            if image.max() > (least := max(_LEAST_HEIGHT * spread, 0.35 * most)):
                peaks = skimage.morphology.h_maxima(image, spread) & (np.minimum(image, whole) > least)
                basins = skimage.segmentation.watershed(
                    -image, skimage.measure.label(peaks), mask=image > least / 2
                )
                shapes = (_round_top(image * (basins == number)) for number in range(1, basins.max() + 1))
                yield from (
                    Spot(image[shape > 0].max() / spread, shape) for shape in shapes if shape is not None
                )


def _round_top(hill: np.ndarray) -> np.ndarray | None:
    """Its upper half, or a little less if that runs into a neighbour."""
    for level in (0.5, 0.65):
        part = max(
            skimage.measure.regionprops(skimage.measure.label(hill > level * hill.max())),
            key=lambda part: part.area,
        )
        if (
            part.area >= 5
            and part.solidity > _LEAST_SOLIDITY
            and part.axis_major_length < _MOST_ELONGATION * part.axis_minor_length
        ):
            shape = np.zeros(hill.shape, np.float32)
            shape[*part.coords.T] = hill[*part.coords.T] / hill.max()
            return shape
    return None


def glomerulus_map(spots: list[Spot], diameter: float | None) -> np.ndarray:
    """Numbers (y, x) from 1, in reading order, for the spots of about that size; by default, of the usual
    one.
    """
    usual = diameter or float(np.median([spot.diameter for spot in spots]))
    kept: list[np.ndarray] = []
    taken = np.zeros(spots[0].shape.shape, bool)
    for spot in sorted(spots, key=lambda spot: -spot.height):
        inside = spot.shape > 0
        if 1 / _SIZE_RANGE < spot.diameter / usual < _SIZE_RANGE and taken[inside].mean() < 0.4:
            kept.append(spot.shape)
            taken |= inside
    kept.sort(key=scipy.ndimage.center_of_mass)
    return np.argmax([np.zeros(taken.shape, np.float32), *kept], axis=0).astype(np.min_scalar_type(len(kept)))
