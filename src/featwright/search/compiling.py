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

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}


def compiled(function: Callable[..., Any]) -> Any:
    """Compile a function on its first call, and keep it on disk. Python can call it."""
    # Reordering sums lets loops vectorise; the rest of fastmath would break the tests for NaN.
    njit = partial(numba.njit, nogil=True, fastmath={"reassoc"}, **_OPTIONS)
    try:
        return njit(cache=True)(function)
    except RuntimeError:  # no folder for the cache is writable
        return njit()(function)


def subroutine(function: Function) -> Function:
    """Compile a function that only compiled code calls, and that makes no array.

    That takes far less time than `compiled`, which makes a wrapper for Python, counts references,
    vectorises sums of floats, and compiles again for each constant that is passed.
    """
    return register_jitable(_nrt=False, fastmath=False, **_OPTIONS)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a function only as a part of its caller, to save a call or a second compilation."""
    return numba.njit(inline="always")(function)
