"""Naming a map's glomeruli: the atlas's graph of neighbours that is most like the map's."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
import scipy

from .. import progress
from ..errors import VibError
from ..model import LabelField, Neuropil, Neuropils
from ..model.neuropils import name_key
from .graphs import USUAL_VARIABILITY, Graph, Scores
from .search import NEVER, Problem, cheapest

UNNAMED = "unnamed"
# Costs are negative log-likelihoods. Lengths are in the atlas's usual distance between neighbours.
_PLACE_SPREAD, _SIZE_SPREAD = 0.5, 0.25
_NO_NAME, _EDGE_TO_NO_NAME, _WORST_EDGE = 4.0, 1.5, 6.0
_UPSIDE_DOWN, _MIRRORED = 3.0, 3.0
_POSES, _WORTH_SHOWING = 3, 5.0
_PRIOR_ANIMALS = 3


class Naming(NamedTuple):
    """`runners_up` holds, by value, other names with what more they would cost, the likeliest first."""

    map: LabelField
    runners_up: dict[int, list[tuple[str, float]]]


class _Pose(NamedTuple):
    cost: float
    price: float  # of being turned or mirrored
    places: np.ndarray
    names: np.ndarray


def name_glomeruli(
    map: LabelField, atlas: LabelField, *, pins: Mapping[int, str] | None = None, scores: Scores | None = None
) -> Naming:
    """The `atlas` is flat, as from `seen_from`. `pins` fixes the names of some of the map's values."""
    own, theirs = Graph.of(map), Graph.of(atlas)
    names, edges = [*(one.name for one in theirs.glomeruli), UNNAMED], own.edges
    fixed = _pinned(own, names, pins or {})
    sizes = np.subtract.outer(own.sizes - np.median(own.sizes), theirs.sizes - np.median(theirs.sizes))
    by_size = np.minimum(sizes**2 / (2 * _SIZE_SPREAD**2), 2)
    spreads, offsets = (scores or Scores()).matrix(names[:-1]), theirs.places - theirs.places[:, None]

    def own_costs(places: np.ndarray) -> np.ndarray:
        costs = np.abs(places[:, None] - theirs.places) ** 2 / (2 * _PLACE_SPREAD**2) + by_size
        return np.c_[costs, np.full(len(costs), _NO_NAME)] + fixed

    def edge_costs(offset: complex) -> np.ndarray:
        costs = np.abs(offset - offsets) ** 2 / (2 * spreads**2) + 2 * np.log(spreads / USUAL_VARIABILITY)
        np.fill_diagonal(costs := np.minimum(costs, _WORST_EDGE), NEVER)
        return np.pad(costs, (0, 1), constant_values=_EDGE_TO_NO_NAME)

    solutions: list[tuple[float, Problem, np.ndarray]] = []
    for pose in progress.each(_poses(own.places, theirs.places, own_costs)):
        problem = Problem(
            own_costs(pose.places), {(a, b): edge_costs(pose.places[b] - pose.places[a]) for a, b in edges}
        )
        limit = min(
            [
                problem.cost(pose.names) + 1e-6,
                *(cost + _WORTH_SHOWING - pose.price for cost, _, _ in solutions),
            ]
        )
        if (found := cheapest(problem, limit)) is not None:
            solutions.append((problem.cost(found) + pose.price, problem, found))
    (best, problem, found), *others = sorted(solutions, key=lambda solution: solution[0])
    named, runners_up = {}, {}
    for node, (one, name) in enumerate(zip(own.glomeruli, found.tolist(), strict=True)):
        if name < len(theirs.glomeruli):
            named[one.value] = replace(theirs.glomeruli[name], value=one.value)
        rivals = problem.rivals(found, node) + [
            (other[node], cost - best) for cost, _, other in others if other[node] != name
        ]
        least = {names[other]: more for other, more in sorted(rivals, key=lambda pair: -pair[1])}
        runners_up[one.value] = sorted(least.items(), key=lambda pair: pair[1])[:3]
    neuropils = Neuropils(
        named.get(one.value, Neuropil(one.value, f"{UNNAMED} {one.value}")) for one in map.neuropils
    )
    return Naming(replace(map, neuropils=neuropils), runners_up)


