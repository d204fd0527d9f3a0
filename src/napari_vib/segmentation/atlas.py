"""A labelled brain, and its fit to a specimen, stage by stage."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .. import progress
from ..model import LabelField, Neuropils, Stack, Transform
from ..model.matching import counterpart
from ..numerics.census import census, has_gaps
from ..numerics.filters import smooth
from ..registration import register
from ..registration.grey.matching import Match
from ..registration.grey.picture import Picture
from ..registration.grey.pyramid import Level, build_pyramid
from .deforming import deform
from .rigid import localize_neuropils
from .scene import Scene

_SEARCHED_VOXELS = 400_000
_FREEDOM_AFTER_WARP = 0.3


@dataclass(frozen=True)
class Atlas:
    """A stain, in the first channel of `image`, with its labels."""

    image: Stack
    labels: LabelField

    def __post_init__(self) -> None:
        object.__setattr__(self, "labels", self.labels.fitted_to(self.image.grid, self.image.name))


class Fit:
    """One atlas laid on one specimen. `transform` leads from the specimen to the atlas."""

    def __init__(
        self, stack: Stack, atlas: Atlas, *, warped: bool, transform: Transform | None = None
    ) -> None:
        self.atlas, self._warped, self.extents = atlas, warped, census(atlas.labels.data)
        self.transform = transform or register(stack, atlas.image, method="warp" if warped else "affine")
        self._unfinished: set[int] = set()
        self._levels = build_pyramid(stack, atlas.image)[1:]

    @cached_property
    def scene(self) -> Scene:
        """On the finest level."""
        return Scene(self._levels[-1], self.atlas.labels)

    @cached_property
    def seen(self) -> np.ndarray:
        """The specimen on the scene's voxels. Ask only once the transform is final."""
        return self.scene.seen(self.transform)

    @cached_property
    def match(self) -> Match:
        specimen = Picture(np.nan_to_num(self.seen, nan=-1e3), self.scene.grid)
        return Match(Level(self.scene.level.template, specimen), np.eye(4))

    @cached_property
    def likeness(self) -> Stack:
        """The local correlation, where there is structure to correlate."""
        total, weight = (
            smooth(part, 1.5)
            for part in (self.match.correlation * self.match.structure, self.match.structure)
        )
        return Stack((total + 0.025) / (weight + 0.05), self.scene.nodes)

    def drop_unfinished(self) -> None:
        """A neuropil that is cut off, or drawn only in some slices, would vote for its own absence."""
        labels = self.atlas.labels
        for value, extent in list(self.extents.items()):
            if has_gaps(labels.data, value, extent) or not labels.provenance_of(value).complete:
                self._unfinished.add(value)

    def values_in(self, neuropils: Neuropils) -> dict[int, int]:
        """By each value that has voxels in the atlas, that neuropil's value in another list."""
        pairs = ((one.value, counterpart(one.name, neuropils)) for one in self.atlas.labels.neuropils)
        return {
            value: other.value
            for value, other in pairs
            if other and value in self.extents.keys() - self._unfinished
        }

    def follow_edges(self, stages: Collection[str], variability: Mapping[int, float]) -> None:
        """`variability` is, by voxel value, how much more than others a neuropil's place varies."""
        usual = _FREEDOM_AFTER_WARP if self._warped else 1
        freedom = {value: usual * variability.get(value, 1) for value in self.extents}
        searched = int(np.argmin([abs(np.log(level.voxels / _SEARCHED_VOXELS)) for level in self._levels]))
        scenes = [*(Scene(level, self.atlas.labels) for level in self._levels[searched:-1]), self.scene]
        if "localize" in stages:
            with progress.part(0, 0.3):
                self.transform = localize_neuropils(scenes[0], self.transform, freedom)
        if "deform" in stages:
            for scene in scenes[-1:] if self._warped else scenes:
                with progress.part(*((0.5, 1) if scene is self.scene else (0.3, 0.5))):
                    self.transform = deform(scene, self.transform, freedom, warped=self._warped)
