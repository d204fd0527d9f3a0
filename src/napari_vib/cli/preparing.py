"""Commands that prepare stacks and trace neurons."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from .options import Channel, Names, Output, VoxelSize, how_to_read, names_in
from .terminal import progress_bar


def correct(
    stack: Path,
    output: Output,
    depth: Annotated[bool, Option(help="Correct dimming with depth, in all channels.")] = True,
    even: Annotated[bool, Option("--even", help="Also even out the stain channel.")] = False,
    channel: Channel = 1,
    voxel_size: VoxelSize = None,
) -> None:
    """Correct dimming with depth, and an uneven stain."""
    _prepare(stack, output, voxel_size, stain=channel, depth=depth, even=even)


def denoise(
    stack: Path,
    output: Output,
    method: Annotated[str, Option(help="median, gaussian, low-pass, wavelet or diffusion.")] = "median",
    strength: Annotated[float, Option(help="About how many pixels the filter reaches.")] = 1,
    voxel_size: VoxelSize = None,
) -> None:
    """Reduce the noise of all channels."""
    _prepare(stack, output, voxel_size, denoise=method, strength=strength)


def deconvolve(
    stack: Path,
    output: Output,
    psf: Annotated[Path | None, Option(metavar="IMAGE", help="The image of one bead.")] = None,
    aperture: Annotated[float | None, Option(help="Instead, the objective's numerical aperture.")] = None,
    wavelength: Annotated[int | None, Option(help="With --aperture: in nm; 520 if left out.")] = None,
    index: Annotated[float | None, Option(help="With --aperture: the immersion's; 1.52 if left out.")] = None,
    method: Annotated[str, Option(help="richardson-lucy or wiener.")] = "richardson-lucy",
    iterations: Annotated[int | None, Option(help="15 if left out.")] = None,
    smoothing: Annotated[float, Option(help="Raise it if grains appear.")] = 1,
    voxel_size: VoxelSize = None,
) -> None:
    """Undo the microscope's blur in all channels."""
    if (psf is None) == (aperture is None):
        raise BadParameter("give one of them", param_hint="--psf or --aperture")
    optics = {"aperture": aperture, "wavelength": wavelength, "index": index, "iterations": iterations}
    given: dict[str, Any] = {key: value for key, value in optics.items() if value is not None}
    _prepare(stack, output, voxel_size, psf, deconvolve=method, smoothing=smoothing, **given)


def _prepare(
    path: Path, output: Path, size: Any, psf: Path | None = None, stain: int = 1, **choices: Any
) -> None:
    from pydantic import ValidationError

    from .. import io
    from ..preparation import Recipe, prepare

    try:
        recipe = Recipe(**choices)
    except ValidationError as error:
        key = str(error.errors()[0]["loc"][0])
        raise BadParameter(
            error.errors()[0]["msg"], param_hint="--method" if key.startswith("de") else f"--{key}"
        ) from None
    io.check_output(output, [path, psf])
    with progress_bar("Preparing"):
        stack = io.read_stack(path, **how_to_read(size))
        io.write(output, prepare(stack, recipe, stain=stain, psf=io.read_stack(psf) if psf else None))


def reshape(
    source: Annotated[Path, Argument(metavar="STACK")],
    output: Output,
    indices: Annotated[
        tuple[float, float],
        Option(metavar="IMMERSION MOUNTING", min=1, max=2, help="Refractive indices, to correct the z step."),
    ] = (1, 1),
    crop: Annotated[
        tuple[int, int, int, int, int, int] | None,
        Option(metavar="X X Y Y Z Z", help="The first voxel kept, from 0, and the first not kept."),
    ] = None,
    bin: Annotated[
        tuple[int, int, int], Option(metavar="X Y Z", help="Average this many voxels into one.")
    ] = (1, 1, 1),
    turn: Annotated[float, Option(help="Degrees, clockwise.")] = 0,
    flip: Annotated[str, Option(metavar="AXES", help="Such as x, or xz.")] = "",
    labels: Annotated[
        tuple[Path, Path] | None, Option(metavar="IN OUT", help="Labels that follow the stack.")
    ] = None,
    voxel_size: VoxelSize = None,
) -> None:
    """Correct the z step, crop, bin, turn and flip, in that order."""
    from .. import io, preparation

    how = preparation.Reshaping(
        indices[1] / indices[0], crop and (crop[4:], crop[2:4], crop[:2]), bin[::-1], turn, flip.lower()
    )
    for written in (output, *(labels or ())[1:]):
        io.check_output(written, [source, labels and labels[0]])
    if labels and labels[1].resolve() == output.resolve():
        raise BadParameter("give the labels a file of their own", param_hint="--labels")
    with progress_bar("Reshaping"):
        volume = io.read(source, **how_to_read(voxel_size))
        if labels:
            own = io.read_labels(labels[0], **how_to_read(voxel_size)).fitted_to(volume.grid, str(source))
            io.write(labels[1], preparation.reshape(own, how))
        io.write(output, preparation.reshape(volume, how))


def stitch(
    tiles: Annotated[list[Path], Argument(metavar="TILE...")], output: Output, voxel_size: VoxelSize = None
) -> None:
    """Join overlapping tiles, given in any order."""
    from .. import io, preparation

    io.check_output(output, tiles)
    with progress_bar("Stitching"):
        parts = [own for tile in tiles for own in io.stacks_in(tile)]
        mosaic = preparation.stitch([io.read_stack(part, **how_to_read(voxel_size)) for part in parts])
        io.write(output, mosaic.stack)
    for part, corner in zip(parts, mosaic.corners.tolist(), strict=True):
        print(f"{part} begins at x, y, z = {', '.join(map(str, corner[::-1]))}")


def trace(
    stack: Path,
    points: Annotated[
        list[Path], Argument(metavar="POINTS...", help="x, y, z in µm. Each further file is a branch.")
    ],
    output: Output,
    channel: Annotated[int, Option(help="The channel with the neuron, counted from 1.")] = 1,
    voxel_size: VoxelSize = None,
) -> None:
    """Trace a neurite through points, and save it as SWC."""
    from .. import io
    from ..tracing import Tracer

    io.refuse_overwriting(output, [stack, *points])
    tracer = Tracer(io.read_stack(stack, channel=channel, **how_to_read(voxel_size)))
    tracer.stack.grid.require_voxel_size(str(stack))
    for path in points:
        for number, point in enumerate(io.read_landmarks(path).values()):
            tracer = tracer.to(point, branch=number == 0)
    io.write_neuron(output, tracer.neuron)


def lengths(
    neuron: Path, labels: Path, output: Output, names: Names = None, voxel_size: VoxelSize = None
) -> None:
    """List an SWC neuron's length in each neuropil, as CSV."""
    from .. import io
    from ..io.tables import write_table
    from ..tracing.lengths import length_by_neuropil, length_table

    io.refuse_overwriting(output, [neuron, labels, names])
    field = io.read_labels(labels, names=names_in(names), **how_to_read(voxel_size))
    write_table(output, length_table(length_by_neuropil(io.read_neuron(neuron), field)))
