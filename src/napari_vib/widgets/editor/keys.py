"""Every key of the editor."""

from collections.abc import Callable
from functools import partial

from ...editing import Plane
from . import commands
from .bench import Bench
from .canvas import Canvas
from .tools import TOOLS, Tool

Action = Callable[[Canvas], object]


def take_tool(kind: type[Tool], canvas: Canvas) -> None:
    canvas.bench.take(kind(canvas.bench))


def run_command(command: commands.Command, canvas: Canvas) -> None:
    plane: Plane = canvas.plane
    canvas.bench.settle()
    command.run(canvas.bench, plane)


def _enter(canvas: Canvas) -> None:
    bench = canvas.bench
    if bench.proposal:
        bench.accept()
    elif bench.tool:
        bench.tool.finish()


def _step_through_list(bench: Bench, by: int) -> None:
    if values := [one.value for one in bench.editor.neuropils]:
        bench.choose(values[(values.index(bench.value) + by) % len(values)])


def _resize_brush(bench: Bench, factor: float) -> None:
    bench.adjust(brush=float(f"{max(bench.settings.brush * factor, min(bench.editor.grid.spacing)):.3g}"))


KEYS: dict[str, Action] = {
    **{key: partial(take_tool, kind) for kind in TOOLS for key in kind.keys},
    **{
        command.key: partial(run_command, command)
        for command in (*commands.BETWEEN, commands.RELEASE, *commands.SHAPE)
    },
    "Control+Z": lambda canvas: commands.undo(canvas.bench),
    "Control+Shift+Z": lambda canvas: commands.undo(canvas.bench, redo=True),
    "Enter": _enter,
    "Escape": lambda canvas: canvas.bench.discard(),
    "Backspace": lambda canvas: canvas.bench.tool.step_back() if canvas.bench.tool else None,
    "Up": lambda canvas: _step_through_list(canvas.bench, -1),
    "Down": lambda canvas: _step_through_list(canvas.bench, 1),
    "[": lambda canvas: _resize_brush(canvas.bench, 0.8),
    "]": lambda canvas: _resize_brush(canvas.bench, 1.25),
    "Q": lambda canvas: canvas.bench.adjust(outlines=not canvas.bench.settings.outlines),
    "X": lambda canvas: canvas.show_direction((canvas.plane.axis + 1) % 3),
}
