"""Run tasks in parallel, and compile the loops that they run.

Compiled loops are serial and release the GIL: threads from a pool survive a fork, and numba's
`parallel=True` does not. A compiled function calls only those of its own file, since numba's cache
misses edits to others.
"""

from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from typing import Any, TypeVar

import numba
from joblib import Parallel, delayed
from joblib.parallel import ThreadingBackend, get_active_backend
from numba.extending import register_jitable

Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])

# Reordering sums lets loops vectorise; the rest of fastmath would break the tests for NaN.
_OPTIONS = {"error_model": "numpy", "fastmath": {"reassoc"}, "no_cfunc_wrapper": True}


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


def compiled(function: Callable[..., Any]) -> Any:
    """Compile a loop that Python calls, on its first call, and keep it on disk."""
    njit = partial(numba.njit, nogil=True, **_OPTIONS)
    try:
        return njit(cache=True)(function)
    except RuntimeError:  # no folder for the cache is writable
        return njit()(function)


def subroutine(function: Function) -> Function:
    """Compile a function that only compiled code calls, and that makes no array.

    It takes half the time of `compiled`, which makes a wrapper for Python, counts references, and
    compiles again for each constant that is passed.
    """
    return register_jitable(_nrt=False, **_OPTIONS)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a part of a loop that is run too often to pay for a call."""
    return numba.njit(inline="always")(function)
