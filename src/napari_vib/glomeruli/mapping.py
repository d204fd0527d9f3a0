"""From a movie to a map of its glomeruli and their traces."""

from dataclasses import dataclass, replace

import numpy as np
import scipy

from .. import progress
from ..errors import VibError
from ..model import Grid, LabelField, Provenance, Source, Stack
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

    def without(self, value: int) -> "Glomeruli":
        """Those after it move up by one."""
        if len(self.map.neuropils) == 1:
            raise VibError("That is the last glomerulus, and a map needs one.")
        data = self.map.data
        numbers = np.where(data == value, 0, data - (data > value))
        traces = np.delete(self.traces, value - 1, axis=1)
        return Glomeruli(_numbered(numbers, self.map.grid, self.map.name), traces, self.shifts)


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
    grid = movie.grid.sublattice((1, *numbers.shape))
    return Glomeruli(
        _numbered(numbers[None], grid, f"The map of {movie.name}"),
        traces / resting - 1,
        shifts,
    )


def _numbered(numbers: np.ndarray, grid: Grid, name: str) -> LabelField:
    field = LabelField.from_array(numbers, grid)
    provenance = {one.value: Provenance(Source.AUTOMATIC) for one in field.neuropils}
    return replace(field, provenance=provenance, name=name)
