"""Supervised topic modelling: which themes go with which outcome, and how sure that is.

`__init__.pyi` lists the public names. Each is imported on first use.
"""

import os as _os

import lazy_loader as _lazy_loader

from supertopics.legacy.pickles import register_old_modules as _register_old_modules

# ONNX Runtime and Hugging Face's client report to their makers unless these are set when they are
# imported. Here, that is before any module of ours can import them, on a cluster's workers too.
_os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
_os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

_register_old_modules()

__getattr__, __dir__, _names = _lazy_loader.attach_stub(__name__, __file__)
# `Decoder` is public too, but `import *` must work without PyTorch.
__all__ = [name for name in _names if name not in ("Decoder", "__version__")]
