"""Files in and out: one module per format, behind `read` and `write`."""

from .names import read_names
from .points import carry_point_file, is_point_file, read_landmarks
from .reviews import write_review
from .transforms import read_transform, write_transform
from .volumes import (
    SUFFIXES,
    check_output,
    describe,
    files_of,
    holds_labels,
    is_sealed,
    is_volume,
    neuropils_of,
    read,
    read_labels,
    read_stack,
    read_template,
    refuse_labels,
    refuse_overwriting,
    sources,
    stain_channel,
    stem,
    write,
)

__all__ = [
    "SUFFIXES",
    "carry_point_file",
    "check_output",
    "describe",
    "files_of",
    "holds_labels",
    "is_point_file",
    "is_sealed",
    "is_volume",
    "neuropils_of",
    "read",
    "read_labels",
    "read_landmarks",
    "read_names",
    "read_stack",
    "read_template",
    "read_transform",
    "refuse_labels",
    "refuse_overwriting",
    "sources",
    "stain_channel",
    "stem",
    "write",
    "write_review",
    "write_transform",
]
