"""Labels learned from the user's own: from a few scribbles, or by a network from labelled sections."""
