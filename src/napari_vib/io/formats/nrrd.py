"""NRRD, attached or detached, and 3D Slicer's `.seg.nrrd`."""

import gzip
import math
import re
from itertools import takewhile
from pathlib import Path
from typing import Any, BinaryIO

import nrrd
import numpy as np
from nrrd.reader import _determine_datatype

from ...errors import VibError
from ...model import Grid
from ..address import Address
from ..header import Header, micrometres, require_bytes, reverse_axes
from ..planes import Planes

_TO_LPS = {"lps": (1, 1, 1), "ras": (-1, -1, 1), "las": (1, -1, 1)}
_SPATIAL_KINDS = ("domain", "space", "???", "none")
_TYPE_NAMES = {"float32": "float", "float64": "double"}
_LONGEST_LINE = 2**20


def read_header(address: Address) -> Header:
    path = address.file
    with path.open("rb") as file:
        fields = _read_fields(file)
    sizes, dtype = [int(size) for size in fields["sizes"]], _determine_datatype(fields)
    spatial, extra = _axes(fields, path)
    if fields["encoding"] in ("raw", "gzip", "gz"):
        require_bytes(
            _data_file(path, fields),
            math.prod(sizes) * dtype.itemsize,
            compressed=fields["encoding"] != "raw",
        )
    shape = [1] * (3 - len(spatial)) + [sizes[axis] for axis in spatial[::-1]]
    time_points = math.prod(sizes[axis] for axis in extra if _kinds(fields)[axis] == "time")
    channels = math.prod(sizes[axis] for axis in extra) // time_points
    text = {key: _unescape(value) for key, value in fields.items() if key.startswith("Segment")}
    return Header(_grid(fields, shape, spatial, path), dtype, channels, time_points, fields=text)


def read_voxels(address: Address, header: Header, channels: slice) -> np.ndarray:
    path = address.file
    with path.open("rb") as file:
        fields = _read_fields(file)
        spatial, extra = _axes(fields, path)
        letters = dict(zip(spatial, "XYZ", strict=False)) | {
            axis: "CT"[_kinds(fields)[axis] == "time"] for axis in extra
        }
        sizes = {letters[axis]: int(fields["sizes"][axis]) for axis in sorted(letters, reverse=True)}
        skips = [value for key, value in fields.items() if key.replace(" ", "") in ("lineskip", "byteskip")]
        if len(sizes) < len(letters) or any(skips) or fields["encoding"] not in ("raw", "gzip", "gz"):
            data = nrrd.read_data(fields, file, str(path), index_order="F")
            data = data.transpose(sorted(extra, key=letters.__getitem__) + spatial[::-1])
            return data.reshape(header.channels, -1, *header.grid.shape)[channels, address.time_index]
        start = file.tell() if _data_file(path, fields) == path else 0
    with _data_file(path, fields).open("rb") as file:  # pynrrd would take twice the memory, and all channels
        file.seek(start)
        stream = file if fields["encoding"] == "raw" else gzip.GzipFile(fileobj=file)
        return Planes(header, channels, {"T": address.time_index}).unpack(stream, header.dtype, sizes)


def data_files(path: Path) -> list[Path]:
    with path.open("rb") as file:
        return [_data_file(path, _read_fields(file))]


def _data_file(path: Path, fields: dict[str, Any]) -> Path:
    """The file that holds the voxels: another one, if the header is detached."""
    return path.parent / fields.get("data file", fields.get("datafile", path.name))


