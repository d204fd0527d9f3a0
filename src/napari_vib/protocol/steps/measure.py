"""Each brain's volumes and pictures, and from them the table and the report."""

import json
from typing import Any

from pydantic import Field

from ...analysis import Volume, measure_volumes
from ...analysis.pictures import outlined_slices
from ...analysis.report import BrainReport, render_report
from ...io.files import atomic, read_text, write_text
from ...io.tables import write_table
from ...model import Neuropils
from ..jobs import Job, Result, Stage, StateOf, Step
from ..study import Brain, Entry, Study
from . import average, label, register


class Parameters(Entry):
    slices: int = Field(
        4, ge=1, le=24, title="Slices in the report", description="How many to show of each brain."
    )


def measured(study: Study, brain: str) -> dict[str, Any]:
    """The brain's part of the report, as its job last stored it."""
    part = _part(study, brain)
    return part | {"volumes": [Volume(*row) for row in part["volumes"]]}


def _part(study: Study, brain: str | None) -> Any:
    return json.loads(read_text(study.layout.measurements(brain), "a record"))


def _brain_job(study: Study, brain: Brain, labelled: Job, parameters: Parameters) -> Job:
    def work(_: StateOf) -> Result:
        brain.grid().require_voxel_size(str(brain.stack))
        labels = study.read_labels(study.labels_of(brain), brain)
        expected = template.neuropils if (template := study.read_template_labels()) else Neuropils()
        volumes = measure_volumes(labels, expected)
        pictures = outlined_slices(study.read_stack(brain, study.channel), labels, parameters.slices)
        colors = {one.name: one.color for one in (*expected, *labels.neuropils)}
        path = study.layout.measurements(brain.name)
        write_text(
            path,
            json.dumps(
                {
                    "volumes": volumes,
                    "pictures": pictures,
                    "grid": str(labels.grid),
                    "colors": colors,
                    "unreviewed": labels.unreviewed,
                }
            ),
        )
        return Result([path], {"summary": f"{sum(row.volume_um3 is not None for row in volumes)} neuropils"})

    inputs = {"template labels": study.own_labels(study.reference), "scissors": study.mask(brain)}
    settings = {"version": 1, "channel": study.channel, **parameters.model_dump()}
    return Job("measure", brain.name, f"Measuring {brain.name}", work, inputs, settings, needs=[labelled])


def _report_job(study: Study, per_brain: list[Job]) -> Job:
    fits, (averaging,) = register.STEP.jobs(study), average.STEP.jobs(study)
    settings = {
        "Template": study.reference.stack.name,
        "Stain channel": study.channel,
        "Registration": register.STEP.parameters(study).method,
    }

    def work(state_of: StateOf) -> Result:
        brains = {brain.name: BrainReport(brain.name, brain.group) for brain in study.brains}
        for job in (*fits, *per_brain):
            state, brain = state_of(job), brains[str(job.brain)]
            if state.stage != Stage.DONE:
                brain.problems = list(dict.fromkeys([*brain.problems, state.reason]))
            elif job.task == "measure":
                vars(brain).update(measured(study, brain.name))
            else:
                brain.fit, brain.caution = state.notes["fit"], state.notes["caution"]
        rows = [
            (one.name, one.group, *row._asdict().values()) for one in brains.values() for row in one.volumes
        ]
        write_table(study.layout.volumes, [("brain", "group", *Volume._fields), *rows])
        mean = _part(study, None) if state_of(averaging).notes.get("brains") else {}
        with atomic(study.layout.report) as file:
            file.writelines(
                text.encode() for text in render_report(study.title, list(brains.values()), mean, settings)
            )
        return Result([study.layout.volumes, study.layout.report])

    shown = {
        "version": 1,
        "title": study.title,
        "groups": [brain.group for brain in study.brains],
        **settings,
    }
    return Job(
        "measure-report",
        None,
        "Writing the report",
        work,
        settings=shown,
        gathers=[*fits, averaging, *per_brain],
    )


def _plan(study: Study, parameters: Parameters) -> list[Job]:
    brains = {brain.name: brain for brain in study.brains}
    per_brain = [_brain_job(study, brains[str(job.brain)], job, parameters) for job in label.STEP.jobs(study)]
    return [*per_brain, _report_job(study, per_brain)]


STEP = Step(
    "measure", "Measures each neuropil's volume, and writes the table and the report.", Parameters, _plan
)
