"""Neuropils of odd size or place, and names that seem swapped."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..model.matching import opposite
from ..numerics.points import multiply
from ..registration.point_fits import Matches
from .cohort import Cohort
from .measures import Measurement

_ENOUGH = 5  # brains, for their spread to mean something
_FEWEST_CENTRES = 5
# A neuropil is odd beyond so many robust spreads, and beyond a floor: with enough brains, and without.
_SPREADS = 5
_SIZE_FLOORS, _PLACE_FLOORS = (1.7, 2.0), (0.07, 0.12)  # a factor; a share of the brain's length
_WHOLE_SIZE_FLOOR = 1.5
_MUCH_NEARER = 0.4


class Flag(NamedTuple):
    """`neuropil` is empty if the whole brain is meant.

    `kind` is `sides`, `name`, `place` or `size`; in a study also `fit`, or that of a `segmentation.Finding`.
    """

    brain: str
    neuropil: str
    kind: str
    message: str
    centre: tuple[float, ...] | None = None


def check_plausibility(
    cohort: Cohort, template: Measurement | None = None, mirrored: frozenset[str] = frozenset()
) -> list[Flag]:
    """Swaps first. Brains are compared with each other, and with the `template` if it is none of them.

    `mirrored` names the brains whose world is a mirror image of the template's.
    """
    if not cohort.brains:
        return []
    flipped = [brain in mirrored for brain in cohort.brains]
    centres, volumes = (
        np.where(cohort.complete[..., None], cohort.centre, np.nan),
        np.where(cohort.complete, cohort.volume, np.nan),
    )
    centres[flipped, :, 0] *= -1
    known = np.full((len(cohort.neuropils), 4), np.nan)
    for row in template.neuropils if template else ():
        if row.complete and row.centre and (place := cohort.place_of(row.neuropil)) is not None:
            known[place] = row.volume_um3, *row.centre
    # Any one of the brains may be the swapped one.
    fullest = np.argsort(-cohort.complete.sum(axis=1), kind="stable")[:3]
    trials = [_Placed(cohort, centres, model) for model in ([known[:, 1:]] if template else centres[fullest])]
    placed = min(trials, key=lambda trial: len({flag.brain for flag in trial.swaps}))
    volumes[placed.misnamed] = np.nan
    return [*placed.swaps, *placed.strays(), *_odd_sizes(cohort, volumes, known[:, 0])]


class _Placed:
    """Each brain's centres, turned and resized onto a model's."""

    def __init__(self, cohort: Cohort, centres: np.ndarray, model: np.ndarray) -> None:
        self._cohort, self._model = cohort, model
        self._twins = [cohort.place_of(opposite(name)) for name in cohort.neuropils]
        self.swaps: list[Flag] = []
        self.misnamed = np.zeros(centres.shape[:2], bool)
        self.places = np.full(centres.shape, np.nan)
        there = model[np.isfinite(model[:, 0])]
        self._length = 2 * np.linalg.norm(there - there.mean(axis=0), axis=1).max() if len(there) else 0
        for brain, own in enumerate(centres):
            both = np.isfinite(own[:, 0] + model[:, 0])
            matches = Matches(own[both], model[both])
            if both.sum() < _FEWEST_CENTRES or matches.on_a_line:
                continue
            if matches.fits_only_mirrored:
                message = (
                    "Left and right seem swapped in the whole brain. Check the names and the scan direction."
                )
                self.swaps.append(Flag(cohort.brains[brain], "", "sides", message))
            else:
                self.places[brain] = multiply(matches.robust(), own)
                self._find_swaps(brain)

    def _find_swaps(self, brain: int) -> None:
        names = self._cohort.neuropils
        gaps = np.nan_to_num(np.linalg.norm(self.places[brain, :, None] - self._model, axis=2), nan=np.inf)
        own = gaps.diagonal()
        nearer = np.isfinite(own)[:, None] & (gaps < _MUCH_NEARER * own[:, None])
        nearer &= (own > 0.02 * self._length)[:, None]
        for one in np.flatnonzero(nearer.any(axis=1)).tolist():
            twin = self._twins[one]
            other = twin if twin is not None and nearer[one, twin] else int(gaps[one].argmin())
            mutual = nearer[other, one]
            if not self.misnamed[brain, one] and (
                mutual or (other == twin and own[one] > _PLACE_FLOORS[0] * self._length)
            ):
                message = (
                    f"{names[one]} and {names[other]} seem swapped."
                    if mutual
                    else f"{names[one]} lies where {names[other]} should be."
                )
                self.swaps.append(
                    _flag(self._cohort, brain, one, "sides" if other == twin else "name", message)
                )
                self.misnamed[brain, [one, other] if mutual else one] = True
        self.places[brain, self.misnamed[brain]] = np.nan

    def strays(self) -> Iterator[Flag]:
        for peers in _peer_groups(self._cohort):
            for place, model in enumerate(self._model):
                points = _finite(self.places[peers.among, place])
                points = points if len(points) >= _ENOUGH else _finite(np.vstack([points, model, model]))
                if len(points) < 3:
                    continue
                usual, enough = (
                    np.median(points, axis=0),
                    len(points) >= _ENOUGH + 2 * (len(peers.among) < _ENOUGH),
                )
                spread = 0.65 * np.median(np.linalg.norm(points - usual, axis=1))
                limit = max(_SPREADS * spread, _PLACE_FLOORS[not enough] * self._length)
                gaps = np.linalg.norm(self.places[peers.judged, place] - usual, axis=1)
                for brain, gap in zip(peers.judged[gaps > limit], gaps[gaps > limit], strict=True):
                    message = f"{self._cohort.neuropils[place]} lies {gap:,.0f} µm from its usual place."
                    yield _flag(self._cohort, brain, place, "place", message)


class _Peers(NamedTuple):
    judged: np.ndarray
    among: np.ndarray


def _peer_groups(cohort: Cohort) -> list[_Peers]:
    """A large group is its own norm, so that a mutant's trait is not taken for a mistake."""
    groups = np.unique(cohort.column("group"), return_inverse=True)[1]
    sizes, everyone = np.bincount(groups), np.arange(len(groups))
    large = [everyone[groups == group] for group in np.flatnonzero(sizes >= _ENOUGH)]
    return [
        *(_Peers(members, members) for members in large),
        _Peers(everyone[sizes[groups] < _ENOUGH], everyone),
    ]


