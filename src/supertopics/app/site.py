"""What one run of the app holds: its token, and the files, folders and jobs that it was given."""

import hashlib
import json
import re
import secrets
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from supertopics.app.worker import Task, Worker
from supertopics.app.workspace import Workspace
from supertopics.core.atomic import explaining_write_errors, replacing_file
from supertopics.core.errors import InputError, SupertopicsError
from supertopics.jobs import files

_N_RECENT = 12


@dataclass
class Draft:
    """A file that is to be fitted into `folder`, or else added to it as a wave.

    Attributes
    ----------
    is_spare : whether `data` is the app's copy of a dropped file, of which no fit has begun
    chosen : the form as it was last sent
    roles : of the columns by name, in place of guesses
    kept : options of an earlier fit that the form has no field for
    """

    data: Path
    folder: Path
    is_wave: bool = False
    is_spare: bool = False
    codebook: Path | None = None
    roles: dict[str, str] | None = None
    kept: dict[str, Any] = field(default_factory=dict)
    chosen: dict[str, list[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Job:
    """Long work in a process of its own. The user goes `onward` after it, or `back`."""

    title: str
    worker: Worker
    task: Task
    onward: str
    back: str


class Recent(NamedTuple):
    page: str
    folder: Path
    changed: datetime


class Site:
    """A page knows a file or a folder only by a key from here, and never by its path.

    Parameters
    ----------
    projects : where a file that is dropped on the start page is kept, with its results
    recents : the file that lists the folders opened lately
    """

    def __init__(self, port: int, projects: Path, recents: Path) -> None:
        self.port, self.origin = port, f"http://127.0.0.1:{port}"
        # In the path, since a cookie would also go to this machine's other ports.
        self.root = f"/{secrets.token_urlsafe(24)}/"
        self.projects, self._recents, self._lock = projects, recents, threading.RLock()
        self.drafts, self.jobs = dict[str, Draft](), dict[str, Job]()
        self.tickets, self._workspaces = dict[str, str](), dict[str, Workspace]()
        self._folders: dict[str, Path] = {}
        self._worker: Worker | None = None
        self._scratch, self._is_closed = (
            tempfile.TemporaryDirectory(ignore_cleanup_errors=True),
            False,
        )

    def ticket(self, page: str) -> str:
        """An address that works once. Other users can read a browser's command line."""
        self.tickets[path := f"/{secrets.token_urlsafe(24)}"] = self.root + page
        return self.origin + path

    def enter(self, path: Path) -> str:
        """The page for an output folder, or for data."""
        if not path.exists():
            raise InputError(f"There is no {path}. Give an output folder or a data file.")
        if (path / files.NEW_TOPICS).exists():
            raise InputError(f"{path} holds a tracked wave. Give the folder of its fit.")
        if (path / files.REPORT_DATA).exists():
            return self.page_of(self.open(path).folder)
        path = path.resolve()
        return self.draft(Draft(path, path.with_name(f"{stem(path.name)}-themes")))

    def draft(self, draft: Draft) -> str:
        self.drafts[key := secrets.token_hex(4)] = draft
        return f"setup/{key}/"

    def page_of(self, folder: Path) -> str:
        """It is opened when that page is first asked for."""
        self._folders[key := _key(folder := folder.resolve())] = folder
        return f"fit/{key}/"

    def open(self, folder: Path) -> Workspace:
        with self._lock:
            if (key := _key(folder := folder.resolve())) not in self._workspaces:
                self._workspaces[key] = Workspace(folder, self.worker)
                paths = dict.fromkeys(map(str, [folder, *(each.folder for each in self.recent())]))
                with suppress(SupertopicsError), replacing_file(self._recents) as draft:
                    draft.write_text(json.dumps(list(paths)[:_N_RECENT]))
            return self._workspaces[key]

    def workspace(self, key: str) -> Workspace | None:
        folder = self._folders.get(key)
        return self._workspaces.get(key) or (None if folder is None else self.open(folder))

    def recent(self) -> list[Recent]:
        """Those that are still there."""
        found = []
        with suppress(OSError, ValueError, TypeError):
            for folder in map(Path, json.loads(self._recents.read_text())):
                with suppress(OSError):
                    changed = datetime.fromtimestamp((folder / files.REPORT_DATA).stat().st_mtime)
                    found.append(Recent(self.page_of(folder), folder, changed))
        return found

    def worker(self) -> Worker:
        with self._lock:
            if self._worker is None or not (self._worker.is_alive or self._is_closed):
                self._worker = Worker()
            return self._worker

    def start(self, title: str, onward: str, back: str, call: Callable[[], object]) -> str:
        """The page that follows the `call`."""
        task = (worker := Worker()).submit(_run, call)
        task.add_done_callback(lambda _: worker.stop())
        self.jobs[key := secrets.token_hex(4)] = Job(title, worker, task, onward, back)
        return f"job/{key}/"

    def new_project(self, name: str) -> Path:
        """An empty folder, named after a file, that only the user can read."""
        with explaining_write_errors(self.projects), self._lock:
            self.projects.mkdir(0o700, parents=True, exist_ok=True)
            places = (self.projects / (stem(name) + f"-{n}" * (n > 1)) for n in count(1))
            (place := next(place for place in places if not place.exists())).mkdir(0o700)
        return place

    def scratch(self) -> Path:
        """An empty folder that goes when the app stops."""
        return Path(tempfile.mkdtemp(dir=self._scratch.name))

    def finish(self, show: Callable[[str], None]) -> None:
        for workspace in self._workspaces.values():
            if workspace.catalogue is not None and workspace.catalogue.n_pending:
                show(f"Your work is saved. Bringing the files in {workspace.folder} up to date...")
                with suppress(KeyboardInterrupt):  # The next command will.
                    workspace.refresh()

    def close(self) -> None:
        self._is_closed = True
        for workspace in self._workspaces.values():
            workspace.close()
        for worker in (self._worker, *(job.worker for job in self.jobs.values())):
            if worker is not None:
                worker.stop()
        for draft in self.drafts.values():
            if draft.is_spare:
                with suppress(OSError):
                    draft.data.unlink()
                    draft.data.parent.rmdir()
        self._scratch.cleanup()


def _run(call: Callable[[], object]) -> None:
    """Its result is in the folder, and needn't be sent back."""
    call()


def _key(folder: Path) -> str:
    return hashlib.sha256(bytes(folder)).hexdigest()[:10]


def stem(name: str) -> str:
    return Path(re.sub(r"(?i)\.(gz|bz2|xz|zst)$", "", name)).stem.strip(". ") or "data"
