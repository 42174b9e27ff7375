"""An open folder. Each step is saved and shown at once, and learnt from in the background."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from supertopics.app.worker import Task, Worker, as_ours
from supertopics.core.errors import InputError, SupertopicsError
from supertopics.jobs import files
from supertopics.jobs.browsing import Catalogue
from supertopics.jobs.database import Head, read_head, read_steps
from supertopics.jobs.folder import FolderChangedError, folder_stamps, save_step
from supertopics.jobs.log import Step
from supertopics.jobs.reviewing import Review, on_review

# In seconds: learning waits for a pause in the user's work, but not for ever.
_PAUSE, _LONGEST_WAIT, _RETRY, _TICK = 1.5, 10, 15, 0.25


class Workspace:
    """
    Attributes
    ----------
    data : the file that was fitted, if the user has given it
    problem : why the folder's files could not be read or brought up to date
    task : the latest work on them
    cautions : the latest that such work gave
    version : changes whenever a page might
    """

    def __init__(self, folder: Path, worker: Callable[[], Worker]) -> None:
        self.folder, self._worker, self.version = folder, worker, 0
        self.data: Path | None = None
        self.problem: SupertopicsError | None = None
        self.task, self.cautions = Task(), list[str]()
        self.catalogue: Catalogue | None = None
        self._lock, self._refreshing = threading.RLock(), threading.Lock()
        self._closed, self._last_step, self._refreshed = threading.Event(), 0.0, 0.0
        self._failed_on: object = None
        threading.Thread(target=self._watch, daemon=True).start()

    @contextmanager
    def reading(self) -> Iterator[Catalogue]:
        with self._lock:
            assert self.catalogue is not None
            yield self.catalogue

    def act(self, make: Callable[[Catalogue], Step | None]) -> Step | None:
        """Save the step. If a command has got in first, it is made again on what that left."""
        with self.reading() as catalogue:
            self._catch_up(catalogue)
            if (step := make(catalogue)) is not None:
                save_step(self.folder, Head.of(catalogue.snapshot.fitted, catalogue.log), step)
                catalogue.add(step)
                self.version, self._last_step = self.version + 1, time.monotonic()
            return step

    def _catch_up(self, catalogue: Catalogue) -> None:
        head, path = Head.of(catalogue.snapshot.fitted, catalogue.log), self.folder / files.PROJECT
        if (now := read_head(path)) is None:
            raise InputError(f"{path} is missing or damaged, so nothing can be saved. Put it back.")
        if now.fitted != head.fitted or now.n_steps < head.n_steps:
            raise FolderChangedError("A new fit has replaced this one. Reload the page.")
        for step in read_steps(path, head.n_steps) if now != head else ():
            catalogue.add(step)
            self.version += 1

    def ask(self, method: Callable[..., Any], *arguments: Any) -> Task:
        """Of the folder's `Review`."""
        return self._worker().submit(on_review, self.folder, method, self.data, *arguments)

    @property
    def is_behind(self) -> bool:
        """Whether the folder's files, or what is shown of them, lack something."""
        catalogue = self.catalogue
        if catalogue is None or catalogue.n_pending:
            return True
        return folder_stamps(self.folder) != catalogue.snapshot.stamps

    def give(self, data: Path) -> None:
        """The file that was fitted."""
        earlier, self.data = self.data, data
        try:
            self.refresh(always=True)
            if self.catalogue is not None and self.catalogue.index.columns is None:
                self.ask(Review.verify).result()
        except SupertopicsError:
            self.data = earlier
            self.problem = None if self.catalogue else self.problem
            raise

    def refresh(self, *, always: bool = False) -> None:
        """Return once the folder's files have every step so far."""
        with self._refreshing:
            if not (always or self.is_behind):
                return
            stamps, old = folder_stamps(self.folder), self.catalogue
            try:
                self.task = self.ask(Review.refresh, "" if old is None else old.index.fit)
                index, snapshot = self.task.result()
                catalogue = Catalogue(index or (old and old.index), snapshot)  # type: ignore[arg-type]
                with self._lock:
                    self._catch_up(catalogue)
                    self.catalogue, self.problem = catalogue, None
                    self.cautions = self.task.cautions or self.cautions
                if index is not None:
                    self.ask(Review.warm)
            except Exception as error:
                self.problem, self._failed_on = as_ours(error), stamps
                raise self.problem from None
            finally:
                self.version, self._refreshed = self.version + 1, time.monotonic()

    def close(self) -> None:
        self._closed.set()

    def _watch(self) -> None:
        """Also for what commands and spreadsheets do to the folder."""
        waiting_since = None
        while True:
            now = time.monotonic()
            if self.problem is not None:
                is_over = self.catalogue is not None and now > self._refreshed + _RETRY
                is_due = is_over or folder_stamps(self.folder) != self._failed_on
            elif self.is_behind:
                waiting_since = waiting_since or now
                is_due = now > min(self._last_step + _PAUSE, waiting_since + _LONGEST_WAIT)
            else:
                is_due = False
            if is_due:
                waiting_since = None
                with suppress(SupertopicsError):  # It is kept as the `problem`.
                    self.refresh(always=self.problem is not None)
            if self._closed.wait(_TICK):
                return
