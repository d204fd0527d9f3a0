"""Stacks and label fields, from and to any known format.

A format is a module with `read_header`, `read_voxels` and `write`, and one line in `_FORMATS`.
"""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import VibError
from ..model import LabelField, Neuropil, Neuropils, Source, Stack
from ..model.stack import check_channel
from ..numerics.census import census
from . import segments
from .files import PathLike, atomic, reading
from .header import Header

# Longer endings first. Modules are imported when a file needs them, which keeps commands quick to start.
_FORMATS = {
    ".seg.nrrd": "nrrd",
    ".nrrd": "nrrd",
    ".nhdr": "nrrd",
    ".ome.tiff": "tiff",
    ".ome.tif": "tiff",
    ".tiff": "tiff",
    ".tif": "tiff",
    ".nii.gz": "nifti",
    ".nii": "nifti",
}
SUFFIXES = tuple(_FORMATS)
LABELS_ENDING = re.compile(r"(^|[ ._-]+)(labels?|seg|segmentation)$", re.IGNORECASE)
LARGEST_VOLUME = 2**35  # bytes
MOST_LABELS = 10_000

VoxelSize = tuple[float, ...] | None


def is_volume(path: Path) -> bool:
    return path.name.lower().endswith(SUFFIXES)


def stem(path: Path) -> str:
    """The file's name without its format's ending."""
    return path.name[: -len(_suffix(path))]


def holds_labels(path: Path) -> bool:
    """Whether the file has a neuropil list, or a name like `brain_labels.tif`."""
    return bool(LABELS_ENDING.search(stem(path))) or describe(path).holds_labels


def refuse_labels(template: Path) -> None:
    if holds_labels(template):
        raise VibError(
            f"{template} holds labels, not a stain. Choose the template's image first, and then its labels."
        )


def describe(path: PathLike, *, voxel_size: VoxelSize = None, flip_z: bool = False) -> Header:
    """What the file holds, without reading its voxels. `voxel_size` (z, y, x in µm) overrides the file's."""
    path = Path(path)
    with reading(path, "a stack"):
        header: Header = _format(path).read_header(path)
    grid = header.grid.calibrate(voxel_size) if voxel_size else header.grid
    return replace(header, grid=replace(grid, mirrored=flip_z))


def files_of(path: Path) -> list[Path]:
    """The file, and the one that holds its voxels if that is another."""
    if not path.name.lower().endswith(".nhdr"):
        return [path]
    with reading(path, "a stack"):
        return [path, _format(path).data_file(path)]


def read(path: PathLike, *, names: Neuropils | None = None, **options: Any) -> Stack | LabelField:
    """Labels if `names` is given or the file `holds_labels`, and otherwise a stack."""
    if names is not None or holds_labels(Path(path)):
        return read_labels(path, names=names, **options)
    return read_stack(path, **options)


def read_stack(
    path: PathLike, *, channel: int | None = None, voxel_size: VoxelSize = None, flip_z: bool = False
) -> Stack:
    """All channels, or only the one given, counted from 1. `flip_z`: it was scanned from the bottom up."""
    path, header = Path(path), describe(path, voxel_size=voxel_size, flip_z=flip_z)
    if channel is not None:
        check_channel(channel, header.channels, str(path))
    channels = slice(None) if channel is None else slice(channel - 1, channel)
    return Stack(_voxels(path, header, channels), header.grid, str(path))


def stain_channel(template: PathLike, channel: int) -> int:
    """A template's only channel, or else the one in which the specimens have their stain."""
    return channel if describe(template).channels > 1 else 1


def read_template(path: PathLike, channel: int, **options: Any) -> Stack:
    refuse_labels(Path(path))
    return read_stack(path, channel=stain_channel(path, channel), **options)


def read_labels(
    path: PathLike, *, names: Neuropils | None = None, voxel_size: VoxelSize = None, flip_z: bool = False
) -> LabelField:
    """A label field. Its names come from `names`, else from the file, else from its values."""
    path, header = Path(path), describe(path, voxel_size=voxel_size, flip_z=flip_z)
    layered = header.channels > 1
    if layered and not header.holds_labels:
        raise VibError(f"{path} has {header.channels} channels, but labels have one. Choose the label file.")
    layers = _voxels(path, header, slice(None))
    with reading(path, "a label field"):
        own, provenance = segments.from_fields(header.fields)
        review = segments.review_from(header.fields)
        data = segments.merge_layers(layers, header.fields, path) if layered else _unsigned(layers[0], path)
    values = census(data)
    if len(values) > MOST_LABELS or (len(values) > 60 and not header.holds_labels and _is_grainy(data)):
        raise VibError(
            f"{path} has {len(values):,} values, and seems a grey image, not labels. Choose the label file."
        )
    neuropils = _renamed(own, names) if names else own
    return LabelField(data, header.grid, neuropils.including(values), provenance, str(path), review)


def neuropils_of(path: Path, names: Neuropils | None = None) -> Neuropils:
    """A file's neuropil list, from its header alone; empty for a stack."""
    with reading(path, "a label field"):
        own, _ = segments.from_fields(describe(path).fields)
    return _renamed(own, names) if names else own


