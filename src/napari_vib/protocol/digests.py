"""What files hold, so that a file that was only copied or touched counts as unchanged."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path

from .. import io
from ..errors import VibError
from ..io.files import reading, write_text


class Digests:
    """A file is read again only when its size or times have changed."""

    def __init__(self, store: Path) -> None:
        self._store = store
        self._known: dict[str, list] = {}
        self._changed = False
        with suppress(OSError, ValueError, TypeError):
            self._known = dict(json.loads(store.read_bytes()))

    def of(self, path: Path) -> str:
        """With which of its stacks is meant."""
        whole = (
            "".join(self._of_file(part) for part in io.files_of(path))
            + path.name[len(io.file_of(path).name) :]
        )
        return whole if len(whole) <= 64 else hashlib.sha256(whole.encode()).hexdigest()[:32]

    def save(self) -> None:
        if self._changed:
            with suppress(VibError):  # it only saves time
                write_text(self._store, json.dumps(self._known))

    def _of_file(self, path: Path) -> str:
        with reading(path, "a file", folders=True):
            stat = path.stat()
            stamp = [stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]
            if self._known.get(str(path), [])[:-1] != stamp:
                with path.open("rb") as file:
                    self._known[str(path)] = [*stamp, hashlib.file_digest(file, "sha256").hexdigest()[:32]]
                self._changed = True
        return self._known[str(path)][-1]
