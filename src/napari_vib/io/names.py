"""Tables that name a label field's values."""

import re
from pathlib import Path

from ..errors import VibError
from ..model import Neuropil, Neuropils
from .files import PathLike
from .tables import read_table

_COLUMNS = {
    "value": ("value", "labelvalue", "voxelvalue", "stackid", "labelid", "id", "label", "number", "index"),
    "name": ("name", "neuropil", "labelname", "structure", "region", "label"),
    "color": ("color", "colour"),
    "synonyms": ("synonyms", "synonym"),
    "group": ("group", "partof"),
}


def read_names(path: PathLike) -> Neuropils:
    """A table with the columns `value`, `name` and, if wanted, `color`, `synonyms` and `group`."""
    path = Path(path)
    table = read_table(path, _COLUMNS, optional=["color", "synonyms", "group"])
    if table.columns["value"] == table.columns["name"]:
        raise VibError(
            f"{path} does not tell the values from the names. Head their columns 'value' and 'name'."
        )
    neuropils = []
    for line, row in table.rows.items():
        cells = {
            column: " ".join(re.sub(r"[\x00-\x1f]", " ", row[at]).split())
            for column, at in table.columns.items()
        }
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
    if not neuropils:
        raise VibError(f"{path} names no neuropil. Add a row for each value below the headings.")
    try:
        return Neuropils(dict.fromkeys(neuropils))
    except VibError as error:
        raise VibError(f"{path}: {error}") from None
