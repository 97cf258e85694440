"""What each of SMART's agents is worth against random actions, on held-out rows.

python benchmarks/smart_agent.py DATA [--tables 16] [--seeds 3 4 5] [--judges linear additive]

The paper's agent is set against random classes of operators, and the shipped agent against random
features from the same offer. Each explores with 10 and with 30 evaluations. The default strategy,
which has no such budget, is there for scale.

Each search sees 70% of at most 3,000 rows, unvalidated, and its plan is scored on the rest by the
judge's kind of model. The figure is the cut in error, in percent. Standard errors are over tables,
after a mean over splits. The narrowest tables are taken, and a stopped run goes on where it was.
"""

import argparse
import time
import warnings
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any
from unittest import mock

import pandas as pd
import protocol
from ledger import Ledger
from smart_tables import engineered, held_out_cut

from featwright import FeatureSearch, Smart
from featwright.papers.smart.environment import SmartEnvironment
from featwright.papers.smart.feature_agent import FeatureEnvironment
from featwright.papers.smart.strategy import finish
from featwright.search.monitor import Monitor
from featwright.search.selection import Selection

ROWS, SHORT, LONG = 3000, 10, 30
# Enough that the evaluations run out first, unless an agent finds no new table to score.
EPISODES = 30
BLIND = {"epsilon_start": 1.0, "epsilon_end": 1.0}
LEADS = (("paper", "random classes"), ("shipped", "random features"), ("shipped", "default"))


def methods(policy: str) -> dict[str, Any]:
    return {
        "default": "auto",
        "random classes": Smart(EPISODES, evaluations=LONG, **BLIND),
        "paper": Smart(EPISODES, evaluations=LONG),
        "random features": Smart(EPISODES, policy, evaluations=LONG, **BLIND),
        "shipped": Smart(EPISODES, policy, evaluations=LONG),
    }


@dataclass(frozen=True)
class Finished:
    """A strategy that finishes a search from where it once stood, so that this becomes a plan."""

    selection: Selection
    gains: dict[Any, float]
    name = "smart"
    outer_folds = 1

    def search(self, *_: Any) -> Any:
        return finish(self.selection, self.gains)


def searched(strategy: Any, judge: str, split: protocol.Split, seed: int) -> dict[str, float]:
    settings = {"split": "random", "validate": False, "random_state": seed, "n_jobs": 1}
    search, began = FeatureSearch(judge, strategy=strategy, **settings), time.process_time()
    ours = engineered(search, split)
    seconds = time.process_time() - began
    cut = held_out_cut(judge, split, ours)
    return {"cut": cut, "features": len(search.features_), "cpu_seconds": seconds}


def measure(table: protocol.Table, strategy: Any, judge: str, seed: int) -> dict[str, Any]:
    """`short` is the cut with SHORT evaluations. Unless ε decays, the long search begins so."""
    run = partial(searched, judge=judge, split=table.split(seed), seed=seed)
    if strategy == "auto":
        found = run(strategy)
        return found | {"short": found["cut"]}
    kind = FeatureEnvironment if strategy.policy else SmartEnvironment
    step, paused, spent = kind.step, [], [0]

    def pausing(environment: Any, action: Any) -> Any:
        selection = environment._selection
        before = len(selection.monitor.history)
        result = step(environment, action)
        spent[0] += len(selection.monitor.history) - before
        if spent[0] == SHORT and not paused:
            trials = selection.findings().trials
            copy = Selection(selection.problem, Monitor(), selection.scorer, trials)
            copy.best = selection.best
            paused.append(Finished(copy, dict(environment.gains)))
        return result

    with mock.patch.object(kind, "step", pausing):
        found = run(strategy) | {"evaluations": spent[0]}
    if not strategy.policy and strategy.epsilon(0) != strategy.epsilon(1):
        return found | {"short": run(replace(strategy, evaluations=SHORT))["cut"]}
    return found | {"short": (run(paused[0]) if paused else found)["cut"]}


def report(judge: str, runs: pd.DataFrame) -> None:
    costs = runs.groupby("method").mean(numeric_only=True).drop(columns=["seed", "cut", "short"])
    print(f"\n{judge}, with {LONG} evaluations", costs.round(1).to_string(), sep="\n")
    for budget, column in ((SHORT, "short"), (LONG, "cut")):
        tables = runs.pivot_table(column, "table", "method")
        summary = pd.concat([tables, tables.agg(["mean", "sem"])]).round(1)
        print(f"\n{judge}, with {budget} evaluations", summary.to_string(), sep="\n")
        for first, second in LEADS:
            if {first, second} <= set(tables):
                lead = tables[first] - tables[second]
                ahead = f"ahead on {(lead > 0).sum()} of {len(lead)} tables"
                print(f"{first} less {second}: {lead.mean():+.2f} ± {lead.sem():.2f}, {ahead}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--suite", default="named")
    parser.add_argument("--tables", type=int, default=16, help="only this many, the narrowest")
    parser.add_argument("--only", nargs="+", help="only the tables of these names")
    parser.add_argument("--seeds", type=int, nargs="+", default=[3, 4, 5])
    parser.add_argument("--judges", nargs="+", default=["linear", "additive"])
    parser.add_argument("--methods", nargs="+", choices=methods("shipped"))
    parser.add_argument("--policy", default="shipped")
    parser.add_argument("--ledger", default="smart_agents")
    args, rows = parser.parse_args(), []
    warnings.simplefilter("ignore")
    ledger, strategies = Ledger(args.ledger), methods(args.policy)
    names = args.only or protocol.index(args.data, args.suite)
    tables = [protocol.load(args.data, args.suite, name).sample(ROWS) for name in names]
    tables = sorted(tables, key=lambda each: each.X.shape[1])[: args.tables]
    runs = product(args.seeds, tables, args.judges, args.methods or strategies)
    for seed, table, judge, method in runs:
        strategy = strategies[method]
        key = {"table": table.name, "seed": seed, "judge": judge, "method": method}
        measured = partial(measure, table, strategy, judge, seed)
        rows.append(ledger.run(key | {"as": str(strategy)}, measured))
    for judge, own in pd.DataFrame(rows).groupby("judge", sort=False):
        report(str(judge), own)


if __name__ == "__main__":
    main()
