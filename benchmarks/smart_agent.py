"""What each of SMART's agents is worth against random actions, on held-out rows.

python benchmarks/smart_agent.py DATA [--tables 16] [--seeds 3 4 5] [--judges linear additive]

The paper's agent is set against random classes of operators, and the shipped agent against random
features from the same offer. Each explores with 10 and with 30 evaluations. The default strategy,
which has no such budget, is there for scale.

Each search sees 70% of at most 3,000 rows, unvalidated, and its plan is scored on the rest by the
judge's kind of model. The figure is the cut in error, in percent. Standard errors are over tables,
after a mean over splits. The narrowest tables are taken, and a stopped run goes on where it was.
"""

import warnings
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any
from unittest import mock

import pandas as pd
import protocol
from learners import Replay, parser_of, print_leads, searched, tables_of
from ledger import Ledger

from featwright import Smart
from featwright.papers.smart.environment import SmartEnvironment
from featwright.papers.smart.feature_agent import FeatureEnvironment
from featwright.papers.smart.strategy import finish
from featwright.search.monitor import Monitor
from featwright.search.selection import Selection

SHORT, LONG = 10, 30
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


def measure(table: protocol.Table, strategy: Any, judge: str, seed: int) -> dict[str, Any]:
    """`short` is the cut with SHORT evaluations. Unless ε decays, the long search begins so."""
    run = partial(searched, model=judge, split=table.split(seed), seed=seed)
    if strategy == "auto":
        found = run(strategy)
        return found | {"short": found["cut"], "evaluations": None}  # it does not explore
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
            paused.append(Replay("smart", partial(finish, copy, dict(environment.gains))))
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
        print_leads(tables, LEADS)


def main() -> None:
    parser = parser_of(__doc__, methods("shipped"), "smart_agents")
    parser.add_argument("--judges", nargs="+", default=["linear", "additive"])
    parser.set_defaults(tables=16)
    args, rows = parser.parse_args(), []
    warnings.simplefilter("ignore")
    ledger, strategies = Ledger(args.ledger), methods(args.policy)
    runs = product(args.seeds, tables_of(args), args.judges, args.methods)
    for seed, table, judge, method in runs:
        strategy = strategies[method]
        key = {"table": table.name, "seed": seed, "judge": judge, "method": method}
        measured = partial(measure, table, strategy, judge, seed)
        rows.append(ledger.run(key | {"as": str(strategy)}, measured))
    for judge, own in pd.DataFrame(rows).groupby("judge", sort=False):
        report(str(judge), own)


if __name__ == "__main__":
    main()
