"""Commands that work on single files, with no study."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from .options import (
    AsJson,
    Channel,
    FlipZ,
    Names,
    Output,
    TemplateFlipZ,
    TemplateVoxelSize,
    VoxelSize,
    how_to_read,
    names_in,
)
from .terminal import progress_bar

AsLabels = Annotated[bool, Option("--labels", help="The input is a label field, though it holds no names.")]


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


def register(
    stack: Path,
    template: Annotated[Path, Option(metavar="IMAGE", help="The standard brain's stain.")],
    output: Output,
    method: Annotated[str, Option(help="warp or affine.")] = "warp",
    channel: Channel = 1,
    voxel_size: VoxelSize = None,
    flip_z: FlipZ = False,
    template_voxel_size: TemplateVoxelSize = None,
    template_flip_z: TemplateFlipZ = False,
) -> None:
    """Find the transform from a stack to a template, and save it as .npz."""
    from .. import io, registration

    if method not in registration.METHODS:
        raise BadParameter(f"choose one of {', '.join(registration.METHODS)}", param_hint="--method")
    io.refuse_overwriting(output, [stack, template])
    if output.suffix.lower() != ".npz":
        raise BadParameter("a transform's name ends in .npz", param_hint="--output")
    with progress_bar("Registering"):
        specimen = io.read_stack(stack, channel=channel, **how_to_read(voxel_size, flip_z))
        standard = io.read_template(template, channel, **how_to_read(template_voxel_size, template_flip_z))
        transform = registration.register(specimen, standard, method=method)
        io.write_transform(output, transform)
    print(f"{output}: fit {transform.fit:.2f}", registration.odd_size(transform, str(stack)))


def apply(
    transform: Path,
    source: Annotated[Path, Argument(metavar="IN")],
    output: Output,
    inverse: Annotated[bool, Option("--inverse", help="Carry from the template into the specimen.")] = False,
    labels: AsLabels = False,
    names: Names = None,
    voxel_size: VoxelSize = None,
    flip_z: FlipZ = False,
) -> None:
    """Carry a stack, labels, points (CSV) or a neuron (SWC) into the template."""
    from .. import io, registration

    mapping = io.read_transform(transform)
    mapping = mapping.inverse() if inverse else mapping
    if io.is_point_file(source):
        if voxel_size:
            raise BadParameter("points are in µm, and have no voxels", param_hint="--voxel-size")
        io.refuse_overwriting(output, [transform, source])
        io.carry_point_file(mapping, source, output)
        return
    io.check_output(output, [transform, source, names])
    with progress_bar("Carrying"):
        read: Any = io.read_labels if labels else io.read
        volume = read(source, names=names_in(names), **how_to_read(voxel_size, flip_z))
        io.write(output, registration.apply(mapping, volume))
