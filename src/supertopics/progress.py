"""Progress of long work. Silent unless a caller, such as the command line, listens."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

Advance = Callable[[float], None]
Listener = Callable[[str, float | None], AbstractContextManager[Advance]]

_listener: ContextVar[Listener | None] = ContextVar("progress_listener", default=None)


@contextmanager
def reporting_to(listener: Listener | None) -> Iterator[None]:
    """Send the progress of the work inside this block to `listener`; None silences it."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def task(description: str, total: float | None = None) -> Iterator[Advance]:
    """Announce a piece of work. The function yielded adds steps, and any thread may call it."""
    listener = _listener.get()
    if listener is None:
        yield lambda steps: None
    else:
        with listener(description, total) as advance:
            yield advance
