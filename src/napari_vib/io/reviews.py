"""A review list as a table. `slice`, `y` and `x` count voxels from 0, as napari does."""

from collections.abc import Sequence
from pathlib import Path

from ..model.review import Decision, Stretch
from .files import reading
from .tables import read_table, write_table

_COLUMNS = ("rank", "neuropil", "slice", "y", "x", "doubt", "reason", "decision")


def write_review(path: Path, stretches: Sequence[Stretch]) -> None:
    rows = (
        (rank, one.neuropil, *one.voxel, round(one.doubt, 3), one.reason, one.decision.value)
        for rank, one in enumerate(stretches, 1)
    )
    write_table(path, [_COLUMNS, *rows])


def read_review(path: Path) -> list[Stretch]:
    table = read_table(path, {column: [column] for column in _COLUMNS[1:]})
    with reading(path, "a review table"):
        rows = (
            [row[table.columns[column]].strip() for column in _COLUMNS[1:]] for row in table.rows.values()
        )
        return [
            Stretch(
                name.removeprefix("'"),
                (int(z), int(y), int(x)),
                float(doubt.replace(",", ".")),
                reason,
                Decision(decision.lower()),
            )
            for name, z, y, x, doubt, reason, decision in rows
        ]
