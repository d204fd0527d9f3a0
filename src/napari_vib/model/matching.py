"""Finding one list's neuropils in another: by name, else by synonym, else as the sum of their parts."""

import re
from dataclasses import replace
from functools import cache
from itertools import count

from .neuropils import Neuropil, Neuropils, name_key
from .ready_lists import READY_LISTS, REGIONS

_SIDE = re.compile(r"(?<![^\W_])(l|r|left|right)(?![^\W_])", re.IGNORECASE)
_GREEK = str.maketrans({"\u03b1": "alpha", "β": "beta", "\u03b3": "gamma", "\u2032": "'"})
_OTHER_SIDE = {"l": "r", "r": "l", "left": "right", "right": "left"}


def opposite(name: str) -> str:
    """The name of its twin on the other side, as `AL_L` for `AL_R`; empty if it names no side."""

    def other(side: re.Match[str]) -> str:
        word = _OTHER_SIDE[side[0].lower()]
        return word.upper() if side[0].isupper() else word.title() if side[0].istitle() else word

    return _SIDE.sub(other, name) if _SIDE.search(name) else ""


def counterpart(name: str, among: Neuropils) -> Neuropil | None:
    """The neuropil that `name` means in that list."""
    if exact := among.find(name):
        return exact
    key = name_key(name)
    by_own_synonym = (one for one in among if key in map(name_key, one.synonyms))
    by_known_synonym = (one for one in among if key in _known_names(one.name))
    return next(by_own_synonym, None) or next(by_known_synonym, None)


def meant_by(words: str, among: Neuropils) -> list[Neuropil]:
    """The neuropils that a person means: "antennal lobe" is both, and "left mushroom body" all its parts."""
    words = words.translate(_GREEK)
    side = _SIDE.search(words)
    bare = _SIDE.sub("", words).strip(" _-")
    sides = [side[0][0]] if side else ["r", "l"]
    for name in (bare, bare.removesuffix("s"), re.sub("ies$", "y", bare)):
        if parts := REGIONS.get(name.casefold()):
            return [one for part in parts for one in meant_by(f"{part} {side[0]}" if side else part, among)]
        spellings = [words if side else name]
        for letter in sides:
            word = "left" if letter.lower() == "l" else "right"
            spellings += [f"{name} {letter}", f"{name} {word}", f"{word} {name}"]
        found = [
            one
            for one in among
            if any(counterpart(s, Neuropils([one])) or is_part(one, s) for s in spellings)
        ]
        if found:
            return found
    return []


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


def common(own: Neuropils, other: Neuropils) -> list[tuple[str, list[int], list[int]]]:
    """What both lists have, as a name with its values in each. Parts in one meet their whole in the other."""
    found = [
        (name, [one.value for one in members], [other[name].value])
        for name, members in members_of(other, own).items()
        if members
    ]
    own_used, other_used = ({value for entry in found for value in entry[side]} for side in (1, 2))
    wholes = Neuropils(one for one in own if one.value not in own_used)
    parts = members_of(wholes, Neuropils(one for one in other if one.value not in other_used))
    return found + [
        (name, [own[name].value], [one.value for one in parts[name]]) for name in parts if parts[name]
    ]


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
