"""What each job last made, from what, and so whether it is out of date."""

import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from ..errors import FitFailed, VibError
from ..io.files import require_file, write_text, writing
from .digests import Digests
from .jobs import Job, Result, Stage, State
from .layout import Layout


class Failure(BaseModel):
    basis: dict[str, Any]
    message: str
    final: bool  # the same inputs would fail again


class Record(BaseModel):
    """`basis` is what the files were made from. A failure leaves that part as it was."""

    basis: dict[str, Any] | None = None
    files: dict[str, str] = {}
    notes: dict[str, Any] = {}
    failure: Failure | None = None


class Ledger:
    """A view of the study's records at one time; it follows only its own changes."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.digests = layout, Digests(layout.digests)
        self._states: dict[tuple[str, str | None], State] = {}
        self._records: dict[tuple[str, str | None], Record] = {}

    def state(self, job: Job) -> State:
        if job.key not in self._states:
            try:
                self._states[job.key] = self._judge(job)
            except VibError as error:
                self._states[job.key] = State(Stage.FAILED, str(error))
        return self._states[job.key]

    def is_due(self, job: Job) -> bool:
        """Whether to run it now that the jobs before it have had their turn."""
        self._states.pop(job.key, None)
        if any(self.state(need).stage == Stage.FAILED for need in job.needs):
            if any(self._failed_for_good(need) for need in job.needs):
                self._discard(job)
            return False
        if self.state(job).stage == Stage.FAILED:
            return not self._failed_for_good(job)
        return self.state(job).stage != Stage.DONE

    def wrote(self, task: str, brain: str, path: Path) -> bool:
        """Whether the file is exactly as that job left it."""
        return self._files(self._load((task, brain))).get(path, "") == self._digest(path)

    def succeed(self, job: Job, basis: dict[str, Any], result: Result) -> None:
        self._remove(set(self._files(self._load(job.key))) - set(result.files))
        files = {
            path.relative_to(self.layout.folder).as_posix(): self.digests.of(path) for path in result.files
        }
        self._store(job, Record(basis=basis, files=files, notes=dict(result.notes)))
        self._states[job.key] = State(Stage.DONE, notes=result.notes)

    def fail(self, job: Job, basis: dict[str, Any], error: VibError) -> None:
        self._states[job.key] = State(Stage.FAILED, str(error))
        failure = Failure(basis=basis, message=str(error), final=isinstance(error, FitFailed))
        with suppress(VibError):  # on a full disk, this run still knows
            if failure.final:
                self._discard(job)
            self._store(job, self._load(job.key).model_copy(update={"failure": failure}))

    def withdraw_all_but(self, jobs: Iterable[Job]) -> None:
        """Remove shared results that no job keeps up to date any more, such as a renamed group's average."""
        listed = {self.layout.record(*job.key) for job in jobs if job.brain is None} | {self.layout.digests}
        for path in set(self.layout.records.glob("*.json")) - listed:
            self._remove({*self._files(self._load((path.stem, None)))})
            self._remove({path})

    def _judge(self, job: Job) -> State:
        for need in job.needs:
            if self.state(need).stage == Stage.FAILED:
                return self.state(need)
        record = self._load(job.key)
        for path in filter(None, job.inputs.values()):
            require_file(path, "a file")
        if record.basis is None and record.failure is None:
            return State(Stage.WAITING)
        for earlier in (*job.needs, *job.gathers):
            if self.state(earlier).stage in (Stage.WAITING, Stage.STALE):
                return State(Stage.STALE, self.state(earlier).reason or "an earlier step has not run")
        basis = self.basis(job)
        if basis == record.basis and all(
            self._digest(p) == digest for p, digest in self._files(record).items()
        ):
            return State(Stage.DONE, notes=record.notes)
        if record.failure and record.failure.basis == basis:
            return State(Stage.FAILED, record.failure.message)
        before = record.basis or (record.failure.basis if record.failure else {})
        changed = [part.replace("_", " ") for part in basis | before if basis.get(part) != before.get(part)]
        return State(
            Stage.STALE, f"{', '.join(changed)} changed" if changed else "its result was changed or removed"
        )

    def basis(self, job: Job) -> dict[str, Any]:
        """Contents and settings, and no path, so that a study can move."""
        basis = {role: self.digests.of(path) for role, path in job.inputs.items() if path} | dict(
            job.settings
        )
        if earlier := (*job.needs, *job.gathers):
            basis["earlier results"] = [(*one.key, self._outcome(one)) for one in earlier]
        return json.loads(json.dumps(basis))

    def _outcome(self, job: Job) -> object:
        """With its basis: a stack's signal can change while its transform stays the same."""
        record, state = self._load(job.key), self.state(job)
        if state.stage != Stage.DONE:
            return state.reason
        return hashlib.sha256(record.model_dump_json(include={"basis", "files"}).encode()).hexdigest()[:32]

    def _failed_for_good(self, job: Job) -> bool:
        failure = self._load(job.key).failure
        return bool(failure and failure.final and failure.message == self.state(job).reason)

    def _discard(self, job: Job) -> None:
        """Remove what an earlier run made, so that it cannot be taken for a result."""
        if files := self._files(self._load(job.key)):
            self._remove(set(files))
            self._store(job, Record())

    def _files(self, record: Record) -> dict[Path, str]:
        """Only where steps write: a record from elsewhere must not get other files removed."""
        places = self.layout.results.resolve(), self.layout.records.resolve()
        paths = {self.layout.folder / name: digest for name, digest in record.files.items()}
        return {
            path: digest for path, digest in paths.items() if any(map(path.resolve().is_relative_to, places))
        }

    def _digest(self, path: Path) -> str | None:
        with suppress(VibError):
            return self.digests.of(path)
        return None

    def _remove(self, paths: set[Path]) -> None:
        for path in paths:
            with writing(path):
                path.unlink(missing_ok=True)
            with suppress(OSError):  # each only if it is empty
                for folder in takewhile(lambda one: one.parent != self.layout.folder, path.parents):
                    folder.rmdir()

    def _load(self, key: tuple[str, str | None]) -> Record:
        if key not in self._records:
            self._records[key] = Record()
            with suppress(OSError, ValueError):
                self._records[key] = Record.model_validate_json(self.layout.record(*key).read_bytes())
        return self._records[key]

    def _store(self, job: Job, record: Record) -> None:
        write_text(self.layout.record(*job.key), record.model_dump_json(indent=1))
        self._records[job.key] = record
