"""Commands that describe and convert files."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from .options import (
    AsJson,
    AsLabels,
    FlipZ,
    Names,
    VoxelSize,
    how_to_read,
    names_in,
)


def info(
    file: Path,
    as_json: AsJson = False,
    names: Names = None,
    voxel_size: VoxelSize = None,
    flip_z: FlipZ = False,
) -> None:
    """Describe a stack or a label field."""
    from .. import io

    header = io.describe(file, **how_to_read(voxel_size, flip_z))
    grid, neuropils = header.grid, io.neuropils_of(file, names_in(names))
    facts: dict[str, Any] = {
        "shape_zyx": grid.shape,
        "channels": header.channels,
        "time_points": header.time_points,
        "dtype": header.dtype.name,
        "voxel_size_um_zyx": grid.spacing if grid.calibrated else None,
        "origin_um_zyx": grid.origin,
        "direction_zyx": grid.direction,
        "neuropils": {neuropil.name: neuropil.value for neuropil in neuropils},
    }
    if as_json:
        print(json.dumps(facts))
        return
    print(f"{file}\n  {grid} (x, y, z), {header.dtype.name}")
    print(
        f"  channels: {header.channels}" + f", time points: {header.time_points}" * (header.time_points > 1)
    )
    print(f"  origin: {', '.join(f'{at:g}' for at in grid.origin[::-1])} µm" + " (LPS)" * grid.anatomical)
    for neuropil in neuropils:
        print(f"  {neuropil.value:5}  {neuropil.name}")


def convert(
    source: Annotated[Path, Argument(metavar="IN")],
    output: Annotated[Path, Argument(metavar="OUT")],
    names: Names = None,
    labels: AsLabels = False,
    voxel_size: VoxelSize = None,
    flip_z: Annotated[bool, Option("--flip-z", help="Reverse the order of the slices.")] = False,
) -> None:
    """Write a stack or labels in the format that OUT's ending names."""
    from .. import io
    from ..model import LabelField

    io.check_output(output, [source, names])
    read = io.read_labels if labels or output.name.lower().endswith(".seg.nrrd") else io.read
    volume = read(source, names=names_in(names), **how_to_read(voxel_size))
    if flip_z:
        data = volume.data[..., ::-1, :, :]
        volume = (
            volume.moved(data, volume.grid) if isinstance(volume, LabelField) else replace(volume, data=data)
        )
    io.write(output, volume)
