"""The Label editor dock. `Bench` is its model; the tools, the canvases and the panels all work on that."""
