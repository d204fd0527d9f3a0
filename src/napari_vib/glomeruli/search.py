"""Branch and bound: the cheapest way to give each node of a graph a name, and no name twice."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count

import numpy as np

from .. import progress
from ..errors import VibError

NEVER = 1e6  # the cost of what is forbidden
MOST_BRANCHES = 300_000
_SWEEPS, _RIVALS = 15, 6


@dataclass(frozen=True, eq=False)
class Problem:
    """`own` is (node, name), and each edge has (name, name). The last name means none, and may repeat."""

    own: np.ndarray
    edges: Mapping[tuple[int, int], np.ndarray]

    def cost(self, names: np.ndarray) -> float:
        shared = sum(costs[names[one], names[other]] for (one, other), costs in self.edges.items())
        return float(self.own[np.arange(len(names)), names].sum() + shared)

    def rivals(self, names: np.ndarray, node: int) -> list[tuple[int, float]]:
        """Its likeliest other names, with what more each costs if its holder takes this one or none."""
        none, found = self.own.shape[1] - 1, []
        for name in np.argsort(self.own[node])[:_RIVALS].tolist():
            holder, costs = (names == name) & (name != none), []
            for instead in {names[node], none}:
                changed = np.where(holder, instead, names)
                changed[node] = name
                costs.append(self.cost(changed) - self.cost(names))
            found += [(name, min(costs))] * bool(name != names[node] and min(costs) < NEVER / 2)
        return sorted(found, key=lambda pair: pair[1])


def cheapest(problem: Problem, limit: float = NEVER) -> np.ndarray | None:
    """Exactly the cheapest names, if any cost less than `limit`."""
    own, edges = _tightened(problem)
    nodes, none = len(own), own.shape[1] - 1
    around: list[list[tuple[int, np.ndarray]]] = [[] for _ in own]
    for (one, other), costs in edges.items():
        around[one].append((other, costs))
        around[other].append((one, costs.T))
    best, names, branches = None, np.zeros(nodes, int), count(1)

    def branch(costs: np.ndarray, undecided: np.ndarray, spent: float) -> None:
        """No edge costs less than nothing, so the undecided nodes' cheapest names are a bound."""
        nonlocal best, limit
        if not len(undecided):
            best, limit = names.copy(), spent
            return
        if (done := next(branches)) % 1000 == 0:
            progress.report(done / MOST_BRANCHES)
            if done >= MOST_BRANCHES:
                raise VibError(
                    "Too many namings fit about equally well. Pin a few names, or check the atlas's side."
                )
        lowest = np.partition(costs[undecided], 1, axis=1)
        surest = (lowest[:, 1] - lowest[:, 0]).argmax()
        node, rest, others = (
            undecided[surest],
            np.delete(undecided, surest),
            lowest[:, 0].sum() - lowest[surest, 0],
        )
        for name in np.argsort(costs[node], kind="stable").tolist():
            if spent + costs[node, name] + others >= limit - 1e-9:
                break
            names[node], after = name, costs.copy()
            for other, shared in around[node]:
                after[other] += shared[name]
            if name != none:
                after[:, name] = NEVER
            branch(after, rest, spent + costs[node, name])

    branch(own, np.arange(nodes), 0.0)
    return best


def _tightened(problem: Problem) -> tuple[np.ndarray, dict[tuple[int, int], np.ndarray]]:
    """The same totals, with as much as can be moved from the edges into the nodes."""
    own, edges = (
        problem.own.astype(float),
        {pair: costs.astype(float) for pair, costs in problem.edges.items()},
    )
    for _ in range(_SWEEPS):
        for (one, other), costs in edges.items():
            costs += own[one][:, None] + own[other]
            own[one] = costs.min(axis=1) / 2
            own[other] = (costs - own[one][:, None]).min(axis=0)
            own[one] = (costs - own[other]).min(axis=1)
            costs -= own[one][:, None] + own[other]
    return own, edges
