"""The mean of registered stacks, gathered one brain at a time."""

import numpy as np

from ..model import Grid, LabelField, Stack, Transform
from ..registration.carry import carry_labels, carry_slabs

_BRIGHT = 0.999  # the quantile that equalising matches


class Average:
    """One channel's mean on `grid`. At each voxel only the brains that were recorded there count.

    With `equalise`, every brain is first scaled to the same brightness: the mean of theirs.
    """

    def __init__(self, grid: Grid, *, equalise: bool = False) -> None:
        self._grid, self._equalise = grid, equalise
        self._sum, self._count = np.zeros(grid.shape, np.float32), np.zeros(grid.shape, np.uint16)
        self._brightness: list[float] = []

    def add(self, stack: Stack, transform: Transform, cuts: Stack | None = None) -> None:
        """Add the stack's first channel, but not where `cuts` is set. `transform` leads to the template."""
        brightness = bright_level(stack.data[0]) if self._equalise else 1.0
        self._brightness.append(brightness)
        left_out = (
            carry_labels(transform, LabelField.from_array(cuts.data[0], cuts.grid), self._grid)
            if cuts
            else None
        )
        for planes, (values,) in carry_slabs(transform, stack.channel(1), self._grid, outside=np.nan):
            covered = np.isfinite(values)
            if left_out:
                covered &= left_out.data[planes] == 0
            values /= brightness
            np.add(self._sum[planes], values, out=self._sum[planes], where=covered)
            self._count[planes] += covered

    def finish(self) -> Stack:
        """The mean, in float32, and 0 where no brain was recorded. Nothing can be added after this."""
        for total, count in zip(self._sum, self._count, strict=True):
            total *= np.float32(np.mean(self._brightness)) / np.maximum(count, 1)
        return Stack(self._sum, self._grid, "The average")


def bright_level(image: np.ndarray) -> float:
    """A grey value that only the brightest thousandth of the voxels exceed; always above 0."""
    picks = image.flat[np.random.default_rng(0).integers(image.size, size=200_000)]
    picks = picks[np.isfinite(picks)]
    levels = (np.quantile(picks, _BRIGHT), picks.max()) if len(picks) else ()
    return float(next((level for level in levels if level > 0), 1))
