"""Edges between textures: what a voxel's grey value tells about the side of a border that it lies on."""

from .information import MEASURES, Edges, edge_information, oriented_edges
from .rebinning import bin_borders, rebin

__all__ = ["MEASURES", "Edges", "bin_borders", "edge_information", "oriented_edges", "rebin"]
