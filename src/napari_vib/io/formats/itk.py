"""GIPL and MetaImage, as ITK-SNAP saves them."""

import gzip
import math
from typing import Any

import numpy as np
import SimpleITK

from ...errors import VibError
from ...model import Grid
from ..address import Address
from ..header import Header, require_bytes, reverse_axes


def read_header(address: Address) -> Header:
    path, reader = address.file, _reader(address)
    if reader.GetDimension() != 3:
        raise VibError(f"{path} has {reader.GetDimension()} axes, not x, y and z. Save it as NIfTI or NRRD.")
    matrix = np.eye(4)
    matrix[:3] = np.c_[np.reshape(reader.GetDirection(), (3, 3)) * reader.GetSpacing(), reader.GetOrigin()]
    dtype = SimpleITK.GetArrayViewFromImage(SimpleITK.Image([1, 1, 1], reader.GetPixelID())).dtype
    size = math.prod(reader.GetSize()) * reader.GetNumberOfComponents() * dtype.itemsize
    with path.open("rb") as file:
        require_bytes(
            path,
            size,
            compressed=path.suffix.lower() == ".gz" or b"CompressedData = True" in file.read(2**12),
        )
    grid = Grid.from_matrix(reader.GetSize()[::-1], reverse_axes(matrix))
    return Header(grid, dtype, reader.GetNumberOfComponents())


def read_voxels(address: Address, header: Header, channels: slice) -> np.ndarray:
    if address.file.suffix.lower() == ".gz":  # ITK would read on past a cut
        with gzip.open(address.file) as file:
            file.seek(0, 2)
    voxels = np.asarray(_Held(_reader(address).Execute())).reshape(*header.grid.shape, -1)
    return np.moveaxis(voxels, -1, 0)[channels]


def _reader(address: Address) -> Any:
    reader = SimpleITK.ImageFileReader()
    reader.SetFileName(str(address.file))
    reader.ReadImageInformation()
    return reader


class _Held:
    """An image's own voxels as an array that keeps it alive, which spares a copy."""

    def __init__(self, image: Any) -> None:
        self._image, view = image, SimpleITK.GetArrayViewFromImage(image)
        self.__array_interface__ = view.__array_interface__ | {"data": (view.ctypes.data, False)}
