"""Drawing labels by hand. Tools take arrays and return patches; the `Editor` applies them, with undo."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
