"""NIfTI, whose world is right, anterior, superior, in millimetres unless it says otherwise."""

import gzip
import json
import math
from typing import Any, BinaryIO

import nibabel
import numpy as np

from ...model import Grid
from ..address import Address
from ..header import Header, micrometres, require_bytes, reverse_axes
from ..planes import Planes

_RAS_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
_COMMENT = 6  # the extension code for free text


def read_header(address: Address) -> Header:
    path = address.file
    image: Any = nibabel.load(path)
    header = image.header
    sizes: list[int] = [*image.shape, 1, 1, 1]
    x, y, z, time_points, *others = sizes
    stored = math.prod(image.shape) * image.get_data_dtype().itemsize
    require_bytes(path, stored, compressed=path.suffix.lower() == ".gz")
    unit = header.get_xyzt_units()[0]
    size = micrometres("mm" if unit == "unknown" else unit, path)
    anatomical = bool(header["sform_code"] or header["qform_code"])
    matrix = _RAS_LPS @ image.affine if anatomical else np.diag([*header["pixdim"][1:4], 1.0])
    # The header holds float32: 0.15 mm should read as 150 µm, not as 150.000006.
    matrix[:3] = np.vectorize(lambda number: float(f"{number:.7g}"))(matrix[:3] * size)
    grid = Grid.from_matrix((z, y, x), reverse_axes(matrix), anatomical=anatomical, file_unit=1000)
    comments = [part.content.rstrip(b"\0") for part in header.extensions if part.get_code() == _COMMENT]
    fields: dict[str, str] = next(
        (json.loads(text) for text in comments if text.startswith(b'{"Segment')), {}
    )
    scaled = (image.dataobj.slope, image.dataobj.inter) != (1, 0)
    dtype = np.dtype(np.float32) if scaled else image.get_data_dtype()
    return Header(grid, dtype, math.prod(others), time_points, fields=fields)


def read_voxels(address: Address, header: Header, channels: slice) -> np.ndarray:
    stored: Any = getattr(nibabel.load(address.file), "dataobj", None)
    sizes = dict(zip("CTZYX", (header.channels, header.time_points, *header.grid.shape), strict=True))
    with gzip.open(address.file) if address.file.suffix.lower() == ".gz" else address.file.open("rb") as file:
        file.seek(stored.offset)
        data = Planes(header, channels, {"T": address.time_index}).unpack(file, stored.dtype, sizes)
    if (stored.slope, stored.inter) != (1, 0):
        data *= stored.slope
        data += stored.inter
    return data


def write(file: BinaryIO, name: str, data: np.ndarray, grid: Grid, fields: dict[str, str]) -> None:
    matrix = np.diag([1e-3, 1e-3, 1e-3, 1]) @ _RAS_LPS @ reverse_axes(grid.matrix)
    # The fourth axis is time; channels go in the fifth.
    image = nibabel.Nifti1Image(data[0].T if len(data) == 1 else data[:, None].T, matrix, dtype=data.dtype)
    image.set_qform(matrix, "scanner")
    image.set_sform(matrix, "scanner")
    image.header.set_xyzt_units("mm")
    if len(data) > 1:
        image.header.set_intent("vector")
    if fields:
        image.header.extensions.append(nibabel.nifti1.Nifti1Extension(_COMMENT, json.dumps(fields).encode()))
    stream: Any = gzip.GzipFile("", "wb", 1, file, mtime=0) if name.endswith(".gz") else file
    image.to_stream(stream)
    if stream is not file:
        stream.close()
