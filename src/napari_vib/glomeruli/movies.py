"""Taking motion and bleaching out of a movie (frame, y, x)."""

import numpy as np
import scipy
import skimage

from .. import progress
from ..numerics.filters import smooth

_LEAST_LIKENESS = 0.5  # a frame's correlation with the reference


def steadied(movie: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The frames shifted onto their median, as float32, and each one's shift (y, x)."""
    out, shifts = np.array(movie, np.float32), np.zeros((len(movie), 2))
    window = np.outer(*(scipy.signal.windows.tukey(length, 0.3) for length in movie.shape[1:])).astype(
        np.float32
    )

    def detail(frames: np.ndarray) -> np.ndarray:
        return (smooth(frames, (0, 0.8, 0.8)) - smooth(frames, (0, 3, 3))) * window

    reference = np.median(detail(out[:: len(out) // 60 + 1]), axis=0).astype(float)
    spectrum, likeness = scipy.fft.fft2(reference), np.zeros(len(out))
    for frame in progress.each(range(len(out))):
        if (own := detail(out[frame : frame + 1])[0]).any() and reference.any():
            shifts[frame], error, _ = skimage.registration.phase_cross_correlation(
                spectrum,
                scipy.fft.fft2(own.astype(float)),
                upsample_factor=20,
                space="fourier",
                normalization=None,
            )
            likeness[frame] = np.sqrt(max(1 - error**2, 0))
    # Without detail that stays, a frame would be shifted until one response lay on another.
    trusted = np.flatnonzero(
        (likeness > _LEAST_LIKENESS) & (np.abs(shifts) < np.divide(movie.shape[1:], 8)).all(axis=1)
    )
    if len(trusted) < 0.7 * len(out):
        return out, 0 * shifts
    shifts = np.transpose([np.interp(range(len(out)), trusted, axis[trusted]) for axis in shifts.T])
    for frame in np.flatnonzero(
        np.abs(shifts).max(axis=1) > 0.1
    ).tolist():  # less is the measurement's own error
        out[frame] = scipy.ndimage.shift(out[frame], shifts[frame], mode="nearest")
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
