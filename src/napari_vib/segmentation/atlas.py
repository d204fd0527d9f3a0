"""Carrying a labelled brain's neuropils onto another."""

from dataclasses import dataclass, replace

from .. import progress
from ..model import LabelField, Provenance, Source, Stack, Transform
from ..numerics.census import census
from ..registration import carry_labels, register
from .presence import presence


@dataclass(frozen=True)
class Atlas:
    """A stain, in the first channel of `image`, with its labels."""

    image: Stack
    labels: LabelField

    def __post_init__(self) -> None:
        object.__setattr__(self, "labels", self.labels.fitted_to(self.image.grid, self.image.name))


def segment(stack: Stack, atlas: Atlas, *, transform: Transform | None = None) -> LabelField:
    """The atlas's neuropils on the first channel of `stack`; those that it lacks are marked absent.

    `transform`, from the stack to the atlas, is found by `register` unless given.
    """
    registering = 0 if transform else 0.7
    with progress.part(0, registering):
        transform = transform or register(stack, atlas.image)
    with progress.part(registering, 0.95):
        labels = carry_labels(transform.inverse(), atlas.labels, stack.grid)
    judged, found = presence(stack, atlas.image, atlas.labels, transform), census(labels.data)
    absent = Provenance(Source.ABSENT, complete=False)
    provenance = {}
    for neuropil in labels.neuropils:
        extent, verdict = found.get(neuropil.value), judged.get(neuropil.value)
        if extent and verdict and verdict.present:
            provenance[neuropil.value] = Provenance(Source.AUTOMATIC, verdict.complete)
            continue
        provenance[neuropil.value] = absent
        if extent:
            box = labels.data[extent.box]
            box[box == neuropil.value] = 0
    return replace(labels, provenance=provenance, name=f"The labels of {stack.name}")
