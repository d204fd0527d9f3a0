"""What microscopes' files share: axes named by letters, of which some count positions on the stage."""

import math
from collections.abc import Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from ...model import Grid
from ..address import Address
from ..header import Header
from ..planes import Planes

_POSITIONS = "PM"  # places on the stage, and tiles


class Scan(NamedTuple):
    """One stack of a file: the index of its `image`, that one's axes, and its place along some of them."""

    name: str
    image: int
    sizes: Mapping[str, int]
    chosen: Mapping[str, int]

    def planes(self, address: Address, header: Header, channels: slice) -> Planes:
        return Planes(header, channels, {**self.chosen, "T": address.time_index}, self.sizes.get("S", 1))


def scans(images: Sequence[tuple[str, Mapping[str, int]]]) -> list[Scan]:
    """From each image's name and axes. Each position is a series of its own."""
    found = []
    for index, (name, sizes) in enumerate(images):
        axes = [axis for axis in sizes if axis in _POSITIONS and sizes[axis] > 1]
        for number, place in enumerate(product(*(range(sizes[axis]) for axis in axes)), 1):
            own = f"{name} position {number}".strip() if axes else name
            found.append(Scan(own, index, sizes, dict(zip(axes, place, strict=True))))
    return found


def header_of(every: Sequence[Scan], scan: Scan, dtype: np.dtype, steps: Sequence[float]) -> Header:
    """`steps` are z, y, x in µm, and 0 where the file has none."""
    sizes = dict.fromkeys("TCSZYX", 1) | {axis: size for axis, size in scan.sizes.items() if size > 1}
    odd = [axis for axis in sizes if axis not in {*"TCSZYX", *_POSITIONS}] + ["X"] * (
        not {"X", "Y"} <= set(scan.sizes)
    )
    obstacle = f"its axes are {', '.join(scan.sizes)}, as in a scan of wavelengths or along a line" * bool(
        odd
    )
    shape = [sizes[axis] for axis in "ZYX"]
    grid = Grid.from_steps(shape, [step if math.isfinite(step) else 0 for step in steps])
    series = tuple(one.name for one in every)
    return Header(grid, np.dtype(dtype), sizes["C"] * sizes["S"], sizes["T"], series, obstacle=obstacle)
