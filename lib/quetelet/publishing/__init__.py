"""The book's machinery. A chapter needs only the two names here; building needs the extra."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
