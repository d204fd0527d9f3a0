"""Tools that follow a slice's texture.

They look at local mean and spread, because single pixels are grain.
"""

from functools import cached_property

import numpy as np
from scipy import ndimage
from skimage.filters import threshold_otsu
from skimage.graph import MCP_Geometric

from .filters import blur, piece_at, signed_distance, without_holes
from .patches import Box, Region, box_around, corner, widened, within

_BLOW_CELLS = 70  # from the seed to the edge of the coarse grid on which the balloon grows
_BLOW_RESISTANCE = 3.0
_CONTOUR_STEPS = 25
_LARGEST_POLISHED = 300_000  # pixels; a larger region has leaked, and the preview must keep up
_SPECK = 40  # square grains; smaller holes are filled


class Texture:
    """One slice. `grain` is the size of what should not count, in pixels along each axis."""

    def __init__(self, image: np.ndarray, grain: np.ndarray) -> None:
        self.image, self.grain, self.shape = (
            np.nan_to_num(image.astype(np.float32), copy=False),
            grain,
            image.shape,
        )

    @cached_property
    def mean(self) -> np.ndarray:
        return blur(self.image, self.grain)

    @cached_property
    def spread(self) -> np.ndarray:
        return blur(np.abs(self.image - self.mean), self.grain)

    def unlikeness(self, seed: tuple[int, ...]) -> np.ndarray:
        """How far each pixel's texture is from that around the seed, in units of its variation there."""
        near, around = (box_around(seed, seed, size * self.grain, self.shape) for size in (1, 3))
        least = 0.03 * np.abs(self.mean[near]).mean() + 1e-4 * np.ptp(self.mean[::8, ::8]) + 1e-12
        total = np.zeros(self.shape, np.float32)
        for feature, weight in ((self.mean, 1.0), (self.spread, 0.5)):
            typical = np.median(feature[near])
            # In a small neuropil the surroundings hold its edges, which are no variation of its texture.
            variation = np.clip(1.5 * np.median(np.abs(feature[around] - typical)), least, 4 * least)
            total += ((feature - typical) * np.float32(weight / variation)) ** 2
        return np.sqrt(total, out=total)


class Wand:
    """All that is joined to the seed and like it in texture."""

    def __init__(self, texture: Texture, seed: tuple[int, ...]) -> None:
        self._texture, self._seed, self._unlikeness = texture, seed, texture.unlikeness(seed)

    def region(self, tolerance: float) -> Region:
        like = self._unlikeness <= max(tolerance, self._unlikeness[self._seed])
        joined = Region.of(piece_at(like, self._seed))
        if joined.mask.size > _LARGEST_POLISHED:
            return joined
        # Grain leaves specks and thin bridges to the neighbours; a majority vote removes both.
        box = widened(joined.box, 5 * self._texture.grain, self._texture.shape)
        mask = np.zeros(like[box].shape, bool)
        mask[within(joined.box, box)] = joined.mask
        seed, voted = tuple(self._seed - corner(box)), blur(mask, self._texture.grain) > 0.5
        mask = piece_at(voted, seed) if voted[seed] else mask
        holes, _ = ndimage.label(without_holes(mask) & ~mask)
        specks = np.bincount(holes.ravel()) < _SPECK * self._texture.grain.prod()
        return Region.of(self._out_to_the_edge(mask | (specks[holes] & (holes > 0)), box), corner(box))

    def _out_to_the_edge(self, mask: np.ndarray, box: Box) -> np.ndarray:
        """A texture stops being alike where an edge begins; the border lies halfway up that edge."""
        grey, grain = self._texture.mean[box], self._texture.grain
        beyond = blur(mask, grain) < 0.03
        count, total, count_beyond, total_beyond = blur(
            np.stack([mask, mask * grey, beyond, beyond * grey]), 2 * grain
        )
        inside, outside = total / (count + 1e-6), total_beyond / (count_beyond + 1e-6)
        return mask | (~beyond & (count_beyond > 0.02) & (np.abs(grey - inside) < np.abs(grey - outside)))


