"""The catalogue's SQLite file."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from ...errors import VibError
from ...io.files import PathLike, atomic, require_file
from ...model import Neuropil, Neuropils
from ...model.matching import counterpart
from .expression import Expression, Level
from .lines import Lines
from .questions import Answer, answer

FORMAT = 1
_APPLICATION = 0x56494243  # VIBC
_SCHEMA = f"""
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {FORMAT};
CREATE TABLE neuropils (id INTEGER PRIMARY KEY, name TEXT NOT NULL);
CREATE TABLE recordings (
    id INTEGER PRIMARY KEY, line TEXT COLLATE NOCASE, study TEXT, brain TEXT, channel INTEGER,
    fingerprint TEXT, background REAL);
CREATE INDEX recordings_of_line ON recordings (line);
CREATE INDEX recordings_of_stack ON recordings (fingerprint);
CREATE TABLE levels (
    recording INTEGER REFERENCES recordings ON DELETE CASCADE, neuropil INTEGER REFERENCES neuropils,
    level REAL, signal REAL, saturated INTEGER, PRIMARY KEY (recording, neuropil)) WITHOUT ROWID;
CREATE TABLE lines (name TEXT PRIMARY KEY COLLATE NOCASE, recordings INTEGER, levels BLOB, saturated BLOB)
"""


class Catalogue:
    """A catalogue's file, or the folder of a study, which keeps one among its results."""

    def __init__(self, path: PathLike) -> None:
        path = Path(path)
        self.path = path / "results" / "catalogue.sqlite" if path.is_dir() else path

    def ask(self, question: str = "") -> Answer:
        return answer(self.lines(), question)

    def lines(self) -> Lines:
        with self._open() as database:
            neuropils = [name for (name,) in database.execute("SELECT name FROM neuropils ORDER BY id")]
            rows = database.execute("SELECT * FROM lines ORDER BY name").fetchall()
            levels = np.full((len(rows), len(neuropils)), np.nan, np.float32)
            saturated = np.zeros(levels.shape, bool)
            for at, (_, _, own, flags) in enumerate(rows):  # a line is as long as the list was when it came
                levels[at, : len(flags)], saturated[at, : len(flags)] = np.frombuffer(own, "<f4"), list(flags)
        return Lines(
            [row[0] for row in rows], neuropils, np.array([row[1] for row in rows]), levels, saturated
        )

    def recordings(self, line: str) -> list[tuple[Path, str, int]]:
        """The study's folder, the brain and the channel of each."""
        with self._open() as database:
            rows = database.execute("SELECT study, brain, channel FROM recordings WHERE line = ?", (line,))
            return [
                (Path(study) if study else self._own_study, brain, channel) for study, brain, channel in rows
            ]

    def replace(self, expressions: Iterable[Expression]) -> None:
        """Write a study's own catalogue anew."""
        with closing(sqlite3.connect(":memory:")) as database:
            database.executescript(_SCHEMA)
            _add(database, "", expressions)
            database.commit()
            with atomic(self.path) as file:
                file.write(database.serialize())

    def add(self, study: PathLike) -> int:
        """Take in a study's recordings, in place of its earlier ones, and return their number.

        A stack that another study has added before is not counted twice. The file is made if there is none.
        """
        source = Catalogue(study)
        if not source.path.exists():
            raise VibError(f"{study} has no catalogue yet. Run its Measure step first.")
        if self.path.parent.name == "results" and (self._own_study / "study.toml").exists():
            raise VibError(
                f"{self.path} lies among a study's results, which get replaced. Choose another place."
            )
        expressions, folder = source._expressions(), source._own_study.as_posix()
        with self._open(writing=True) as database:
            _add(database, folder, expressions)
        return len(expressions)

    @property
    def _own_study(self) -> Path:
        return self.path.resolve().parent.parent

    def _expressions(self) -> list[Expression]:
        levels = (
            "SELECT name, level, signal, saturated FROM levels JOIN neuropils ON id = neuropil "
            "WHERE recording = ?"
        )
        with self._open() as database:
            rows = database.execute(
                "SELECT id, line, brain, channel, fingerprint, background FROM recordings"
            )
            return [
                Expression._make((*row, [Level(*one) for one in database.execute(levels, (key,))]))
                for key, *row in rows.fetchall()
            ]

    @contextmanager
    def _open(self, *, writing: bool = False) -> Iterator[sqlite3.Connection]:
        """One transaction: others see all of a change, or none."""
        if not writing:
            require_file(self.path, "a catalogue")
        try:
            with closing(sqlite3.connect(self.path, timeout=60, isolation_level=None)) as database:
                database.executescript("PRAGMA foreign_keys = ON; PRAGMA trusted_schema = OFF")
                database.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
                if writing and not database.execute("SELECT 1 FROM sqlite_schema").fetchone():
                    for statement in _SCHEMA.split(";"):
                        database.execute(statement)
                if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION:
                    raise sqlite3.DatabaseError("another program's database")
                if database.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
                    raise VibError(
                        f"{self.path} was written by a newer napari-vib. Update napari-vib to use it."
                    )
                yield database
                database.execute("COMMIT")
        except sqlite3.OperationalError as error:
            raise VibError(
                f"{self.path} cannot be used ({error}); nothing was changed. Check its drive."
            ) from None
        except (sqlite3.DatabaseError, ValueError, TypeError) as error:
            raise VibError(
                f"{self.path} is damaged, or no catalogue ({error}). Choose another file."
            ) from None


