"""Each channel's mean over the registered brains."""

import json
import math
from pathlib import Path
from typing import Any

from pydantic import Field

from ... import io, progress
from ...analysis import Average
from ...analysis.pictures import outlined_slices
from ...errors import VibError
from ...io.files import write_text
from ...model import Grid, LabelField, Transform
from ...registration import carry_labels
from ..jobs import Job, Result, Stage, StateOf, Step
from ..study import Brain, Entry, Study
from . import register

_MOST_VOXELS = 2**31
_SLICES = 4


class Parameters(Entry):
    voxel_size: float = Field(
        0.0,
        ge=0,
        le=10_000,
        title="Voxel size (µm)",
        description="Of the average.",
        json_schema_extra={"zero": "As the template"},
    )
    equalise: bool = Field(
        False,
        title="Equalise brightness",
        description="Scale all brains to one brightness first. With mixed bit depths this is always done.",
    )


def _plan(study: Study, parameters: Parameters) -> list[Job]:
    fits, method = register.STEP.jobs(study), register.STEP.parameters(study).method

    def work(state_of: StateOf) -> Result:
        landed = [
            brain for brain, fit in zip(study.brains, fits, strict=True) if state_of(fit).stage == Stage.DONE
        ]
        return _average(
            study, {study.layout.transform(brain.name, method): brain for brain in landed}, parameters
        )

    outlines = study.own_labels(study.reference)
    inputs = {"template labels": outlines if outlines and outlines.is_file() else None}
    settings = {"version": 1, **parameters.model_dump()}
    return [Job("average", None, "Averaging", work, inputs, settings, gathers=fits)]


def _average(study: Study, brains: dict[Path, Brain], parameters: Parameters) -> Result:
    if not brains:
        return Result(notes={"brains": 0, "summary": "no brain fits"})
    headers = {path: io.describe(brain.stack) for path, brain in brains.items()}
    equalise = parameters.equalise or len({header.dtype.name for header in headers.values()}) > 1
    grid = _grid(study, parameters.voxel_size)
    channels = range(1, max(header.channels for header in headers.values()) + 1)
    outlines, shown = _outlines(study, grid), []
    for channel in channels:
        average = Average(grid, equalise=equalise)
        members = [path for path in brains if headers[path].channels >= channel]
        for index, path in enumerate(members):
            done = channel - 1 + index / len(members)
            with progress.part(done / len(channels), (done + 1 / len(members)) / len(channels)):
                average.add(
                    brains[path].read(channel), io.read_transform(path), study.read_cuts(brains[path])
                )
        mean = average.finish()
        io.write(study.layout.average(channel), mean)
        shown.append({"brains": len(members), "pictures": outlined_slices(mean, outlines, _SLICES)})
        del average, mean
    part: dict[str, Any] = {"equalised": equalise, "channels": shown}
    write_text(study.layout.measurements(None), json.dumps(part))
    files = [*map(study.layout.average, channels), study.layout.measurements(None)]
    return Result(
        files, {"brains": len(brains), "channels": len(channels), "summary": f"mean of {len(brains)}"}
    )


def _grid(study: Study, voxel_size: float) -> Grid:
    grid = study.reference.grid()
    grid = grid.with_spacing(voxel_size) if voxel_size else grid
    if math.prod(grid.shape) > _MOST_VOXELS:
        raise VibError(
            f"An average of {grid} is over the limit of {_MOST_VOXELS:,} voxels. Choose larger voxels."
        )
    return grid


def _outlines(study: Study, grid: Grid) -> LabelField | None:
    try:
        labels = study.read_template_labels()
    except VibError:  # the Label step reports that; the average does not need them
        return None
    return carry_labels(Transform(labels.grid, grid), labels) if labels and labels.grid != grid else labels


STEP = Step("average", "Averages each channel over the brains that fit the template.", Parameters, _plan)
