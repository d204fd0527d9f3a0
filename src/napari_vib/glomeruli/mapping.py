"""From a movie to a map of its glomeruli and their traces."""

from dataclasses import dataclass

import numpy as np
import scipy

from .. import progress
from ..errors import VibError
from ..model import LabelField, Provenance, Source, Stack
from .components import glomerulus_map, independent_components, spots_in
from .movies import bleaching, steadied

FEWEST_FRAMES, MOST_FRAMES, MOST_VALUES = 10, 5000, 2**29


@dataclass(frozen=True, eq=False)
class Glomeruli:
    """`traces` (frame, glomerulus) are ΔF/F, in the order of the `map`'s values.

    `shifts` undid the motion.
    """

    map: LabelField
    traces: np.ndarray
    shifts: np.ndarray


def find_glomeruli(movie: Stack, *, diameter: float | None = None, baseline: int | None = None) -> Glomeruli:
    """The `movie`'s slices are its frames. F is the mean of the first `baseline` frames, by default a tenth
    of all.

    `diameter` is a glomerulus's usual one, in pixels.
    """
    frames = movie.data[0]
    if (
        not FEWEST_FRAMES <= len(frames) <= MOST_FRAMES
        or frames.size > MOST_VALUES
        or min(frames.shape[1:]) < 16
    ):
        raise VibError(
            f"{movie.name} has {len(frames)} frames of {frames.shape[2]} × {frames.shape[1]} "
            "pixels. Choose a movie of "
            f"{FEWEST_FRAMES} to {MOST_FRAMES} frames, at least 16 pixels wide, with at most "
            f"{MOST_VALUES:,} values."
        )
    if not np.isfinite(levels := frames.mean(axis=(1, 2), dtype=float)).all() or levels.min() <= 0:
        raise VibError(
            f"{movie.name} has no signal: some frames are black or no numbers. Choose the raw recording."
        )
    with progress.part(0, 0.5, "Correcting the motion"):
        frames, shifts = steadied(frames)
    progress.report(0.5, "Finding components")
    rim = np.minimum(np.ceil(np.abs(shifts).max(axis=0)), np.array(frames.shape[1:]) // 4).astype(int)
    always_seen = frames[
        :, *(slice(far, length - far) for far, length in zip(rim, frames.shape[1:], strict=True))
    ]
    spots = list(spots_in(independent_components(always_seen / bleaching(levels)[:, None, None])))
    if not spots or not (numbers := glomerulus_map(spots, diameter)).any():
        raise VibError(
            f"{movie.name} has no signal of a glomerulus's size and shape. Choose a recording with responses"
            + ", or another diameter." * bool(spots)
            + "." * (not spots)
        )
    numbers = np.pad(numbers, np.c_[rim, rim])
    values = range(1, int(numbers.max()) + 1)
    traces = np.transpose([frames[:, numbers == value].mean(axis=1) for value in values])
    apart = scipy.ndimage.distance_transform_edt(numbers == 0)
    # Far from the glomeruli, no response can pass for bleaching.
    traces /= bleaching(frames[:, apart >= np.percentile(apart, 75)].mean(axis=1))[:, None]
    resting = traces[: baseline or max(3, len(traces) // 10)].mean(axis=0)
    field = LabelField.from_array(numbers[None], movie.grid.sublattice((1, *numbers.shape)))
    provenance = dict.fromkeys(values, Provenance(Source.AUTOMATIC))
    return Glomeruli(
        LabelField(field.data, field.grid, field.neuropils, provenance, f"The map of {movie.name}"),
        traces / resting - 1,
        shifts,
    )
