"""Spreading tasks over threads, or over whatever joblib backend the user has set."""

from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

import numba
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
    """joblib's own threads look for results every 10 ms, which is as long as a surrogate's fit."""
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


def compiled(function: Callable[..., Any]) -> Any:
    # Reordering sums lets loops vectorise; the rest of fastmath would break the tests for NaN.
    njit = partial(numba.njit, nogil=True, error_model="numpy", fastmath={"reassoc"})
    try:
        return njit(cache=True)(function)
    except RuntimeError:  # no folder for the cache is writable
        return njit()(function)


def inlined(function: Callable[..., Any]) -> Any:
    """For a part of a loop that is run too often to pay for a call."""
    return numba.njit(inline="always")(function)
