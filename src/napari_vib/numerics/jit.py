"""How hot loops are compiled and spread over the cores.

Kernels are serial and release the GIL, and a pool of ordinary threads runs them on slabs. Numba's own
`parallel=True` would abort the process when a worker and a mouse tool enter it at once.
"""

import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

THREADS: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
_WORTH_A_THREAD = 60_000  # voxels; below this, waking a thread takes longer than the work
_FAST_MATH = {"arcp", "contract", "nsz", "reassoc"}  # NaN and infinity keep their meaning
_pool = ThreadPoolExecutor(THREADS, thread_name_prefix="napari-vib")

# Numba's cache watches only a kernel's own file, not the pieces that it takes from this one.
_PIECES = zlib.crc32(Path(__file__).with_name("interpolation.py").read_bytes())


def kernel(function: F) -> F:
    function.__qualname__ += f"_{_PIECES:x}"
    return cast(F, numba.njit(cache=True, nogil=True, fastmath=_FAST_MATH, error_model="numpy")(function))


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """A small piece of a kernel. Numba compiles it for whichever widths of number it is given."""
    return numba.njit(forceinline=True, fastmath=_FAST_MATH, error_model="numpy")(function)


def in_slabs(work: Callable[..., Any], shape: tuple[int, ...], *arguments: Any) -> None:
    """Call `work(start, stop, *arguments)` on slabs that together cover the first axis of `shape`.

    A kernel writes only its own planes and keeps sums per plane, so the number of threads never
    changes a result.
    """
    size = 1
    for length in shape:
        size *= length
    slabs = max(1, min(THREADS, shape[0], size // _WORTH_A_THREAD))
    own, *others = pairwise(shape[0] * slab // slabs for slab in range(slabs + 1))
    futures = [_pool.submit(work, *slab, *arguments) for slab in others]
    try:
        work(*own, *arguments)
    finally:
        wait(futures)
    for future in futures:
        future.result()
