"""Candidates screened a second, against one 100-tree LightGBM fit for each, on one thread."""

import time

import numpy as np
from lightgbm import LGBMRegressor

from featwright.scoring import kernel

ROWS, COLUMNS, CANDIDATES, FITS = 10_000, 20, 20_000, 5


def main() -> None:
    rng = np.random.default_rng(0)
    X = rng.lognormal(size=(ROWS, COLUMNS))
    y = X[:, 0] / X[:, 1] + rng.normal(size=ROWS)
    operands = np.ascontiguousarray(X.T, dtype=np.float32)
    residuals = rng.normal(size=(1, ROWS, kernel.VIEWS)).astype(np.float32)
    limits = [kernel.MAX + 1, COLUMNS, COLUMNS]
    candidates = rng.integers(limits, size=(CANDIDATES, 3), dtype=np.int32)
    weights, gains = np.ones(CANDIDATES, np.float32), np.empty((CANDIDATES, kernel.VIEWS))
    kernel.binned_gains(operands, candidates[:1], weights, residuals, 32, gains)

    started = time.process_time()
    kernel.binned_gains(operands, candidates, weights, residuals, 32, gains)
    screened = CANDIDATES / (time.process_time() - started)

    started = time.process_time()
    for column in range(1, FITS + 1):
        LGBMRegressor(n_jobs=1, verbose=-1).fit(np.c_[X, X[:, 0] / X[:, column]], y)
    fitted = FITS / (time.process_time() - started)
    print(f"kernel {screened:,.0f}/s, LightGBM {fitted:.1f}/s: {screened / fitted:,.0f} times")


if __name__ == "__main__":
    main()
