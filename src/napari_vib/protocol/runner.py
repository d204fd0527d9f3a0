"""Running what is out of date. One bad brain never stops the rest."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from filelock import FileLock, Timeout

from .. import progress
from ..errors import VibError
from ..io.files import writing
from .jobs import Job, Plan, Stage, State
from .ledger import Ledger
from .overview import Status, status
from .steps import STEPS
from .steps.label import adopt_edited_labels
from .study import Study

_log = logging.getLogger(__name__)


def run(
    study: Study,
    *,
    only: str | None = None,
    also: Iterable[Job] = (),
    finished: Callable[[Job, State], None] = lambda job, state: None,
) -> Status:
    """Bring all steps up to date, or `only` one step or task, and `also` other jobs.

    `finished` hears of each job that ran."""
    _check(study)
    with _alone(study):
        study.settle()
        ledger = Ledger(study.layout)
        try:
            adopt_edited_labels(study, ledger)
            plan = Plan(study)
            listed = [job for step in STEPS for job in plan.jobs(step)]
            ledger.withdraw_all_but(listed)
            jobs = _in_order([*also, *(job for job in listed if only in (None, job.step, job.task))])
            expected, done = sum(ledger.state(job).stage != Stage.DONE for job in jobs), 0
            for job in jobs:
                if ledger.is_due(job):
                    expected = max(expected, done + 1)
                    with progress.part(done / expected, (done + 1) / expected, job.activity):
                        _attempt(job, ledger)
                    done += 1
                    finished(job, ledger.state(job))
            return status(study, ledger)
        finally:
            ledger.digests.save()


def _check(study: Study) -> None:
    if not study.brains:
        raise VibError(f"{study.folder} has no brains yet. Add some stacks.")
    for path in study.files:
        if path.resolve().is_relative_to(study.layout.results.resolve()):
            raise VibError(
                f"{path} is an input, but lies among the results, which get replaced. Use a copy of it."
            )
    known = [step.name for step in STEPS]
    if unknown := set(study.steps) - set(known):
        raise VibError(
            f"{study.layout.study_file} has no step '{unknown.pop()}'. Use one of: {', '.join(known)}."
        )


@contextmanager
def _alone(study: Study) -> Iterator[None]:
    """Wait for any other run of this study to end."""
    path = study.layout.lock("run")
    lock = FileLock(path)
    while not lock.is_locked:
        with writing(path), suppress(Timeout):
            path.parent.mkdir(exist_ok=True)
            lock.acquire(timeout=0.2)
        if not lock.is_locked:
            progress.report(0, "Waiting for another run of this study")
    try:
        yield
    finally:
        lock.release()


def _in_order(jobs: Iterable[Job]) -> list[Job]:
    """Each job once, after those it builds on."""
    ordered: dict[tuple[str, str | None], Job] = {}

    def visit(job: Job) -> None:
        if job.key not in ordered:
            for earlier in (*job.needs, *job.gathers):
                visit(earlier)
            ordered[job.key] = job

    for job in jobs:
        visit(job)
    return list(ordered.values())


def _attempt(job: Job, ledger: Ledger) -> None:
    basis: dict[str, object] = {}
    try:
        basis = ledger.basis(job)
        ledger.succeed(job, basis, job.work(ledger.state))
    except VibError as error:
        ledger.fail(job, basis, error)
    except MemoryError:
        ledger.fail(
            job, basis, VibError(f"{job.activity} ran out of memory. Close other programs and run again.")
        )
    except Exception as error:
        _log.exception("%s failed", job.activity)
        ledger.fail(
            job, basis, VibError(f"{job.activity} met a fault in napari-vib ({error!r}). Please report it.")
        )
