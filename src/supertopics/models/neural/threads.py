"""Fit on one thread, unless the model is large.

OpenMP's and BLAS's idle threads spin between operations, of which a step has hundreds. When
another program wants a core too, each of them waits for a thread that is not running, and a fit
takes minutes in place of seconds. On operations this small, a second thread gains little anyway.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from supertopics.models.neural.hyperparameters import Hyperparameters

# Batch × topics × words. From here a step takes a good part of a second, and is worth sharing out.
_LARGE_STEP = 2**30

_lock = threading.Lock()
# The caller's number of threads, once for each fit in progress.
_callers_threads: list[int] = []


@contextmanager
def training_threads(settings: Hyperparameters, n_words: int) -> Iterator[None]:
    """PyTorch's threads on the calling thread, which it gets back afterwards."""
    with _lock:
        # A new thread inherits the last setting, which may be that of another fit.
        own = torch.get_num_threads()
        before = _callers_threads[0] if _callers_threads else own
        _callers_threads.append(before)
        large = settings.recipe.batch_size * settings.n_topics * n_words >= _LARGE_STEP
        torch.set_num_threads(before if large else 1)
    try:
        yield
    finally:
        with _lock:
            torch.set_num_threads(_callers_threads.pop())
