"""One animal's map while its names are being corrected."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..model import LabelField
from .mapping import Glomeruli
from .naming import UNNAMED, Naming


@dataclass(eq=False)
class Animal:
    """`pins` are her names by value, and `fixed` those that the `naming` holds: all that its atlas shows.

    `folder` is where it was last saved.
    """

    found: Glomeruli
    pins: dict[int, str] = field(default_factory=dict)
    naming: Naming | None = None
    fixed: dict[int, str] = field(default_factory=dict)
    folder: Path | None = None

    @property
    def map(self) -> LabelField:
        return self.naming.map if self.naming else self.found.map

    def runners_up(self, value: int) -> list[tuple[str, float]]:
        return self.naming.runners_up.get(value, []) if self.naming else []

    def pin(self, value: int, name: str) -> None:
        """Another glomerulus that was pinned to that name is freed."""
        others = {own: old for own, old in self.pins.items() if old != name or old == UNNAMED}
        self.pins = others | {value: name}

    def mapped_as(self, found: Glomeruli) -> "Animal":
        """Each pin goes to the new glomerulus that covers most of its old one, if one does."""
        pins = {}
        for value, name in self.pins.items():
            if new := int(np.bincount(found.map.data[self.found.map.data == value]).argmax()):
                pins[new] = name
        return Animal(found, pins, folder=self.folder)
