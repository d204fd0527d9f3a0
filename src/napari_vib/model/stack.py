"""A recording."""

from dataclasses import dataclass, replace

import numpy as np

from ..errors import VibError
from .grid import Grid


def check_channel(number: int, channels: int, name: str) -> None:
    if not 1 <= number <= channels:
        has = "only one channel" if channels == 1 else f"channels 1 to {channels}"
        raise VibError(f"{name} has {has}, so there is no channel {number}. Choose a channel that it has.")


@dataclass(frozen=True, eq=False)
class Stack:
    """Grey values (channel, z, y, x) on a grid; a z, y, x array is one channel. Messages use `name`."""

    data: np.ndarray
    grid: Grid
    name: str = "The stack"

    def __post_init__(self) -> None:
        if self.data.ndim == 3:
            object.__setattr__(self, "data", self.data[np.newaxis])
        if self.data.shape[1:] != self.grid.shape:
            raise ValueError(f"an array of shape {self.data.shape} does not fit a grid of {self.grid.shape}")

    @property
    def channels(self) -> int:
        return len(self.data)

    def channel(self, number: int) -> "Stack":
        """One channel, counted from 1, without a copy."""
        check_channel(number, self.channels, self.name)
        return replace(self, data=self.data[number - 1 : number])
