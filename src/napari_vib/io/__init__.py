"""Files in and out: one module per format, behind `read` and `write`."""

from .address import file_of
from .names import read_names
from .points import carry_point_file, is_point_file, landmark_sets, read_landmarks
from .reviews import write_review
from .transforms import is_transform, read_transform, write_transform
from .volumes import (
    SUFFIXES,
    can_replace,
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
    require_one_stack,
    sources,
    stacks_in,
    stain_channel,
    stem,
    write,
)

__all__ = [
    "SUFFIXES",
    "can_replace",
    "carry_point_file",
    "check_output",
    "describe",
    "file_of",
    "files_of",
    "holds_labels",
    "is_point_file",
    "is_sealed",
    "is_transform",
    "is_volume",
    "landmark_sets",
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
    "require_one_stack",
    "sources",
    "stacks_in",
    "stain_channel",
    "stem",
    "write",
    "write_review",
    "write_transform",
]
