"""How runs of one study divide its jobs. The system frees a lock when its holder dies."""

import hashlib
import secrets
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from filelock import BaseFileLock, FileLock, Timeout

from ...io.files import writing
from ..jobs import Job, Key
from ..layout import Layout


class Locks:
    """A run also holds one for as long as it lives, so that others know that they are not alone."""

    def __init__(self, layout: Layout) -> None:
        self._layout, self._own = layout, layout.lock(f"run-{secrets.token_hex(6)}")
        self._held: dict[Key | None, BaseFileLock] = {}

    def __enter__(self) -> Self:
        self._try(None, self._own)
        self._sweep()
        return self

    def __exit__(self, *_: object) -> None:
        while self._held:
            self._held.popitem()[1].release()
        with suppress(OSError):
            self._own.unlink()

    def take(self, job: Job) -> bool:
        return self._try(job.key, self._layout.lock(hashlib.sha256(repr(job.key).encode()).hexdigest()[:16]))

    def release(self, job: Job) -> None:
        self._held.pop(job.key).release()

    def _try(self, key: Key | None, path: Path) -> bool:
        with writing(path), suppress(Timeout):
            path.parent.mkdir(parents=True, exist_ok=True)
            lock = FileLock(path)
            lock.acquire(blocking=False)
            self._held[key] = lock
        return key in self._held

    def _sweep(self) -> None:
        """Remove the half-written files that killed runs have left, unless another run is alive."""
        left = [
            path
            for folder in (self._layout.results, self._layout.records)
            for path in folder.rglob(".*.partial")
        ]
        with suppress(OSError), ExitStack() as dead:
            others = (
                [path for path in self._own.parent.glob("run-*.lock") if path != self._own] if left else []
            )
            for path in others:
                dead.enter_context(FileLock(path).acquire(blocking=False))
            for path in left:
                path.unlink()
