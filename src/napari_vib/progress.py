"""Progress and cancelling, for any computation, without an argument in every signature."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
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


def each(items: Sequence[T]) -> Iterator[T]:
    """The items, with a report before each."""
    for done, item in enumerate(items):
        report(done / len(items))
        yield item
