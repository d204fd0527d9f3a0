"""Walking through the review list. Decisions are edits: they undo, autosave and save with the labels."""

from dataclasses import replace

import numpy as np

from ...editing.patches import Box, widened
from ...editing.spreading import spread_correction
from ...errors import VibError
from ...model import Source
from ...model.matching import counterpart
from ...model.review import Decision
from ...numerics.census import union
from .bench import Bench


def visit(bench: Bench, index: int) -> None:
    bench.settle()
    stretch, bench.stretch = bench.editor.review[index], index
    if neuropil := counterpart(stretch.neuropil, bench.editor.neuropils):
        bench.value = neuropil.value
    bench.settings.outlines = True
    bench.changed.emit()
    bench.looked_at.emit(np.array(stretch.voxel, float))
    bench.say(f"{stretch.neuropil}: {stretch.reason}. Accept it with Y, or correct it and go on with J.")


def go_on(bench: Bench) -> None:
    """To the next open stretch, round the list."""
    review = bench.editor.review
    if not review:
        raise VibError("There is nothing to review. Auto-segment first.")
    order = np.roll(np.arange(len(review)), -1 - (-1 if bench.stretch is None else bench.stretch)).tolist()
    if (index := next((index for index in order if review[index].decision == Decision.OPEN), None)) is None:
        bench.stretch = None
        bench.changed.emit()
        bench.say("All are reviewed. If you trust these labels now, approve them.")
    else:
        visit(bench, index)


def accept(bench: Bench) -> None:
    bench.settle()
    if _is_open(bench):
        with bench.editor.action("Accept"):
            _decide(bench, Decision.ACCEPTED)
    go_on(bench)


def approve(bench: Bench) -> None:
    """The automatic neuropils, or if there are none, the drawn ones."""
    bench.settle()
    editor = bench.editor
    filled = {value: editor.labels.provenance_of(value) for value in +editor.counts}
    chosen = {value: one for value, one in filled.items() if one.source == Source.AUTOMATIC} or filled
    with editor.action("Approve"):
        approved = {value: replace(one, source=Source.APPROVED) for value, one in chosen.items()}
        editor.relist(editor.neuropils, {**editor.provenance, **approved})
        editor.set_review(
            one._replace(decision=Decision.ACCEPTED) if one.decision == Decision.OPEN else one
            for one in editor.review
        )
    bench.say("Approved. Once saved in a study, this brain helps to label the others.")


class Follower:
    """When she draws during a review, marks the stretch as corrected, and spreads the correction."""

    def __init__(self, bench: Bench) -> None:
        self._bench, self._latest = bench, 0
        bench.editor.committed.connect(lambda: self._committed())  # a method alone would be held weakly

    def _committed(self) -> None:
        bench, editor = self._bench, self._bench.editor
        action = editor.history.done[-1] if editor.history.done else None
        if action is None or action.serial <= self._latest:
            return
        self._latest = action.serial
        if bench.stretch is not None and action.deltas and action.plane:
            patches = spread_correction(editor, action) if bench.settings.carry else []
            editor.amend()
            editor.write(patches)
            if _is_open(bench) and _is_near(bench, union(delta.box for delta in action.deltas)):
                _decide(bench, Decision.CORRECTED)
            editor.commit(action.title, action.plane)


def _is_open(bench: Bench) -> bool:
    review = bench.editor.review
    return (
        bench.stretch is not None
        and bench.stretch < len(review)
        and review[bench.stretch].decision == Decision.OPEN
    )


def _is_near(bench: Bench, box: Box) -> bool:
    """Whether a change lies within the ring that marks the stretch, or about as close."""
    grid, voxel = bench.editor.grid, bench.editor.review[bench.stretch or 0].voxel
    around = widened(box, grid.length / 25 / np.array(grid.spacing), grid.shape)
    return all(axis.start <= at < axis.stop for axis, at in zip(around, voxel, strict=True))


def _decide(bench: Bench, decision: Decision) -> None:
    review = enumerate(bench.editor.review)
    bench.editor.set_review(
        one._replace(decision=decision) if index == bench.stretch else one for index, one in review
    )
