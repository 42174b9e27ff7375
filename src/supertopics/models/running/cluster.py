"""Run the same jobs on a Dask cluster."""

import asyncio
import time
import uuid
import warnings
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakSet

from supertopics.core import progress
from supertopics.core.errors import InputError, TrainingError, import_extra
from supertopics.core.options import spell
from supertopics.core.version import __version__
from supertopics.models.running.checkpoints import Arrays
from supertopics.models.running.executor import POLL_SECONDS, Executor, Job

# A scheduler that is up answers at once, and a wrong address should not keep the user waiting.
CONNECT_SECONDS = 4.0
# How long a cluster may be without workers, as it is while they restart.
PATIENCE_SECONDS = 60.0
# Enough for a passing fault. A job that fails three times has a cause of its own.
_RETRIES = 2


class OnWorkers(ABC):
    """An argument of a job that is put together on the cluster when the job is sent."""

    @abstractmethod
    def future(self) -> Any:
        """Dask's future of the value."""


@contextmanager
def open_executor(
    n_jobs: int | None = None, scheduler: Any = None, checkpoint_dir: Any = None
) -> Iterator[Executor]:
    """Threads, or the cluster at `scheduler`."""
    if scheduler is None:
        yield Executor(n_jobs, checkpoint_dir)
    else:
        with open_cluster(scheduler, n_jobs, checkpoint_dir) as executor:
            yield executor


@contextmanager
def open_cluster(
    scheduler: Any, n_jobs: int | None = None, checkpoint_dir: Any = None
) -> Iterator["ClusterExecutor"]:
    """`scheduler` is an address, or a client, which is left open."""
    with ExitStack() as stack:
        client = scheduler
        if not isinstance(scheduler, _dask().Client):
            client = _connect(scheduler)
            stack.callback(client.close)
        elif client.status != "running":
            raise InputError(f"scheduler must be a running client; this one is {client.status}.")
        executor = ClusterExecutor(client, n_jobs, checkpoint_dir)
        stack.callback(executor.release)
        executor.check_versions()
        yield executor


class ClusterExecutor(Executor):
    """Nothing is scattered, so Dask has the recipe for whatever is lost with a worker."""

    def __init__(self, client: Any, n_jobs: int | None, checkpoint_dir: Any) -> None:
        super().__init__(n_jobs, checkpoint_dir)
        self.client = client
        self._futures: WeakSet[Any] = WeakSet()
        self._started: dict[int, Any] = {}

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """The future of `function(*arguments)`, which stays on the cluster for later jobs."""
        arguments = tuple(a.future() if isinstance(a, OnWorkers) else a for a in arguments)
        inputs = {n: a for n, a in enumerate(arguments) if isinstance(a, _dask().Future)}
        known = [None if n in inputs else argument for n, argument in enumerate(arguments)]
        # Dask learns how long tasks take by the start of their keys.
        key = f"{function.__name__.strip('_')}-{uuid.uuid4().hex}"
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            call = _Call(function, known, list(inputs), __version__)
            future = self.client.submit(call, *inputs.values(), key=key, retries=_RETRIES)
        self._futures.add(future)
        return future

    def share(self, value: Any) -> Any:
        """A future of `value`, which is sent once."""
        return self.submit(_shared, value)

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

    def ask_workers(self, function: Callable[..., Any], *arguments: Any) -> dict[str, Any]:
        """Each worker's answer or error, by address. One that is leaving is left out."""
        answers = self.client.run(function, *arguments, on_error="return")
        return {address: a for address, a in answers.items() if not isinstance(a, OSError)}

    def check_versions(self) -> None:
        """Refuse the cluster unless every worker has this release."""
        for address, answer in self.ask_workers(_installed_version).items():
            _check_release(__version__, address, answer)

    def release(self) -> None:
        """Free the workers' memory, even if a traceback keeps the futures alive."""
        for future in list(self._futures):
            future.release()

    def _run(
        self, jobs: Mapping[int, Job], advance: progress.Advance
    ) -> Generator[tuple[int, Arrays], None, None]:
        waiting = deque(jobs)
        running: dict[Future[Arrays], tuple[int, Any]] = {}
        last_staffed = time.monotonic()
        try:
            while waiting or running:
                n_threads = self._count_threads()
                if n_threads:
                    last_staffed = time.monotonic()
                elif time.monotonic() - last_staffed > PATIENCE_SECONDS:
                    raise TrainingError(
                        f"The cluster has had no workers for {PATIENCE_SECONDS:g} seconds. "
                        "Start some with: dask worker ADDRESS"
                    )
                # The scheduler holds the rows of every job sent, so only a few wait there.
                while waiting and len(running) < 2 * max(n_threads, 1):
                    index = waiting.popleft()
                    future = self._submit(jobs[index])
                    running[self._download(future, jobs[index])] = index, future
                for download in wait(running, POLL_SECONDS, FIRST_COMPLETED).done:
                    result = download.result()
                    index, _ = running.pop(download)
                    advance(jobs[index].steps)
                    yield index, result
        finally:
            for _, future in running.values():
                future.release()

    def _download(self, future: Any, job: Job) -> Future[Arrays]:
        """On the client's own thread, so that a result may take as long to arrive as it needs."""
        fetching = _fetch(self.client, future, job)
        return asyncio.run_coroutine_threadsafe(fetching, self.client.loop.asyncio_loop)

    def _count_threads(self) -> int:
        try:
            if self.client.status != "running":
                raise ConnectionError(f"the client is {self.client.status}")
            return int(sum(self.client.nthreads().values()))
        except (OSError, RuntimeError) as error:
            raise TrainingError(f"The connection to the scheduler was lost ({error}).") from error

    def _submit(self, job: Job) -> Any:
        if id(job) in self._started:
            return self._started.pop(id(job))
        return self.submit(_OnWorker(replace(job, arguments=())), *job.arguments)


