"""How loops are compiled.

They are serial and release the GIL: threads from a pool survive a fork, and `parallel=True` does
not. A compiled function calls only those of its own file: numba's cache misses edits to others.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba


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
