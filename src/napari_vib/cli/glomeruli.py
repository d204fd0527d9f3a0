"""Commands for calcium movies."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from ..errors import VibError
from .options import Names, Output, names_in
from .terminal import progress_bar

Atlas = Annotated[Path | None, Option(metavar="LABELS", help="Named glomeruli, flat or in 3D.")]
Side = Annotated[str, Option(help="From where the atlas is seen: front, back, top, bottom, left or right.")]


def glomeruli(
    movie: Path,
    folder: Annotated[Path, Option("--output", "-o", help="The folder for map.nrrd and traces.csv.")],
    atlas: Atlas = None,
    side: Side = "front",
    pin: Annotated[
        list[str] | None, Option(metavar="VALUE=NAME", help="Fix a name; repeat it for more.")
    ] = None,
    scores: Annotated[Path | None, Option(metavar="CSV", help="A scoring matrix from 'pool'.")] = None,
    diameter: Annotated[float | None, Option(min=2, help="A glomerulus's usual one, in pixels.")] = None,
    baseline: Annotated[
        int | None, Option(min=1, help="The first frames, at rest; a tenth if left out.")
    ] = None,
    channel: Annotated[int, Option(help="Counted from 1.")] = 1,
    names: Names = None,
) -> None:
    """Map the glomeruli of a calcium movie, name them, and write their traces."""
    from .. import io
    from ..glomeruli import Scores, find_glomeruli, name_glomeruli, outputs, seen_from

    pins = [text.partition("=") for text in pin or ()]
    if not all(value.isdecimal() and name for value, _, name in pins) or ((pin or scores) and not atlas):
        raise BadParameter("pins look like 3=T1-17; they and scores need --atlas", param_hint="--pin")
    for name in outputs.FILES:
        io.refuse_overwriting(folder / name, [movie, atlas, scores, names])
    view = seen_from(io.read_labels(atlas, names=names_in(names)), side) if atlas else None
    matrix, fixed = Scores.load(scores) if scores else None, {int(value): name for value, _, name in pins}
    outputs.check_folder(folder, fixed)
    with progress_bar("Mapping"):
        found = find_glomeruli(io.read_movie(movie, channel=channel), diameter=diameter, baseline=baseline)
        try:
            naming = name_glomeruli(found.map, view, pins=fixed, scores=matrix) if view else None
        except VibError as error:
            outputs.save(folder, found)
            raise VibError(f"{error} The map is saved without names.") from None
        outputs.save(folder, found, naming, fixed)
    print(f"{len(found.map.neuropils)} glomeruli are in {folder}.")


def pool(
    folders: Annotated[
        list[Path], Argument(metavar="FOLDER...", help="From 'glomeruli', one for each animal.")
    ],
    output: Output,
    learn: Annotated[
        Path | None, Option(metavar="CSV", help="Also learn a scoring matrix from the maps.")
    ] = None,
    atlas: Atlas = None,
    side: Side = "front",
    names: Names = None,
) -> None:
    """Gather several animals' responses into one table."""
    from .. import io
    from ..glomeruli import learn_scores, outputs, seen_from

    if bool(learn) != bool(atlas):
        raise BadParameter("give both", param_hint="--learn and --atlas")
    io.refuse_overwriting(output, [atlas, names])
    outputs.pool(folders, output)
    if learn and atlas:
        io.refuse_overwriting(
            learn, [atlas, names, output, *(one / name for one in folders for name in outputs.FILES)]
        )
        view = seen_from(io.read_labels(atlas, names=names_in(names)), side)
        learn_scores((io.read_labels(folder / outputs.MAP) for folder in folders), view).save(learn)
