"""The protocol's steps, in order. A step is a module with a `STEP`, and one line here."""

from typing import Any

from ..jobs import Step
from . import average, label, measure, register

STEPS: list[Step[Any]] = [
    label.STEP,
    register.STEP,
    average.STEP,
    measure.STEP,
]