class Balloon:
    """A disc blown up from the seed, which is held back where the texture changes."""

    def __init__(self, texture: Texture, seed: tuple[int, ...]) -> None:
        self._texture, self._seed = texture, np.array(seed)
        self._resistance = 1 + _BLOW_RESISTANCE * np.clip(texture.unlikeness(seed) - 1.5, 0, 3) ** 2

    def region(self, cursor: np.ndarray) -> Region:
        aspect = self._texture.grain / self._texture.grain.max()  # pixels per unit of length
        radius = max(float(np.linalg.norm((cursor - self._seed) / aspect)), 1)
        box = box_around(self._seed, self._seed, (radius + 1) * aspect, self._texture.shape)
        step = np.maximum(np.ceil(radius * aspect / _BLOW_CELLS), 1).astype(int)
        seed = self._seed - corner(box)
        first, cell = seed % step, seed // step
        costs = self._resistance[box][first[0] :: step[0], first[1] :: step[1]]
        lengths = step / aspect
        held, free = (
            MCP_Geometric(one, sampling=tuple(lengths)).find_costs([cell])[0]
            for one in (costs, np.ones_like(costs))
        )
        # Paths on a grid measure in octagons; only the delay is taken from them.
        rows, columns = np.indices(self._resistance[box].shape, np.float32)
        delay = ndimage.map_coordinates(
            held - free,
            [(rows - first[0]) / step[0], (columns - first[1]) / step[1]],
            order=1,
            mode="nearest",
        )
        reached = np.hypot((rows - seed[0]) / aspect[0], (columns - seed[1]) / aspect[1]) + delay <= radius
        return Region.of(without_holes(piece_at(reached, tuple(seed))), corner(box))


def threshold(texture: Texture, region: Region, shift: float = 0, *, dark: bool = False) -> Region:
    """The region's bright part, or its dark one. `shift` moves Otsu's level up to the extremes, at ±1."""
    values = texture.mean[region.box][region.mask]
    if not len(values):
        return region
    level = float(threshold_otsu(values))
    level += abs(shift) * ((values.max() if shift > 0 else values.min()) - level)
    return Region(region.box, region.mask & ((texture.mean[region.box] >= level) != dark))


def tighten(texture: Texture, rough: Region, reach: float) -> Region:
    """An active contour: the outline moves, by up to `reach` grains, to where the grey values change.

    Inside and outside are compared locally, so the neuropil may be brighter than one neighbour and darker
    than the next. Where they are alike, the outline is only smoothed.
    """
    grain = texture.grain
    box: Box = widened(rough.box, 2 * reach * grain, texture.shape)
    mask = np.zeros(texture.image[box].shape, bool)
    mask[within(rough.box, box)] = rough.mask
    grey, window = blur(texture.image[box], grain / 2), reach * grain
    depth = signed_distance(mask, 1 / grain)
    everything = blur(grey, window)
    noise = (
        np.mean((grey - texture.mean[box])[np.abs(depth) < reach] ** 2) + 1e-12
        if mask.any() and not mask.all()
        else 1
    )
    for _ in range(_CONTOUR_STEPS):
        share, total = blur(np.stack([mask, mask * grey]), window)
        inside, outside = total / (share + 1e-4), (everything - total) / (1 - share + 1e-4)
        contrast = inside - outside
        pull = np.clip(contrast * (grey - (inside + outside) / 2) / (contrast**2 / 2 + noise), -1, 1)
        vote = blur(mask + 0.45 * pull, grain)
        mask, before = np.where(np.abs(depth) < reach, vote > 0.5, depth > 0), mask
        if np.array_equal(mask, before):
            break
    pieces, _ = ndimage.label(mask)
    return Region.of(mask & (pieces == np.bincount(pieces[mask], minlength=1).argmax()), corner(box))
