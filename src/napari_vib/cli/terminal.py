"""What the terminal shows while work goes on."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from .. import progress


@contextmanager
def progress_bar(activity: str) -> Iterator[None]:
    """Only for a person: a script's standard error holds nothing but failures."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    with Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        task = bar.add_task(activity, total=1)
        with progress.watch(lambda done, now: bar.update(task, completed=done, description=now or activity)):
            yield


def tell_terms(standard: str | None) -> None:
    """Before anything is downloaded."""
    from ..templates import jrc2018

    if standard and jrc2018.is_meant(standard):
        print(jrc2018.TERMS, flush=True)
