"""Supervised topic modelling: which themes go with which outcome, and how sure that is.

`__init__.pyi` lists the public names. Each is imported on first use.
"""

import os as _os

import lazy_loader as _lazy_loader

# ONNX Runtime reports to Microsoft, and keeps a device id, unless this is set when it is imported.
# Here, it is set before any module of ours can import it, on a cluster's workers too.
_os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__getattr__, __dir__, _names = _lazy_loader.attach_stub(__name__, __file__)
# `Decoder` is public too, but `import *` must work without PyTorch.
__all__ = [name for name in _names if name not in ("Decoder", "__version__")]
