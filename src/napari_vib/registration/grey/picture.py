"""A stack's stain, made comparable: fewer voxels, the background at 0, and bright tissue at 1."""

from dataclasses import dataclass

import numpy as np

from ...errors import FitFailed
from ...model import Grid, Stack
from ...numerics.filters import bin_mean, smooth
from ...numerics.points import multiply
from ...numerics.resampling import Lattice, resample

TISSUE = 0.15  # what is brighter is tissue
_SAMPLES = 200_000
_BRIGHTEST = 1.5  # debris may be far brighter than any tissue


@dataclass(frozen=True)
class Picture:
    values: np.ndarray
    grid: Grid

    @classmethod
    def of(cls, stack: Stack, size: float) -> "Picture":
        """The first channel, binned to voxels of up to about `size` micrometres."""
        factors = np.clip(size / np.array(stack.grid.spacing) + 0.2, 1, stack.grid.shape).astype(int)
        values = bin_mean(stack.data[0], factors)
        picks = np.random.default_rng(0).integers(values.size, size=_SAMPLES)
        sample = values.ravel()[picks].astype(float)
        dark = np.quantile(sample, 0.05)
        tissue = sample[sample > max(sample.mean(), dark)]
        if not len(tissue):
            raise FitFailed(
                f"{stack.name} is blank in this channel. Choose the channel with the neuropil stain."
            )
        bright = np.quantile(tissue[tissue >= min(tissue.mean(), tissue.max())], 0.9)
        values -= np.float32(dark)
        values *= np.float32(1 / (bright - dark))
        return cls(np.clip(values, 0, _BRIGHTEST, out=values), stack.grid.binned(factors))

    def on(self, grid: Grid) -> "Picture":
        lattice = Lattice.of_matrix(np.linalg.inv(self.grid.matrix) @ grid.matrix, grid.shape)
        return Picture(resample(self.values, lattice, np.empty(grid.shape, np.float32)), grid)

    def tissue(self) -> np.ndarray:
        """Its voxels' places (n, 3) in the world."""
        return multiply(self.grid.matrix, np.argwhere(self.values > TISSUE))

    def blurred(self, sigma: float) -> "Picture":
        return Picture(smooth(self.values, sigma / np.array(self.grid.spacing)), self.grid)
