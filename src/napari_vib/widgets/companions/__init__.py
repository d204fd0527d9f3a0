"""The docks that work on napari's layers, outside a study."""
