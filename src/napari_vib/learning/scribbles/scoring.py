"""The paper's two measures of a result: how right it is, and where its objects lie."""

import numpy as np

from ...errors import VibError
from ...model import LabelField

_MOST_CLUSTERED = 100_000  # voxels


def performance_index(result: LabelField, test: LabelField) -> dict[str, float]:
    """For each class of the test labels: (right − wrong) / all of its voxels there, from −1 to 1."""
    data, found = test.fitted_to(result.grid, "the labelled image").data, {}
    by_name = any(one.named for one in result.neuropils)
    for one in test.neuropils:
        own = (
            result.neuropils.find(one.name)
            if one.named and by_name
            else result.neuropils.with_value(one.value)
        )
        if len(given := result.data[data == one.value]):
            found[one.name] = 2 * float(np.mean(given == own.value)) - 1 if own else -1.0
    if not found:
        raise VibError(f"{test.name} has no labels to test against. Paint some in each class.")
    return found


def centres(labels: LabelField, name: str, count: int) -> np.ndarray:
    """Of `count` objects of one class, by k-means: z, y, x in µm, from left to right."""
    from sklearn.cluster import KMeans  # slow to import

    own = labels.neuropils.find(name)
    voxels = np.flatnonzero(labels.data == own.value) if own else np.zeros(0, int)
    if not 1 <= count <= len(voxels):
        raise VibError(
            f"{labels.name} has no {count} objects of a class '{name}'. Choose another class, or fewer."
        )
    chosen = np.random.default_rng(0).choice(voxels, min(len(voxels), _MOST_CLUSTERED), replace=False)
    points = labels.grid.to_world(np.transpose(np.unravel_index(chosen, labels.grid.shape)))
    found = KMeans(count, n_init=5, random_state=0).fit(points).cluster_centers_
    return found[np.argsort(found[:, 2])]
