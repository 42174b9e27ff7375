"""Giving freed memory back to the system."""

import ctypes
import sys

# With fewer, there is too little to give back, and taking it again costs time.
_FEWEST_ROWS = 50_000


def make_room(n_rows: int) -> None:
    """Before a step on so many rows. glibc keeps what batches freed, yet maps large arrays anew."""
    if n_rows >= _FEWEST_ROWS and sys.platform == "linux":
        getattr(ctypes.CDLL(None), "malloc_trim", int)(0)
