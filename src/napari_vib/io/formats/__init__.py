"""The formats of stacks and label fields.

Each is a module with `read_header(address)`, `read_voxels(address, header, channels)` and perhaps `write`,
and a line here. A module is imported when a file needs it, which keeps commands quick to start.
"""

from importlib import import_module
from pathlib import Path
from typing import Any

from ...errors import VibError

# Longer endings first.
_MODULES = {
    "nrrd": (".seg.nrrd", ".nrrd", ".nhdr"),
    "tiff": (".ome.tiff", ".ome.tif", ".tiff", ".tif", ".lsm"),
    "nifti": (".nii.gz", ".nii"),
    "amira": (".am", ".amiramesh", ".labels", ".grey"),
    "biorad": (".pic.gz", ".pic"),
    "lif": (".lif",),
    "czi": (".czi",),
    "nd2": (".nd2",),
    "olympus": (".oib",),
    "h5j": (".h5j",),
    "dicom": (".dcm",),
    "ome_zarr": (".ome.zarr", ".zarr"),
    "picture": (".png", ".jpeg", ".jpg"),
    "itk": (".gipl.gz", ".gipl", ".mha"),
    "raw": (".raw",),
}
SUFFIXES = {suffix: module for module, suffixes in _MODULES.items() for suffix in suffixes}
WRITTEN = (
    ".nrrd",
    ".seg.nrrd",
    ".am",
    ".nii.gz",
    ".nii",
    ".tif",
    ".tiff",
    ".ome.tif",
    ".ome.tiff",
    ".ome.zarr",
    ".zarr",
)


def suffix_of(file: Path) -> str:
    """Its format's ending; empty if it has none."""
    return next((suffix for suffix in SUFFIXES if file.name.lower().endswith(suffix)), "")


def reader_of(file: Path, *, raw: bool = False) -> Any:
    name = "raw" if raw else SUFFIXES.get(suffix_of(file))
    if file.is_dir():
        name = "ome_zarr" if is_zarr(file) else "slices" if name is None else name
    elif name in ("amira", None):  # Fiji's NAME.labels is a TIFF, and DICOM files often have no ending
        with file.open("rb") as stream:
            start = stream.read(132)
        name = "tiff" if name and start[:2] in (b"II", b"MM") else "dicom" if start[128:] == b"DICM" else name
    if name is None:
        raise VibError(
            f"{file} is of no known format. Export it as TIFF, or if it holds plain values, "
            "give their layout "
            f"as in {file.name}#1024x1024x200#uint8."
        )
    return _module(name, file)


def writer_of(file: Path) -> Any:
    if suffix_of(file) not in WRITTEN:
        raise VibError(f"{file} names no format that can be written. End it in one of {', '.join(WRITTEN)}.")
    return _module(SUFFIXES[suffix_of(file)], file)


def is_zarr(folder: Path) -> bool:
    return any((folder / name).is_file() for name in (".zgroup", "zarr.json"))


def _module(name: str, file: Path) -> Any:
    try:
        return import_module(f".{name}", __name__)
    except ModuleNotFoundError as error:
        raise VibError(
            f"{file} needs the package {error.name}. Install napari-vib with its extra: pip "
            "install '.[formats]'."
        ) from None
