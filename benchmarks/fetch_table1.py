"""FETCH against random search on the 20 real tables of the paper's Table 1.

python benchmarks/fetch_table1.py DATA [--held-out] [--seeds 0 1 2] [--methods ...] [--part 0 2]

By the paper's protocol a search sees all rows, and its score is the best unshuffled 5-fold score
of rf10 that it met. `refitted` scores the same plan with scikit-learn's own forest, whose luck is
not the search's. With `--held-out` the search sees 70% of the rows, and `refitted` is on the rest.
A table of over 2,000 rows is sampled. With `--part I N`, N copies of this script share the work.
"""

import argparse
import math
import time
import warnings
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd
import protocol
from ledger import Ledger
from protocol import Table, index, load, rf10
from sklearn.metrics import make_scorer
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score

from featwright import FeatureSearch, Fetch, RandomSearch

ROWS, EPOCHS, WORKERS = 2000, 60, 8
# Random search repeats itself least, so it gets at least as many evaluations as the others.
METHODS = {
    "random": RandomSearch(EPOCHS, WORKERS, protocol="paper"),
    "scratch": Fetch(EPOCHS, WORKERS, policy=None, protocol="paper"),
    "shipped": Fetch(EPOCHS, WORKERS, protocol="paper"),
}
# The paper leaves in the two columns that add up to this target, which a search would set aside.
KEPT = {"bikeshare_dc": ["casual", "registered"]}
LEADS = (("scratch", "random"), ("shipped", "scratch"))


def unshuffled(table: Table) -> Any:
    return KFold(5) if table.task == "regression" else StratifiedKFold(5)


def one_minus_rae(truth: pd.Series, predicted: Any) -> float:
    return 1 - (truth - predicted).abs().sum() / (truth - truth.mean()).abs().sum()


def cross_validated(X: pd.DataFrame, table: Table) -> float:
    scoring = make_scorer(one_minus_rae) if table.task == "regression" else "accuracy"
    model, folds = rf10(table.task), unshuffled(table)
    return float(cross_val_score(model, X.to_numpy(), table.y, cv=folds, scoring=scoring).mean())


def search_of(table: Table, strategy: Any, seed: int) -> FeatureSearch:
    return FeatureSearch(
        rf10(table.task),
        task=table.task,
        split="random",
        scoring="1-rae" if table.task == "regression" else "accuracy",
        cv=unshuffled(table),
        strategy=strategy,
        knowledge=False,
        keep=KEPT.get(table.name),
        n_jobs=1,
        validate=False,
        random_state=seed,
        verbose=0,
    )


def measure(data: Path, table: str, method: str, seed: int, held_out: bool) -> dict[str, Any]:
    whole = load(data, "paper", table).sample(ROWS)
    split, search = whole.split(seed), search_of(whole, METHODS[method], seed)
    began = time.process_time()
    search.fit(*((split.train, split.y_train) if held_out else (whole.X, whole.y)))
    seconds, scores = time.process_time() - began, search.history_["score"]
    if held_out:
        ours = replace(
            split, train=search.transform(split.train), test=search.transform(split.test)
        )
        refitted = protocol.measure("rf10", ours)["score"]
    else:
        refitted = cross_validated(search.transform(whole.X), whole)
    found = {"base": scores.iloc[0], "seen": scores.iloc[-1], "refitted": refitted}
    if method != "random":
        found["curve"] = [record["score"] for record in search.agent_.curve]
    return found | {"evaluations": len(scores), "cpu_seconds": round(seconds, 1)}


def report_gains(runs: pd.DataFrame, data: Path) -> None:
    """On the held-out rows, over the same forest with no features."""
    bare = {
        (name, seed): protocol.measure("rf10", load(data, "paper", name).sample(ROWS).split(seed))
        for name, seed in set(zip(runs["table"], runs["seed"], strict=True))
    }
    before = [bare[key]["score"] for key in zip(runs["table"], runs["seed"], strict=True)]
    gains = runs.assign(gain=runs["refitted"] - before).pivot_table("gain", "table", "method")
    print(f"With no features: {pd.Series(before).mean():.4f}. The gain over that:")
    print(gains.agg(["mean", "sem"]).T.round(4).to_string())


def report(runs: pd.DataFrame, published: dict[str, Any]) -> None:
    table = runs.pivot_table("seen", "table", "method")
    table.insert(0, "base", runs.groupby("table")["base"].mean())
    for method in ("base", "random", "fetch"):
        table[f"paper {method}"] = [published[n]["published"]["cv"][method] for n in table.index]
    table.loc["mean"] = table.mean()
    print(table.round(4).to_string())
    measures = ["seen", "refitted", "evaluations", "cpu_seconds"]
    print(runs.groupby("method")[measures].mean().round(4).to_string())
    for score, (first, second) in product(("seen", "refitted"), LEADS):
        wide = runs.pivot_table(score, ["table", "seed"], "method")
        if {first, second} <= set(wide):
            lead = (wide[first] - wide[second]).dropna().groupby("table").mean()
            print(f"{score}: {first} less {second} {lead.mean():+.4f} ± {lead.sem():.4f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--held-out", action="store_true")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=["random", "scratch"])
    parser.add_argument("--under", type=float, default=math.inf, help="only tables of fewer rows")
    parser.add_argument("--part", type=int, nargs=2, default=(0, 1))
    args = parser.parse_args()
    entries, ledger = index(args.data, "paper"), Ledger("fetch_table1")
    real = [name for name in entries if not name.startswith("openml_")]
    real = [name for name in real if len(load(args.data, "paper", name).y) < args.under]
    keys = [
        {"table": table, "method": method, "seed": seed, "held_out": args.held_out}
        for seed, table in [*product(args.seeds, real)][args.part[0] :: args.part[1]]
        for method in args.methods
    ]
    warnings.simplefilter("ignore")
    runs = pd.DataFrame(ledger.run(key, partial(measure, args.data, **key)) for key in keys)
    report(runs, entries)
    if args.held_out:
        report_gains(runs, args.data)


if __name__ == "__main__":
    main()
