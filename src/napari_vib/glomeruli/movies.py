"""Taking motion and bleaching out of a movie (frame, y, x)."""

import numpy as np
import scipy
import skimage

from .. import progress
from ..numerics.filters import smooth

_LEAST_LANDMARKS = (
    0.2  # the still detail's variance over the noise's; with less, there is nothing to hold on to
)


def steadied(movie: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The frames shifted onto their median, as float32, and each one's shift (y, x)."""
    out, shifts = np.array(movie, np.float32), np.zeros((len(movie), 2))
    window = np.outer(*(scipy.signal.windows.tukey(length, 0.3) for length in movie.shape[1:])).astype(
        np.float32
    )

    def detail(frames: np.ndarray) -> np.ndarray:
        return (smooth(frames, (0, 0.8, 0.8)) - smooth(frames, (0, 3, 3))) * window

    some = detail(out[:: len(out) // 60 + 1])
    reference = np.median(some, axis=0)
    if reference.var() <= _LEAST_LANDMARKS * np.median(np.diff(some, axis=0).var(axis=(1, 2))) / 2:
        return out, shifts
    spectrum = scipy.fft.fft2(reference)
    for frame in progress.each(range(len(out))):
        one = out[frame : frame + 1].copy()
        if np.ptp(one):
            shifts[frame] = skimage.registration.phase_cross_correlation(
                spectrum,
                scipy.fft.fft2(detail(one)[0]),
                upsample_factor=20,
                space="fourier",
                normalization=None,
            )[0]
        if np.abs(shifts[frame]).max() > 0.1:  # a smaller shift is the measurement's own error
            out[frame] = scipy.ndimage.shift(one[0], shifts[frame], mode="nearest")
    return out, shifts


def bleaching(levels: np.ndarray) -> np.ndarray:
    """The brightness of each frame relative to the first, as an exponential that responses hardly bend."""
    time, shares = np.linspace(0, 1, len(levels)), levels / levels[0]

    def curve(terms: np.ndarray) -> np.ndarray:
        return terms[0] + terms[1] * np.expm1(-terms[2] * time) / terms[2]

    terms, noise = np.array([1, 1 - shares[-1], 1]), np.median(np.abs(np.diff(shares, 2))) + 1e-7
    for scale in (30 * noise, noise):
        bounds = (-np.inf, -np.inf, 0.01), (np.inf, np.inf, 20)
        terms = scipy.optimize.least_squares(
            lambda terms: curve(terms) - shares, terms, bounds=bounds, loss="cauchy", f_scale=scale
        ).x
    return np.maximum(curve(terms) / terms[0], 0.01).astype(np.float32)
