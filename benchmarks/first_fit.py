"""Seconds from starting Python to a finished fit on 1,000 rows, before and after compiling."""

import os
import subprocess
import sys
import tempfile
import time

FIT = """
import numpy as np
from featwright import FeatureSearch

rng = np.random.default_rng(0)
X = rng.uniform(1, 5, (1000, 12))
assert len(FeatureSearch().fit(X, X[:, 0] / X[:, 1] + rng.normal(0, 0.1, 1000)).features_)
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as empty_cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": empty_cache}
        for label in ("first fit", "second fit"):
            started = time.perf_counter()
            subprocess.run([sys.executable, "-c", FIT], env=environment, check=True)
            print(f"{label}: {time.perf_counter() - started:.1f} s")


if __name__ == "__main__":
    main()
