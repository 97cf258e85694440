"""Time and peak memory to find a planted ratio in tall and wide tables, each in a fresh process."""

import multiprocessing
import resource
import time
import warnings

import numpy as np
import pandas as pd

from featwright import FeatureSearch

# Rows, columns and settings. The first two of each kind are a tenth and the whole of one size.
CASES = [
    (100_000, 50, {}),
    (1_000_000, 50, {}),
    (5_000, 100, {}),
    (5_000, 1_000, {}),
    (2_000_000, 10, {}),
    (500, 400, {"time_limit": 20, "strategy": "random"}),
    (2_000, 80, {"effort": "quick"}),
    (2_000, 80, {"effort": "thorough"}),
]


def measure(rows: int, columns: int, settings: dict) -> dict:
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(0)
    names = [f"c{index}" for index in range(columns)]
    X = pd.DataFrame(rng.uniform(1, 10, (columns, rows)).T, columns=names, copy=False)
    y = X["c3"] / X["c7"] + rng.normal(0, 0.1, rows)
    search = FeatureSearch(output="new", verbose=0, **settings)
    started, cpu_started = time.perf_counter(), time.process_time()
    features = search.fit_transform(X, y)
    return {
        "rows": rows,
        "columns": columns,
        "settings": settings,
        "seconds": time.perf_counter() - started,
        "cpu_seconds": time.process_time() - cpu_started,
        "GiB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20,
        "transformed": len(features),
        "features": list(search.features_["formula"]),
    }


def main() -> None:
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        results = pool.starmap(measure, CASES, chunksize=1)
    print(pd.DataFrame(results).round(2).to_string(index=False))


if __name__ == "__main__":
    main()
