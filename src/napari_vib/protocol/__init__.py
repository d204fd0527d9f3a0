"""A study's folder, its steps, what is out of date, and the runner."""

from .intake import (
    add_files,
    choose_labels,
    choose_names,
    choose_template,
    choose_template_labels,
    create_study,
    remove_brains,
)
from .overview import Status, status
from .runner import run
from .steps import STEPS
from .study import Brain, Recording, Study

__all__ = [
    "STEPS",
    "Brain",
    "Recording",
    "Status",
    "Study",
    "add_files",
    "choose_labels",
    "choose_names",
    "choose_template",
    "choose_template_labels",
    "create_study",
    "remove_brains",
    "run",
    "status",
]
