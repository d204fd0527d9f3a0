"""Files in and out: one module per format, behind `read` and `write`."""

from .files import atomic, refuse_overwriting
from .names import read_names
from .points import carry_point_file, is_point_file
from .transforms import read_transform, write_transform
from .volumes import SUFFIXES, check_writable, describe, read, read_labels, read_stack, stem, write

__all__ = [
    "SUFFIXES",
    "atomic",
    "carry_point_file",
    "check_writable",
    "describe",
    "is_point_file",
    "read",
    "read_labels",
    "read_names",
    "read_stack",
    "read_transform",
    "refuse_overwriting",
    "stem",
    "write",
    "write_transform",
]
