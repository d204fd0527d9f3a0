"""Nikon's ND2."""

import math
from typing import Any

import nd2
import numpy as np

from ... import progress
from ..address import Address
from ..header import Header, require_bytes
from .microscopes import header_of, scans


def read_header(address: Address) -> Header:
    with nd2.ND2File(address.file) as file:
        every, volume = scans([("", file.sizes)]), _volume(file)
        require_bytes(
            address.file,
            math.prod(file.shape) * file.dtype.itemsize,
            compressed=bool(file.attributes.compressionType),
        )
        known = volume.axesCalibrated[::-1] if volume else [False] * 3
        steps = [size * calibrated for size, calibrated in zip(file.voxel_size()[::-1], known, strict=True)]
        if any(loop.type == "ZStackLoop" and not loop.parameters.bottomToTop for loop in file.experiment):
            steps[0] *= -1
        return header_of(every, every[address.series_index(len(every))], file.dtype, steps)


def read_voxels(address: Address, header: Header, channels: slice) -> np.ndarray:
    with nd2.ND2File(address.file) as file:
        every, inner = scans([("", file.sizes)]), "".join(axis for axis in file.sizes if axis in "CYXS")
        planes = every[address.series_index(len(every))].planes(address, header, channels)
        for number, at in progress.each(list(enumerate(file.loop_indices))):
            if planes.wants(at):
                planes.put(file.read_frame(number).reshape([file.sizes[axis] for axis in inner]), inner, at)
        return planes.data


def _volume(file: Any) -> Any:
    channels = getattr(file.metadata, "channels", None)
    return channels[0].volume if channels else None
