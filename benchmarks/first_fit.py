"""Seconds from starting Python to a finished fit on 1,000 rows, before and after compiling.

python benchmarks/first_fit.py [--release RELEASE/src] [--repeats 3]

The CPU seconds are those of the fit's process, and then with those of any process that it started.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

FIT = """
import os, time
import numpy as np
from featwright import FeatureSearch

rng = np.random.default_rng(0)
X = rng.uniform(1, 5, (1000, 12))
assert len(FeatureSearch().fit(X, X[:, 0] / X[:, 1] + rng.normal(0, 0.1, 1000)).features_)
print(time.time(), time.process_time(), sum(os.times()[:4]))
"""


def measure(source: Path, cache: str) -> dict[str, float]:
    environment = os.environ | {"PYTHONPATH": str(source), "NUMBA_CACHE_DIR": cache}
    started = time.time()
    printed = subprocess.check_output([sys.executable, "-c", FIT], env=environment)
    finished, own, total = map(float, printed.split())
    return {"wall": finished - started, "CPU": own, "CPU in all": total}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--release", type=Path, help="another release's src, to run beside ours")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    sources = {"release": args.release} if args.release else {}
    sources["today"] = Path(__file__).parents[1] / "src"
    runs = []
    for _ in range(args.repeats):
        for code, source in sources.items():
            with tempfile.TemporaryDirectory() as empty_cache:
                for fit in ("first", "second"):
                    runs.append({"fit": fit, "code": code} | measure(source.resolve(), empty_cache))
    seconds = pd.DataFrame(runs).groupby(["fit", "code"]).median().stack().unstack("code")
    if args.release:
        seconds["times as fast"] = seconds["release"] / seconds["today"]
    print(seconds.round(2).to_string())


if __name__ == "__main__":
    main()
