"""Tables of points and SWC neurons. Both hold x, y, z in micrometres, and keep all else that they hold."""

import math
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ..errors import VibError
from ..model.neuropils import name_key
from .files import PathLike, read_text, write_text
from .tables import Table, read_table, write_table

Move = Callable[[np.ndarray], np.ndarray]
_AXES = {axis: [axis] for axis in "xyz"}
_SWC_ZYX = (4, 3, 2)


def is_point_file(path: Path) -> bool:
    return path.suffix.lower() in (".csv", ".tsv", ".txt", ".swc")


def carry_point_file(move: Move, source: PathLike, output: PathLike) -> None:
    """Copy the file with its points (n, 3 as z, y, x) put through `move`, such as a `Transform`."""
    source, output = Path(source), Path(output)
    is_swc = source.suffix.lower() == ".swc"
    ending = ".swc" if is_swc else ".csv"
    if output.suffix.lower() != ending:
        raise VibError(f"{output} cannot hold the points of {source}. End its name in {ending}.")
    (_carry_swc if is_swc else _carry_table)(move, source, output)


def read_landmarks(path: PathLike) -> dict[str, np.ndarray]:
    """By name, z, y, x. Points without names are numbered from 1."""
    path = Path(path)
    table = read_table(path, _AXES | {"name": ["name", "landmark", "label"]}, optional=["name"])
    points, column = _table_points(table, path), table.columns.get("name")
    names = [
        str(n) if column is None else row[column].strip() for n, row in enumerate(table.rows.values(), 1)
    ]
    if twice := [name for name, count in Counter(map(name_key, names)).items() if count > 1]:
        raise VibError(f"{path} has two landmarks named '{twice[0]}'. Rename or remove one.")
    return dict(zip(names, points, strict=True))


def _table_points(table: Table, path: Path) -> np.ndarray:
    columns = tuple(table.columns[axis] for axis in "zyx")
    cells = [row[column] for row in table.rows.values() for column in columns]
    return _points(
        table.rows, columns, path, table.separator != "," and not any("." in cell for cell in cells)
    )


def _carry_table(move: Move, source: Path, output: Path) -> None:
    table = read_table(source, _AXES)
    _fill(table.rows, tuple(table.columns[axis] for axis in "zyx"), move(_table_points(table, source)))
    write_table(output, [table.headings, *table.rows.values()])


def _carry_swc(move: Move, source: Path, output: Path) -> None:
    lines = dict(enumerate(read_text(source, "an SWC file").splitlines(), 1))
    nodes = {number: line.split() for number, line in lines.items() if line.strip()[:1] not in "#"}
    for number, node in nodes.items():
        if len(node) < 7:
            raise VibError(f"{source}, line {number}, has fewer than the 7 columns of SWC. Export it again.")
    _fill(nodes, _SWC_ZYX, move(_points(nodes, _SWC_ZYX, source, decimal_comma=False)))
    lines |= {number: " ".join(node) for number, node in nodes.items()}
    write_text(output, "".join(f"{line}\n" for line in lines.values()))


def _points(
    rows: dict[int, list[str]], columns: tuple[int, ...], path: Path, decimal_comma: bool
) -> np.ndarray:
    def number(line: int, cell: str) -> float:
        try:
            value = float((cell.replace(",", ".") if decimal_comma else cell).replace("−", "-"))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise VibError(
                f"{path}, line {line}: '{cell}' is no coordinate. Write it like 1234.5, or remove the line."
            )
        return value

    if not rows:
        raise VibError(f"{path} holds no points. Export it again.")
    return np.array([[number(line, row[column]) for column in columns] for line, row in rows.items()])


def _fill(rows: dict[int, list[str]], columns: tuple[int, ...], points: np.ndarray) -> None:
    for row, point in zip(rows.values(), points.tolist(), strict=True):
        for column, coordinate in zip(columns, point, strict=True):
            row[column] = f"{coordinate:.9g}"
