"""Compile the loops of screening in a second process, during the first fit after installing.

That fit is busy for longer with compiling its surrogate, and numba compiles one function at a time
in a process. The loops reach the fit through numba's cache, and it compiles any that are not there.
"""

import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import Thread

from joblib import cpu_count
from numba import boolean, float32, float64, int32, int64

from featwright.search.screening import kernel

# In the order in which a search needs them.
SIGNATURES = {
    kernel.rank_positions: (float64[::1], int64[::1], int64, float32[::1]),
    kernel.fit_segments: (float32[::1], float32[::1], boolean),
    kernel.binned_gains: (
        float32[:, ::1],
        int32[:, ::1],
        float32[::1],
        int64[:, :, ::1],
        float64,
        int64,
        float64[:, ::1],
    ),
}


@cache
def start_compiling() -> None:
    """Start the second process, if there is a core for it and an empty cache to fill."""
    folder = kernel.binned_gains.stats.cache_path
    is_empty = folder is not None and not any(Path(folder).glob("kernel.binned_gains-*"))
    # In a frozen or an embedding program, the executable is that program.
    if is_empty and cpu_count() > 1 and Path(sys.executable or "").name.startswith("python"):
        Thread(target=_run_process, daemon=True).start()


def _run_process() -> None:
    # -P keeps the user's working folder from hiding a library.
    command = [sys.executable, "-P", "-c", f"from {__name__} import compile_all; compile_all()"]
    with suppress(OSError):
        subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)


def compile_all() -> None:
    for loop, signature in SIGNATURES.items():
        loop.compile(signature)
