"""Settings for the command's own process, so that it starts and ends quickly."""

import atexit
import gc
import importlib
import os
import sys
from types import ModuleType
from typing import Any

_ALLOCATIONS_BETWEEN_COLLECTIONS = 200_000


def prepare_process() -> None:
    # Imports make lasting objects, which the collector would go through again and again, and
    # once more at the exit: a third of the time that it takes to score one row.
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    # Idle OpenMP threads spin by default. When other programs want the cores too, a neural fit
    # then takes minutes in place of seconds. PyTorch reads this as it loads.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    os.environ.setdefault("KMP_BLOCKTIME", "0")


def import_estimator_bases() -> None:
    """Import scikit-learn, but leave scipy.stats until something is taken from it.

    scikit-learn imports it for a function that scoring never calls, and it takes as long as all
    of pandas.
    """
    name = "scipy.stats"
    if name in sys.modules:
        return

    class Deferred(ModuleType):
        def __getattr__(self, attribute: str) -> Any:
            withdraw()
            return getattr(importlib.import_module(name), attribute)

    def withdraw() -> None:
        if isinstance(sys.modules.get(name), Deferred):
            del sys.modules[name]

    sys.modules[name] = Deferred(name)
    try:
        importlib.import_module("sklearn.base")
    finally:
        withdraw()
