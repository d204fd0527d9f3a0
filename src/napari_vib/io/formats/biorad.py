"""Bio-Rad PIC: 76 bytes of header, the planes, and then notes of 96 bytes, which hold the voxel size."""

import gzip
import struct
from typing import Any

import numpy as np

from ...errors import VibError
from ...model import Grid
from ..address import Address
from ..header import Header, micrometres, require_bytes
from ..planes import Planes

_HEAD = struct.Struct("<3H4xiH38xH20x")  # width, height, planes, has notes, has bytes, signature
_NOTE = struct.Struct("<2xi10x80s")  # has a next one, text
_SIGNATURE, _MOST_NOTES = 12345, 100_000
_DISTANCE, _TIME, _CHANNEL = 1, 2, 11


def read_header(address: Address) -> Header:
    path = address.file
    with _open(address) as file:
        width, height, planes, noted, small, signature = _HEAD.unpack(file.read(_HEAD.size))
        if signature != _SIGNATURE:
            raise ValueError("it lacks Bio-Rad's signature")
        dtype = np.dtype("u1" if small else "<u2")
        end = _HEAD.size + width * height * planes * dtype.itemsize
        require_bytes(path, end, compressed=isinstance(file, gzip.GzipFile))
        file.seek(end - 1)
        if not file.read(1):
            raise EOFError("its last voxels are missing")
        axes = _axes(file, bool(noted))
    kind = axes.get(4, (_DISTANCE,))[0]
    if kind not in (_DISTANCE, _TIME, _CHANNEL) and planes > 1:
        raise VibError(f"{path} is no stack: its planes are not at different depths. Choose a z series.")
    shape = planes if kind == _DISTANCE else 1, height, width
    lengths = [axes.get(number, (0, 0.0, 0.0, "")) for number in (4, 3, 2)]
    sizes = [
        micrometres(unit, path) * np.array([start, step]) if own == _DISTANCE else (0, 0)
        for own, start, step, unit in lengths
    ]
    origin, steps = np.transpose(sizes).tolist()
    grid = Grid.from_steps(shape, steps, origin)
    return Header(grid, dtype, planes if kind == _CHANNEL else 1, planes if kind == _TIME else 1)


def read_voxels(address: Address, header: Header, channels: slice) -> np.ndarray:
    sizes = dict(zip("TCZYX", (header.time_points, header.channels, *header.grid.shape), strict=True))
    with _open(address) as file:
        file.seek(_HEAD.size)
        return Planes(header, channels, {"T": address.time_index}).unpack(file, header.dtype, sizes)


def _open(address: Address) -> Any:
    return gzip.open(address.file) if address.file.suffix.lower() == ".gz" else address.file.open("rb")


def _axes(file: Any, noted: bool) -> dict[int, tuple[int, float, float, str]]:
    """From notes like `AXIS_2 001 0.0 0.55 microns`: kind, origin, step and unit.

    2 is x, and 4 the planes.
    """
    axes = {}
    for count in range(_MOST_NOTES):
        note = file.read(_NOTE.size)
        if len(note) < _NOTE.size:
            if count or noted:
                raise EOFError("its notes, with the voxel size, are missing")
            break
        more, text = _NOTE.unpack(note)
        words = text.partition(b"\0")[0].decode("latin-1").replace("=", " ").split()
        if len(words) >= 4 and words[0] in ("AXIS_2", "AXIS_3", "AXIS_4"):
            axes[int(words[0][-1])] = (
                int(words[1]) & 255,
                float(words[2]),
                float(words[3]),
                "".join(words[4:5]),
            )
        if not more:
            break
    return axes
