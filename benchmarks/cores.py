"""One search on two cores against one, on the tables whose split has over 5,000 rows.

python benchmarks/cores.py DATA [--suites named wild] [--seeds 3 4 5]

Run it on an idle machine. It also checks that both give the same formulas.
"""

import argparse
import time
import warnings
from functools import partial
from itertools import product
from pathlib import Path

import pandas as pd
import protocol
import yardstick
from ledger import Ledger
from scipy.stats import gmean

from featwright import FeatureSearch

LEAST_ROWS = 5000


def timed(split: protocol.Split) -> dict[str, float]:
    seconds, formulas = {}, []
    for name, cores in (("one core", 1), ("two cores", 2)):
        search = FeatureSearch(task=split.table.task, split="random", n_jobs=cores, verbose=0)
        started = time.perf_counter()
        search.fit(split.train, split.y_train)
        seconds[name] = time.perf_counter() - started
        formulas.append(search.features_["formula"].tolist())
    assert formulas[0] == formulas[1], f"The cores changed the plan of {split.table.name}."
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--suites", nargs="+", default=["named", "wild"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[3, 4, 5])
    args, ledger, runs = parser.parse_args(), Ledger("cores"), []
    warnings.simplefilter("ignore")
    yardstick.warm_up()
    for suite, seed in product(args.suites, args.seeds):
        for name in protocol.index(args.data, suite):
            split = protocol.load(args.data, suite, name).split(seed)
            if len(split.train) > LEAST_ROWS:
                runs.append(ledger.run({"table": name, "seed": seed}, partial(timed, split)))
    table = pd.DataFrame(runs).groupby("table")[["one core", "two cores"]].mean()
    table["times as fast"] = table["one core"] / table["two cores"]
    print(table.round(2).to_string())
    print(f"Two cores are {gmean(table['times as fast']):.2f} times as fast (geometric mean)")


if __name__ == "__main__":
    main()
