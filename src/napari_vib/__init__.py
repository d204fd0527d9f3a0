"""Label, register, average and measure insect brains.

The names below are imported on first use, so that napari and the command line start quickly.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
