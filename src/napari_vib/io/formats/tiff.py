"""TIFF: ImageJ hyperstacks, OME-TIFF, Zeiss's LSM, Fiji's label fields, and plain pages."""

import json
import logging
import math
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any, BinaryIO
from xml.etree import ElementTree

import numpy as np
import tifffile

from ... import progress
from ...errors import VibError
from ...model import Grid
from ..address import Address
from ..header import Header, micrometres, require_bytes
from .amira_text import material_fields, parse
from .microscopes import Scan, header_of, scans

# tifffile logs a damaged file and reads on; here it is refused with one message instead.
_reading = ContextVar("reading", default=False)
logging.getLogger("tifffile").addFilter(lambda record: not _reading.get())

_ROLES = {"I": "Z", "Q": "Z"}
_FIELDS_START = '{"Segment'


def read_header(address: Address) -> Header:
    path = address.file
    with _open(address) as (tiff, series, every, scan):
        header = header_of(every, scan, series.dtype, (0, 0, 0))
        shape, text = header.grid.shape, ""
        if tiff.is_lsm:
            grid = Grid.from_steps(shape, [1e6 * tiff.lsm_metadata[f"VoxelSize{axis}"] for axis in "ZYX"])
        elif tiff.is_ome:
            grid, text = _from_ome(tiff.ome_metadata, scan.image, shape, path)
        else:
            grid, text = _from_imagej(tiff.imagej_metadata or {}, series.keyframe, shape, path)
    fields = json.loads(text) if text.startswith(_FIELDS_START) else {}
    if (
        materials := re.search(r"^\s*(Parameters|Materials)\s*\{", text, re.MULTILINE)
    ) and "Materials" in text:
        fields = material_fields(parse(text[materials.start() :]))
    return replace(header, grid=grid, fields=fields)


def read_voxels(address: Address, header: Header, channels: slice) -> np.ndarray:
    with _open(address) as (tiff, series, _, scan):
        planes, axes, shape = (
            scan.planes(address, header, channels),
            "".join(scan.sizes),
            tuple(scan.sizes.values()),
        )
        if _is_contiguous(tiff, series):
            tiff.filehandle.seek(series.dataoffset)
            return planes.unpack(tiff.filehandle, series.dtype.newbyteorder(tiff.byteorder), scan.sizes)
        outer = next(count for count in range(len(shape)) if math.prod(shape[count:]) == series.keyframe.size)
        for page, index in progress.each(list(zip(series, np.ndindex(*shape[:outer]), strict=True))):
            if planes.wants(at := dict(zip(axes, index, strict=False))):
                elsewhere = page.parent.filehandle.closed  # an OME-TIFF may span several files
                page.parent.filehandle.open()
                planes.put(page.asarray().reshape(shape[outer:]), axes[outer:], at)
                if elsewhere:
                    page.parent.filehandle.close()
        return planes.data


def data_files(path: Path) -> list[Path]:
    """An OME-TIFF may span several."""
    with tifffile.TiffFile(path) as tiff:
        places = ElementTree.fromstring(tiff.ome_metadata or "<none/>").findall(".//{*}UUID[@FileName]")
    return list(
        filter(Path.is_file, {path.with_name(Path(place.attrib["FileName"]).name) for place in places})
    )


def write(file: BinaryIO, name: str, data: np.ndarray, grid: Grid, fields: dict[str, str]) -> None:
    """TIFF holds no turned grid. It is written in its own axes, with a z step that keeps its handedness."""
    if data.dtype.kind in "iu" and data.dtype.itemsize == 8:
        raise VibError(f"{name} cannot hold whole numbers of 64 bits. End its name in .nrrd instead.")
    step = grid.spacing[0] * np.sign(np.linalg.det(grid.direction))
    upright = np.allclose(np.array(grid.direction)[1:], np.eye(3)[1:])
    origin = grid.origin if upright else (0.0, 0.0, 0.0)
    text = json.dumps(fields) if fields else ""
    metadata: dict[str, Any] = {"axes": "ZCYX"}
    options: dict[str, Any] = {}
    if ".ome." in name or data.dtype not in (np.uint8, np.uint16, np.int16, np.float32):
        options = {"ome": True, "bigtiff": data.nbytes > 2**31, "photometric": "minisblack"}
        metadata |= {"Description": text, "UUID": "00000000-0000-0000-0000-000000000000"}
        if grid.calibrated:
            metadata |= {f"PhysicalSize{axis}": size for axis, size in zip("ZYX", grid.spacing, strict=True)}
            depths = np.repeat(origin[0] + step * np.arange(grid.shape[0]), len(data)).tolist()
            places = {"Z": depths, "Y": [origin[1]] * len(depths), "X": [origin[2]] * len(depths)}
            metadata["Plane"] = {f"Position{axis}": place for axis, place in places.items()}
            metadata["Plane"] |= {f"Position{axis}Unit": ["µm"] * len(depths) for axis in places}
    else:
        options["imagej"] = True
        metadata |= {"Info": text} if text else {}
        if grid.calibrated:
            options["resolution"] = 1 / grid.spacing[2], 1 / grid.spacing[1]
            metadata |= {"unit": "um", "spacing": step}
            for axis, start, size in zip("zyx", origin, (step, *grid.spacing[1:]), strict=True):
                metadata[f"{axis}origin"] = -start / size + 0.0
    planes = (channel[z] for z in range(grid.shape[0]) for channel in data)
    shape = (grid.shape[0], len(data), *grid.shape[1:])
    tifffile.imwrite(file, planes, shape=shape, dtype=data.dtype, metadata=metadata, **options)


