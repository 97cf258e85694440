"""Run tasks in parallel."""

from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

from joblib import Parallel, delayed
from joblib.parallel import ThreadingBackend, get_active_backend

Result = TypeVar("Result")


def threads_for(n_jobs: int | None) -> int:
    """Count the threads that `n_jobs` asks for, under any `joblib.parallel_config`."""
    return int(ThreadingBackend().effective_n_jobs(Parallel(n_jobs, backend="threading").n_jobs))


def runs_in_process() -> bool:
    """Whether tasks run in this process, and not on a cluster or in other processes."""
    return isinstance(get_active_backend(prefer="threads")[0], ThreadingBackend)


def on_workers(tasks: Iterable[Callable[[], Result]], n_jobs: int | None) -> list[Result]:
    """Run tasks on the joblib backend that the user has set, or else on threads."""
    if runs_in_process():
        return on_threads(tasks, n_jobs)
    return list(Parallel(n_jobs, prefer="threads")(delayed(task)() for task in tasks))


def on_threads(tasks: Iterable[Callable[[], Result]], n_jobs: int | None) -> list[Result]:
    """Run tasks on threads. joblib's own poll every 10 ms, as long as a surrogate's whole fit."""
    if (threads := threads_for(n_jobs)) == 1:
        return [task() for task in tasks]
    pool, results = ThreadPoolExecutor(threads), []
    running: deque[Future[Result]] = deque()
    try:
        for task in tasks:
            running.append(pool.submit(copy_context().run, task))
            # A task holds its matrices, so few are made ahead.
            if len(running) > 2 * threads:
                results.append(running.popleft().result())
        return results + [each.result() for each in running]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def in_background(task: Callable[[], Result]) -> Future[Result]:
    pool = ThreadPoolExecutor(1)
    started = pool.submit(copy_context().run, task)
    pool.shutdown(wait=False)
    return started
