"""The CPU time of a 30-epoch FETCH search with a linear model, against another release's.

python benchmarks/fetch_speed.py DATA RELEASE/src [--tables airfoil concrete ...]

Each search has a process of its own, so its time includes importing JAX and compiling the update.
"""

import argparse
import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import pandas as pd
from ledger import Ledger

TABLES = ("airfoil", "concrete", "abalone", "california_housing", "diamonds", "auto_mpg")
SEARCH = """
import sys, time
from pathlib import Path
import protocol
from featwright import FeatureSearch, Fetch

split = protocol.load(Path(sys.argv[1]), "named", sys.argv[2]).sample(3000).split(3)
search = FeatureSearch("linear", strategy=Fetch(30, 8), validate=False, n_jobs=1, verbose=0)
began = time.process_time()
search.fit(split.train, split.y_train)
print(time.process_time() - began)
"""


def measure(data: Path, table: str, source: Path) -> dict[str, float]:
    paths = os.pathsep.join(map(str, (source, Path(__file__).parent)))
    command = [sys.executable, "-W", "ignore", "-c", SEARCH, str(data), table]
    return {
        "seconds": float(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": paths}))
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("release", type=Path)
    parser.add_argument("--tables", nargs="+", default=TABLES)
    args, ledger = parser.parse_args(), Ledger("fetch_speed")
    sources = {"release": args.release, "today": Path(__file__).parents[1] / "src"}
    runs = pd.DataFrame(
        ledger.run({"table": table, "code": code}, partial(measure, args.data, table, source))
        for table in args.tables
        for code, source in sources.items()
    )
    seconds = runs.pivot_table("seconds", "table", "code")
    seconds["times as fast"] = seconds["release"] / seconds["today"]
    print(pd.concat([seconds, seconds.agg(["mean", "sem"])]).round(1).to_string())


if __name__ == "__main__":
    main()
