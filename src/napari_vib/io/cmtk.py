"""CMTK's registrations, affine and warp. They lead from the reference to the floating image."""

import gzip
import re
from contextlib import suppress
from pathlib import Path

import numpy as np

from ..errors import VibError
from ..model import Affine, Displacement, Grid, Transform
from .files import LARGEST_TEXT, reading
from .formats.amira_text import Block, parse
from .header import reverse_axes
from .volumes import describe

_NODES = 3_000_000  # a spline is sampled on so many
_UNKNOWN = Grid((1, 1, 1), calibrated=False)


def is_cmtk(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith((".list", ".xform", "registration"))


def read_cmtk(path: Path, floating: Grid | None = None, reference: Grid | None = None) -> Transform:
    """From the floating image to the reference. Grids that are not given are looked for where the file says.

    Without its grid, an image's coordinates are CMTK's own, which begin at its first voxel.
    """
    file = path if not path.is_dir() else next(path.glob("registration*"), path / "registration")
    with reading(file, "a CMTK registration"):
        with gzip.open(file, "rt") if file.suffix == ".gz" else file.open() as stream:
            text = stream.read(LARGEST_TEXT)
        version = re.match(r"! TYPEDSTREAM (\d+)\.(\d+)", text)
        if not version:
            raise ValueError("it does not begin with TYPEDSTREAM")
        root = parse(re.sub(r"\n\s*(?=[-+.\d])", " ", text))  # a list of numbers goes on over many lines
        root = root.child("registration") if root.child("registration").children else root
        warp = root.child("spline_warp")
        block = (warp if warp.values else root).child("affine_xform")
        matrix = (
            _affine(block, older=tuple(map(int, version.groups())) < (2, 4))
            if block.values or not warp.values
            else np.eye(4)
        )
        if "model_study" in root.values and not warp.values:  # early versions stored the inverse
            matrix = np.linalg.inv(matrix)
        parts: list[Affine | Displacement] = [
            *([_spline(warp, matrix)] if warp.values else []),
            Affine(reverse_axes(matrix)),
        ]
    reference = reference or _named_grid(file, root.text("reference_study"))
    floating = floating or _named_grid(file, root.text("floating_study") or root.text("model_study"))
    return Transform(
        reference, floating, (_to_cmtk(reference), *parts, _to_cmtk(floating).inverse())
    ).inverse()


def _numbers(block: Block, key: str) -> np.ndarray:
    if key not in block.values:
        raise ValueError(f"it has no '{key}'")
    return np.array(block.values[key], float)


def _affine(block: Block, *, older: bool) -> np.ndarray:
    """On x, y, z. Version 2.4 gave the shears another meaning."""
    from scipy.spatial.transform import Rotation  # slow to import

    scale = np.exp(_numbers(block, "log_scale")) if "log_scale" in block.values else _numbers(block, "scale")
    turn = Rotation.from_euler("xyz", _numbers(block, "rotate") * (1, 1, -1), degrees=True).as_matrix()
    shear, matrix = np.zeros((3, 3)), np.eye(4)
    shear[np.triu_indices(3, 1)] = _numbers(block, "shear") if "shear" in block.values else 0
    matrix[:3, :3] = (np.eye(3) + shear.T) @ turn * scale if older else turn @ (np.diag(scale) + shear)
    centre = _numbers(block, "center")
    matrix[:3, 3] = _numbers(block, "xlate") + centre - matrix[:3, :3] @ centre
    return matrix


def _spline(warp: Block, matrix: np.ndarray) -> Displacement:
    """What the cubic B-spline adds before the affine. Its first control points lie one step outside."""
    counts, extent = _numbers(warp, "dims").astype(int)[::-1], _numbers(warp, "domain")[::-1]
    if warp.text("absolute") == "no":
        raise ValueError("its control points are relative ones; save it with a newer CMTK")
    inverse = np.linalg.inv(matrix)
    places = (_numbers(warp, "coefficients").reshape(*counts, 3) @ inverse[:3, :3].T + inverse[:3, 3])[
        ..., ::-1
    ]
    cells = counts - 3
    shape = (
        cells * np.clip(np.rint((_NODES / extent.prod()) ** (1 / 3) * extent / cells), 2, 64).astype(int) + 1
    )
    nodes = Grid(shape, extent / (shape - 1))
    for length, count in zip(shape, counts, strict=True):
        gaps = np.abs(np.linspace(1, count - 2, length)[:, None] - np.arange(count))
        weights = (np.maximum(2 - gaps, 0) ** 3 - 4 * np.maximum(1 - gaps, 0) ** 3) / 6
        places = np.tensordot(places, weights, (0, 1))
    field = places / np.reshape(nodes.spacing, (3, 1, 1, 1)) - np.indices(shape)
    return Displacement(np.ascontiguousarray(field, np.float32), nodes)


def _named_grid(file: Path, name: str) -> Grid:
    """The name is relative to where CMTK was run, which is mostly a folder above the registration."""
    for folder in file.resolve().parents[:5] if name else ():
        with suppress(VibError):
            return describe(folder / name).grid
    return _UNKNOWN


def _to_cmtk(grid: Grid) -> Affine:
    """CMTK ignores the origin, and stores a tagged image's axes as right, anterior, superior."""
    to_axes = np.diag([*np.divide(grid.spacing, grid.file_unit), 1])
    if grid.anatomical:
        heading = np.multiply(grid.direction, [[1], [-1], [-1]])
        order = np.zeros((4, 4))
        order[3, 3] = 1
        for axis, world in enumerate(np.abs(heading).argmax(axis=0)):
            backwards = heading[world, axis] < 0
            order[world, axis] = -1 if backwards else 1
            order[world, 3] = backwards * (grid.shape[axis] - 1) * to_axes[axis, axis]
        to_axes = order @ to_axes
    return Affine(to_axes @ np.linalg.inv(grid.matrix))
