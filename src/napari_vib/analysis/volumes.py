"""Each neuropil's volume, measured in the brain's own space."""

from typing import NamedTuple

from ..model import LabelField, Neuropils, Source
from ..numerics.census import census

UNLABELLED = "unlabelled"


class Volume(NamedTuple):
    """The volume is None, not 0, if there is nothing to measure. `complete`: no part is missing."""

    neuropil: str
    volume_um3: float | None
    complete: bool
    source: str


def measure_volumes(labels: LabelField, expected: Neuropils | None = None) -> list[Volume]:
    """A row for each `expected` neuropil, under that list's spelling, and then for the labels' others."""
    labels.grid.require_voxel_size(labels.name)
    expected = expected or Neuropils()
    names = [one.name for one in expected] + [
        own.name for own in labels.neuropils if not expected.find(own.name)
    ]
    extents, rows = census(labels.data), []
    for name in names:
        value = own.value if (own := labels.neuropils.find(name)) else 0
        provenance, extent = labels.provenance_of(value), extents.get(value)
        if extent is None:
            absent = provenance.source == Source.ABSENT
            rows.append(Volume(name, None, False, Source.ABSENT.value if absent else UNLABELLED))
            continue
        cut_off = extent.touches_edge(labels.grid.shape)
        volume = float(f"{extent.voxels * labels.grid.voxel_volume:.9g}")
        rows.append(Volume(name, volume, provenance.complete and not cut_off, provenance.source.value))
    return rows
