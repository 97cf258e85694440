"""Compile loops with numba.

They are serial and release the GIL: threads from a pool survive a fork, and numba's `parallel=True`
does not. A compiled function calls only those of its own file, since numba's cache misses edits to
others.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Reordering sums lets loops vectorise; the rest of fastmath would break the tests for NaN.
_OPTIONS = {"error_model": "numpy", "fastmath": {"reassoc"}, "no_cfunc_wrapper": True}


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
