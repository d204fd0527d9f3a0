"""Paths in a study file, which must survive a move of the study, with its stacks or without."""

import os
from pathlib import Path

_COMPARED_BYTES = 2**16


def portable(path: str, folder: Path) -> str:
    try:
        return Path(os.path.relpath(path, folder)).as_posix()
    except ValueError:  # on another drive
        return Path(path).as_posix()


def locate(stored: str, folder: Path, home: Path) -> Path:
    """The file meant by a path that was written when the study lay at `home`."""
    here, there = (Path(os.path.normpath(base / stored)) for base in (folder, home))
    if here == there or here.is_relative_to(folder):
        return here
    if not there.is_file():
        return here if here.is_file() or not there.is_absolute() else there
    # Beside its new place the study may find another experiment's file of the same name.
    return here if here.is_file() and _sample(here) == _sample(there) else there


def _sample(path: Path) -> tuple[int, bytes]:
    size = path.stat().st_size
    with path.open("rb") as file:
        file.seek(max(0, size - _COMPARED_BYTES) // 2)
        return size, file.read(_COMPARED_BYTES)
