"""Plain values, whose layout the address states: `scan.raw#1024x1024x200#uint16#big-endian#skip512`."""

import math

import numpy as np

from ...errors import VibError
from ...model import Grid
from ..address import Address
from ..header import Header
from ..planes import Planes


def read_header(address: Address) -> Header:
    path, size = address.file, address.file.stat().st_size - address.skip
    if not (address.shape and address.dtype):
        raise VibError(
            f"{path} does not say what it holds. Add its size in x, y and z and its type to its name, "
            f"as in {path.name}#1024x1024x200#uint16."
        )
    if size != (stated := math.prod(address.shape) * np.dtype(address.dtype).itemsize):
        raise VibError(
            f"{path} has {size:,} bytes, but that shape and type make {stated:,}. Correct them, or add "
            "#skipN for a header of N bytes."
        )
    width, height, depth, channels = (*address.shape, 1, 1)[:4]
    return Header(Grid((depth, height, width), calibrated=False), np.dtype(address.dtype), channels)


def read_voxels(address: Address, header: Header, channels: slice) -> np.ndarray:
    sizes = dict(zip("CZYX", (header.channels, *header.grid.shape), strict=True))
    with address.file.open("rb") as file:
        file.seek(address.skip)
        return Planes(header, channels, {}).unpack(
            file, header.dtype.newbyteorder(">" if address.big_endian else "<"), sizes
        )
