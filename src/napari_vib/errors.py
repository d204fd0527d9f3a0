"""Failures that the user can repair."""

from collections.abc import Iterator
from contextlib import contextmanager


class VibError(Exception):
    """One line that names the file, the cause and the repair. It is shown without a traceback."""


class FitFailed(VibError):
    """A registration found no fit that can be trusted. The same input fails again."""


class Unavailable(VibError):
    """A sound file could not be read just now. The same input may succeed later."""


@contextmanager
def optional() -> Iterator[None]:
    """Do without what is missing or damaged. A passing fault is raised, or it would change a result."""
    try:
        yield
    except Unavailable:
        raise
    except VibError:
        pass
