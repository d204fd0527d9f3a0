"""Finding one list's neuropils in another: by name, else by synonym, else as the sum of their parts."""

from dataclasses import replace
from functools import cache
from itertools import count

from .neuropils import Neuropil, Neuropils, name_key
from .ready_lists import READY_LISTS


def counterpart(name: str, among: Neuropils) -> Neuropil | None:
    """The neuropil that `name` means in that list."""
    if exact := among.find(name):
        return exact
    key = name_key(name)
    by_own_synonym = (one for one in among if key in map(name_key, one.synonyms))
    by_known_synonym = (one for one in among if key in _known_names(one.name))
    return next(by_own_synonym, None) or next(by_known_synonym, None)


def is_part(neuropil: Neuropil, whole: str) -> bool:
    groups = {neuropil.group, *(known.group for known in _entries(neuropil.name))} - {""}
    return any(name_key(group) in _known_names(whole) for group in groups)


def members_of(wanted: Neuropils, own: Neuropils) -> dict[str, list[Neuropil]]:
    """By each wanted name, the own neuropils that make it up; none if `own` lacks it."""
    members: dict[str, list[Neuropil]] = {one.name: [] for one in wanted}
    for one in own:
        if match := counterpart(one.name, wanted):
            members[match.name].append(one)
    return {name: found or [one for one in own if is_part(one, name)] for name, found in members.items()}


def extended(own: Neuropils, wanted: Neuropils) -> Neuropils:
    """`own`, and those of `wanted` that it lacks under any name.

    They keep their values where those are free.
    """
    members, spare = members_of(wanted, own), count(max(own.free_value, wanted.free_value))
    new = [
        replace(one, value=next(spare)) if own.with_value(one.value) else one
        for one in wanted
        if not members[one.name]
    ]
    return Neuropils([*own, *new])


@cache
def _entries(name: str) -> list[Neuropil]:
    """What the ready lists have under this name."""
    ready = (one for make in READY_LISTS.values() for one in make())
    return [one for one in ready if name_key(name) in map(name_key, (one.name, *one.synonyms))]


@cache
def _known_names(name: str) -> frozenset[str]:
    return frozenset(
        map(name_key, (name, *(other for one in _entries(name) for other in (one.name, *one.synonyms))))
    )
