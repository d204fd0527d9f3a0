"""What a classifier knows of a pixel: its colour, and brightness and texture at several scales."""

import numpy as np

from ...analysis.average import bright_level
from ...model import Stack
from ...numerics.filters import bin_mean, smooth
from ...numerics.jit import in_slabs, kernel

SCALES = (1, 2, 4, 8, 16, 32)  # pixels


class Features:
    """Slice by slice. Grey values count relative to the stack's brightest, so that a model suits any gain.

    A stack with less `contrast` than the model's own may just be empty; its gain is judged from its
    background.
    """

    def __init__(self, stack: Stack, contrast: float = 0) -> None:
        self.stack = stack
        self.colour = stack.channels == 3 and stack.grid.shape[0] == 1
        bright = np.array([bright_level(channel) for channel in stack.data])
        dark = np.nan_to_num(
            [np.quantile(channel.flat[:: channel.size // 50_000 * 2 + 1], 0.2) for channel in stack.data]
        )
        self.contrast = float(np.min(bright / np.maximum(dark, bright / 1000)))
        self._levels = np.maximum(bright, contrast * dark).astype(np.float32)

    @property
    def reaches(self) -> np.ndarray:
        """How far each feature looks, in pixels."""
        own, per_scale = (7, 6) if self.colour else (self.stack.channels, 4 * self.stack.channels)
        return np.r_[np.full(own, 0.25), np.repeat(SCALES, per_scale)]

    def of_slice(self, z: int) -> np.ndarray:
        """(feature, y, x)"""
        planes = np.divide(self.stack.data[:, z], self._levels[:, None, None], dtype=np.float32)
        np.fmin(np.fmax(planes, 0, out=planes), 4, out=planes)  # NaN becomes 0
        own = _colours(planes) if self.colour else np.sqrt(planes)
        textured = own[:3].mean(axis=0, keepdims=True) if self.colour else own
        tinted = own[:2] - own[1:3] if self.colour else own[:0]
        per_scale = 4 * len(textured) + len(tinted)
        out = np.empty((len(own) + len(SCALES) * per_scale, *planes.shape[1:]), np.float32)
        out[: len(own)] = own
        # Each scale is computed on pixels of half its size, and so costs a quarter of the one before.
        level, size, count = np.concatenate([textured, textured**2, tinted]), 1, len(textured)
        for scale, part in zip(
            SCALES, out[len(own) :].reshape(len(SCALES), per_scale, *out.shape[1:]), strict=True
        ):
            if scale > 2 * size and min(level.shape[1:]) >= 8:
                level, size = bin_mean(level, (1, 2, 2)), 2 * size
            means = smooth(level, (0, scale / size, scale / size))
            found = np.concatenate([*_texture(means[:count], means[count : 2 * count]), means[2 * count :]])
            if size == 1:
                part[:] = found
            else:
                in_slabs(_enlarge, part.shape, found, size, part)
        return out


@kernel
def _enlarge(start: int, stop: int, planes: np.ndarray, factor: int, out: np.ndarray) -> None:
    """Bilinear, undoing a binning. Each row is stretched once, and then only mixed with the next."""
    _, height, width = planes.shape
    rows = np.empty((height, out.shape[2]), np.float32)
    for plane in range(start, stop):
        for x in range(out.shape[2]):
            place = min(max((x + 0.5) / factor - 0.5, 0), width - 1)
            left, right, share = int(place), min(int(place) + 1, width - 1), np.float32(place % 1)
            for y in range(height):
                rows[y, x] = planes[plane, y, left] + share * (
                    planes[plane, y, right] - planes[plane, y, left]
                )
        for y in range(out.shape[1]):
            place = min(max((y + 0.5) / factor - 0.5, 0), height - 1)
            above, below, share = (
                rows[int(place)],
                rows[min(int(place) + 1, height - 1)],
                np.float32(place % 1),
            )
            row = out[plane, y]
            for x in range(len(row)):
                row[x] = above[x] + share * (below[x] - above[x])


def _colours(rgb: np.ndarray) -> np.ndarray:
    """Red, green, blue, and hue, saturation, value. Hue is an angle, and so takes two features."""
    value = rgb.max(axis=0)
    bright = np.maximum(value, np.float32(1e-3))
    hue = (2 * rgb[0] - rgb[1] - rgb[2]) / (2 * bright), np.float32(0.866) * (rgb[1] - rgb[2]) / bright
    return np.stack([*rgb, *hue, (value - rgb.min(axis=0)) / bright, value])


def _texture(mean: np.ndarray, mean_square: np.ndarray) -> list[np.ndarray]:
    """The mean, the spread about it, its slope and its curvature."""
    wide = np.pad(mean, ((0, 0), (1, 1), (1, 1)), "edge")
    up, down, left, right = wide[:, :-2, 1:-1], wide[:, 2:, 1:-1], wide[:, 1:-1, :-2], wide[:, 1:-1, 2:]
    spread = np.sqrt(np.maximum(mean_square - mean**2, 0))
    return [
        mean,
        spread,
        np.sqrt((down - up) ** 2 + (right - left) ** 2),
        up + down + left + right - 4 * mean,
    ]
