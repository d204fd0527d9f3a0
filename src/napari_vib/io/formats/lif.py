"""Leica's LIF. A tile scan's tiles are series."""

from typing import Any

import liffile
import numpy as np

from ... import progress
from ..address import Address
from ..header import Header, require_bytes
from .microscopes import Scan, header_of, scans


def read_header(address: Address) -> Header:
    with liffile.LifFile(address.file) as file:
        every, scan, image = _chosen(file, address)
        require_bytes(address.file, image.memory_block.offset + image.nbytes)
        places = [image.coords.get(axis, ()) for axis in "ZYX"]
        steps = [1e6 * (at[-1] - at[0]) / (len(at) - 1) if len(at) > 1 else 0 for at in places]
        return header_of(every, scan, image.dtype, [steps[0], *map(abs, steps[1:])])


def read_voxels(address: Address, header: Header, channels: slice) -> np.ndarray:
    with liffile.LifFile(address.file) as file:
        _, scan, image = _chosen(file, address)
        planes, inner = scan.planes(address, header, channels), image.frames.frame_dims
        outer = {axis: size for axis, size in image.sizes.items() if axis not in inner}
        for index in progress.each(list(np.ndindex(*outer.values()))):
            if planes.wants(at := dict(zip(outer, index, strict=True))):
                planes.put(image.frame(**at), "".join(inner), at)
        return planes.data


def _chosen(file: Any, address: Address) -> tuple[list[Scan], Scan, Any]:
    every = scans([(image.path, image.sizes) for image in file.images])
    scan = every[address.series_index(len(every))]
    return every, scan, file.images[scan.image]
