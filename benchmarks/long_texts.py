"""Time, peak memory and the plan's size on a column of long texts, each in a fresh process.

Words are drawn by Zipf's law from 50,000, and 300 of them move the target.
"""

import argparse
import multiprocessing
import resource
import string
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import yardstick

from featwright import FeatureSearch

VOCABULARY, TELLING, WORDS = 50_000, 300, 200


def generate(rows: int) -> tuple[pd.DataFrame, pd.Series]:
    rng, letters = np.random.default_rng(0), list(string.ascii_lowercase)
    words = ["".join(rng.choice(letters, size)) for size in rng.integers(2, 11, VOCABULARY)]
    shares, effects = np.cumsum(1 / np.arange(1, VOCABULARY + 1)), np.zeros(VOCABULARY)
    effects[rng.choice(3000, TELLING, replace=False)] = rng.normal(size=TELLING)
    texts, y = [], rng.normal(size=rows)
    for row in range(rows):
        drawn = np.searchsorted(shares, rng.random(WORDS) * shares[-1])
        texts.append(" ".join([words[place] for place in drawn.tolist()]))
        y[row] += effects[np.unique(drawn)].sum()
    return pd.DataFrame({"text": texts, "price": rng.random(rows)}), pd.Series(y)


def measure(rows: int) -> dict:
    yardstick.warm_up()
    X, y = generate(rows)
    started = time.perf_counter()
    search = FeatureSearch(verbose=0).fit(X, y)
    seconds = time.perf_counter() - started
    with tempfile.TemporaryDirectory() as folder:
        search.plan_.save(path := Path(folder) / "plan.json")
        return {
            "rows": rows,
            "seconds": round(seconds, 1),
            "GiB": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20, 2),
            "plan kB": path.stat().st_size // 1000,
            "features": search.features_["formula"].tolist(),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, nargs="+", default=[25_000, 50_000, 100_000])
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for rows in parser.parse_args().rows:
            print(pool.apply(measure, (rows,)), flush=True)


if __name__ == "__main__":
    main()
