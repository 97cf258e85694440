"""The paper's Table 1: the best unshuffled 5-fold score of rf10, with no rows held out.

python benchmarks/fetch_table1.py DATA [--seconds 90] [--rows 2000] [--part 0 3]

A table of more than `rows` rows is searched on a sample, and the plan is then scored on all rows.
With `--part I N`, N copies of this script share the work; run it once more for the whole table.
"""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from fetch_searches import WORKERS, paper_search, run
from ledger import Ledger
from protocol import Table, index, load, rf10
from sklearn.metrics import make_scorer
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score

from featwright import Fetch, RandomSearch
from featwright.formulas import OPERATORS

METHODS = {"random": RandomSearch(300, WORKERS), "fetch": Fetch(300, WORKERS), "default": "auto"}
ORDER_TABLES = ("airfoil", "openml_616", "pimaindian")


def unshuffled(table: Table) -> Any:
    return KFold(5) if table.task == "regression" else StratifiedKFold(5)


def one_minus_rae(truth: pd.Series, predicted: Any) -> float:
    return 1 - (truth - predicted).abs().sum() / (truth - truth.mean()).abs().sum()


def score(X: pd.DataFrame, table: Table) -> float:
    scoring = make_scorer(one_minus_rae) if table.task == "regression" else "accuracy"
    model, folds = rf10(table.task), unshuffled(table)
    return float(cross_val_score(model, X.to_numpy(), table.y, cv=folds, scoring=scoring).mean())


def measure(data: Path, key: dict[str, Any]) -> dict[str, Any]:
    table = load(data, "paper", key["table"])
    sample = table.sample(key["rows"])
    settings = {"cv": unshuffled(table), "max_order": key["order"], "time_limit": key["seconds"]}
    if key["method"] == "default":
        # The plan is scored on the rows that it was fitted on, where a target mean would leak.
        settings["operators"] = [name for name, each in OPERATORS.items() if not each.uses_target]
    search = paper_search(sample, METHODS[key["method"]], **settings)
    found = run(search, sample)
    if len(sample.y) < len(table.y):
        found["score"] = score(search.transform(table.X), table)
    epochs = len(found.pop("curve"))
    return {name: found[name] for name in ("score", "evaluations", "cpu_seconds")} | {
        "epochs": epochs,
        "sampled": len(sample.y) < len(table.y),
    }


def measure_base(data: Path, name: str) -> dict[str, Any]:
    table = load(data, "paper", name)
    unchanged = paper_search(table, RandomSearch(1, 1), max_features=0, drop=False, effort="quick")
    sample = table.sample(1000)
    return {"score": score(unchanged.fit(sample.X, sample.y).transform(table.X), table)}


def warm_up(data: Path) -> None:
    """JAX compiles once in a process for each width, which is no part of a search's 90 s."""
    for name in ("airfoil", "openml_620"):
        table = load(data, "paper", name).sample(50)
        run(paper_search(table, Fetch(1, WORKERS), max_order=1, cv=2), table)


def report(runs: pd.DataFrame, bases: dict[str, float], published: dict[str, Any]) -> None:
    full = runs[runs["order"] == 3]
    table = full.pivot(index="table", columns="method", values=["score", "evaluations"])
    table.columns = [f"{method} {field}" for field, method in table.columns]
    table.insert(0, "base", pd.Series(bases))
    for method in ("base", "random", "fetch"):
        table[f"paper {method}"] = [
            published[name]["published"]["cv"][method] for name in table.index
        ]
    table.loc["mean"] = table.mean()
    print(table.round(4).to_string())
    print(full.groupby("method")[["cpu_seconds", "evaluations"]].median().to_string())
    orders = runs[runs["table"].isin(ORDER_TABLES) & (runs["method"] == "fetch")]
    print(orders.pivot(index="table", columns="order", values=["score", "evaluations"]).round(4))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seconds", type=float, default=90)
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--part", type=int, nargs=2, default=(0, 1))
    args = parser.parse_args()
    entries, ledger = index(args.data, "paper"), Ledger("fetch_table1")
    work = [(name, method, 3) for name in entries for method in METHODS]
    work += [(name, "fetch", order) for name in ORDER_TABLES for order in (1, 2)]
    keys = [
        {
            "table": name,
            "method": method,
            "order": order,
            "seconds": args.seconds,
            "rows": args.rows,
        }
        for name, method, order in work[args.part[0] :: args.part[1]]
    ]
    warm_up(args.data)
    runs = pd.DataFrame(ledger.run(key, partial(measure, args.data, key)) for key in keys)
    if args.part[1] == 1:
        bases = {
            name: ledger.run(
                {"table": name, "method": "base"}, partial(measure_base, args.data, name)
            )["score"]
            for name in entries
        }
        report(runs, bases, entries)


if __name__ == "__main__":
    main()
