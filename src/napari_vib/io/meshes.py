"""Surfaces as OBJ, PLY or STL, in the world's x, y, z and in micrometres."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from ..model import Neuropil
from .files import atomic

MESH_SUFFIXES = (".obj", ".ply", ".stl")


class Mesh(NamedTuple):
    """`vertices` (n, 3) are x, y, z. The `triangles` run anticlockwise, seen from outside."""

    neuropil: Neuropil
    vertices: np.ndarray
    triangles: np.ndarray


def write_meshes(path: Path, meshes: Sequence[Mesh]) -> None:
    """OBJ holds names and colours, PLY colours, and STL neither."""
    with atomic(path) as file:
        {".obj": _write_obj, ".ply": _write_ply, ".stl": _write_stl}[path.suffix.lower()](file, meshes)


def _write_obj(file: BinaryIO, meshes: Sequence[Mesh]) -> None:
    first = 1
    for neuropil, vertices, triangles in meshes:
        color = " ".join(f"{part / 255:.4f}" for part in neuropil.rgb)
        text = "o " + re.sub(r"[\s#\\]+", "_", neuropil.name) + "\n"
        text += f"v %.7g %.7g %.7g {color}\n" * len(vertices) % tuple(vertices.ravel().tolist())
        file.write(
            (text + "f %d %d %d\n" * len(triangles) % tuple((triangles + first).ravel().tolist())).encode()
        )
        first += len(vertices)


def _write_ply(file: BinaryIO, meshes: Sequence[Mesh]) -> None:
    starts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes)])
    lines = ["ply", "format binary_little_endian 1.0", f"element vertex {starts[-1]}"]
    lines += [f"property float {axis}" for axis in "xyz"] + [
        f"property uchar {one}" for one in ("red", "green", "blue")
    ]
    lines += [
        f"element face {sum(len(mesh.triangles) for mesh in meshes)}",
        "property list uchar int vertex_indices",
    ]
    file.write("\n".join([*lines, "end_header\n"]).encode())
    for mesh in meshes:
        file.write(_records(len(mesh.vertices), "3<f4,3u1", mesh.vertices, mesh.neuropil.rgb))
    for mesh, start in zip(meshes, starts, strict=False):
        file.write(_records(len(mesh.triangles), "u1,3<i4", 3, mesh.triangles + start))


def _write_stl(file: BinaryIO, meshes: Sequence[Mesh]) -> None:
    file.write(bytes(80) + sum(len(mesh.triangles) for mesh in meshes).to_bytes(4, "little"))
    for mesh in meshes:
        corners = mesh.vertices[mesh.triangles]
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-30)
        file.write(_records(len(corners), "3<f4,(3,3)<f4,<u2", normals, corners, 0))


def _records(count: int, layout: str, *columns: object) -> bytes:
    records = np.zeros(count, layout)
    for index, column in enumerate(columns):
        records[f"f{index}"] = column
    return records.tobytes()