def sources(path: Path) -> set[Source]:
    """Where the neuropils came from, as far as the header tells; none for a file that cannot be read."""
    with suppress(VibError), reading(path, "a label field"):
        return {one.source for one in segments.from_fields(describe(path).fields)[1].values()}
    return set()


def refuse_overwriting(output: Path, inputs: Iterable[Path | None]) -> None:
    for path in (part for given in inputs if given for part in files_of(given)):
        if output.exists() and path.exists() and output.samefile(path):
            raise VibError(f"{output} is an input, and inputs are never overwritten. Choose another name.")


def check_output(path: Path, inputs: Iterable[Path | None] = ()) -> None:
    """Refuse a bad name for a stack or labels before any long work."""
    refuse_overwriting(path, inputs)
    if _suffix(path) == ".nhdr":
        raise VibError(f"{path} would need a second file. End its name in .nrrd instead.")


def is_sealed(path: Path) -> bool:
    """Whether labels were written with `sealed`, and have not been changed since."""
    return segments.seal(read_labels(path)).items() <= describe(path).fields.items()


def write(path: PathLike, volume: Stack | LabelField, *, sealed: bool = False) -> None:
    """Write in the format that the name's ending asks for. The file appears whole or not at all."""
    path = Path(path)
    check_output(path)
    if isinstance(volume, LabelField):
        data, fields = (
            volume.data[np.newaxis],
            segments.to_fields(volume) | (segments.seal(volume) if sealed else {}),
        )
    elif _suffix(path) == ".seg.nrrd":
        raise VibError(f"{path}: .seg.nrrd is for labels. End the name in .nrrd, or add --labels or --names.")
    else:
        data, fields = volume.data, {}
    if _suffix(path) in (".seg.nrrd", ".nii", ".nii.gz"):  # these cannot say "unknown"
        volume.grid.require_voxel_size(volume.name)
    with atomic(path) as file:
        _format(path).write(file, path.name.lower(), data, volume.grid, fields)


def _suffix(path: Path) -> str:
    for suffix in _FORMATS:
        if path.name.lower().endswith(suffix):
            return suffix
    raise VibError(f"{path} is of no known format. Use TIFF (.tif), NRRD (.nrrd) or NIfTI (.nii, .nii.gz).")


def _format(path: Path) -> Any:
    return import_module(f".{_FORMATS[_suffix(path)]}", __package__)


def _voxels(path: Path, header: Header, channels: slice) -> np.ndarray:
    """Channel, z, y, x; contiguous, and of a type that the kernels take."""
    if header.time_points > 1:
        raise VibError(
            f"{path} is a series of {header.time_points} time points, not one stack. Save one of them or, if "
            "they are really slices or channels, say so in Fiji (Image > Properties) and save it again."
        )
    if header.series > 1:
        raise VibError(
            f"{path} holds {header.series} separate images. Save the one you want in its own file."
        )
    size = math.prod(header.grid.shape) * header.channels * header.dtype.itemsize
    if size > LARGEST_VOLUME:
        raise VibError(
            f"{path} holds {size >> 30} GB, over the limit of {LARGEST_VOLUME >> 30} GB. Bin or crop it."
        )
    if header.dtype.kind not in "biuf":
        raise VibError(
            f"{path} holds values of type {header.dtype}, not grey values. Save it as 8 or 16 bits."
        )
    with reading(path, "a stack"):
        data = _format(path).read_voxels(path, header, channels)
        dtype = {"bool": np.uint8, "float16": np.float32}.get(data.dtype.name, data.dtype.newbyteorder("="))
        # One channel of many is copied, or it would keep them all in memory.
        return np.array(
            data,
            dtype,
            order="C",
            copy=True if len(data) < header.channels and data.base is not None else None,
        )


def _unsigned(data: np.ndarray, path: Path) -> np.ndarray:
    if data.dtype in (np.uint8, np.uint16):
        return data
    low, high = data.min(), data.max()
    if not 0 <= low <= high < 2**32 or (data.dtype.kind == "f" and any((plane % 1).any() for plane in data)):
        raise VibError(
            f"{path} holds fractions or negative values, so it is no label field. Choose the label file, or "
            "resample the labels with nearest-neighbour interpolation."
        )
    return data.astype(np.min_scalar_type(int(high)), copy=False)


def _is_grainy(data: np.ndarray) -> bool:
    """Whether most voxels differ from the next, which those of a neuropil do not."""
    sample = data[:: max(1, len(data) // 8), ::4]
    return bool(
        ((sample[..., 1:] != sample[..., :-1]) & (sample[..., 1:] > 1)).sum() > 0.55 * (sample > 1).sum()
    )


def _renamed(own: Neuropils, table: Neuropils) -> Neuropils:
    """The table's entries, and the file's for values that the table lacks."""
    kept = (old for old in own if not table.with_value(old.value))
    return Neuropils([*table, *(Neuropil(old.value) if table.find(old.name) else old for old in kept)])
