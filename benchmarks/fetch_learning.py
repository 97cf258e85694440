"""What FETCH's learning and pre-training are worth on held-out rows, with a linear model.

python benchmarks/fetch_learning.py DATA [--tables 24] [--seeds 3 4 5] [--methods ...]

Each search sees 70% of at most 3,000 rows, unvalidated, and its plan is scored on the rest. The
figure is the cut in error, in percent. Standard errors are over tables, after a mean over splits.
Tables run from the narrowest to the widest, and a stopped run goes on where it left off.
"""

import warnings
from functools import partial
from itertools import product
from typing import Any
from unittest import mock

import pandas as pd
import protocol
from learners import Replay, parser_of, print_leads, searched, tables_of
from ledger import Ledger

from featwright import Fetch, RandomSearch
from featwright.papers.fetch.choice import most_promising
from featwright.papers.fetch.environment import FetchEnvironment

WORKERS, EARLY = 8, 8
LEADS = (
    ("shipped", "random"),
    ("scratch", "random"),
    ("shipped, early", "scratch, early"),
    ("shipped", "scratch"),
    ("one pass", "random pass"),
    ("one pass", "default"),
    ("shipped", "default"),
)


def methods(policy: str, epochs: int) -> dict[str, Any]:
    return {
        "default": "auto",
        "random pass": RandomSearch(1),
        "one pass": Fetch(0, policy=policy),
        "random": RandomSearch(epochs, WORKERS),
        "scratch": Fetch(epochs, WORKERS, policy=None),
        "shipped": Fetch(epochs, WORKERS, policy=policy),
    }


def measure(table: protocol.Table, strategy: Any, seed: int) -> dict[str, Any]:
    """`early` is what a search of EARLY epochs would give, since a longer one begins with it."""
    run = partial(searched, model="linear", split=table.split(seed), seed=seed)
    next_epoch, early, done = FetchEnvironment.next_epoch, [], 0

    def pausing(environment: FetchEnvironment, *, deal: bool) -> bool:
        nonlocal done
        done = done + 1 if deal else 0  # a search starts again once it has found a leak
        if done == EARLY:
            with mock.patch.object(environment, "monitor", environment.monitor.restarted()):
                early.append(most_promising(environment))
        return next_epoch(environment, deal=deal)

    with mock.patch.object(FetchEnvironment, "next_epoch", pausing):
        found = run(strategy)
    return found | ({"early": run(Replay("fetch", lambda: early[-1]))["cut"]} if early else {})


def report(runs: pd.DataFrame) -> None:
    cuts = runs.pivot_table("cut", ["table", "seed"], "method")
    if "early" in runs:
        early = runs.pivot_table("early", ["table", "seed"], "method")
        cuts = cuts.join(early.add_suffix(", early"))
    tables = cuts.groupby("table").mean()
    print(tables.round(1).to_string(), f"{len(tables)} tables, {len(cuts)} splits", sep="\n")
    costs = runs.groupby("method")[["features", "evaluations", "cpu_seconds"]].mean()
    print(tables.agg(["mean", "sem", "median"]).T.join(costs).round(1).to_string())
    print_leads(tables, LEADS)
    if {"one pass", "default"} <= set(tables):
        ours, theirs = tables["one pass"], tables["default"]
        share = ours.mean() / theirs.mean()
        error = (ours - share * theirs).sem() / theirs.mean()
        print(f"one pass as a share of default: {share:.2f} ± {error:.2f}")


def main() -> None:
    parser = parser_of(__doc__, methods("shipped", 1), "fetch_learning")
    parser.add_argument("--epochs", type=int, default=30)
    args, rows = parser.parse_args(), []
    warnings.simplefilter("ignore")
    ledger, strategies = Ledger(args.ledger), methods(args.policy, args.epochs)
    for table, seed, method in product(tables_of(args), args.seeds, args.methods):
        strategy = strategies[method]
        key = {"table": table.name, "seed": seed, "method": method, "as": str(strategy)}
        rows.append(ledger.run(key, partial(measure, table, strategy, seed)))
    report(pd.DataFrame(rows))


if __name__ == "__main__":
    main()
