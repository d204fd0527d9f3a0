"""Bayesian rebinning: the bins, and their number, under which a histogram is most probable.

The model (Endres and Földiák) is a density that is constant within each bin, with uniform priors on the
bins' borders and probabilities. Sums and maxima over all borders are taken by dynamic programming.
"""

import math

import numpy as np

from ..errors import VibError

MOST_BINS = 64
_LEVELS = 256
# Neighbouring voxels are not independent, and with millions of them every wrinkle would earn a bin.
_MOST_SAMPLES = 3_000


def best_borders(counts: np.ndarray, bins: int | None = None) -> np.ndarray:
    """The indices at which all bins but the first begin. Their number is inferred unless given."""
    size = len(counts)
    most = min(bins or MOST_BINS, size)
    cumulative = np.concatenate([[0], np.cumsum(counts)])
    held, width = cumulative - cumulative[:, None], np.arange(size + 1) - np.arange(size + 1)[:, None]
    log_factorial = np.concatenate([[0], np.cumsum(np.log(np.arange(1, cumulative[-1] + 1)))])[
        np.maximum(held, 0)
    ]
    one_bin = np.where(width > 0, log_factorial - held * np.log(np.maximum(width, 1)), -np.inf)  # [from, to]
    total, best, choices, evidence = one_bin[0], one_bin[0], [], []
    for borders in range(most):
        if borders:
            total = total if bins else np.logaddexp.reduce(total[:, None] + one_bin)
            choices.append((best[:, None] + one_bin).argmax(axis=0))
            best = (best[:, None] + one_bin).max(axis=0)
        prior = math.lgamma(borders + 1) - math.lgamma(cumulative[-1] + borders + 1)
        evidence.append(total[-1] + prior - math.log(math.comb(size - 1, borders)))
    found = [size]
    for choice in reversed(choices[: most - 1 if bins else int(np.argmax(evidence))]):
        found.insert(0, int(choice[found[0]]))
    return np.array(found[:-1], int)


def bin_borders(image: np.ndarray, bins: int | None = None) -> np.ndarray:
    """The grey values at which all bins but the first begin, for an image of any type."""
    if bins is not None and not 2 <= bins <= MOST_BINS:
        raise VibError(f"Edges need between 2 and {MOST_BINS} bins, not {bins}. Choose another number.")
    sample = image.flat[np.random.default_rng(0).integers(image.size, size=60_000)].astype(float)
    sample = sample[np.isfinite(sample)]
    if not len(sample) or sample.min() == sample.max():
        low, high = np.nanmin(image), np.nanmax(image)  # a small object may have escaped the sample
        return np.array([(float(low) + float(high)) / 2] * bool(low < high))
    # Levels are the values that occur, if few do: the gaps in a stretched histogram are no structure.
    levels = np.unique(sample)
    if len(levels) > _LEVELS:
        low, high = np.quantile(sample, [0.001, 0.999])
        levels = np.unique(np.linspace(low, high, _LEVELS))
    counts = np.bincount(np.searchsorted(levels[1:], sample, "right"), minlength=len(levels))
    scaled = np.diff(np.rint(np.cumsum([0, *counts]) * min(image.size, _MOST_SAMPLES) / len(sample))).astype(
        int
    )
    borders = best_borders(scaled, bins)
    if bins is None and len(borders) < 3:  # a flat histogram is one bin, yet its image may have edges
        return np.unique(np.quantile(sample, np.arange(1, 8) / 8, method="higher"))
    return levels[borders]


def rebin(image: np.ndarray, borders: np.ndarray) -> np.ndarray:
    """Each voxel's bin, as uint8."""
    if image.dtype in (np.uint8, np.uint16):
        return np.searchsorted(borders, np.arange(np.iinfo(image.dtype).max + 1), "right").astype(np.uint8)[
            image
        ]
    bins = np.zeros(image.shape, np.uint8)
    for border in borders.tolist():
        bins += image >= border
    return bins
