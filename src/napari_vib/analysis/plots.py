"""Plots of the comparisons and of the catalogue.

They are made without pyplot, which is not safe in threads.
"""

import io
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from .catalogue import Answer
from .cohort import Cohort
from .groups import OTHERS, SIGNIFICANT, Comparison, by_animal

_PLAIN: dict[str, Any] = {"parse_math": False}  # a name may hold a dollar sign
_MOST_EFFECTS, _MOST_PANELS, MOST_LINES = 30, 8, 60
_CLEAR, _UNCLEAR = "#c0392b", "#7d8692"


def effects(comparisons: Sequence[Comparison]) -> Figure:
    """The clearest differences, as Hedges' g with its 95% interval."""
    rows = sorted(comparisons, key=lambda row: row.p)[:_MOST_EFFECTS]
    several = len({(row.group, row.reference) for row in rows}) > 1
    figure = Figure((6.5, 0.9 + 0.2 * len(rows)), layout="constrained")
    axes = figure.subplots()
    colors = [_CLEAR if row.p_adjusted < SIGNIFICANT else _UNCLEAR for row in rows]
    axes.hlines(range(len(rows)), [row.g_low for row in rows], [row.g_high for row in rows], colors)
    axes.scatter([row.hedges_g for row in rows], range(len(rows)), 16, colors)
    axes.axvline(0, color="black", linewidth=0.6)
    names = [row.neuropil + f" ({row.group} − {row.reference})" * several for row in rows]
    axes.set_yticks(range(len(rows)), list(map(_short, names)), fontsize=8, **_PLAIN)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.set_xlabel("Hedges' g" + f", {rows[0].group} − {rows[0].reference}" * (not several), **_PLAIN)
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def animals(cohort: Cohort, by: str, comparisons: Sequence[Comparison]) -> Figure:
    """A dot for each animal, in the neuropils that differ most. The `comparisons` are of volumes."""
    groups = by_animal(cohort, by, cohort.volume)
    best: dict[str, Comparison] = {}
    for row in sorted(comparisons, key=lambda row: row.p):
        best.setdefault(row.neuropil, row)
    rows = list(best.values())[:_MOST_PANELS]
    across, down = min(len(rows), 4), -(-len(rows) // 4)
    figure = Figure((0.6 + 2.1 * across, 2.5 * down), layout="constrained")
    for number, row in enumerate(rows, 1):
        axes, place = figure.add_subplot(down, across, number), cohort.place_of(row.neuropil)
        shown = {name: values[:, place] for name, values in groups.items()}
        if len(shown) > 6:
            others = np.concatenate([values for name, values in shown.items() if name != row.group])
            shown = {row.reference: (shown | {OTHERS: others})[row.reference], row.group: shown[row.group]}
        for at, values in enumerate(values[np.isfinite(values)] for values in shown.values()):
            axes.scatter(at + np.linspace(-0.15, 0.15, len(values)), values, 14)
            axes.hlines([values.mean()] if len(values) else [], at - 0.3, at + 0.3, "black")
        axes.set_xticks(range(len(shown)), [_short(name, 12) for name in shown], fontsize=8, **_PLAIN)
        axes.set_title(f"{_short(row.neuropil, 24)}\nadjusted p = {row.p_adjusted:.2g}", fontsize=9, **_PLAIN)
        axes.yaxis.set_major_formatter("{x:,.0f}")
        axes.set_ylabel("µm³", fontsize=8)
        axes.tick_params(labelsize=8)
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def heat_map(found: Answer) -> Figure:
    """The first lines' levels. A cross marks saturation, and grey a neuropil that was not measured."""
    rows, columns = found.rows[:MOST_LINES], found.columns
    cells = np.ix_(rows, np.array(columns))
    figure = Figure((3 + 0.13 * len(columns), 1.7 + 0.17 * len(rows)), layout="constrained")
    axes = figure.subplots()
    axes.set_facecolor("#bbbbbb")
    picture = axes.imshow(found.lines.levels[cells], "viridis", vmin=0, vmax=1, aspect="auto")
    down, across = np.nonzero(found.lines.saturated[cells])
    axes.scatter(across, down, 12, _CLEAR, marker="x")
    names = [_short(found.lines.neuropils[column], 22) for column in columns]
    axes.set_xticks(range(len(columns)), names, rotation=90, fontsize=7, **_PLAIN)
    axes.set_yticks(range(len(rows)), [_short(found.lines.names[row]) for row in rows], fontsize=8, **_PLAIN)
    figure.colorbar(picture, label="level", pad=0.01)
    return figure


def png(figure: Figure) -> bytes:
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # of letters that the font lacks
        figure.savefig(file, format="png", dpi=110, metadata={"Software": None})
    return file.getvalue()


def _short(text: str, most: int = 40) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"
