"""Questions such as "high in the antennal lobe, negligible in the peduncle", or "like R10E08"."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from typing import NamedTuple

import numpy as np

from ...errors import VibError
from ...model import Neuropil, Neuropils
from ...model.matching import meant_by
from .lines import Lines

# The lowest and the highest level that each word allows.
_RANGES = dict.fromkeys(("high", "strong"), (0.5, np.inf)) | dict.fromkeys(
    ("some", "present"), (0.15, np.inf)
)
_RANGES |= dict.fromkeys(("low", "weak"), (-np.inf, 0.3))
_RANGES |= dict.fromkeys(("negligible", "none", "absent", "nothing", "not", "no"), (-np.inf, 0.1))
_CLAUSE = re.compile(
    rf"(?:an? )?(?:({'|'.join(_RANGES)})\b(?: signal| expression)? ?)?(?:in )?(?:the )?(.*)", re.I
)
_OPENING = re.compile(
    r"^(?:which|what) lines? (?:are |is |have |has |show )?(?:expressed |express(?:es|ion)? )?", re.I
)
_EXAMPLE = "Ask like 'high in the antennal lobe, negligible in the peduncle', or 'like' and a line's name."


class Answer(NamedTuple):
    """The `rows` of `lines` that match, best first, with their `scores`; and the neuropils asked about."""

    lines: Lines
    rows: np.ndarray
    scores: np.ndarray
    asked: list[int]

    @property
    def names(self) -> list[str]:
        return [self.lines.names[row] for row in self.rows]

    @property
    def columns(self) -> list[int]:
        """All neuropils, those that were asked about first."""
        return list(dict.fromkeys([*self.asked, *range(len(self.lines.neuropils))]))


def answer(lines: Lines, question: str) -> Answer:
    """With no question, all lines. A line in which a neuropil was not measured does not match on it."""
    question = _OPENING.sub("", " ".join(question.split()).rstrip("?"))
    if like := re.fullmatch(r"(?:lines )?(?:like|similar to) (.+)", question, re.I):
        return _like(lines, like[1])
    margins, asked = [], []
    for (least, most), columns in _conditions(lines.neuropils, question):
        level = np.fmax.reduce(lines.levels[:, columns], axis=1)  # a region is as high as its highest part
        margins.append(np.minimum(level - least, most - level))
        asked += columns
    scores = np.sum(margins, axis=0) if margins else np.zeros(len(lines.names))
    rows = np.flatnonzero(np.all(np.array([scores * 0, *margins]) >= 0, axis=0))
    rows = rows[np.argsort(-scores[rows], kind="stable")]
    return Answer(lines, rows, scores[rows], asked)


def _like(lines: Lines, name: str) -> Answer:
    """By the cosine of their levels, over the neuropils that both have."""
    keys = [one.casefold() for one in lines.names]
    if name.casefold() not in keys:
        raise VibError(f"The catalogue has no line '{name}'. {_hint(name, lines.names)}")
    own = keys.index(name.casefold())
    levels, known = np.nan_to_num(lines.levels), np.isfinite(lines.levels)
    sizes = np.einsum("ln,n->l", levels**2, known[own]) * np.einsum("ln,n->l", known, levels[own] ** 2)
    scores = np.einsum("ln,n->l", levels, levels[own]) / np.sqrt(np.maximum(sizes, 1e-12))
    rows = np.array(sorted(range(len(keys)), key=lambda row: (row != own, -scores[row])))
    return Answer(
        lines,
        rows,
        scores[rows],
        [at for at in lines.strongest(own) if levels[own, at] >= _RANGES["some"][0]],
    )


def _conditions(names: list[str], question: str) -> Iterator[tuple[tuple[float, float], list[int]]]:
    neuropils = Neuropils(Neuropil(value, name) for value, name in enumerate(names, 1))
    pending, word = re.split(r" ?[,;] ?(?:and |but )?| but ", question.rstrip("."), flags=re.I), "high"
    while pending:
        if not (clause := pending.pop(0)):
            continue
        parts = _CLAUSE.fullmatch(clause)
        assert parts
        # A neuropil's own name may begin like a word, as NO does, or hold "and".
        said, name = (None, clause) if meant_by(clause, neuropils) else parts.groups()
        if found := meant_by(name, neuropils):
            word = (said or word).lower()
            yield _RANGES[word], [one.value - 1 for one in found]
        elif re.search(" and ", clause, re.I):
            pending[:0] = re.split(" and ", clause, maxsplit=1, flags=re.I)
        else:
            raise VibError(f"The catalogue has no neuropil '{name}'. {_hint(name, names)}")


def _hint(name: str, known: list[str]) -> str:
    close = get_close_matches(name, known, 3)
    return f"Did you mean {' or '.join(close)}?" if close else _EXAMPLE
