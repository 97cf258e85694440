"""Spreading tasks over threads, or over whatever joblib backend the user has set."""

from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from joblib import Parallel, delayed
from joblib.parallel import ThreadingBackend, get_active_backend

Result = TypeVar("Result")


def threads_for(n_jobs: int | None) -> int:
    """How many threads of this process `n_jobs` asks for, with any `joblib.parallel_config`."""
    return int(ThreadingBackend().effective_n_jobs(Parallel(n_jobs, backend="threading").n_jobs))


def works_here() -> bool:
    """Whether tasks run in this process, and not on a cluster or in other processes."""
    return isinstance(get_active_backend(prefer="threads")[0], ThreadingBackend)


def in_background(task: Callable[[], Result]) -> Future[Result]:
    pool = ThreadPoolExecutor(1)
    started = pool.submit(task)
    pool.shutdown(wait=False)
    return started


def on_workers(tasks: Iterable[Callable[[], Result]], n_jobs: int | None) -> list[Result]:
    if works_here():
        return on_threads(tasks, n_jobs)
    return list(Parallel(n_jobs, prefer="threads")(delayed(task)() for task in tasks))


def on_threads(tasks: Iterable[Callable[[], Result]], n_jobs: int | None) -> list[Result]:
    """joblib's own threads look for results every 10 ms, which is as long as a draft's fit."""
    if (threads := threads_for(n_jobs)) == 1:
        return [task() for task in tasks]
    pool, results = ThreadPoolExecutor(threads), []
    running: deque[Future[Result]] = deque()
    try:
        for task in tasks:
            running.append(pool.submit(task))
            # A task holds its matrices, so few are made ahead.
            if len(running) > 2 * threads:
                results.append(running.popleft().result())
        return results + [each.result() for each in running]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
