"""One HTML page that needs no other file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from statistics import mean, stdev
from typing import Any

import jinja2

from .volumes import Volume


@dataclass
class BrainReport:
    name: str
    group: str
    fit: float | None = None
    grid: str = ""
    caution: str = ""
    colors: dict[str, str] = field(default_factory=dict)
    unreviewed: list[list[Any]] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    volumes: list[Volume] = field(default_factory=list)
    pictures: list[dict[str, str]] = field(default_factory=list)


def render_report(
    title: str, brains: Sequence[BrainReport], average: dict[str, Any], settings: dict[str, Any]
) -> Iterator[str]:
    """The page, piece by piece. All text is escaped."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), autoescape=True, trim_blocks=True
    )
    groups = list(dict.fromkeys(brain.group for brain in brains if brain.volumes))
    return environment.get_template("report.html").generate(
        title=title,
        brains=brains,
        average=average,
        settings=settings,
        groups=groups,
        colors={name: color for brain in brains for name, color in brain.colors.items()},
        summary=_summary(brains, groups),
        version=version("napari-vib"),
    )


def _summary(brains: Sequence[BrainReport], groups: list[str]) -> dict[str, list[str]]:
    """Per neuropil and group, the mean and spread of the complete volumes."""
    volumes: dict[str, dict[str, list[float]]] = {}
    for brain in brains:
        for row in brain.volumes:
            by_group = volumes.setdefault(row.neuropil, {group: [] for group in groups})
            if row.complete and row.volume_um3:
                by_group[brain.group].append(row.volume_um3)
    return {name: [_spread(values) for values in by_group.values()] for name, by_group in volumes.items()}


def _spread(values: list[float]) -> str:
    if not values:
        return "–"
    spread = f" ± {stdev(values):,.0f}" if len(values) > 1 else ""
    return f"{mean(values):,.0f}{spread} (n = {len(values)})"
