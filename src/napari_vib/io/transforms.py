"""A transform as `.npz`: plain arrays, and a JSON text that describes them."""

import json
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import VibError
from ..model import Affine, Displacement, Evidence, Grid, Transform, Verdict
from .cmtk import is_cmtk, read_cmtk
from .files import PathLike, atomic, reading

FORMAT = 1


def write_transform(path: PathLike, transform: Transform) -> None:
    parts: list[dict[str, Any]] = []
    arrays: dict[str, Any] = {}
    for index, part in enumerate(transform.parts):
        if isinstance(part, Affine):
            parts.append({"kind": "affine", "matrix": part.matrix.tolist()})
        else:
            parts.append({"kind": "displacement", "grid": asdict(part.grid), "backwards": part.backwards})
            arrays[f"field{index}"] = part.field
    grids = {"source": asdict(transform.source), "target": asdict(transform.target)}
    description = {"format": FORMAT, **grids, "parts": parts, "fit": transform.fit}
    description |= {} if transform.overlap is None else {"overlap": transform.overlap}
    description |= {"evidence": transform.evidence._asdict()} if transform.evidence else {}
    with atomic(path) as file:
        np.savez(file, description=json.dumps(description), **arrays)


def is_transform(path: Path) -> bool:
    return path.suffix.lower() == ".npz" or is_cmtk(path)


def read_transform(
    path: PathLike, *, floating: Grid | None = None, reference: Grid | None = None
) -> Transform:
    """One of ours, or of CMTK's, which holds no grids: those of its two images may be given."""
    path = Path(path)
    if is_cmtk(path):
        return read_cmtk(path, floating, reference)
    with reading(path, "a transform"):
        if not zipfile.is_zipfile(path):
            raise VibError(f"{path} is cut off, or no transform. Choose a .npz file that 'register' wrote.")
        with np.load(path, allow_pickle=False) as arrays:
            description = json.loads(str(arrays["description"]))
            if description["format"] > FORMAT:
                raise VibError(f"{path} was written by a newer napari-vib. Update napari-vib to use it.")
            parts = tuple(_part(part, arrays, index) for index, part in enumerate(description["parts"]))
        return Transform(
            Grid(**description["source"]),
            Grid(**description["target"]),
            parts,
            description["fit"],
            description.get("overlap"),
            _evidence(description.get("evidence")),
        )


def _evidence(stored: dict[str, Any] | None) -> Evidence | None:
    return Evidence(**stored)._replace(verdict=Verdict(stored["verdict"])) if stored else None


def _part(part: dict[str, Any], arrays: Any, index: int) -> Affine | Displacement:
    if part["kind"] == "affine":
        return Affine(np.array(part["matrix"], float).reshape(4, 4))
    grid = Grid(**part["grid"])
    field = np.ascontiguousarray(arrays[f"field{index}"], np.float32).reshape(3, *grid.shape)
    return Displacement(field, grid, part["backwards"])
