"""Labelling a brain without drawing, and telling where to look."""

from .atlas import Atlas
from .findings import Finding
from .whole_brain import STAGES, Segmentation, segment

__all__ = ["STAGES", "Atlas", "Finding", "Segmentation", "segment"]
