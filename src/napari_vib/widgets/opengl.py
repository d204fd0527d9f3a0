"""A guard against a crash of napari after layers are removed, which the docks do all the time.

napari then runs a canvas's pending OpenGL commands in whichever context is current, be it Qt's own or a side
view's. The canvas's next draw may use a program that is gone, and takes the process with it.
"""

from contextlib import suppress

from vispy.gloo.context import GLContext

_finish = GLContext.finish


def finish_in_the_own_context() -> None:
    def finish(context: GLContext) -> None:
        with suppress(RuntimeError, AttributeError):  # the canvas has gone, or is none of Qt's
            context.shared.ref.makeCurrent()
        _finish(context)

    GLContext.finish = finish
