"""Settings for the command's own process, so that it starts and ends quickly."""

import atexit
import gc
import os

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
