"""Supervised topic modelling: which themes go with which outcome, and how sure that is.

`__init__.pyi` lists the public names. Each is imported on first use.
"""

import lazy_loader as _lazy_loader

__getattr__, __dir__, _names = _lazy_loader.attach_stub(__name__, __file__)
# `Decoder` is public too, but `import *` must work without PyTorch.
__all__ = [name for name in _names if name not in ("Decoder", "__version__")]
