import csv
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial import KDTree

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


def neurite(shape, seed=0, spacing=(1, 0.5, 0.5)):
    """A noisy stack with one winding line along x, and that line in voxels."""
    rng, along = np.random.default_rng(seed), np.linspace(0, 1, 8 * shape[2])
    waves = [0.5 + 0.3 * np.sin(along * rng.uniform(5, 9) + rng.uniform(0, 6)) for _ in range(2)]
    path = np.transpose([*waves, 0.05 + 0.9 * along]) * shape
    image = rng.integers(0, 25, shape, np.uint8)
    near = np.rint(path[::4, None]).astype(int) + np.indices((7, 7, 7)).reshape(3, -1).T - 3
    voxels = np.unique(near.reshape(-1, 3), axis=0).clip(0, np.subtract(shape, 1))
    glow = np.exp(-(KDTree(path).query(voxels)[0] ** 2) / 2.5) * (80 + 40 * np.sin(voxels[:, 2] / 5))
    image[tuple(voxels.T)] += rng.poisson(glow).astype(np.uint8)
    return vib.Stack(image, vib.Grid(shape, spacing)), path
