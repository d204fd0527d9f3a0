"""Each brain's transform to the template."""

from typing import TYPE_CHECKING, Literal

from pydantic import Field

from ... import io
from ...registration import METHODS, odd_size, register
from ..jobs import Job, Result, StateOf, Step
from ..study import Brain, Entry, Study

if TYPE_CHECKING:
    Method = str
else:
    Method = Literal[tuple(METHODS)]


class Parameters(Entry):
    method: Method = Field(
        "warp", title="Method", description="warp also bends the brain; affine only stretches it."
    )


def fit_job(study: Study, brain: Brain, method: str) -> Job:
    def work(_: StateOf) -> Result:
        transform = register(study.read_stack(brain, study.channel), study.read_template(), method=method)
        path = study.layout.transform(brain.name, method)
        io.write_transform(path, transform)
        notes = {"fit": round(transform.fit or 0, 3), "summary": f"fit {transform.fit:.2f}"}
        return Result([path], notes | {"caution": odd_size(transform, brain.name)})

    return Job(
        f"register-{method}",
        brain.name,
        f"Registering {brain.name}",
        work,
        inputs={
            "stack": brain.stack,
            "scissors": study.mask(brain),
            "template": study.reference.stack,
            "template scissors": study.mask(study.reference),
        },
        settings={
            "version": 1,
            "channel": study.channel,
            "template_settings": study.reference.options,
            "voxel size": brain.voxel_size_xyz,
            "scan direction": brain.flip_z,
        },
    )


def _plan(study: Study, parameters: Parameters) -> list[Job]:
    return [fit_job(study, brain, parameters.method) for brain in study.brains]


STEP = Step("register", "Lays each brain on the template. Click a brain to see it there.", Parameters, _plan)
