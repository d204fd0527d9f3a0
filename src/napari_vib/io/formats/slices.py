"""A folder that holds one stack: numbered pictures, or DICOM files."""

import re
from contextlib import suppress
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from ... import progress
from ...errors import VibError
from ..address import Address
from ..files import reading
from ..header import Header
from ..planes import Planes
from . import SUFFIXES, reader_of, suffix_of

_PICTURES = ("tiff", "picture")
_AXIS_OF_WORD = {"w": "C", "c": "C", "ch": "C", "channel": "C", "t": "T", "time": "T"}


def is_stack(folder: Path) -> bool:
    """Rather than a folder of stacks."""
    files, kinds = _files(folder), _by_pattern(folder)
    others = [file for file in files if SUFFIXES.get(suffix_of(file), "dicom") not in (*_PICTURES, "dicom")]
    with suppress(VibError):
        flat = (
            not others
            and kinds
            and len(kinds[0]) > 1
            and all(_header(one[0]).grid.shape[0] == 1 for one in kinds)
        )
        return bool(flat or _dicom(files))
    return False


def read_header(address: Address) -> Header:
    if dicom := _dicom(_files(address.file)):
        return reader_of(dicom).read_header(address)
    files, sizes = _numbered(address.file)
    first = _header(path := next(iter(files.values())))
    if first.grid.shape[0] * first.time_points > 1:
        raise VibError(
            f"{address.file} is a folder of stacks, not of slices. Choose one of them, such as {path.name}."
        )
    # A single slice's z step is mostly a placeholder.
    grid = replace(
        first.grid,
        shape=(sizes["Z"], *first.grid.shape[1:]),
        calibrated=first.grid.calibrated and first.grid.spacing[0] != 1,
    )
    return Header(grid, first.dtype, sizes["C"] * first.channels, sizes["T"])


def read_voxels(address: Address, header: Header, channels: slice) -> np.ndarray:
    if dicom := _dicom(_files(address.file)):
        return reader_of(dicom).read_voxels(address, header, channels)
    files, sizes = _numbered(address.file)
    planes = Planes(header, channels, {"T": address.time_index}, samples := header.channels // sizes["C"])
    for index, path in progress.each(list(files.items())):
        if planes.wants(at := dict(zip("TCZ", index, strict=True))):
            own = _header(path)
            if (own.grid.shape, own.dtype, own.channels) != (
                (1, *header.grid.shape[1:]),
                header.dtype,
                samples,
            ):
                raise VibError(
                    f"{path} differs in size or type from the first slice. Move it out of the folder."
                )
            with reading(path, "a picture"):
                planes.put(reader_of(path).read_voxels(Address(path), own, slice(None))[:, 0], "SYX", at)
    return planes.data


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.name[0] != "." and path.is_file())


def _by_pattern(folder: Path) -> list[list[Path]]:
    """The pictures whose names differ only by number, the most frequent first."""
    found: dict[str, list[Path]] = {}
    for path in (path for path in _files(folder) if SUFFIXES.get(suffix_of(path)) in _PICTURES):
        found.setdefault(re.sub(r"\d+", "/", path.name.casefold()), []).append(path)
    return sorted(found.values(), key=len, reverse=True)


def _header(path: Path) -> Header:
    with reading(path, "a picture"):
        return reader_of(path).read_header(Address(path))


def _dicom(files: list[Path]) -> Path | None:
    for path in [path for path in files if suffix_of(path) in ("", ".dcm")][:5]:
        with path.open("rb") as file:
            if file.read(132)[128:] == b"DICM":
                return path
    return None


def _numbered(folder: Path) -> tuple[dict[tuple[int, ...], Path], dict[str, int]]:
    """The pictures by time, channel and depth, and the number of each. `ch1` and `t1` mark the first two."""
    files, *others = _by_pattern(folder) or [[]]
    if not files or any(len(other) > 1 for other in others):  # a lone picture beside them is a snapshot
        raise VibError(f"{folder} holds no slices whose names differ only by number. Choose a stack's file.")
    parts = [re.split(r"(\d+)", path.name.casefold()) for path in files]
    words, numbers = parts[0][::2], [tuple(map(int, one[1::2])) for one in parts]
    ranks: dict[str, tuple[int, dict[int, int]]] = {}
    for column, values in enumerate(sorted(set(values)) for values in zip(*numbers, strict=True)):
        axis = _AXIS_OF_WORD.get(re.sub(r".*[^a-z]", "", words[column]), "Z")
        if (
            len(values) > 1
            and ranks.setdefault(axis, (column, {value: at for at, value in enumerate(values)}))[0] != column
        ):
            raise VibError(f"{folder} holds slices of several stacks. Give each stack a folder of its own.")
    if "Z" in ranks and len(set(steps := np.diff(values := list(ranks["Z"][1])).tolist())) > 1:
        missing = next(
            value + min(steps) for value, step in zip(values, steps, strict=False) if step > min(steps)
        )
        raise VibError(f"{folder} lacks slice {missing}. Copy or export it again.")
    sizes = {axis: len(ranks[axis][1]) if axis in ranks else 1 for axis in "TCZ"}
    indices = (
        tuple(ranks[axis][1][one[ranks[axis][0]]] if axis in ranks else 0 for axis in "TCZ")
        for one in numbers
    )
    found = dict(sorted(zip(indices, files, strict=True)))
    if len(found) != len(files) or set(found) != set(product(*map(range, sizes.values()))):
        raise VibError(
            f"{folder} lacks slices of a channel or a time point, or has one twice. Export it again."
        )
    return found, sizes
