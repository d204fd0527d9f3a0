"""Filtering a stack block by block, so that the working memory does not grow with it."""

from collections.abc import Callable
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from .. import progress

Box = tuple[slice, ...]


class Filter(NamedTuple):
    """`work` takes and returns a float32 block. A voxel's result depends on those within `reach` of it."""

    work: Callable[[np.ndarray], np.ndarray]
    reach: tuple[int, ...]
    block: tuple[int, ...] = (96, 256, 256)


def in_blocks(filter: Filter, image: np.ndarray, planes: slice = slice(None)) -> np.ndarray:
    """The filtered `planes`, as float32. Blocks overlap by the filter's reach, so they leave no seams."""
    first, last, _ = planes.indices(len(image))
    out = np.empty((last - first, *image.shape[1:]), np.float32)
    spans = (first, last), (0, image.shape[1]), (0, image.shape[2])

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

    pieces = (_pieces(*span, longest) for span, longest in zip(spans, filter.block, strict=True))
    progress.two_at_a_time(fill, list(product(*pieces)))
    return out


def _pieces(start: int, stop: int, longest: int) -> list[slice]:
    count = -(-(stop - start) // longest)
    return [slice(*ends) for ends in pairwise(start + (stop - start) * n // count for n in range(count + 1))]
