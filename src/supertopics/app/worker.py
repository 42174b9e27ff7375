"""A process for slow work, so that pages never wait for Python's lock, and work can be killed."""

import multiprocessing
import os
import pickle
import signal
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from itertools import count
from typing import Any

from supertopics.core import progress
from supertopics.core.errors import SupertopicsError, collecting_warnings
from supertopics.core.options import spelling_flags

_SECONDS_BETWEEN_REPORTS = 0.2


class Task(Future[Any]):
    """
    Attributes
    ----------
    steps : those that it has begun, in order
    fraction : of the present step, if that is known
    notes, cautions : what a command would have printed, and warned of
    """

    def __init__(self) -> None:
        super().__init__()
        self.steps: list[str] = []
        self.notes: list[str] = []
        self.cautions: list[str] = []
        self.fraction: float | None = None


class Worker:
    """Each call has a thread there, and what one leaves in memory the next can use."""

    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_work, args=[theirs])
        self._process.start()
        theirs.close()
        self._tasks, self._numbers, self._lock = dict[int, Task](), count(), threading.Lock()
        self.is_alive = True
        self._end = "The work was stopped, perhaps for lack of memory. Nothing of yours is lost."
        threading.Thread(target=self._listen, daemon=True).start()

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Task:
        with self._lock:
            if not self.is_alive:
                raise SupertopicsError(self._end)
            self._tasks[number := next(self._numbers)] = task = Task()
            with suppress(OSError):  # It has just died, and the listener will say so.
                self._pipe.send((number, function, arguments))
        return task

    def stop(self) -> None:
        """Outputs are written whole or not at all, so any moment will do."""
        self._end = "Cancelled."
        self._process.kill()
        self._process.join()

    def _listen(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                number, kind, content = self._pipe.recv()
                task = self._tasks[number]
                if kind == "step":
                    step, task.fraction = content
                    task.steps = [*dict.fromkeys([*(s for s in task.steps if s != step), step])]
                elif kind == "note":
                    task.notes += content.splitlines()
                elif kind == "cautions":
                    task.cautions = content
                else:
                    del self._tasks[number]
                    (task.set_result if kind == "result" else task.set_exception)(content)
        with self._lock:
            self.is_alive = False
            for task in self._tasks.values():
                task.set_exception(SupertopicsError(self._end))


def _work(pipe: Any) -> None:
    """Until the app has gone, however it went. Ctrl-C is for the app to act on."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    lock = threading.Lock()

    def send(*message: Any) -> None:
        content = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        with lock, suppress(OSError):
            pipe.send_bytes(content)

    with suppress(EOFError, OSError):
        while True:
            threading.Thread(target=_run, args=[send, *pipe.recv()], daemon=True).start()
    os._exit(0)


def _run(
    send: Callable[..., None], number: int, function: Callable[..., Any], arguments: Any
) -> None:
    @contextmanager
    def listener(description: str, total: float | None) -> Iterator[progress.Advance]:
        done, told = 0.0, 0.0

        def advance(steps: float) -> None:
            nonlocal done, told
            done += steps
            if time.monotonic() > told + _SECONDS_BETWEEN_REPORTS:
                told = time.monotonic()
                send(number, "step", (description, min(done / total, 1) if total else None))

        advance(0)
        yield advance

    try:
        with (
            spelling_flags(),
            collecting_warnings(silent=True) as warnings,
            progress.reporting_to(listener),
            progress.notes_to(lambda lines: send(number, "note", lines)),
        ):
            result = function(*arguments)
        send(number, "cautions", [*map(str, warnings)])
        send(number, "result", result)
    except Exception as error:
        send(number, "error", as_ours(error))


def as_ours(error: Exception) -> SupertopicsError:
    """One that a page can show."""
    if isinstance(error, SupertopicsError):
        return error
    traceback.print_exception(error)
    return SupertopicsError(f"Something went wrong: {error!r}. The terminal has the details.")
