"""TIFF: ImageJ hyperstacks, OME-TIFF, and plain pages."""

import json
import logging
import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, BinaryIO
from xml.etree import ElementTree

import numpy as np
import tifffile

from ..errors import VibError
from ..model import Grid
from .header import Header, micrometres, require_bytes

# tifffile logs a damaged file and reads on; here it is refused with one message instead.
_reading = ContextVar("reading", default=False)
logging.getLogger("tifffile").addFilter(lambda record: not _reading.get())

_ROLES = {"T": "T", "C": "C", "S": "C", "Z": "Z", "I": "Z", "Q": "Z", "Y": "Y", "X": "X"}
_FIELDS_START = '{"Segment'


def read_header(path: Path) -> Header:
    with _open(path) as (tiff, series):
        roles = _roles(series.axes, path)
        size = {
            role: math.prod(n for n, own in zip(series.shape, roles, strict=True) if own == role)
            for role in "TCZYX"
        }
        shape = size["Z"], size["Y"], size["X"]
        if tiff.is_ome:
            grid, text = _from_ome(tiff.ome_metadata, shape, path)
        else:
            grid, text = _from_imagej(tiff.imagej_metadata or {}, series.keyframe, shape, path)
        fields = json.loads(text) if text.startswith(_FIELDS_START) else {}
        return Header(grid, series.dtype, size["C"], size["T"], len(_all_series(tiff)), fields)


def read_voxels(path: Path, header: Header, channels: slice) -> np.ndarray:
    with _open(path) as (tiff, series):
        roles = _roles(series.axes, path)
        order = sorted(range(len(roles)), key=lambda axis: "TCZYX".index(roles[axis]))
        if series.dataoffset is None or roles[-2:] != "YX":
            return series.asarray().transpose(order).reshape(-1, *header.grid.shape)[channels]
        # Plane by plane, so that the other channels never take memory.
        planes = np.arange(math.prod(series.shape[:-2])).reshape(series.shape[:-2])
        wanted = planes.transpose(order[:-2]).reshape(header.channels, -1)[channels]
        data = np.empty((len(wanted), *header.grid.shape), series.dtype)
        for at, plane in np.ndenumerate(wanted):
            tiff.filehandle.seek(series.dataoffset + int(plane) * data[at].nbytes)
            tiff.filehandle.read_array(tiff.byteorder + series.dtype.char, data[at].size, out=data[at])
        return data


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
def _open(path: Path) -> Iterator[tuple[Any, Any]]:
    # tifffile makes a series of each call that appended a page; together they are one stack.
    token = _reading.set(True)
    try:
        with tifffile.TiffFile(path, is_shaped=None if _is_one_array(path) else False) as tiff:
            series = _all_series(tiff)[0]
            _require_whole(tiff, series, path)
            yield tiff, series
    finally:
        _reading.reset(token)


def _is_one_array(path: Path) -> bool:
    with tifffile.TiffFile(path) as tiff:
        return not tiff.is_shaped or len(tiff.series) == 1


def _all_series(tiff: Any) -> list[Any]:
    return [series for series in tiff.series if not series.keyframe.is_reduced]


def _require_whole(tiff: Any, series: Any, path: Path) -> None:
    first = tiff.pages.first
    if _number_at(tiff, first.offset, tiff.tiff.tagnoformat) > len(first.tags):
        raise ValueError("its description is missing")
    if series.dataoffset is not None:
        require_bytes(path, series.dataoffset + series.nbytes)
    else:
        if any(page is None for page in series):
            raise ValueError("some of its planes are missing")
        own = [page for page in series if page.parent is tiff]
        require_bytes(path, max(max(np.add(page.dataoffsets, page.databytecounts)) for page in own))
    if tiff.is_imagej and not tiff.is_ome:
        plane = series.keyframe.size
        if series.size < tiff.imagej_metadata.get("images", 1) * plane:
            raise ValueError(f"it holds fewer than its {tiff.imagej_metadata['images']} planes")
    elif series.kind != "shaped" and _number_at(tiff, tiff.pages.next_page_offset, tiff.tiff.offsetformat):
        raise ValueError("its last pages are missing")


def _number_at(tiff: Any, offset: int, layout: str) -> int:
    tiff.filehandle.seek(offset)
    return struct.unpack(layout, tiff.filehandle.read(struct.calcsize(layout)))[0]


def _roles(axes: str, path: Path) -> str:
    roles = "".join(_ROLES.get(axis, "?") for axis in axes)
    if "?" in roles or roles.count("Z") > 1:
        raise VibError(
            f"{path} does not say which of its axes ({axes}) are slices and which channels. "
            "Set them in Fiji (Image > Hyperstacks > Stack to Hyperstack) and save it again."
        )
    return roles


def _grid(shape: tuple[int, ...], steps: list[float], origin: list[float]) -> Grid:
    return Grid(shape, np.abs(steps), origin, np.diag(np.sign(steps)))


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
    return _grid(shape, steps, origin), text


def _from_ome(xml: str, shape: tuple[int, ...], path: Path) -> tuple[Grid, str]:
    image: Any = ElementTree.fromstring(xml).find("{*}Image")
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
    return _grid(shape, steps, origin), text
