"""Jobs whose inputs are made on the cluster and stay there."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from warnings import catch_warnings, filterwarnings
from weakref import WeakKeyDictionary

from supertopics.core import progress
from supertopics.core.errors import InputError
from supertopics.core.version import __version__
from supertopics.models.running.cluster import _RETRIES, ClusterExecutor, _OnWorker, open_executor
from supertopics.models.running.executor import Job


@dataclass(frozen=True, eq=False)
class Remote:
    """An argument of a job that a worker computes as `function(*arguments)`, which may nest.

    Dask keeps the recipe, so a value that is lost with its worker is computed again.

    Attributes
    ----------
    keep : whether the value stays on the cluster for later jobs, as long as this object lives
    """

    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    keep: bool = False

    @classmethod
    def shared(cls, value: Any) -> "Remote":
        """A large value that many jobs need, sent once."""
        return cls(_same, (value,), keep=True)


class Workers(ClusterExecutor):
    """Runs jobs that may have `Remote` arguments."""

    def __init__(self, client: Any, n_jobs: int | None, checkpoint_dir: Any) -> None:
        super().__init__(client, n_jobs, checkpoint_dir)
        self._kept: WeakKeyDictionary[Remote, Any] = WeakKeyDictionary()
        self._started: dict[int, Any] = {}

    def stream(self, jobs: Sequence[Job], description: str) -> Iterator[Any]:
        """Results in order and one at a time, while the next few are computed."""
        n_started = 0
        try:
            with progress.task(description, sum(job.steps for job in jobs)) as advance:
                for index, job in enumerate(jobs):
                    for later in jobs[n_started : index + 1 + 2 * self._count_threads()]:
                        self._started[id(later)] = self._submit(later)
                        n_started += 1
                    with closing(self._run({index: job}, advance)) as finished:
                        ((_, result),) = finished
                    yield result
        finally:
            self._started.clear()

    def release(self) -> None:
        """Free the workers' memory, even if a traceback keeps the `Remote`s alive."""
        self._kept.clear()
        self._started.clear()

    def _submit(self, job: Job) -> Any:
        if id(job) in self._started:
            return self._started.pop(id(job))
        return self._send(Remote(_RunJob(replace(job, arguments=())), job.arguments))

    def _send(self, remote: Remote) -> Any:
        if remote in self._kept:
            return self._kept[remote]
        inputs = {n: self._send(a) for n, a in enumerate(remote.arguments) if isinstance(a, Remote)}
        known = [None if n in inputs else a for n, a in enumerate(remote.arguments)]
        call = _Call(remote.function, known, list(inputs))
        # Dask learns how long tasks take by the start of their keys.
        key = f"{remote.function.__name__.strip('_')}-{uuid.uuid4().hex}"
        with catch_warnings():
            filterwarnings("ignore", "Sending large graph")
            future = self.client.submit(call, *inputs.values(), key=key, retries=_RETRIES)
        if remote.keep:
            self._kept[remote] = future
        return future


@contextmanager
def open_workers(
    scheduler: Any, folder: Path, n_jobs: int | None = None, checkpoint_dir: Any = None
) -> Iterator[Workers]:
    """The cluster, once every worker has shown that it can do the work."""
    with open_executor(n_jobs, scheduler) as executor:
        assert isinstance(executor, ClusterExecutor)
        _check_workers(executor.client, folder)
        workers = Workers(executor.client, n_jobs, checkpoint_dir)
        try:
            yield workers
        finally:
            workers.release()


def _check_workers(client: Any, folder: Path) -> None:
    for address, answer in client.run(_inspect, folder, on_error="return").items():
        if isinstance(answer, OSError):
            continue  # It is leaving the cluster, and will get no job.
        if isinstance(answer, BaseException) or answer["version"] != __version__:
            found = repr(answer) if isinstance(answer, BaseException) else answer["version"]
            raise InputError(
                f"Every worker needs supertopics {__version__}, but {address} answers with "
                f"{found}. Install that release there, and start the worker again."
            )
        if answer["obstacle"]:
            raise InputError(
                f"The worker {address} cannot see {folder} ({answer['obstacle']}). Workers read "
                "the files themselves, so mount or copy the folder to that path on each."
            )


def _inspect(folder: Path) -> dict[str, str | None]:
    try:
        obstacle = None if any(folder.iterdir()) else "it is empty there"
    except OSError as error:
        obstacle = error.strerror or str(error)
    return {"version": __version__, "obstacle": obstacle}


def _same(value: Any) -> Any:
    return value


@dataclass(eq=False, repr=False)
class _Call:
    """Fills `gaps` with Dask's inputs, and hides the other arguments from its search for them."""

    function: Callable[..., Any]
    known: list[Any]
    gaps: list[int]

    def __call__(self, *inputs: Any) -> Any:
        given = dict(zip(self.gaps, inputs, strict=True))
        return self.function(*(given.get(n, argument) for n, argument in enumerate(self.known)))


@dataclass(eq=False, repr=False)
class _RunJob:
    job: Job

    def __post_init__(self) -> None:
        self.__name__ = self.job.function.__name__

    def __call__(self, *arguments: Any) -> Any:
        return _OnWorker(replace(self.job, arguments=arguments))()