def write(file: BinaryIO, name: str, data: np.ndarray, grid: Grid, fields: dict[str, str]) -> None:
    """Not through pynrrd, which stamps the time into the file, copies the array and allows only ASCII."""
    for_slicer = name.endswith(".seg.nrrd")
    compressed = data.dtype.kind != "f"  # floats hardly shrink, and take long
    several = len(data) > 1
    header = {
        "type": _TYPE_NAMES.get(data.dtype.name, data.dtype.name),
        "dimension": 3 + several,
        "sizes": " ".join(map(str, data.shape[::-1][: 3 + several])),
        "kinds": "domain domain domain" + " list" * several,
        "endian": "little",
        "encoding": "gzip" if compressed else "raw",
    }
    if grid.calibrated or for_slicer:
        # Slicer ignores the unit, so only the source's own numbers make the labels lie on it.
        unit, size = ("mm", 1000) if for_slicer and grid.file_unit == 1000 else ("microns", 1)
        *directions, origin = map(nrrd.format_vector, reverse_axes(grid.matrix)[:3].T / size + 0.0)
        tagged = grid.anatomical or for_slicer
        header |= {"space": "left-posterior-superior"} if tagged else {"space dimension": 3}
        header["space directions"] = " ".join(directions) + " none" * several
        header["space origin"] = origin
        header["space units"] = " ".join([f'"{unit}"'] * 3)
    lines = [f"{key}: {value}" for key, value in header.items()]
    lines += [f"{key}:={_escape(text)}" for key, text in fields.items()]
    file.write("\n".join(["NRRD0004", *lines, "", ""]).encode())
    stream: Any = gzip.GzipFile("", "wb", 1, file, mtime=0) if compressed else file
    for channel in data:
        for plane in channel:
            stream.write(np.ascontiguousarray(plane, plane.dtype.newbyteorder("<")).data.cast("B"))
    if compressed:
        stream.close()


def _read_fields(file: BinaryIO) -> dict[str, Any]:
    # Given bytes, pynrrd drops all but ASCII, which turns "µm" into metres.
    lines = takewhile(bytes.strip, iter(lambda: file.readline(_LONGEST_LINE), b""))
    return nrrd.read_header(line.decode(errors="replace") for line in lines)


def _kinds(fields: dict[str, Any]) -> list[str]:
    return [kind.lower() for kind in fields.get("kinds", ["domain"] * fields["dimension"])]


def _directions(fields: dict[str, Any]) -> dict[int, np.ndarray]:
    given = enumerate(fields.get("space directions", []))
    return {axis: np.array(row) for axis, row in given if row is not None and not np.isnan(row).any()}


def _axes(fields: dict[str, Any], path: Path) -> tuple[list[int], list[int]]:
    """The file's axes that are x, y and z, and the others."""
    kinds = _kinds(fields)
    spatial = [axis for axis in _directions(fields) or range(len(kinds)) if kinds[axis] in _SPATIAL_KINDS]
    if len(spatial) > 3 and "spacings" in fields:
        spatial = [axis for axis in spatial if np.isfinite(fields["spacings"][axis])]
    if len(spatial) not in (2, 3):
        raise VibError(
            f"{path} has {len(spatial)} axes in space, so it is not clear which are x, y and z. "
            "Save it as a stack whose channel axis is marked, such as an ImageJ TIFF."
        )
    return spatial, [axis for axis in range(len(kinds)) if axis not in spatial]


def _grid(fields: dict[str, Any], shape: list[int], spatial: list[int], path: Path) -> Grid:
    count, matrix = len(spatial), np.eye(4)
    if directions := _directions(fields):
        columns = np.transpose([directions[axis][:3] for axis in spatial])
        units = fields.get("space units", [""])[:3]
    elif "spacings" in fields and np.all(np.nan_to_num(fields["spacings"][spatial])):
        columns = np.diag(fields["spacings"][spatial])
        units = [fields["units"][axis] for axis in spatial] if "units" in fields else [""]
    else:
        return Grid(shape, calibrated=False)
    sizes = np.array([micrometres(unit, path) for unit in units])
    matrix[: len(columns), :count] = columns * sizes[:, None]
    matrix[: len(columns), 3] = np.nan_to_num(fields.get("space origin", np.zeros(3))[: len(columns)]) * sizes
    if count == 2:
        normal = np.cross(matrix[:3, 0], matrix[:3, 1])
        matrix[:3, 2] = normal / np.linalg.norm(normal)
    space = fields.get("space", "").lower()
    signs = _TO_LPS.get("".join(word[0] for word in space.split("-"))[:3] if "-" in space else space[:3])
    matrix[:3] *= np.array(signs or (1, 1, 1))[:, None]
    return Grid.from_matrix(shape, reverse_axes(matrix), anatomical=bool(signs), file_unit=sizes[0])


def _escape(text: str) -> str:
    return text.replace("\\", "\\\\").replace("\n", "\\n")


def _unescape(text: str) -> str:
    return re.sub(r"\\([\\n])", lambda match: "\n" if match[1] == "n" else "\\", text)
