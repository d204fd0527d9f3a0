"""Commands that work on a study."""

import json
import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

from ..errors import VibError
from .options import AsJson, Channel, FlipZ, Names, TemplateFlipZ, TemplateVoxelSize, VoxelSize
from .terminal import progress_bar, tell_terms

if TYPE_CHECKING:
    from ..protocol import Study
    from ..protocol.jobs import Job, State

Stacks = Annotated[list[Path], Argument(metavar="STACK...", help="Stacks, or folders of them.")]
Standard = Annotated[
    str | None, Option(metavar="NAME", help="A published template: JRC2018, or a BrainGlobe atlas's folder.")
]
Group = Annotated[str, Option(help="The stacks' group, such as their genotype.")]


def open_window(study: Annotated[Path | None, Argument()] = None) -> None:
    """Open napari with the Protocol dock."""
    from ..protocol import Study

    opened = Study.open(study) if study else None
    if obstacle := _why_no_window():
        raise VibError(obstacle)
    from ..widgets.window import launch

    launch(opened)


def demo(
    folder: Annotated[Path, Argument()] = Path("vib-demo"),
    no_gui: Annotated[bool, Option("--no-gui", help="Do not open napari.")] = False,
) -> None:
    """Make a study of synthetic fly brains, run it, and show it."""
    from ..protocol.demo import demo_study

    with progress_bar("Making synthetic brains"):
        study = demo_study(folder)
    print(f"Made {len(study.brains)} synthetic brains in {study.folder}")
    _run(study)
    if no_gui:
        return
    if obstacle := _why_no_window():
        print(obstacle)
        return
    from ..widgets.window import launch

    launch(study, step="label")


def init(
    study: Path,
    stacks: Stacks,
    template: Annotated[
        tuple[Path, Path] | None, Option(metavar="IMAGE LABELS", help="The standard brain.")
    ] = None,
    standard: Standard = None,
    names: Names = None,
    channel: Channel = 1,
    group: Group = "",
    voxel_size: VoxelSize = None,
    flip_z: FlipZ = False,
    template_voxel_size: TemplateVoxelSize = None,
    template_flip_z: TemplateFlipZ = False,
) -> None:
    """Make a study. The stacks stay where they lie."""
    from ..protocol import Recording, create_study
    from ..protocol.fiji_vib import vib_folder

    if template and standard:
        raise BadParameter("give only one of them", param_hint="--template and --standard")
    if not (template or standard or any(map(vib_folder, stacks))):
        raise BadParameter("give one of them", param_hint="--template or --standard")
    own = template and Recording(
        stack=template[0], labels=template[1], voxel_size_xyz=template_voxel_size, flip_z=template_flip_z
    )
    settings: dict[str, Any] = {"group": group, "voxel_size_xyz": voxel_size, "flip_z": flip_z}
    tell_terms(standard)
    with progress_bar("Making the study"):
        made = create_study(
            study, stacks, template=own, standard=standard, names=names, channel=channel, **settings
        )
    _tell_added(made)


def add(
    study: Path,
    stacks: Annotated[
        list[Path] | None, Argument(metavar="STACK...", help="Stacks, or folders of them.")
    ] = None,
    group: Annotated[str | None, Option(help="The stacks' group, such as their genotype.")] = None,
    column: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUE", help="A column of your own, such as sex=f. Repeatable."),
    ] = None,
    table: Annotated[
        Path | None, Option(help="A table with the column 'brain', and columns of your own.")
    ] = None,
    names: Names = None,
    voxel_size: VoxelSize = None,
    flip_z: Annotated[bool | None, Option(help="Whether they were scanned from the bottom up.")] = None,
) -> None:
    """Add stacks, or change the settings of added ones."""
    from ..protocol import Study, add_files, choose_names, read_columns, set_columns
    from ..protocol.intake import files_in

    settings = {"group": group, "voxel_size_xyz": voxel_size, "flip_z": flip_z}
    if (column or group is not None) and not stacks:
        raise BadParameter("name the stacks that it is for", param_hint="--column or --group")
    with Study.editing(study) as opened:
        add_files(
            opened, stacks or [], **{key: value for key, value in settings.items() if value is not None}
        )
        given = set(files_in(stacks or []))
        for brain in (brain for brain in opened.brains if brain.stack in given):
            set_columns(brain, _pairs(column or [], "--column"))
        if table:
            read_columns(opened, table)
        if names:
            choose_names(opened, names)
    _tell_added(opened)


def remove(study: Path, brains: Annotated[list[str], Argument(metavar="BRAIN...")]) -> None:
    """Take brains out of a study, by name. No file is deleted."""
    from ..protocol import Study, remove_brains

    with Study.editing(study) as opened:
        remove_brains(opened, [opened.brain(name).name for name in brains])
    _tell_added(opened)


def set_parameters(
    study: Path,
    parameters: Annotated[list[str] | None, Argument(metavar="STEP.NAME=VALUE...")] = None,
    template: Annotated[
        tuple[Path, Path] | None, Option(metavar="IMAGE LABELS", help="A new template.")
    ] = None,
    standard: Standard = None,
    other_template: Annotated[
        list[Path] | None,
        Option(metavar="IMAGE", help="One more to compare with; IMAGE_labels is found beside it."),
    ] = None,
    no_other_templates: Annotated[bool, Option("--no-other-templates", help="Drop those.")] = False,
) -> None:
    """Change the steps' parameters or the templates, and list the parameters."""
    from .. import protocol

    tell_terms(standard)
    with progress_bar("Changing the study"), protocol.Study.editing(study) as opened:
        if standard:
            protocol.choose_standard(opened, standard)
        for key, text in _pairs(parameters or [], "STEP.NAME=VALUE").items():
            protocol.set_parameter(opened, key, text)
        if template:
            protocol.choose_template(opened, template[0])
            protocol.choose_template_labels(opened, template[1])
            opened.read_template_labels()
        if no_other_templates:
            opened.other_templates = []
        for image in other_template or []:
            protocol.add_template(opened, image)
    for step in protocol.STEPS:
        for name, value in step.parameters(opened):
            text = (
                ",".join(value)
                if isinstance(value, list)
                else str(value).lower()
                if isinstance(value, bool)
                else value
            )
            print(f"{step.name}.{name}={text}")


