"""Compile some loops in a second process, during the first fit after installing.

numba compiles one function at a time in a process, and the rest of the booster takes the fit about
as long. The loops reach the fit through numba's cache, and it compiles any that are not there.
"""

import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import Thread

from numba import boolean, float32, float64, from_dtype, int32, int64, typeof, uint32

from featwright.search.screening import kernel
from featwright.search.surrogates import boosting

# The fit needs `find_cut` first, and then the others from the last up. If it finds those missing,
# the two processes work from opposite ends.
SIGNATURES = {
    boosting.find_cut: (
        from_dtype(boosting.LEAF),
        int64[::1],
        uint32[::1],
        int64,
        int64,
        int64,
        float64,
        from_dtype(boosting.RANKED_BIN)[::1],
    ),
    kernel.add_binned_gains: (
        float32[:, ::1],
        int32[:, ::1],
        float32[::1],
        int64[:, :, ::1],
        float64,
        int64,
        float64[:, ::1],
        typeof(kernel.room_for(rows=1, bins=1)),
    ),
    kernel.fit_lines: (float32[::1], float32[::1], boolean, from_dtype(kernel.SEGMENT)[::1]),
    kernel.rank_positions: (float64[::1], int64[::1], int64, float32[::1]),
}


@cache
def start_compiling() -> None:
    """Start the second process, if there is a core for it and a cache to fill."""
    from joblib import cpu_count  # the second process imports this file, and needs none of joblib

    # In a frozen or an embedding program, the executable is that program.
    is_python = Path(sys.executable or "").name.startswith("python")
    if is_python and _needs_filling() and cpu_count() > 1:
        Thread(target=_run_process, daemon=True).start()


def _needs_filling() -> bool:
    """Whether there is a cache, and it lacks the kernel. An upgrade leaves the old one behind."""
    if (folder := kernel.add_binned_gains.stats.cache_path) is None:
        return False
    installed = Path(kernel.__file__).stat().st_mtime
    files = Path(folder).glob("kernel.add_binned_gains-*.nbi")
    return all(file.stat().st_mtime < installed for file in files)


def _run_process() -> None:
    # Collecting garbage is wasted on so short a process.
    script = f"import gc; gc.disable(); from {__name__} import compile_all; compile_all()"
    # -P keeps the user's working folder from hiding a library.
    command = [sys.executable, "-P", "-c", script]
    with suppress(OSError):
        subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)


def compile_all() -> None:
    for loop, signature in SIGNATURES.items():
        loop.compile(signature)
