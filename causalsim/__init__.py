"""See what hidden confounders and measurement error do to causal discovery.

Names load on first use (see `__init__.pyi`), so importing the package costs nothing.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