def _pinned(own: Graph, names: list[str], pins: Mapping[int, str]) -> np.ndarray:
    costs, keys = np.zeros((len(own.glomeruli), len(names))), [name_key(name) for name in names]
    values = [one.value for one in own.glomeruli]
    for value, name in pins.items():
        if value not in values or name_key(name) not in keys:
            raise VibError(
                f"The map has no glomerulus {value}, or the atlas shows no '{name}' from "
                "this side. Pin another."
            )
        node, column = values.index(value), keys.index(name_key(name))
        if costs[node, column]:
            raise VibError(f"'{name}' is pinned to two glomeruli. Free one of them.")
        costs[:, column] += NEVER * (column < len(names) - 1)
        costs[node] = NEVER
        costs[node, column] = 0
    return costs


def _poses(own: np.ndarray, theirs: np.ndarray, costs_of: Callable[[np.ndarray], np.ndarray]) -> list[_Pose]:
    """The few best ways to shift, turn, scale and mirror the map onto the atlas, from many starts."""
    # A map of a part of the lobe has the atlas's spacing; one with gaps has its extent.
    scales, found = {1.0, round(float(theirs.std() / own.std()), 1)}, {}
    reach = max(theirs.std() - own.std(), 0.5)
    starts = product(
        (own, -own.conj()), scales, np.exp(2j * np.pi * np.arange(18) / 18), (0, *reach * 1j ** np.arange(4))
    )
    for mirrored, scale, turn, shift in starts:
        factor, places, last = scale * turn, mirrored * scale * turn + shift, np.zeros(0)
        for _ in range(8):
            costs = costs_of(places)
            nodes, names = scipy.optimize.linear_sum_assignment(
                np.pad(costs, ((0, 0), (0, len(own) - 1)), "edge")
            )
            names = np.minimum(names, len(theirs))
            if (named := names < len(theirs)).sum() < 2 or np.array_equal(names, last):
                break
            factor, shift = _similarity(mirrored[named], theirs[names[named]])
            places, last = mirrored * factor + shift, names
        price = _UPSIDE_DOWN * (1 - np.cos(np.angle(factor))) / 2 + _MIRRORED * (mirrored is not own)
        price += (np.log(abs(factor) + 1e-9) / 0.3) ** 2 / 2
        found[names.tobytes()] = _Pose(costs_of(places)[nodes, names].sum() + price, price, places, names)
    return sorted(found.values(), key=lambda pose: pose.cost)[:_POSES]


def _similarity(own: np.ndarray, theirs: np.ndarray) -> tuple[complex, complex]:
    """The factor and the shift that bring `own` nearest to `theirs`."""
    centred = own - own.mean()
    factor = np.vdot(centred, theirs) / np.vdot(centred, centred)
    return factor, theirs.mean() - factor * own.mean()


def learn_scores(maps: Iterable[LabelField], atlas: LabelField) -> Scores:
    """From maps whose names have been corrected.

    A pair that few of them show stays near the usual variability.
    """
    theirs, squares = Graph.of(atlas), defaultdict[frozenset[str], list[float]](list)
    places = {name_key(one.name): place for one, place in zip(theirs.glomeruli, theirs.places, strict=True)}
    for map in maps:
        graph = Graph.of(map)
        own = {
            key: place
            for one, place in zip(graph.glomeruli, graph.places, strict=True)
            if (key := name_key(one.name)) in places
        }
        if len(own) < 3:
            raise VibError(
                f"{map.name} has fewer than 3 of the atlas's names. Choose maps that were named against it."
            )
        found, wanted = np.array(list(own.values())), np.array([places[key] for key in own])
        fits = (np.polyval(_similarity(one, wanted), one) - wanted for one in (found, found.conj()))
        errors = dict(zip(own, min(fits, key=np.linalg.norm), strict=True))
        for one, other in combinations(own, 2):
            if abs(places[one] - places[other]) < 3:
                squares[frozenset((one, other))].append(abs(errors[one] - errors[other]) ** 2 / 2)
    prior = _PRIOR_ANIMALS * USUAL_VARIABILITY**2
    return Scores(
        {
            pair: float(np.sqrt((sum(seen) + prior) / (len(seen) + _PRIOR_ANIMALS)))
            for pair, seen in squares.items()
        }
    )
