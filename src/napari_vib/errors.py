"""Failures that the user can repair."""


class VibError(Exception):
    """One line that names the file, the cause and the repair. It is shown without a traceback."""


class FitFailed(VibError):
    """A registration found no fit that can be trusted. The same input fails again."""
