"""Following neurites through a stack, and measuring them."""

from .lengths import length_by_neuropil
from .tracer import Tracer

__all__ = ["Tracer", "length_by_neuropil"]