def _odd_sizes(cohort: Cohort, volumes: np.ndarray, template: np.ndarray) -> Iterator[Flag]:
    for peers in _peer_groups(cohort):
        logs = np.log(volumes[peers.among])
        norms = logs if len(logs) >= 3 else np.log(template[None])
        usual = np.array([_median(column) for column in norms.T])
        sizes = np.array([_median(row) for row in logs - usual])
        judged = np.isin(peers.among, peers.judged)
        for at, factor in _outliers(sizes, judged, (_WHOLE_SIZE_FLOOR,) * 2):
            message = f"The brain has {factor:.2f} times the usual volume. Check its voxel size."
            yield Flag(cohort.brains[peers.among[at]], "", "size", message)
        for place, column in enumerate((logs - usual - sizes[:, None]).T):
            for at, factor in _outliers(column, judged, _SIZE_FLOORS):
                message = f"{cohort.neuropils[place]} has {factor:.2f} times its usual share of the brain."
                yield _flag(cohort, peers.among[at], place, "size", message)


def _outliers(logs: np.ndarray, judged: np.ndarray, floors: tuple[float, ...]) -> list[tuple[int, float]]:
    enough = np.isfinite(logs).sum() >= _ENOUGH
    limit = max(np.log(floors[not enough]), _SPREADS * 1.4826 * _median(np.abs(logs)) if enough else 0)
    return [(at, np.exp(logs[at])) for at in np.flatnonzero(judged & (np.abs(logs) > limit)).tolist()]


def _flag(cohort: Cohort, brain: int, place: int, kind: str, message: str) -> Flag:
    centre = tuple(cohort.centre[brain, place].tolist())
    return Flag(cohort.brains[brain], cohort.neuropils[place], kind, message, centre)


def _finite(points: np.ndarray) -> np.ndarray:
    return points[np.isfinite(points[:, 0])]


def _median(values: np.ndarray) -> float:
    known = values[np.isfinite(values)]
    return float(np.median(known)) if len(known) else np.nan
