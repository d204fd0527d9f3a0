"""Progress and cancelling, for any computation, without an argument in every signature."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")
Listener = Callable[[float, str], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


class Cancelled(BaseException):
    """Raised by a listener to stop the work. Like Ctrl+C, it passes `except Exception`."""


@contextmanager
def watch(listener: Listener) -> Iterator[None]:
    """Call `listener(fraction, activity)` as this thread's work goes on."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report(fraction: float, activity: str = "") -> None:
    if listener := _listener.get():
        listener(fraction, activity)


@contextmanager
def part(start: float, stop: float, activity: str = "") -> Iterator[None]:
    """Count the enclosed work as the stretch from `start` to `stop` of the work around it."""
    outer = _listener.get()
    if outer is None:
        yield
        return
    with watch(lambda fraction, inner: outer(start + fraction * (stop - start), activity or inner)):
        report(0)
        yield


def two_at_a_time(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """The results in order. A second thread fills the gaps in work that cannot always use all cores."""
    outer, fractions = _listener.get(), [0.0] * len(items)

    def run(index: int) -> R:
        def listen(fraction: float, activity: str) -> None:
            fractions[index] = fraction
            if outer:
                outer(sum(fractions) / len(items), activity)

        with watch(listen):
            return work(items[index])

    if len(items) == 1:
        return [run(0)]
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(run, range(len(items))))


def in_parts(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """The results in order. Each item counts as an equal `part` of the work."""
    results = []
    for done, item in enumerate(items):
        with part(done / len(items), (done + 1) / len(items)):
            results.append(work(item))
    return results


def each(items: Sequence[T]) -> Iterator[T]:
    """The items, with a report before each."""
    for done, item in enumerate(items):
        report(done / len(items))
        yield item
