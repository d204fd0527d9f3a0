"""DICOM: a folder of slices, or one file. The world is ITK's, in millimetres."""

from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.misc import is_dicom

from ... import progress
from ...errors import VibError
from ...model import Grid
from ..address import Address
from ..files import reading
from ..header import Header, require_bytes, reverse_axes
from ..planes import Planes


def read_header(address: Address) -> Header:
    names, slices = _series(address)
    first = slices[0]
    shape = sum(int(one.get("NumberOfFrames", 1)) for one in slices), first.Rows, first.Columns
    dtype = np.dtype(f"{'i' if first.PixelRepresentation else 'u'}{first.BitsAllocated // 8}")
    for one in (one for one in slices if not one.file_meta.TransferSyntaxUID.is_compressed):
        needed = int(one.get("NumberOfFrames", 1)) * one.Rows * one.Columns * dtype.itemsize
        require_bytes(Path(one.filename), needed, compressed=one.file_meta.TransferSyntaxUID.is_deflated)
    if (scalings := set(map(_scaling, slices))) != {(1, 0)}:
        whole = all(
            slope == 1 and offset.is_integer() and -(2**14) < offset <= 0 for slope, offset in scalings
        )
        dtype = np.dtype(np.int16 if whole and (first.BitsStored < 16 or dtype == np.int16) else np.float32)
    return Header(_grid(address.file, slices, shape), dtype, first.get("SamplesPerPixel", 1), series=names)


def read_voxels(address: Address, header: Header, channels: slice) -> np.ndarray:
    planes, z = Planes(header, channels, {}, header.channels), 0
    for one in progress.each(_series(address)[1]):
        with reading(Path(one.filename), "a DICOM slice"):
            slope, offset = _scaling(one)
            for frame in pydicom.pixels.iter_pixels(one.filename):
                planes.put(np.atleast_3d(frame * slope + offset), "YXS", {"Z": z})
                z += 1
    return planes.data


def _series(address: Address) -> tuple[tuple[str, ...], list[Any]]:
    """The names of all, and the chosen one's slices in the order of their places."""
    files = sorted(filter(Path.is_file, address.file.iterdir())) if address.file.is_dir() else [address.file]
    found: dict[str, list[Any]] = {}
    for path in filter(is_dicom, files):
        with reading(path, "a DICOM slice"):
            if "Rows" in (head := pydicom.dcmread(path, stop_before_pixels=True)):
                found.setdefault(str(head.get("SeriesInstanceUID")), []).append(head)
            elif "DirectoryRecordSequence" not in head:
                raise ValueError("it holds no image")
    every = [found[key] for key in sorted(found)]
    slices = every[address.series_index(len(every))]
    if all("ImagePositionPatient" in one and "ImageOrientationPatient" in one for one in slices):
        normal = np.cross(*np.reshape(slices[0].ImageOrientationPatient, (2, 3)).astype(float))
        slices.sort(key=lambda one: normal @ np.array(one.ImagePositionPatient, float))
    else:
        slices.sort(key=lambda one: int(one.get("InstanceNumber", 0)))
    return tuple(str(one[0].get("SeriesDescription", "")) for one in every), slices


def _scaling(head: Any) -> tuple[float, float]:
    return float(head.get("RescaleSlope", 1)), float(head.get("RescaleIntercept", 0))


def _grid(path: Path, slices: list[Any], shape: tuple[int, ...]) -> Grid:
    first = slices[0]
    placed = all(key in first for key in ("PixelSpacing", "ImagePositionPatient", "ImageOrientationPatient"))
    between = float(first.get("SpacingBetweenSlices") or 0)
    if not placed or (len(slices) < shape[0] and not (between and len(slices) == 1)):
        return Grid(shape, calibrated=False)
    across, down = np.reshape(first.ImageOrientationPatient, (2, 3)).astype(float)
    places = np.array([one.ImagePositionPatient for one in slices], float)
    steps = (
        np.diff(places, axis=0)
        if len(places) > 1
        else np.cross(across, down)[None] * (between or float(first.get("SliceThickness") or 1))
    )
    step = steps.mean(axis=0)
    if np.abs(steps - step).max() >= 0.05 * np.linalg.norm(step):
        raise VibError(
            f"{path} has unevenly spaced slices: some are missing, or there twice. Export it again."
        )
    matrix = np.eye(4)
    matrix[:3] = (
        np.c_[across * float(first.PixelSpacing[1]), down * float(first.PixelSpacing[0]), step, places[0]]
        * 1000
    )
    return Grid.from_matrix(shape, reverse_axes(matrix.round(6)), anatomical=True, file_unit=1000)
