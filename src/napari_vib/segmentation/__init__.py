"""Labelling a brain without drawing."""

from .atlas import Atlas, segment

__all__ = ["Atlas", "segment"]
