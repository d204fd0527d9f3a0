"""The job that registers one brain. Label and Register both list it, and so share its result."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ... import io
from ...errors import Unavailable, VibError
from ...io.files import file_name
from ...model import LabelField, Neuropils, Source
from ...registration import METHODS, odd_size, register
from ..jobs import Job, Result, StateOf
from ..study import Brain, Recording, Study
from . import prepare

POOR_FIT = 0.2  # labels can place a brain whose stain is like nothing in the template


@dataclass(frozen=True, eq=False)
class Registration:
    """One method onto one template. `other` is the template's name, unless it is the study's own."""

    study: Study
    template: Recording
    method: str
    scale: bool = False
    other: str = ""

    @property
    def title(self) -> str:
        return self.method + f" on {self.other}" * bool(self.other)

    @cached_property
    def key(self) -> str:
        return self.method + f"-on-{file_name(self.other)}" * bool(self.other)

    @property
    def task(self) -> str:
        return f"register-{self.key}"

    def transform(self, brain: str) -> Path:
        return self.study.layout.transform(brain, self.method, self.other)

    @cached_property
    def template_labels(self) -> Path | None:
        return self.study.own_labels(self.template)

    @cached_property
    def _template_inputs(self) -> dict[str, Path | None]:
        return {"template": self.template.stack, "template scissors": self.study.mask(self.template)}

    def job(self, brain: Brain, labelled: Job | None = None) -> Job:
        """`labelled` is the brain's job in the Label step, whose labels some methods need."""
        study, method = self.study, METHODS[self.method]
        inputs = {"stack": brain.stack, "scissors": study.mask(brain), **self._template_inputs}
        settings: dict[str, Any] = {
            "version": method.version,
            "channel": study.channel,
            "template_settings": self.template.options,
            "voxel size": brain.voxel_size_xyz,
            "scan direction": brain.flip_z,
        }
        clicked = method.uses_landmarks and bool(brain.landmarks and self.template.landmarks)
        needs_labels, own = method.needs_labels and not clicked, study.own_labels(brain)
        uses_own = bool(
            own
            and self.template_labels
            and (needs_labels or (io.file_of(own).exists() and io.file_of(self.template_labels).exists()))
        )
        needs = [labelled] if labelled and needs_labels and not own else []
        if uses_own or needs:
            inputs |= {"labels": own, "template labels": self.template_labels, "names": study.names}
        if clicked:
            settings["landmarks"] = brain.landmarks, self.template.landmarks
        if method.rigid:
            settings["scale"] = self.scale

        obstacle = ""
        if needs_labels and not (self.template_labels and (own or needs)):
            whose = brain.name if self.template_labels else "the template"
            obstacle = f"The method {self.method} needs the labels of {whose}. Label it, or choose warp."

        def work(_: StateOf) -> Result:
            if obstacle:
                raise VibError(obstacle)
            return self._register(brain, self._labels(brain, needs_labels) if uses_own or needs else {})

        activity = f"Registering {brain.name}" + f" by {self.title}" * (self.key != "warp")
        earlier = [*prepare.jobs_for(study, [brain, self.template]), *needs]
        return Job(self.task, brain.name, activity, work, inputs, settings, earlier, obstacle=obstacle)

    def _labels(self, brain: Brain, needed: bool) -> dict[str, LabelField | None]:
        study = self.study
        try:
            own, wanted = (
                study.read_labels(study.labels_of(brain), brain),
                study.read_template_labels(self.template),
            )
        except VibError as error:
            if needed or isinstance(error, Unavailable):
                raise
            return {}  # the Label step reports that
        # Automatic labels came from the warp, so they can neither guide nor judge a fit by grey values.
        hers = (one for one in own.neuropils if own.provenance_of(one.value).source != Source.AUTOMATIC)
        return {
            "labels": own if needed else replace(own, neuropils=Neuropils(hers)),
            "template_labels": wanted,
        }

    def _register(self, brain: Brain, labels: dict[str, Any]) -> Result:
        study, path = self.study, self.transform(brain.name)
        marked = METHODS[self.method].uses_landmarks and self.template.landmarks
        transform = register(
            study.read_stack(brain, study.channel),
            study.read_template(self.template),
            method=self.method,
            landmarks=brain.landmark_places() if marked else None,
            template_landmarks=self.template.landmark_places() if marked else None,
            scale=self.scale,
            **labels,
        )
        io.write_transform(path, transform)
        fit, overlap = transform.fit or 0, transform.overlap
        notes = {"fit": round(fit, 3), "overlap": overlap and round(overlap, 3), "summary": f"fit {fit:.2f}"}
        unlike = (
            f"The stain of {brain.name} is unlike the template's (fit {fit:.2f}). Check the stain channel."
        )
        return Result(
            [path], notes | {"caution": unlike if fit < POOR_FIT else odd_size(transform, brain.name)}
        )
