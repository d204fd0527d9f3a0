"""One HTML page that needs no other file."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

import jinja2
import numpy as np
from matplotlib.figure import Figure

from . import plots
from .catalogue import Answer
from .cohort import Cohort
from .groups import SIGNIFICANT, Comparison
from .plausibility import Flag

_MOST_GROUPS, _MOST_ROWS = 12, 200
_LIBRARIES = ("napari-vib", "numpy", "scipy", "numba")


@dataclass
class BrainReport:
    name: str
    group: str
    made: str = ""
    fit: float | None = None
    grid: str = ""
    caution: str = ""
    open_places: int = 0
    unreviewed: list[list[Any]] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    pictures: list[dict[str, str]] = field(default_factory=list)


@dataclass
class Report:
    title: str
    brains: Sequence[BrainReport]
    ranking: Sequence[Any]
    averages: Sequence[dict[str, Any]]
    cohort: Cohort
    colors: Mapping[str, str]
    flags: Sequence[Flag]
    compared_by: str
    comparisons: Sequence[Comparison]
    expression: Answer | None
    settings: Mapping[str, Any]


def render_report(report: Report) -> Iterator[str]:
    """The page, piece by piece. All text is escaped."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), autoescape=True, trim_blocks=True
    )
    cohort, rows = report.cohort, {name: row for row, name in enumerate(report.cohort.brains)}
    groups = list(dict.fromkeys(cohort.column("group")))
    volumes = [row for row in report.comparisons if row.quantity == "volume"]
    clear = sorted((row for row in report.comparisons if row.p_adjusted < SIGNIFICANT), key=lambda row: row.p)
    lines = report.expression if report.expression and len(report.expression.rows) else None
    return environment.get_template("report.html").generate(
        **vars(report),
        states=lambda name: _states(cohort, rows[name]) if name in rows else {},
        groups=groups if len(groups) <= _MOST_GROUPS else [],
        summary=_summary(cohort, groups if len(groups) <= _MOST_GROUPS else []),
        clear=clear,
        most_rows=_MOST_ROWS,
        group_plots=volumes
        and [_url(plots.animals(cohort, report.compared_by, volumes)), _url(plots.effects(volumes))],
        heat_map=lines and _url(plots.heat_map(lines)),
        most_lines=plots.MOST_LINES,
        versions={name: version(name) for name in _LIBRARIES},
    )


def _states(cohort: Cohort, brain: int) -> dict[str, list[str]]:
    """Where its labels came from, and the neuropils that are not whole."""
    names, sources, measured = np.array(cohort.neuropils), cohort.sources[brain], cohort.volume[brain] > 0
    return {
        "sources": list(dict.fromkeys(sources[measured])),
        "partial": names[measured & ~cohort.complete[brain]].tolist(),
        "absent": names[sources == "absent"].tolist(),
        "unconfirmed": names[sources == "unconfirmed"].tolist(),
        "lacking": names[sources == "unlabelled"].tolist(),
    }


def _summary(cohort: Cohort, groups: list[str]) -> dict[str, list[str]]:
    """Per neuropil and group, the mean and spread of the complete volumes."""
    own = np.array(cohort.column("group"))
    members = [own == group for group in groups] or [own == own]
    return {
        name: [_spread(volumes[complete & member]) + _absent(sources[member]) for member in members]
        for name, volumes, complete, sources in zip(
            cohort.neuropils, cohort.volume.T, cohort.complete.T, cohort.sources.T, strict=True
        )
    }


def _absent(sources: np.ndarray) -> str:
    return f", absent in {count}" if (count := np.count_nonzero(sources == "absent")) else ""


def _spread(values: np.ndarray) -> str:
    if not len(values):
        return "–"
    spread = f" ± {values.std(ddof=1):,.0f}" if len(values) > 1 else ""
    return f"{values.mean():,.0f}{spread} (n = {len(values)})"


def _url(figure: Figure) -> str:
    return "data:image/png;base64," + base64.b64encode(plots.png(figure)).decode()
