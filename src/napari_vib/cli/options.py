"""Options that several commands share."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import BadParameter, Option

if TYPE_CHECKING:
    from ..model import Neuropils, Transform

Size = tuple[float, float, float] | None


def _positive(size: Size) -> Size:
    if size and not all(0 < length < math.inf for length in size):
        raise BadParameter("give three sizes above 0, in µm")
    return size


def _size(flag: str, whose: str) -> Any:
    return Option(
        flag, metavar="X Y Z", callback=_positive, help=f"{whose} voxel size in µm, instead of the file's."
    )


Output = Annotated[Path, Option("--output", "-o", help="The file to write. It replaces an earlier output.")]
Channel = Annotated[int, Option(help="The channel with the neuropil stain, counted from 1.")]
VoxelSize = Annotated[Size, _size("--voxel-size", "The")]
TemplateVoxelSize = Annotated[Size, _size("--template-voxel-size", "The template's")]
FlipZ = Annotated[bool, Option("--flip-z", help="The stack was scanned from the bottom up.")]
TemplateFlipZ = Annotated[
    bool, Option("--template-flip-z", help="The template was scanned from the bottom up.")
]
Names = Annotated[Path | None, Option(metavar="TABLE", help="A table of the labels' values and names.")]
AsLabels = Annotated[bool, Option("--labels", help="The input is a label field, though it holds no names.")]
Reference = Annotated[Path | None, Option(metavar="IMAGE", help="For a CMTK registration: its template.")]
Floating = Annotated[Path | None, Option(metavar="IMAGE", help="For a CMTK registration: its specimen.")]
AcceptDoubtful = Annotated[
    bool, Option("--accept-doubtful", help="Go on with a doubtful fit, once you have looked at its picture.")
]
AsJson = Annotated[bool, Option("--json", help="Print JSON, for scripts.")]


def names_in(table: Path | None) -> "Neuropils | None":
    from .. import io

    return io.read_names(table) if table else None


def transform_in(path: Path, floating: Path | None, reference: Path | None) -> "Transform":
    from .. import io

    own, templates = (io.describe(image).grid if image else None for image in (floating, reference))
    return io.read_transform(path, floating=own, reference=templates)


def how_to_read(voxel_size: Size, flip_z: bool = False) -> dict[str, Any]:
    """People give x, y, z, as Fiji shows it; arrays are z, y, x."""
    return {"voxel_size": voxel_size and voxel_size[::-1], "flip_z": flip_z}
