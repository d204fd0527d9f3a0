"""Strauch's pipeline for calcium movies: find the glomeruli, name them against an atlas, and read their
activity.
"""

from .graphs import Scores, seen_from
from .mapping import Glomeruli, find_glomeruli
from .naming import Naming, learn_scores, name_glomeruli

__all__ = ["Glomeruli", "Naming", "Scores", "find_glomeruli", "learn_scores", "name_glomeruli", "seen_from"]
