"""Compiled loops over plain arrays. Nothing here knows of micrometres, files or brains."""
