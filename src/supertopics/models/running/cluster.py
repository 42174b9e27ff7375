"""Run the same jobs on a Dask cluster."""

import time
import warnings
from collections import deque
from collections.abc import Generator, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any

from supertopics.core import progress
from supertopics.core.errors import InputError, TrainingError, import_extra
from supertopics.models.running.checkpoints import Arrays
from supertopics.models.running.executor import POLL_SECONDS, Executor, Job

CONNECT_SECONDS = 4.0
# How long a cluster may be without workers, as it is while they restart.
PATIENCE_SECONDS = 60.0
_RETRIES = 2


@contextmanager
def open_executor(
    n_jobs: int | None = None, scheduler: Any = None, checkpoint_dir: Any = None
) -> Iterator[Executor]:
    """Threads, or the cluster at `scheduler`: an address, or a client that is left open."""
    if scheduler is None:
        yield Executor(n_jobs, checkpoint_dir)
    elif isinstance(scheduler, _dask().Client):
        if scheduler.status != "running":
            raise InputError(f"scheduler must be a running client; this one is {scheduler.status}.")
        yield ClusterExecutor(scheduler, n_jobs, checkpoint_dir)
    else:
        client = _connect(scheduler)
        try:
            yield ClusterExecutor(client, n_jobs, checkpoint_dir)
        finally:
            client.close()


class ClusterExecutor(Executor):
    """Jobs carry their arguments, unscattered, so that Dask can rerun those of a lost worker."""

    def __init__(self, client: Any, n_jobs: int | None, checkpoint_dir: Any) -> None:
        super().__init__(n_jobs, checkpoint_dir)
        self.client = client

    def _run(
        self, jobs: Mapping[int, Job], advance: progress.Advance
    ) -> Generator[tuple[int, Arrays], None, None]:
        waiting = deque(jobs)
        running: dict[Any, int] = {}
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
                    running[self._submit(jobs[index])] = index
                with self.client.as_current(), suppress(TimeoutError, CancelledError):
                    _dask().wait(list(running), POLL_SECONDS, return_when="FIRST_COMPLETED")
                for future in [future for future in running if future.done()]:
                    index = running[future]
                    if (result := _fetch(future, jobs[index])) is not None:
                        del running[future]
                        advance(jobs[index].steps)
                        yield index, result
        finally:
            for future in running:
                future.release()

    def _count_threads(self) -> int:
        try:
            if self.client.status != "running":
                raise ConnectionError(f"the client is {self.client.status}")
            return int(sum(self.client.nthreads().values()))
        except (OSError, RuntimeError) as error:
            raise TrainingError(f"The connection to the scheduler was lost ({error}).") from error

    def _submit(self, job: Job) -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.client.submit(_OnWorker(job), pure=False, retries=_RETRIES)


class _OnWorker:
    """A job that gives up once its client has. Dask looks into arguments, but not into this."""

    def __init__(self, job: Job) -> None:
        self.job = job

    def __call__(self) -> Arrays:
        worker = _dask().get_worker()
        task = worker.state.tasks.get(worker.get_current_task())

        def monitor(steps: float) -> None:
            if task is not None and task.state == "cancelled":
                raise TrainingError("The fit was stopped.")

        return self.job.run(monitor)


def _fetch(future: Any, job: Job) -> Arrays | None:
    """None if the result was lost with its worker, and is being computed again."""
    try:
        result: Arrays = future.result(timeout=10)
    except InputError:
        raise
    except Exception as error:
        if isinstance(error, TimeoutError) and future.status != "error":
            return None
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
        return _dask().Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at scheduler={address!r} ({error}). Check the address, "
            "or start one with: dask scheduler"
        ) from error


def _dask() -> Any:
    return import_extra("distributed", extra="cluster", needed_for="Fitting on a cluster")
