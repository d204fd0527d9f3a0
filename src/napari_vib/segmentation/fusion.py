"""Several atlases' labels, fused: at each place, those that resemble the specimen most count most."""

from collections.abc import Sequence

import numpy as np

from ..numerics.interpolation import trilinear
from ..numerics.jit import in_slabs, kernel

_SHARPNESS = 4  # the power of the local correlation that an atlas's vote counts for
_NEIGHBOUR = 0.2  # what a vote from each of the six neighbouring voxels counts for


def fuse(
    labels: Sequence[np.ndarray], likeness: Sequence[np.ndarray], known: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The winning value at each voxel, and the share of votes against it, from 0 to 255.

    `likeness` holds, for each array of `labels`, a coarser map over the same box. `known[atlas, value]` says
    whether that atlas has the neuropil at all; if not, it has no say about it.
    """
    shape, weights = labels[0].shape, (np.stack(likeness).clip(0.05, 1) ** _SHARPNESS).astype(np.float32)
    fused, dissent = np.zeros(shape, labels[0].dtype), np.zeros(shape, np.uint8)
    in_slabs(_vote, shape, tuple(labels), weights, known, fused, dissent)
    return fused, dissent


@kernel
def _vote(
    start: int,
    stop: int,
    labels: tuple[np.ndarray, ...],
    likeness: np.ndarray,
    known: np.ndarray,
    fused: np.ndarray,
    dissent: np.ndarray,
) -> None:
    depth, height, width = fused.shape
    count = len(labels)
    sz, sy, sx = likeness.shape[1] / depth, likeness.shape[2] / height, likeness.shape[3] / width
    votes, weights = np.empty((count, 7), fused.dtype), np.empty(count)
    for z in range(start, stop):
        for y in range(height):
            for x in range(width):
                first, same = labels[0][z, y, x], True
                for atlas in range(1, count):
                    same &= labels[atlas][z, y, x] == first
                if same:
                    fused[z, y, x] = first
                    continue
                for atlas in range(count):
                    own, row = labels[atlas], votes[atlas]
                    weights[atlas] = trilinear(
                        likeness[atlas], (z + 0.5) * sz - 0.5, (y + 0.5) * sy - 0.5, (x + 0.5) * sx - 0.5
                    )
                    row[0], row[1], row[2] = (
                        own[z, y, x],
                        own[max(z - 1, 0), y, x],
                        own[min(z + 1, depth - 1), y, x],
                    )
                    row[3], row[4] = own[z, max(y - 1, 0), x], own[z, min(y + 1, height - 1), x]
                    row[5], row[6] = own[z, y, max(x - 1, 0)], own[z, y, min(x + 1, width - 1)]
                best, against = 0.0, 0.0
                for candidate in votes[:, 0]:
                    support = outside = possible = 0.0
                    for atlas in range(count if candidate else 0):
                        if known[atlas, candidate]:
                            for place in range(7):
                                weight = weights[atlas] * (_NEIGHBOUR if place else 1)
                                possible += weight
                                support += weight * (votes[atlas, place] == candidate)
                                outside += weight * (votes[atlas, place] == 0)
                    if support > outside and support / possible > best:
                        fused[z, y, x], best, against = candidate, support / possible, 1 - support / possible
                dissent[z, y, x] = 255 * against
