"""What FETCH's learning and pre-training are worth on held-out rows, with a linear model.

python benchmarks/fetch_learning.py DATA [--tables 24] [--seeds 3 4 5] [--methods ...]

Each search sees 70% of at most 3,000 rows, unvalidated, and its plan is scored on the rest. The
figure is the cut in error, in percent. Standard errors are over tables, after a mean over splits.
Tables run from the narrowest to the widest, and a stopped run goes on where it left off.
"""

import argparse
import time
import warnings
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import pandas as pd
import protocol
from ledger import Ledger

from featwright import FeatureSearch, Fetch, RandomSearch
from featwright.papers.fetch.choice import most_promising
from featwright.papers.fetch.environment import FetchEnvironment

ROWS, WORKERS, EARLY = 3000, 8, 8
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


@dataclass(frozen=True)
class Replay:
    """A strategy that gives findings which it already has, so that they become a plan."""

    findings: Any
    name = "fetch"
    outer_folds = 1

    def search(self, *_: Any) -> Any:
        return self.findings


def searched(strategy: Any, split: protocol.Split, seed: int) -> dict[str, float]:
    search = FeatureSearch(
        "linear",
        task=split.table.task,
        split="random",
        strategy=strategy,
        validate=False,
        output="table",
        random_state=seed,
        n_jobs=1,
        verbose=0,
    )
    began = time.process_time()
    train = search.fit_transform(split.train, split.y_train)
    seconds = time.process_time() - began
    engineered = replace(split, train=train, test=search.transform(split.test))
    before, after = (protocol.measure("linear", each)["error"] for each in (split, engineered))
    counts = {"features": len(search.features_), "evaluations": len(search.history_)}
    return {"cut": 100 * (1 - after / before), "cpu_seconds": seconds} | counts


def measure(table: protocol.Table, strategy: Any, seed: int) -> dict[str, Any]:
    """`early` is what a search of EARLY epochs would give, since a longer one begins with it."""
    split, early, epochs = table.split(seed), [], []
    next_epoch = FetchEnvironment.next_epoch

    def pausing(environment: FetchEnvironment, *, deal: bool) -> bool:
        epochs[:] = [*epochs, deal] if deal else [deal]
        if len(epochs) == EARLY + 1:
            with mock.patch.object(environment, "monitor", environment.monitor.restarted()):
                early.append(most_promising(environment))
        return next_epoch(environment, deal=deal)

    with mock.patch.object(FetchEnvironment, "next_epoch", pausing):
        found = searched(strategy, split, seed)
    return found | ({"early": searched(Replay(early[-1]), split, seed)["cut"]} if early else {})


def report(runs: pd.DataFrame) -> None:
    cuts = runs.pivot_table("cut", ["table", "seed"], "method")
    if "early" in runs:
        early = runs.pivot_table("early", ["table", "seed"], "method")
        cuts = cuts.join(early.add_suffix(", early"))
    tables = cuts.groupby("table").mean()
    print(tables.round(1).to_string(), f"{len(tables)} tables, {len(cuts)} splits", sep="\n")
    costs = runs.groupby("method")[["features", "evaluations", "cpu_seconds"]].mean()
    print(tables.agg(["mean", "sem", "median"]).T.join(costs).round(1).to_string())
    for first, second in LEADS:
        if {first, second} <= set(tables):
            lead = tables[first] - tables[second]
            ahead = f"ahead on {(lead > 0).sum()} tables"
            print(f"{first} less {second}: {lead.mean():+.1f} ± {lead.sem():.1f}, {ahead}")
    if {"one pass", "default"} <= set(tables):
        ours, theirs = tables["one pass"], tables["default"]
        share = ours.mean() / theirs.mean()
        error = (ours - share * theirs).sem() / theirs.mean()
        print(f"one pass as a share of default: {share:.2f} ± {error:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--suite", default="named")
    parser.add_argument("--tables", type=int, help="only this many, the narrowest")
    parser.add_argument("--only", nargs="+", help="only the tables of these names")
    parser.add_argument("--seeds", type=int, nargs="+", default=[3, 4, 5])
    parser.add_argument("--methods", nargs="+", choices=methods("shipped", 1))
    parser.add_argument("--epochs", type=int, default=30)
    parser.add_argument("--policy", default="shipped")
    parser.add_argument("--ledger", default="fetch_learning")
    args, rows = parser.parse_args(), []
    warnings.simplefilter("ignore")
    ledger, strategies = Ledger(args.ledger), methods(args.policy, args.epochs)
    names = args.only or protocol.index(args.data, args.suite)
    tables = [protocol.load(args.data, args.suite, name).sample(ROWS) for name in names]
    for table in sorted(tables, key=lambda each: each.X.shape[1])[: args.tables]:
        for seed in args.seeds:
            for method in args.methods or strategies:
                strategy = strategies[method]
                key = {"table": table.name, "seed": seed, "method": method, "as": str(strategy)}
                rows.append(ledger.run(key, partial(measure, table, strategy, seed)))
    report(pd.DataFrame(rows))


if __name__ == "__main__":
    main()