@dataclass(eq=False, repr=False)
class _Call:
    """Fills `gaps` with Dask's inputs, and hides the other arguments from its search for them."""

    function: Callable[..., Any]
    known: list[Any]
    gaps: list[int]
    release: str

    def __call__(self, *inputs: Any) -> Any:
        # A worker may have joined since the cluster was checked.
        _check_release(self.release, _dask().get_worker().address, __version__)
        given = dict(zip(self.gaps, inputs, strict=True))
        return self.function(*(given.get(n, argument) for n, argument in enumerate(self.known)))


class _OnWorker:
    """A job that gives up once its client has."""

    def __init__(self, job: Job) -> None:
        self.job, self.__name__ = job, job.function.__name__

    def __call__(self, *arguments: Any) -> Arrays:
        worker = _dask().get_worker()
        task = worker.state.tasks.get(worker.get_current_task())

        def monitor(steps: float) -> None:
            if task is not None and task.state == "cancelled":
                raise TrainingError("The fit was stopped.")

        return replace(self.job, arguments=arguments).run(monitor)


def _shared(value: Any) -> Any:
    return value


def _installed_version() -> str:
    return __version__


def _check_release(wanted: str, address: str, found: Any) -> None:
    if found != wanted:
        raise InputError(
            f"Every worker needs supertopics {wanted}, but {address} answers with {found}. "
            "Install that release there, and start the worker again."
        )


async def _fetch(client: Any, future: Any, job: Job) -> Arrays:
    """If the result is lost with its worker, this waits while it is computed again."""
    try:
        result: Arrays = await client.gather(future, asynchronous=True)
    except InputError:
        raise
    except Exception as error:
        raise TrainingError(
            f"The job for {job.name} failed on the cluster ({type(error).__name__}: {error}). "
            "Every worker needs the same release of supertopics, and memory for one shard."
        ) from error
    return result


def _connect(address: Any) -> Any:
    if not isinstance(address, str) or not address.strip():
        raise InputError(
            "scheduler must be an address such as 'tcp://HOST:8786', a Dask client, or None; "
            f"got {address!r}."
        )
    try:
        return _dask().Client(
            address, timeout=CONNECT_SECONDS, security=_security(address), set_as_default=False
        )
    except InputError:
        raise
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"No Dask scheduler answers at {spell('scheduler', address)} ({error}). Check the "
            "address and any certificates, or start one with: dask scheduler"
        ) from error


def _security(address: str) -> Any:
    """Dask's own settings, which a tls:// address can't do without."""
    try:
        security = _dask().Security()
        context = security.get_connection_args("client")["ssl_context"]
    except (OSError, ValueError) as error:
        raise InputError(
            f"The certificates in Dask's settings (distributed.comm.tls) can't be used: {error}"
        ) from error
    if address.startswith("tls://") and context is None:
        raise InputError(
            f"{address} needs certificates. Set ca-file, client.cert and client.key under "
            "distributed.comm.tls in Dask's configuration, or in the environment as "
            "DASK_DISTRIBUTED__COMM__TLS__CA_FILE, DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT and "
            "DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY."
        )
    return security


def _dask() -> Any:
    return import_extra("distributed", extra="cluster", needed_for="Fitting on a cluster")
