"""The FETCH paper's Table 2: the shipped policy against scratch, on five tables that it never met.

python benchmarks/fetch_table2.py DATA [--seeds 0 1 2]

The protocol and the ledger are those of `fetch_table1.py`. `max_diff` is the greatest lead of the
shipped policy at any epoch, in percent of the score without features, and `at` is that epoch.
"""

import argparse
import warnings
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from fetch_table1 import measure
from ledger import Ledger

METHODS = ("scratch", "shipped")
# The paper's No-Pre and Pre-Best.
PUBLISHED = {
    "housing_boston": (0.5224, 0.5357),
    "openml_616": (0.6749, 0.6942),
    "openml_637": (0.6453, 0.6631),
    "ionosphere": (0.9716, 0.9864),
    "wine_quality_red": (0.6042, 0.6207),
}


def compared(runs: pd.DataFrame) -> pd.Series:
    """One table's runs, with each curve averaged over the seeds."""
    scratch, shipped = (
        np.mean(runs["curve"][runs["method"] == method].tolist(), axis=0) for method in METHODS
    )
    leads = 100 * (shipped - scratch) / runs["base"].mean()
    ends = {"scratch": scratch[-1], "shipped": shipped[-1]}
    return pd.Series(ends | {"max_diff": leads.max(), "at": leads.argmax() + 1})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    args, ledger = parser.parse_args(), Ledger("fetch_table1")
    keys = [
        {"table": table, "method": method, "seed": seed, "held_out": False}
        for seed, table, method in product(args.seeds, PUBLISHED, METHODS)
    ]
    warnings.simplefilter("ignore")
    runs = pd.DataFrame(ledger.run(key, partial(measure, args.data, **key)) for key in keys)
    table = pd.DataFrame({name: compared(own) for name, own in runs.groupby("table")}).T
    table[["paper No-Pre", "paper Pre-Best"]] = [PUBLISHED[name] for name in table.index]
    lead = table["shipped"] - table["scratch"]
    print(table.round(4).to_string())
    print(f"shipped less scratch {lead.mean():+.4f} ± {lead.sem():.4f}")


if __name__ == "__main__":
    main()
