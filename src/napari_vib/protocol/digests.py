"""What files hold, so that a file that was only copied or touched counts as unchanged."""

import hashlib
import json
import time
from contextlib import suppress
from pathlib import Path

from .. import io
from ..errors import VibError
from ..io.files import reading, write_text

_SAVE_INTERVAL = 60  # seconds


class Digests:
    """A file is read again only when its size or times have changed, and looked at once until `forget`."""

    def __init__(self, store: Path) -> None:
        self._store, self._changed, self._saved = store, False, time.monotonic()
        self._known: dict[str, list] = {}
        self._seen: dict[Path, str] = {}
        with suppress(OSError, ValueError, TypeError):
            self._known = dict(json.loads(store.read_bytes()))

    def of(self, path: Path) -> str:
        """With which of its stacks is meant."""
        if path not in self._seen:
            whole = (
                "".join(map(self._of_file, self._files_of(io.file_of(path))))
                + path.name[len(io.file_of(path).name) :]
            )
            self._seen[path] = whole if len(whole) <= 64 else hashlib.sha256(whole.encode()).hexdigest()[:32]
        return self._seen[path]

    def forget(self) -> None:
        self._seen.clear()

    def save(self) -> None:
        if self._changed:
            self._changed, self._saved = False, time.monotonic()
            with suppress(VibError):  # it only saves time
                write_text(self._store, json.dumps(self._known))

    def save_now_and_then(self) -> None:
        if time.monotonic() - self._saved > _SAVE_INTERVAL:
            self.save()

    def _files_of(self, path: Path) -> list[Path]:
        """Finding an OME-TIFF's other files is slow, so it too is done only when that has changed."""
        if ".ome.tif" not in path.name.lower():
            return io.files_of(path)
        with reading(path, "a stack"):
            known, stamp = self._known.get(key := f"{path}/files", []), _stamp(path)
            if known[:-1] != stamp:
                self._known[key], self._changed = [*stamp, [one.name for one in io.files_of(path)]], True
            return [path.with_name(name) for name in self._known[key][-1]]

    def _of_file(self, path: Path) -> str:
        known = self._known.get(str(path))
        with suppress(OSError):
            if isinstance(known, list) and known[:-1] == _stamp(path):
                return known[-1]
        with reading(path, "a file"), path.open("rb") as file:
            self._known[str(path)] = known = [
                *_stamp(path),
                hashlib.file_digest(file, "sha256").hexdigest()[:32],
            ]
        self._changed = True
        return known[-1]


def _stamp(path: Path) -> list[int]:
    stat = path.stat()
    return [stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]