def standard(
    study: Path,
    on: Annotated[str, Option(help="Its shape: mean, typical, or a brain's name.")] = "mean",
    group: Annotated[str | None, Option(help="From this group only.")] = None,
    relabel: Annotated[
        bool, Option("--relabel", help="Label it automatically, not by the brains' majority.")
    ] = False,
    use: Annotated[bool, Option("--use", help="Make it the study's template.")] = False,
) -> None:
    """Build a standard brain from a study's brains."""
    from ..protocol import Study, make_standard

    with progress_bar("Building a standard"):
        built = make_standard(Study.open(study), on=on, group=group, relabel=relabel)
    if use:
        with Study.editing(study) as opened:
            opened.template = built.template
    print(f"{built.template.stack}: from {len(built.brains)} brains; the most typical is {built.typical}")


def run(
    study: Path,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="A Dask scheduler, whose workers do the work.")
    ] = None,
    jobs: Annotated[
        int | None, Option(min=1, help="The most at once. By default, as cores and memory allow.")
    ] = None,
) -> None:
    """Label, register, average and measure whatever is out of date."""
    from ..protocol import Study

    _run(Study.open(study), scheduler=scheduler, jobs=jobs)


def status(study: Path, as_json: AsJson = False) -> None:
    """Show each brain's state."""
    from .. import protocol
    from ..protocol.jobs import Plan

    opened = protocol.Study.open(study)
    plan = Plan(opened)
    found = protocol.status(opened, plan=plan)
    due = [job for step in protocol.STEPS for job in plan.jobs(step) if found.of_job(job).stage != "done"]
    foreseen = protocol.preflight(plan, due) if due else []

    def plain(states: dict[str, "State"]) -> dict[str, Any]:
        return {
            step: {"state": state.stage, "reason": state.reason, **state.notes}
            for step, state in states.items()
        }

    if as_json:
        brains = [
            {"name": one.name, "group": one.group, "steps": plain(found.brains[one.name])}
            for one in opened.brains
        ]
        print(
            json.dumps(
                {
                    "up_to_date": found.up_to_date,
                    "brains": brains,
                    "results": plain(found.shared),
                    "obstacles": foreseen,
                }
            )
        )
        return
    steps = [step.name for step in protocol.STEPS]
    rows = {"": {step: step for step in steps}}
    for name, states in (*found.brains.items(), ("(all brains)", found.shared)):
        rows[name] = {step: state.summary for step, state in states.items()}
    width = max(map(len, rows))
    for name, cells in rows.items():
        print(f"{name:{width}}  " + "".join(f"{cells.get(step, '-'):16}" for step in steps).rstrip())
    for name, states in (*found.brains.items(), ("(all brains)", found.shared)):
        if stale := [state.reason for state in states.values() if state.stage == "stale"]:
            print(f"{name}: {stale[0]}")
    for problem in dict.fromkeys([*found.problems, *foreseen]):
        print(problem)


def _run(study: "Study", **options: Any) -> None:
    from .. import protocol

    def tell(job: "Job", state: "State") -> None:
        print(f"{job.activity}: {state.summary}", flush=True)

    def foresee(problems: list[str]) -> None:
        print(
            "These will fail. The rest is run; to repair them first, press Ctrl+C.",
            *problems,
            sep="\n  ",
            flush=True,
        )

    with progress_bar("Checking the study"):
        found = protocol.run(study, foreseen=foresee, finished=tell, **options)
    if found.jobs["measure-report", None].stage == "done":
        print(f"The report is {study.layout.report}")
    for caution in found.cautions:
        print(caution)
    if found.problems:
        raise VibError("\n".join(found.problems))


def export(
    study: Path,
    folder: Path,
    ending: Annotated[
        str, Option("--as", help="The format's ending, such as .am, .seg.nrrd or .obj.")
    ] = ".am",
    stacks: Annotated[bool, Option("--stacks", help="Each brain's stain too.")] = False,
) -> None:
    """Write every brain's labels for another program."""
    from ..protocol import Study, export_labels

    with progress_bar("Exporting"):
        written = export_labels(Study.open(study), folder, f".{ending.lower().lstrip('.')}", stacks=stacks)
    print(f"{folder} has {len(written)} new files.")


def _pairs(words: list[str], hint: str) -> dict[str, str]:
    if not all("=" in word for word in words):
        raise BadParameter("write each like name=value", param_hint=hint)
    return dict(word.partition("=")[::2] for word in words)


def _tell_added(study: "Study") -> None:
    from ..protocol.intake import obstacles

    print(f"{study.folder} has {len(study.brains)} brain{'s' * (len(study.brains) != 1)}.")
    for message in obstacles(study).values():
        print(message, file=sys.stderr)


def _why_no_window() -> str | None:
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        return (
            "There is no screen, so napari cannot open here. On a desktop, 'napari-vib STUDY' shows a study."
        )
    if not any(map(find_spec, ("PyQt6", "PySide6", "PyQt5"))):
        return "napari needs Qt to open a window. Install napari-vib with its extra: pip install '.[all]'."
    return None
