"""Run independent jobs on threads, with progress, a prompt stop and checkpoints."""

import threading
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import cache
from numbers import Integral
from typing import Any

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from supertopics.core import progress
from supertopics.core.errors import InputError
from supertopics.models.running.checkpoints import Arrays, Checkpoints

# A job calls this often, with the steps done since the last call. It raises to stop the job.
Monitor = Callable[[float], None]
# Waits are this short so that Ctrl-C is seen on every system.
POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Job:
    """`function(*arguments, monitor)`, which must be pure: it may run anywhere, or twice.

    Attributes
    ----------
    name : for error messages
    steps : how many it reports to its monitor in all
    key : a `fingerprint` to keep the result under, or None not to keep it
    """

    name: str
    function: Callable[..., Arrays]
    arguments: tuple[Any, ...]
    steps: float = 1
    key: str | None = None

    def run(self, monitor: Monitor) -> Arrays:
        with one_blas_thread():
            return self.function(*self.arguments, monitor)


class Executor:
    """Runs jobs on `n_jobs` threads. None and -1 mean every core, -2 all but one, and so on."""

    def __init__(self, n_jobs: int | None = None, checkpoint_dir: Any = None) -> None:
        wanted: Any = -1 if n_jobs is None else n_jobs
        if isinstance(wanted, bool) or not isinstance(wanted, Integral) or wanted == 0:
            raise InputError(
                f"n_jobs must be a number of threads, or None or -1 for all cores; got {n_jobs!r}."
            )
        self.n_threads: int = (
            int(wanted) if int(wanted) > 0 else max(cpu_count() + 1 + int(wanted), 1)
        )
        self._checkpoints: Checkpoints = Checkpoints(checkpoint_dir)

    def local(self) -> "Executor":
        """For work that is too small to send away or to keep."""
        return Executor(self.n_threads)

    def share(self, value: Any) -> Any:
        """A large argument of many jobs, in the form in which it is sent only once."""
        return value

    def map(self, jobs: Sequence[Job], description: str) -> list[Arrays]:
        """Every job's result, in order. If any job fails, this raises."""
        results = dict(self.as_finished(jobs, description)) if jobs else {}
        return [results[index] for index in range(len(jobs))]

    def as_finished(
        self, jobs: Sequence[Job], description: str
    ) -> Generator[tuple[int, Arrays], None, None]:
        """Each job's place and result: those that were kept, and then the others as they come."""
        waiting = {}
        with progress.task(description, sum(job.steps for job in jobs)) as advance:
            for index, job in enumerate(jobs):
                if (kept := self._checkpoints.read(job.key)) is None:
                    waiting[index] = job
                else:
                    advance(job.steps)
                    yield index, kept
            with closing(self._run(waiting, advance)) as finished:
                for index, result in finished:
                    self._checkpoints.write(jobs[index].key, result)
                    yield index, result

    def _run(
        self, jobs: Mapping[int, Job], advance: progress.Advance
    ) -> Generator[tuple[int, Arrays], None, None]:
        """Results as they finish."""
        if self.n_threads == 1 or len(jobs) <= 1:
            for index, job in jobs.items():
                yield index, job.run(advance)
            return
        stopped = threading.Event()

        def monitor(steps: float) -> None:
            if stopped.is_set():
                raise CancelledError
            if steps:
                advance(steps)

        pool = ThreadPoolExecutor(self.n_threads, thread_name_prefix="supertopics")
        try:
            running = {pool.submit(job.run, monitor): index for index, job in jobs.items()}
            while running:
                for future in wait(running, POLL_SECONDS, FIRST_COMPLETED).done:
                    yield running.pop(future), future.result()
        finally:
            stopped.set()
            # A thread may be compiling, which can't be interrupted. It ends at its next check.
            pool.shutdown(wait=False, cancel_futures=True)


_blas_lock = threading.Lock()
_blas_limit = ExitStack()
_blas_users = 0
_blas_libraries = cache(ThreadpoolController)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS rounds differently on several threads, and would compete with the jobs for cores.

    The limit is the whole process's, so the last of several overlapping users lifts it.
    """
    global _blas_users
    with _blas_lock:
        if _blas_users == 0:
            _blas_limit.enter_context(_blas_libraries().limit(limits=1, user_api="blas"))
        _blas_users += 1
    try:
        yield
    finally:
        with _blas_lock:
            _blas_users -= 1
            if _blas_users == 0:
                _blas_limit.close()
