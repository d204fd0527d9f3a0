"""Putting a file's planes into place one by one, so that reading takes little more memory than its result."""

import io
import math
import zlib
from collections.abc import Mapping
from typing import Any, BinaryIO

import numpy as np

from .. import progress
from .header import Header

_PIECE = 2**20  # bytes


class Planes:
    """Collects `data` (channel, z, y, x) from blocks whose axes are named by letters.

    C is the channel, and S the sample within a pixel, such as red. Of other axes, the `chosen` index is kept.
    """

    def __init__(self, header: Header, channels: slice, chosen: Mapping[str, int], samples: int = 1) -> None:
        self._channels, self._chosen, self._samples = range(header.channels)[channels], chosen, samples
        self.data = np.zeros((len(self._channels), *header.grid.shape), header.dtype.newbyteorder("="))

    def wants(self, at: Mapping[str, int]) -> bool:
        first = at.get("C", 0) * self._samples
        return all(at.get(axis, index) == index for axis, index in self._chosen.items()) and (
            "C" not in at or (first < self._channels.stop and first + self._samples > self._channels.start)
        )

    def put(self, block: np.ndarray, axes: str, at: Mapping[str, int]) -> None:
        """`at` is the index of the block's first voxel."""
        if outer := next((axis for axis in axes if axis not in "YX"), None):
            for index, inner in enumerate(np.moveaxis(block, axes.index(outer), 0), at.get(outer, 0)):
                self.put(inner, axes.replace(outer, ""), {**at, outer: index})
        elif (
            self.wants(at) and (channel := at.get("C", 0) * self._samples + at.get("S", 0)) in self._channels
        ):
            plane, y, x = block if axes == "YX" else block.T, at.get("Y", 0), at.get("X", 0)
            self.data[
                channel - self._channels.start, at.get("Z", 0), y : y + len(plane), x : x + plane.shape[1]
            ] = plane

    def unpack(self, stream: Any, dtype: np.dtype, sizes: Mapping[str, int]) -> np.ndarray:
        """From a stream of plain values, whose axes `sizes` lists from the slowest to the fastest."""
        axes, shape = "".join(sizes), list(sizes.values())
        outer = min(axes.index("Y"), axes.index("X"))
        row = math.prod(shape[outer + 1 :]) * dtype.itemsize
        rows, count = max(1, _PIECE // row), math.prod(shape[:outer])
        for done, index in enumerate(np.ndindex(*shape[:outer])):
            progress.report(done / count)
            at = dict(zip(axes, index, strict=False))
            if not self.wants(at) and hasattr(stream, "seek"):
                stream.seek(row * shape[outer], io.SEEK_CUR)
                continue
            for start in range(0, shape[outer], rows):
                size = row * min(rows, shape[outer] - start)
                if len(piece := stream.read(size)) < size:
                    raise EOFError("its last voxels are missing")
                block = np.frombuffer(piece, dtype).reshape(-1, *shape[outer + 1 :])
                self.put(block, axes[outer:], at | {axes[outer]: start})
        stream.read(1)  # at its end, a compressed stream checks its sum
        return self.data


class Inflating:
    """A zlib stream within a file."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._zlib = file, zlib.decompressobj()

    def read(self, size: int) -> bytearray:
        found = bytearray()
        while len(found) < size and not self._zlib.eof:
            packed = self._zlib.unconsumed_tail or self._file.read(_PIECE // 16)
            found += (piece := self._zlib.decompress(packed, size - len(found)))
            if not (packed or piece):
                raise EOFError("its last voxels are missing")
        return found
