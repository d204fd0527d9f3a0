"""A study's folder, its steps, what is out of date, and the runner."""

from .choices import (
    add_template,
    choose_labels,
    choose_names,
    choose_psf,
    choose_standard,
    choose_template,
    choose_template_labels,
)
from .columns import read_columns, set_columns, take_table
from .exports import carry_file, export_labels
from .findings import add_to_catalogue
from .intake import add_files, create_study, remove_brains
from .overview import Status, accept_fit, status
from .remaking import reshape_brain, stitch_brains
from .running import preflight, run
from .standards import make_standard
from .steps import STEPS, set_parameter
from .study import Brain, Recording, Study

__all__ = [
    "STEPS",
    "Brain",
    "Recording",
    "Status",
    "Study",
    "accept_fit",
    "add_files",
    "add_template",
    "add_to_catalogue",
    "carry_file",
    "choose_labels",
    "choose_names",
    "choose_psf",
    "choose_standard",
    "choose_template",
    "choose_template_labels",
    "create_study",
    "export_labels",
    "make_standard",
    "preflight",
    "read_columns",
    "remove_brains",
    "reshape_brain",
    "run",
    "set_columns",
    "set_parameter",
    "status",
    "stitch_brains",
    "take_table",
]