@contextmanager
def _open(address: Address) -> Iterator[tuple[Any, Any, list[Scan], Scan]]:
    path = address.file
    # tifffile makes a series of each call that appended a page; together they are one stack.
    token = _reading.set(True)
    try:
        with tifffile.TiffFile(path, is_shaped=None if _is_one_array(path) else False) as tiff:
            images = [series for series in tiff.series if not series.keyframe.is_reduced]
            every = scans([(one.name if tiff.is_ome else "", _sizes(one, path)) for one in images])
            scan = every[address.series_index(len(every))]
            _require_whole(tiff, images[scan.image], path)
            yield tiff, images[scan.image], every, scan
    finally:
        _reading.reset(token)


def _is_one_array(path: Path) -> bool:
    with tifffile.TiffFile(path) as tiff:
        return not tiff.is_shaped or len(tiff.series) == 1


def _is_contiguous(tiff: Any, series: Any) -> bool:
    return series.dataoffset is not None and series[0].parent is tiff


def _require_whole(tiff: Any, series: Any, path: Path) -> None:
    first = tiff.pages.first
    if _number_at(tiff, first.offset, tiff.tiff.tagnoformat) > len(first.tags):
        raise ValueError("its description is missing")
    if _is_contiguous(tiff, series):
        require_bytes(path, series.dataoffset + series.nbytes)
    else:
        if any(page is None for page in series):
            raise ValueError("some of its planes are missing")
        for file, pages in groupby(series, lambda page: page.parent):
            ends = (max(np.add(page.dataoffsets, page.databytecounts)) for page in pages)
            require_bytes(path if file is tiff else Path(file.filehandle.path), max(ends))
    if tiff.is_imagej and not tiff.is_ome:
        plane = series.keyframe.size
        if series.size < tiff.imagej_metadata.get("images", 1) * plane:
            raise ValueError(f"it holds fewer than its {tiff.imagej_metadata['images']} planes")
    elif series.kind != "shaped" and _number_at(tiff, tiff.pages.next_page_offset, tiff.tiff.offsetformat):
        raise ValueError("its last pages are missing")


def _number_at(tiff: Any, offset: int, layout: str) -> int:
    tiff.filehandle.seek(offset)
    return struct.unpack(layout, tiff.filehandle.read(struct.calcsize(layout)))[0]


def _sizes(series: Any, path: Path) -> dict[str, int]:
    axes = series.axes
    roles = "".join(_ROLES.get(axis, axis) for axis in axes)
    if len(set(roles)) < len(roles):
        raise VibError(
            f"{path} does not say which of its axes ({axes}) are slices and which channels. "
            "Set them in Fiji (Image > Hyperstacks > Stack to Hyperstack) and save it again."
        )
    return dict(zip(roles, series.shape, strict=True))


def _from_imagej(metadata: dict[str, Any], page: Any, shape: tuple[int, ...], path: Path) -> tuple[Grid, str]:
    text, unit = str(metadata.get("Info", "")), str(metadata.get("unit", ""))
    # ImageJ leaves out a z step of 1.
    steps = [float(metadata.get("spacing", 1)), *(1 / (density or 1) for density in page.resolution[::-1])]
    placeholder = unit in ("", "pixel", "pixels") and (steps == [1, 1, 1] or "spacing" not in metadata)
    if placeholder or not all(steps) or unit.startswith("inch"):  # inches are a printer's, not a microscope's
        return Grid(shape, calibrated=False), text
    steps = [
        float(f"{step * micrometres(str(metadata.get(f'{axis}unit', unit)), path):.9g}")
        for axis, step in zip("zyx", steps, strict=True)
    ]
    origin = [
        -float(metadata.get(f"{axis}origin", 0)) * step + 0.0 for axis, step in zip("zyx", steps, strict=True)
    ]
    return Grid.from_steps(shape, steps, origin), text


def _from_ome(xml: str, index: int, shape: tuple[int, ...], path: Path) -> tuple[Grid, str]:
    image: Any = ElementTree.fromstring(xml).findall("{*}Image")[index]
    pixels, text = image.find("{*}Pixels"), image.findtext("{*}Description") or ""

    def length(element: Any, key: str) -> float:
        unit = element.get(f"{key}Unit", "")
        return float(element.get(key, 0)) * (1 if unit == "reference frame" else micrometres(unit, path))

    steps = [length(pixels, f"PhysicalSize{axis}") for axis in "ZYX"]
    steps[0] = steps[0] or float(shape[0] == 1)
    if not all(steps):
        return Grid(shape, calibrated=False), text
    planes = sorted(pixels.findall("{*}Plane"), key=lambda plane: int(plane.get("TheZ", 0)))
    if len(planes) > 1 and length(planes[-1], "PositionZ") < length(planes[0], "PositionZ"):
        steps[0] = -abs(steps[0])
    origin = [length(planes[0], f"Position{axis}") if planes else 0 for axis in "ZYX"]
    return Grid.from_steps(shape, steps, origin), text
