"""All lines of a catalogue, as one table."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Lines:
    """`levels` and `saturated` are (line, neuropil). A level is the mean of a line's `recordings`, or NaN."""

    names: list[str]
    neuropils: list[str]
    recordings: np.ndarray
    levels: np.ndarray
    saturated: np.ndarray

    def strongest(self, row: int) -> list[int]:
        """The neuropils that were measured in a line, the highest first."""
        return [
            at for at in np.argsort(-self.levels[row], kind="stable").tolist() if self.levels[row, at] >= 0
        ]

    def entry(self, row: int) -> dict[str, Any]:
        return {
            "line": self.names[row],
            "recordings": int(self.recordings[row]),
            "levels": {
                self.neuropils[at]: round(float(self.levels[row, at]), 4) for at in self.strongest(row)
            },
            "saturated": [self.neuropils[at] for at in np.flatnonzero(self.saturated[row])],
        }
