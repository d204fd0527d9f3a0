"""Everything that knows of napari or Qt. It collects parameters, calls, and shows."""

from .opengl import finish_in_the_own_context

finish_in_the_own_context()
