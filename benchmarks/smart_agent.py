"""SMART's shipped agent against random actions, at one budget of evaluations, on held-out rows.

python benchmarks/smart_agent.py DATA [--suite named]

There are two controls. One draws a feature blindly from those that the shipped agent is offered.
The other draws a class of operators blindly, and screening picks its columns, as in the paper.
"""

import argparse
import warnings
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd
import protocol
from ledger import Ledger
from smart_tables import engineered, held_out_cut

from featwright import FeatureSearch, Smart

ROWS, TRAINING_ROWS, MOST_COLUMNS, EVALUATIONS, SEEDS = 6000, 1500, 30, 30, (3, 4, 5)
# Episodes enough that the evaluations run out first, unless a table has no new feature set left.
BUDGET = {"evaluations": EVALUATIONS, "episodes": 30}
BLIND = {"epsilon_start": 1.0, "epsilon_end": 1.0}
METHODS = {
    "shipped": Smart(**BUDGET, policy="shipped"),
    "random features": Smart(**BUDGET, **BLIND, policy="shipped"),
    "random classes": Smart(**BUDGET, **BLIND),
}


def run(table: protocol.Table, seed: int, method: str) -> dict[str, Any]:
    """The rows that a search does not get are all tested on, to measure it the more finely."""
    split = table.split(seed).keeping(TRAINING_ROWS)
    search = FeatureSearch(
        strategy=METHODS[method], split="random", validate=False, random_state=seed
    )
    held_out = held_out_cut("tuned", split, engineered(search, split))
    scores = search.history_["score"]
    return {
        "held_out": held_out,
        "searched": 100 * (1 - scores.iloc[-1] / scores.iloc[0]),
        "evaluations": len(scores),
        "features": len(search.features_),
    }


def report(runs: pd.DataFrame) -> None:
    print(runs.pivot_table("held_out", "table", "method").round(2).to_string())
    measures = ["held_out", "searched", "evaluations", "features"]
    print(runs.groupby("method")[measures].mean().round(2).to_string())
    wide = runs.pivot_table("held_out", ["table", "seed"], "method")
    for control in wide.columns.drop("shipped"):
        lead = (wide["shipped"] - wide[control]).groupby("table").mean()
        print(f"shipped less {control}: {lead.mean():+.2f} ± {lead.sem():.2f} over tables")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--suite", default="named")
    args, ledger, rows = parser.parse_args(), Ledger("smart_agent"), []
    warnings.simplefilter("ignore")
    names = protocol.index(args.data, args.suite)
    tables = [protocol.load(args.data, args.suite, name).sample(ROWS) for name in names]
    narrow = [table for table in tables if table.X.shape[1] <= MOST_COLUMNS]
    for seed, table, method in product(SEEDS, narrow, METHODS):
        key = {"table": table.name, "seed": seed, "method": method}
        rows.append(ledger.run(key, partial(run, table, seed, method)))
    report(pd.DataFrame(rows))


if __name__ == "__main__":
    main()
