"""Zeiss's CZI. Scenes are series, and a mosaic's tiles are laid at their stage positions."""

from typing import Any, NamedTuple
from xml.etree import ElementTree

import czifile
import numpy as np

from ... import progress
from ...errors import VibError
from ..address import Address
from ..header import Header, require_bytes
from .microscopes import Scan, header_of, scans

_NEWER_COMPRESSIONS = (5, 6)  # Zstandard


class _Block(NamedTuple):
    entry: Any
    start: dict[str, int]
    sizes: dict[str, int]


def read_header(address: Address) -> Header:
    with czifile.CziFile(address.file) as file:
        every, scan, blocks = _chosen(file, address)
        require_bytes(address.file, max(block.entry.file_position for block in blocks))
        root = ElementTree.fromstring(file.metadata())
        steps = [
            1e6 * float(root.findtext(f".//Scaling/Items/Distance[@Id='{axis}']/Value") or 0)
            for axis in "ZYX"
        ]
        return header_of(
            every, scan, np.result_type(*{np.dtype(block.entry.dtype).base for block in blocks}), steps
        )


def read_voxels(address: Address, header: Header, channels: slice) -> np.ndarray:
    with czifile.CziFile(address.file) as file:
        _, scan, blocks = _chosen(file, address)
        planes = scan.planes(address, header, channels)
        for entry, start, sizes in progress.each([block for block in blocks if planes.wants(block.start)]):
            older = hasattr(entry, "data_segment")
            if older and entry.compression in _NEWER_COMPRESSIONS:
                raise VibError(
                    f"{address.file} is compressed by Zstandard, which needs Python 3.12 or later."
                )
            data = (entry.data_segment() if older else entry.read_segment_data(file)).data()
            planes.put(data.reshape(list(sizes.values())), "".join(sizes), start)
        return planes.data


def _chosen(file: Any, address: Address) -> tuple[list[Scan], Scan, list[_Block]]:
    """The blocks' starts count from their scene's corner."""
    scenes: dict[int, list[_Block]] = {}
    for entry in file.filtered_subblock_directory:
        if tuple(entry.stored_shape) == tuple(entry.shape):  # the others are the pyramid's
            scene, block = _block(entry)
            scenes.setdefault(scene, []).append(block)
    placed = [_from_corner(scenes[scene]) for scene in sorted(scenes)]
    every = scans([(f"scene {number}", sizes) for number, (sizes, _) in enumerate(placed, 1)])
    scan = every[address.series_index(len(every))]
    return every, scan, placed[scan.image][1]


def _block(entry: Any) -> tuple[int, _Block]:
    """The czifile for Python 3.11 calls the scene S and the samples 0; later ones call the samples S."""
    axes = entry.axes.replace("S", "#").replace("0", "S") if hasattr(entry, "axes") else entry.dims
    start, sizes = (dict(zip(axes, numbers, strict=True)) for numbers in (entry.start, entry.shape))
    sizes.pop("#", None)
    return start.pop("#", getattr(entry, "scene_index", 0)), _Block(entry, start, sizes)


def _from_corner(blocks: list[_Block]) -> tuple[dict[str, int], list[_Block]]:
    corner = {axis: min(block.start[axis] for block in blocks) for axis in blocks[0].start}
    moved = [
        block._replace(start={axis: block.start[axis] - at for axis, at in corner.items()})
        for block in blocks
    ]
    return {axis: max(block.start[axis] + block.sizes[axis] for block in moved) for axis in corner}, moved
