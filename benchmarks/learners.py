"""What the benchmarks of FETCH's and SMART's learning share: tables, one search, and leads."""

import argparse
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import protocol
from smart_tables import engineered, held_out_cut

from featwright import FeatureSearch

ROWS = 3000


@dataclass(frozen=True)
class Replay:
    """A strategy that gives the findings of an earlier search, so that they become a plan."""

    name: str
    findings: Callable[[], Any]
    outer_folds = 1

    def search(self, *_: Any) -> Any:
        return self.findings()


def parser_of(description: str, methods: Iterable[str], ledger: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    parser.add_argument("--suite", default="named")
    parser.add_argument("--tables", type=int, help="only this many, the narrowest")
    parser.add_argument("--only", nargs="+", help="only the tables of these names")
    parser.add_argument("--seeds", type=int, nargs="+", default=[3, 4, 5])
    parser.add_argument("--methods", nargs="+", choices=list(methods), default=list(methods))
    parser.add_argument("--policy", default="shipped")
    parser.add_argument("--ledger", default=ledger)
    return parser


def tables_of(args: argparse.Namespace) -> list[protocol.Table]:
    """From the narrowest to the widest."""
    names = args.only or protocol.index(args.data, args.suite)
    tables = [protocol.load(args.data, args.suite, name).sample(ROWS) for name in names]
    return sorted(tables, key=lambda each: each.X.shape[1])[: args.tables]


def searched(strategy: Any, model: str, split: protocol.Split, seed: int) -> dict[str, Any]:
    """Search the training rows without validation, and score the plan on the test rows."""
    settings = {"split": "random", "validate": False, "random_state": seed, "n_jobs": 1}
    search, began = FeatureSearch(model, strategy=strategy, **settings), time.process_time()
    ours = engineered(search, split)
    return {
        "cpu_seconds": time.process_time() - began,
        "cut": held_out_cut(model, split, ours),
        "features": len(search.features_),
        "evaluations": len(search.history_),
    }


def print_leads(cuts: pd.DataFrame, pairs: Iterable[tuple[str, str]]) -> None:
    """`cuts` has a row for each table, and a column for each method that was run."""
    for first, second in pairs:
        if {first, second} <= set(cuts):
            lead = cuts[first] - cuts[second]
            ahead = f"ahead on {(lead > 0).sum()} of {len(lead)} tables"
            print(f"{first} less {second}: {lead.mean():+.2f} ± {lead.sem():.2f}, {ahead}")
