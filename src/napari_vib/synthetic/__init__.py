"""Made-up fly brains whose true labels and true mapping are known, for the demo, samples and tests."""

from .anatomy import standard_brain
from .specimens import Specimen, specimen

__all__ = ["Specimen", "specimen", "standard_brain"]
