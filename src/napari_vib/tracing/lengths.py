"""How much of a neuron lies in each neuropil."""

import numpy as np

from ..errors import VibError
from ..model import LabelField, Neuron

OUTSIDE = "outside the neuropils"


def length_by_neuropil(neuron: Neuron, labels: LabelField) -> dict[str, float]:
    """In micrometres, the longest first. Both must be in one brain's space."""
    grid, ends = labels.grid, neuron.segments
    grid.require_voxel_size(labels.name)
    lengths = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1)
    pieces = np.clip(np.ceil(4 * lengths / min(grid.spacing)), 1, 4 * max(grid.shape)).astype(int)
    owner = np.repeat(np.arange(len(ends)), pieces)
    along = (np.arange(len(owner)) - (np.cumsum(pieces) - pieces)[owner] + 0.5) / pieces[owner]
    voxels = np.rint(
        grid.to_index(ends[owner, 0] + along[:, None] * (ends[:, 1] - ends[:, 0])[owner])
    ).astype(int)
    inside = ((voxels >= 0) & (voxels < grid.shape)).all(axis=1)
    if len(voxels) and inside.mean() < 0.5:
        raise VibError(
            f"Most of the neuron lies outside {labels.name}. Choose the labels of the brain that it is in, "
            "and check that it is given in micrometres."
        )
    values = np.zeros(len(voxels), int)
    values[inside] = labels.data[tuple(voxels[inside].T)]
    names, shares = {one.value: one.name for one in labels.neuropils}, (lengths / pieces)[owner]
    found = {
        names.get(value, OUTSIDE): float(shares[values == value].sum())
        for value in np.unique(values).tolist()
    }
    return dict(sorted(found.items(), key=lambda pair: -pair[1]))


def length_table(lengths: dict[str, float]) -> list[tuple[object, ...]]:
    return [("neuropil", "length_um"), *((name, round(length, 2)) for name, length in lengths.items())]