def _add(database: sqlite3.Connection, study: str, expressions: Iterable[Expression]) -> None:
    def delete(condition: str, *values: str) -> None:
        changed.update(dict(database.execute(f"SELECT line, 0 FROM recordings WHERE {condition}", values)))
        database.execute(f"DELETE FROM recordings WHERE {condition}", values)

    def id_of(name: str) -> int:
        if name not in ids:
            known = Neuropils(Neuropil(*row) for row in database.execute("SELECT id, name FROM neuropils"))
            if same := counterpart(name, known):
                ids[name] = same.value
            else:
                ids[name] = known.free_value
                database.execute("INSERT INTO neuropils VALUES (?, ?)", (ids[name], name))
        return ids[name]

    changed: dict[str, int] = {}
    ids: dict[str, int] = {}
    delete("study = ?", study)
    for line, brain, channel, fingerprint, background, levels in expressions:
        delete("fingerprint = ? AND study != ?", fingerprint, study)
        row = line, study, brain, channel, fingerprint, background
        key = database.execute("INSERT INTO recordings VALUES (NULL, ?, ?, ?, ?, ?, ?)", row).lastrowid
        rows = [(key, id_of(name), *numbers) for name, *numbers in levels]
        database.executemany("INSERT OR IGNORE INTO levels VALUES (?, ?, ?, ?, ?)", rows)
        changed[line] = 0
    for line in changed:
        _summarise(database, line)


def _summarise(database: sqlite3.Connection, line: str) -> None:
    """A question reads one row per line, not one per recording and neuropil."""
    database.execute("DELETE FROM lines WHERE name = ?", (line,))
    count, name = database.execute(
        "SELECT count(*), min(line) FROM recordings WHERE line = ?", (line,)
    ).fetchone()
    rows = database.execute(
        "SELECT neuropil - 1, avg(level), max(saturated) FROM levels JOIN recordings ON id = recording "
        "WHERE line = ? GROUP BY neuropil ORDER BY neuropil",
        (line,),
    ).fetchall()
    if rows:
        places, means, flags = map(list, zip(*rows, strict=True))
        levels, saturated = np.full(places[-1] + 1, np.nan, "<f4"), np.zeros(places[-1] + 1, bool)
        levels[places], saturated[places] = means, flags
        database.execute(
            "INSERT INTO lines VALUES (?, ?, ?, ?)", (name, count, levels.tobytes(), saturated.tobytes())
        )
