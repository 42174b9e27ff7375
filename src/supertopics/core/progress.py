"""Progress and notes during long work. Silent unless a caller listens."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

from supertopics.core.notes import Note, screened

Advance = Callable[[float], None]
Listener = Callable[[str, float | None], AbstractContextManager[Advance]]

_listener: ContextVar[Listener | None] = ContextVar("progress_listener", default=None)
_reader: ContextVar[Callable[[str], None] | None] = ContextVar("note_reader", default=None)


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


@contextmanager
def notes_to(reader: Callable[[str], None]) -> Iterator[None]:
    """Send what `say` is told inside this block to `reader`."""
    token = _reader.set(reader)
    try:
        yield
    finally:
        _reader.reset(token)


def say(*notes: Note) -> None:
    """Tell whoever listens what was done or decided, a note to a line."""
    if notes and (reader := _reader.get()) is not None:
        reader("\n".join(str(screened(note)) for note in notes))
