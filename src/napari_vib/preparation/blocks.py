"""Filtering a stack block by block, so that the working memory does not grow with it."""

from collections.abc import Callable
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from .. import progress

Box = tuple[slice, ...]
_LEAST_COST = 1, 1, 8  # of a cut, in voxels; short rows are slow


class Filter(NamedTuple):
    """`work` takes and returns a float32 block. A voxel's result depends on those within `reach` of it."""

    work: Callable[[np.ndarray], np.ndarray]
    reach: tuple[int, ...]
    voxels: int = 10_000_000  # of a block with its overlap


def in_blocks(filter: Filter, image: np.ndarray, planes: slice = slice(None)) -> np.ndarray:
    """The filtered `planes`, as float32. Blocks overlap by the filter's reach, so they leave no seams."""
    first, last, _ = planes.indices(len(image))
    out = np.empty((last - first, *image.shape[1:]), np.float32)

    def fill(box: Box) -> None:
        progress.report(0)
        wide = tuple(
            slice(max(at.start - far, 0), at.stop + far) for at, far in zip(box, filter.reach, strict=True)
        )
        inner = tuple(
            slice(at.start - by.start, at.stop - by.start) for at, by in zip(box, wide, strict=True)
        )
        done = filter.work(np.array(image[wide], np.float32))
        out[box[0].start - first : box[0].stop - first, *box[1:]] = done[inner]
        progress.report(1)

    progress.two_at_a_time(fill, blocks_of(filter, image.shape, planes))
    return out


def blocks_of(filter: Filter, shape: tuple[int, ...], planes: slice = slice(None)) -> list[Box]:
    """Cut where the overlap costs least, which is seldom along z for a microscope's long blur."""
    first, last, _ = planes.indices(shape[0])
    spans, counts, reach = np.array([last - first, *shape[1:]]), np.ones(3, int), np.array(filter.reach)
    while np.minimum((lengths := -(-spans // counts)) + 2 * reach, shape).prod() > filter.voxels:
        if (worth := (lengths - 1) / (reach + _LEAST_COST)).max() < 1:  # a block would be nearly all overlap
            break
        counts[worth.argmax()] += 1
    pieces = (
        [slice(*ends) for ends in pairwise(start + span * n // count for n in range(count + 1))]
        for start, span, count in zip((first, 0, 0), spans.tolist(), counts.tolist(), strict=True)
    )
    return list(product(*pieces))
