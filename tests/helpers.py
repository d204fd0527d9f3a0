import csv
from pathlib import Path

import numpy as np
import pytest

import napari_vib as vib
from napari_vib.registration import carry_labels, carry_stack

SHARED = Path(__file__).resolve().parents[2] / "shared"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the reference data are not beside the project")


def dice(found, truth):
    """The mean over the truth's labels."""
    inside = (found > 0) | (truth > 0)
    found, truth = found[inside], truth[inside]
    overlaps = [(found == value, truth == value) for value in np.unique(truth[truth > 0])]
    return np.mean([2 * (a & b).sum() / (a.sum() + b.sum()) for a, b in overlaps])


def binned(volume):
    carry = carry_stack if isinstance(volume, vib.Stack) else carry_labels
    return carry(vib.Transform(volume.grid, volume.grid.binned(2)), volume)


def points_in(labels, count=500):
    voxels = np.argwhere(labels.data)
    return labels.grid.to_world(voxels[np.random.default_rng(0).integers(len(voxels), size=count)])


def rows_of(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def results(study):
    folder = study.layout.results
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
