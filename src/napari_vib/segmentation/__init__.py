"""Labelling a brain without drawing, and telling where to look."""

from .atlas import Atlas
from .whole_brain import STAGES, Segmentation, segment

__all__ = ["STAGES", "Atlas", "Segmentation", "segment"]
