"""What is made of many registered or labelled brains."""

from .average import Average
from .volumes import Volume, measure_volumes

__all__ = ["Average", "Volume", "measure_volumes"]
