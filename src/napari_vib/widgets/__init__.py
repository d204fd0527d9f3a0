"""Everything that knows of napari or Qt. It collects parameters, calls, and shows."""
