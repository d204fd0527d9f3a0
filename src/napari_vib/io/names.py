"""Files that name a label field's values: tables, and the lists of ITK-SNAP, 3D Slicer and Amira."""

import re
from pathlib import Path

from ..errors import VibError
from ..model import Neuropil, Neuropils
from ..model.matching import opposite
from ..model.neuropils import name_key
from . import segments
from .files import PathLike, read_text, reading
from .formats.amira_text import material_fields, parse
from .tables import read_table
from .volumes import is_volume, neuropils_of

_RGB = ("red", "green", "blue")
_NUMBER = r"[ \t]+(?P<{}>\d+)"
_COLOR = "".join(map(_NUMBER.format, _RGB))
_LINES = (  # of ITK-SNAP's label descriptions, and of 3D Slicer's and FreeSurfer's colour tables
    re.compile(rf'(?P<value>\d+){_COLOR}(\s+[\d.]+){{3}}\s+"(?P<name>.*)"'),
    re.compile(rf"(?P<value>\d+)[ \t]+(?P<name>\S+){_COLOR}[ \t]+\d+"),
)
_COLUMNS = {
    "value": ("value", "labelvalue", "voxelvalue", "stackid", "labelid", "id", "label", "number", "index"),
    "name": ("name", "neuropil", "labelname", "structure", "region", "label"),
    "color": ("color", "colour", "colorhextriplet"),
    **{part: (f"color{part[0]}", part, part[0]) for part in _RGB},
    "synonyms": ("synonyms", "synonym"),
    "group": ("group", "partof"),
}


def read_names(path: PathLike) -> Neuropils:
    """A table with `value`, `name` and perhaps `color`, `synonyms` and `group`; or another tool's list."""
    path = Path(path)
    if is_volume(path):
        return _some(list(neuropils_of(path)), path)
    if path.suffix.lower() in (".csv", ".tsv"):
        return _from_rows(_table_rows(path), path)
    with reading(path, "a list of names"):
        if re.search(rb"\bMaterials\s*\{", (stored := path.read_bytes()[: 2**24])):
            return _some(
                list(segments.from_fields(material_fields(parse(stored.decode("latin-1"))))[0]), path
            )
    text = enumerate(map(str.strip, read_text(path, "a list of names").splitlines()), 1)
    lines = {number: line for number, line in text if line and line[0] != "#"}
    for pattern in _LINES:
        matches = {number: pattern.fullmatch(line) for number, line in lines.items()}
        if next(iter(matches.values()), None):
            if odd := [number for number, match in matches.items() if not match]:
                raise VibError(
                    f"{path}, line {odd[0]}, is not like the lines before it. Correct or remove it."
                )
            return _from_rows({number: match.groupdict() for number, match in matches.items() if match}, path)
    return _from_rows(_table_rows(path), path)


def _table_rows(path: Path) -> dict[int, dict[str, str]]:
    table = read_table(path, _COLUMNS, optional=["color", "synonyms", "group", *_RGB])
    columns = dict(table.columns)
    if columns["value"] == columns["name"]:
        raise VibError(
            f"{path} does not tell the values from the names. Head their columns 'value' and 'name'."
        )
    # Virtual Fly Brain's index has names with their side in the first column, and bare ones under Name.
    names, firsts = ([name_key(row[at]) for row in table.rows.values()] for at in (columns["name"], 0))
    sided = any(map(opposite, firsts)) and len(set(firsts)) == len(firsts)
    if len(set(names)) < len(names) and 0 not in columns.values() and sided:
        columns["name"] = 0
    return {
        line: {
            column: " ".join(re.sub(r"[\x00-\x1f]", " ", row[at]).split()) for column, at in columns.items()
        }
        for line, row in table.rows.items()
    }


def _from_rows(rows: dict[int, dict[str, str]], path: Path) -> Neuropils:
    neuropils = []
    for line, cells in rows.items():
        if "color" not in cells and all(cells.get(part) for part in _RGB):
            parts = [cells[part] for part in _RGB]
            cells["color"] = (
                "".join(f"{int(part):02x}" for part in parts)
                if all(map(str.isdecimal, parts))
                else " ".join(parts)
            )
        value, color = (
            re.fullmatch(r"\+?(\d+)([.,]00?)?", cells["value"]),
            cells.get("color", "").removeprefix("#"),
        )
        if not value:
            raise VibError(
                f"{path}, line {line}: the value '{cells['value']}' is no whole number. Correct it."
            )
        if not re.fullmatch("([0-9a-fA-F]{6})?", color):
            raise VibError(
                f"{path}, line {line}: '{color}' is no colour. Write it like #ff8800, or leave it out."
            )
        if int(value[1]):
            synonyms = tuple(
                other.strip() for other in re.split("[;,|]", cells.get("synonyms", "")) if other.strip()
            )
            neuropils.append(
                Neuropil(
                    int(value[1]), cells["name"], color and f"#{color}", synonyms, cells.get("group", "")
                )
            )
    return _some(neuropils, path)


def _some(neuropils: list[Neuropil], path: Path) -> Neuropils:
    if not neuropils:
        raise VibError(f"{path} names no neuropil. Add a row for each value below the headings.")
    try:
        return Neuropils(dict.fromkeys(neuropils))
    except VibError as error:
        raise VibError(f"{path}: {error}") from None
