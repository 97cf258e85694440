"""The kernel's time for one candidate, against a bare histogram pass and against a LightGBM fit.

The bare pass is given each row's bin, and sums one residual and a count. The kernel also computes
the candidate, finds its quantiles, bins it, and sums three residuals.
"""

import time
import timeit
from collections.abc import Callable

import numba
import numpy as np
from lightgbm import LGBMRegressor

from featwright.search.screening import kernel

ROWS, COLUMNS, CANDIDATES, BINS = 10_000, 20, 5_000, 32


@numba.njit
def bare_passes(binned: np.ndarray, residual: np.ndarray, sums: np.ndarray) -> None:
    for index in range(CANDIDATES):
        places = binned[index % COLUMNS]
        for row in range(len(residual)):
            sums[places[row], 0] += residual[row]
            sums[places[row], 1] += 1.0


def seconds(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, timer=time.process_time, number=1, repeat=5))


def main() -> None:
    rng = np.random.default_rng(0)
    X = rng.lognormal(size=(ROWS, COLUMNS))
    y = X[:, 0] / X[:, 1] + rng.normal(size=ROWS)
    views = rng.normal(size=(kernel.VIEWS, 1, ROWS)).astype(np.float32)
    candidates = rng.integers([kernel.MAX + 1, COLUMNS, COLUMNS], size=(CANDIDATES, 3))
    given = np.ascontiguousarray(X.T, np.float32), candidates.astype(np.int32)
    given += np.ones(CANDIDATES, np.float32), *kernel.packed(views), BINS
    gains, sums = np.empty((CANDIDATES, kernel.VIEWS)), np.zeros((BINS, 2))
    binned = rng.integers(BINS, size=(COLUMNS, ROWS), dtype=np.uint8)

    screened = seconds(lambda: kernel.binned_gains(*given, gains)) / CANDIDATES
    bare = seconds(lambda: bare_passes(binned, views[0, 0], sums)) / CANDIDATES
    fitted = seconds(lambda: LGBMRegressor(n_jobs=1, verbose=-1).fit(X, y))
    print(f"{1 / screened:,.0f} candidates a second: {screened / bare:.1f} times a bare pass")
    print(f"One 100-tree LightGBM fit takes as long as {fitted / screened:,.0f} candidates")


if __name__ == "__main__":
    main()
