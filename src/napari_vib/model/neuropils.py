"""The list that gives a label field's values their names and colours."""

import colorsys
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from ..errors import VibError


def name_key(name: str) -> str:
    """What two spellings of one name share: case, spaces, hyphens and underscores do not count."""
    return re.sub(r"(?<=\w)-(?=\w)|[\s_]+", "_", name.strip()).casefold()


def default_color(value: int) -> str:
    # Steps of the golden ratio keep neighbouring values far apart in hue.
    rgb = colorsys.hsv_to_rgb(value * 0.618034 % 1, (0.85, 0.55, 0.7)[value % 3], (1.0, 0.85)[value % 2])
    return "#" + "".join(f"{round(255 * part):02x}" for part in rgb)


@dataclass(frozen=True)
class Neuropil:
    """A voxel value above 0, with a name (by default the value) and a colour as `#rrggbb`.

    `synonyms` are other names that it answers to, and `group` names the neuropil that it is a part of.
    """

    value: int
    name: str = ""
    color: str = ""
    synonyms: tuple[str, ...] = ()
    group: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "value", int(self.value))
        object.__setattr__(self, "name", self.name.strip() or str(self.value))
        object.__setattr__(self, "color", self.color.lower() or default_color(self.value))
        if self.value < 1 or not re.fullmatch("#[0-9a-f]{6}", self.color):
            raise ValueError(f"a neuropil needs a value above 0 and a colour like #ff8800, not {self}")

    @property
    def named(self) -> bool:
        return self.name != str(self.value)

    @property
    def rgb(self) -> tuple[int, ...]:
        return tuple(bytes.fromhex(self.color[1:]))


class Neuropils:
    """An ordered list that does not change, in which no value and no name stands twice."""

    def __init__(self, neuropils: Iterable[Neuropil] = ()) -> None:
        self._by_value: dict[int, Neuropil] = {}
        self._by_name: dict[str, Neuropil] = {}
        for new in neuropils:
            if old := self._by_value.get(new.value):
                raise VibError(f"Value {new.value} is named both '{old.name}' and '{new.name}'. Keep one.")
            if old := self._by_name.get(name_key(new.name)):
                raise VibError(f"Values {old.value} and {new.value} are both named '{new.name}'. Rename one.")
            self._by_value[new.value] = self._by_name[name_key(new.name)] = new

    def find(self, name: str) -> Neuropil | None:
        return self._by_name.get(name_key(name))

    def with_value(self, value: int) -> Neuropil | None:
        return self._by_value.get(value)

    @property
    def free_value(self) -> int:
        return max(self._by_value, default=0) + 1

    def including(self, values: Iterable[int]) -> "Neuropils":
        """This list, and each further value named by itself."""
        return Neuropils([*self, *(Neuropil(value) for value in values if value not in self._by_value)])

    def joined(self, others: Iterable[Neuropil]) -> "Neuropils":
        """This list, and each further name: under its own value, or if that is taken, a free one."""
        known = self
        for one in others:
            if not known.find(one.name):
                value = known.free_value if known.with_value(one.value) else one.value
                known = Neuropils([*known, replace(one, value=value)])
        return known

    def __getitem__(self, name: str) -> Neuropil:
        return self._by_name[name_key(name)]

    def __iter__(self) -> Iterator[Neuropil]:
        return iter(self._by_value.values())

    def __len__(self) -> int:
        return len(self._by_value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Neuropils) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"Neuropils({list(self)})"
