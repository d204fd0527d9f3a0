"""The measurements of many brains, side by side.

Arrays are (brain, neuropil), and NaN where there is none.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..model.neuropils import name_key
from .measures import Measurement

_NUMBERS = ("volume", "surface", "z", "y", "x")


class Quantity(NamedTuple):
    """One that is `comparable` means the same in every brain, however that lay and was lit."""

    name: str
    unit: str
    values: np.ndarray
    comparable: bool = True


class Cohort:
    """From each brain's name, its columns (such as `group`) and its measurement."""

    def __init__(self, brains: Iterable[tuple[str, Mapping[str, str], Measurement]]) -> None:
        self.brains: list[str] = []
        self.columns: list[Mapping[str, str]] = []
        self.neuropils: list[str] = []
        self._places: dict[str, int] = {}
        self._uncounted: set[int] = set()
        tables = []
        for name, columns, measurement in brains:
            self.brains.append(name)
            self.columns.append(columns)
            tables.append(self._table(measurement))
        shape = len(tables), len(self.neuropils)
        numbers = np.full(
            (*shape, max([len(_NUMBERS), *(table.shape[1] for _, table, *_ in tables)])), np.nan
        )
        self.complete, self.sources = np.zeros(shape, bool), np.full(shape, "", object)
        for brain, (places, table, complete, sources) in enumerate(tables):
            numbers[brain, places, : table.shape[1]] = table
            self.complete[brain, places], self.sources[brain, places] = complete, sources
        self.volume, self.surface, self.centre = numbers[..., 0], numbers[..., 1], numbers[..., 2:5]
        self.intensity = numbers[..., 5:]

    def _table(self, measurement: Measurement) -> tuple[list[int], np.ndarray, list[bool], list[str]]:
        rows = measurement.neuropils
        places, table = [], np.full((len(rows), len(_NUMBERS) + len(measurement.channels)), np.nan)
        for row, numbers in zip(rows, table, strict=True):
            places.append(self._places.setdefault(name_key(row.neuropil), len(self.neuropils)))
            self.neuropils += [row.neuropil] * (places[-1] == len(self.neuropils))
            self._uncounted |= set() if row.counted else {places[-1]}
            if row.centre:
                numbers[:] = row.volume_um3, row.surface_um2, *row.centre, *row.intensity
        return places, table, [row.complete for row in rows], [row.source for row in rows]

    def place_of(self, neuropil: str) -> int | None:
        return self._places.get(name_key(neuropil))

    def column(self, name: str) -> list[str]:
        """By brain. Values that differ only in letter case are one, under the first spelling."""
        spellings: dict[str, str] = {}
        cells = ({key.casefold(): text.strip() for key, text in one.items()} for one in self.columns)
        texts = (one.get(name.casefold(), "") for one in cells)
        return [spellings.setdefault(text.casefold(), text) for text in texts]

    @cached_property
    def headings(self) -> list[str]:
        spellings = {key.casefold(): key for one in reversed(self.columns) for key in one}
        return list(dict.fromkeys(spellings[key.casefold()] for one in self.columns for key in one))

    @cached_property
    def _summed(self) -> np.ndarray:
        """The neuropils that make up the whole: those that are complete in any brain."""
        summed = self.complete.sum(axis=0) > 0
        summed[list(self._uncounted)] = False
        return summed

    def whole(self, values: np.ndarray) -> np.ndarray:
        """Each brain's sum (brain, 1).

        An incomplete neuropil counts with its usual share, not with its remains.
        """
        known, values = self.complete[:, self._summed], values[:, self._summed]
        whole = np.ones(len(values))
        for _ in range(4):  # the usual shares and the wholes settle each other
            shares = values / whole[:, None]
            usual = np.array([np.median(one[good]) for one, good in zip(shares.T, known.T, strict=True)])
            whole = _ratio(np.where(known, values, 0).sum(axis=1) * usual.sum(), (known * usual).sum(axis=1))
        return whole[:, None]

    def _mean_over_brain(self, values: np.ndarray) -> np.ndarray:
        weights = np.nan_to_num(self.volume) * np.isfinite(values)
        weights[:, list(self._uncounted)] = 0
        return _ratio((np.nan_to_num(values) * weights).sum(axis=1), weights.sum(axis=1))[:, None]

    @cached_property
    def quantities(self) -> list[Quantity]:
        found = [
            Quantity("volume", "um3", self.volume),
            Quantity("relative_volume", "percent", 100 * self.volume / self.whole(self.volume)),
            Quantity("surface", "um2", self.surface),
            Quantity("relative_surface", "percent", 100 * self.surface / self.whole(self.surface)),
        ]
        centres = {axis: self.centre[..., "zyx".index(axis)] for axis in "xyz"}
        found += [Quantity(f"centre_{axis}", "um", at, False) for axis, at in centres.items()]
        found += [
            Quantity(f"relative_centre_{axis}", "um", at - self._mean_over_brain(at), False)
            for axis, at in centres.items()
        ]
        for number, grey in enumerate(np.moveaxis(self.intensity, -1, 0), 1):
            found.append(Quantity(f"intensity_ch{number}", "grey_value", grey, False))
            found.append(
                Quantity(
                    f"relative_intensity_ch{number}",
                    "percent",
                    100 * _ratio(grey, self._mean_over_brain(grey)),
                )
            )
        return found

    def volume_table(self) -> Iterator[tuple[Any, ...]]:
        """A row for each brain and neuropil, below the headings."""
        own, relative = self._own_columns(), self.quantities[1].values
        yield "brain", "group", "neuropil", "volume_um3", "complete", "source", "volume_percent", *own
        for (brain, place), named, state in self._cells():
            shares = _cell(relative[brain, place]), *(column[brain] for column in own.values())
            yield *named, _cell(self.volume[brain, place], 9), *state, *shares

    def tidy_table(self) -> Iterator[tuple[Any, ...]]:
        """A row for each value, below the headings."""
        own = self._own_columns()
        yield "brain", "group", "neuropil", "quantity", "value", "unit", "complete", "source", *own
        for (brain, place), named, state in self._cells():
            rest = *state, *(column[brain] for column in own.values())
            for name, unit, values, _ in self.quantities:
                if (value := _cell(values[brain, place])) is not None:
                    yield *named, name, value, unit, *rest

    def _own_columns(self) -> dict[str, list[str]]:
        return {heading: self.column(heading) for heading in self.headings if heading != "group"}

    def _cells(self) -> Iterator[tuple[tuple[int, ...], tuple[str, ...], tuple[bool, str]]]:
        groups = self.column("group")
        for (brain, place), source in np.ndenumerate(self.sources):
            if source:
                named = self.brains[brain], groups[brain], self.neuropils[place]
                yield (brain, place), named, (bool(self.complete[brain, place]), str(source))


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return above / np.where(below == 0, np.nan, below)


def _cell(value: float, digits: int = 6) -> float | None:
    return None if value != value else float(f"{value:.{digits}g}")
