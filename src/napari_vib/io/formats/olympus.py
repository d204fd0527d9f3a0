"""Olympus FluoView's OIB."""

from typing import Any

import numpy as np
import oiffile

from ... import progress
from ..address import Address
from ..header import Header, micrometres
from .microscopes import Scan, header_of, scans


def read_header(address: Address) -> Header:
    with oiffile.OifFile(address.file) as file:
        every, scan, _ = _chosen(file, address)
        image, steps = file.mainfile["Reference Image Parameter"], [0.0]
        for axis in (
            one
            for name, one in file.mainfile.items()
            if name.startswith("Axis") and one.get("AxisCode") == "Z"
        ):
            if axis.get("MaxSize", 0) > 1:
                depth = (axis["EndPosition"] - axis["StartPosition"]) * micrometres(
                    axis["PixUnit"], address.file
                )
                steps = [depth / (axis["MaxSize"] - 1)]
        steps += [
            image[f"{side}ConvertValue"] * micrometres(image[f"{side}Unit"], address.file)
            for side in ("Height", "Width")
        ]
        return header_of(every, scan, file.dtype, steps)


def read_voxels(address: Address, header: Header, channels: slice) -> np.ndarray:
    with oiffile.OifFile(address.file) as file:
        _, scan, sequence = _chosen(file, address)
        planes = scan.planes(address, header, channels)
        if len(sequence) < np.prod(sequence.shape):
            raise ValueError("some of its planes are missing")
        for name, index in progress.each(list(zip(sequence, sequence.indices, strict=True))):
            if planes.wants(at := dict(zip(sequence.axes, index, strict=True))):
                planes.put(file.asarray(name), "YX", at)
        return planes.data


def _chosen(file: Any, address: Address) -> tuple[list[Scan], Scan, Any]:
    """Further sequences are previews, with an axis R, as the reference images are."""
    plane = {axis: size for axis, size in zip(file.axes, file.shape, strict=True) if axis in "YX"}
    sequences = [one for one in file.series if "R" not in one.axes] or file.series
    every = scans([("", dict(zip(one.axes, one.shape, strict=True)) | plane) for one in sequences])
    scan = every[address.series_index(len(every))]
    return every, scan, sequences[scan.image]
