"""Gain on held-out rows, for every table of a suite.

python benchmarks/yardstick.py DATA named --model tuned --seeds 0 1 2
python benchmarks/yardstick.py DATA paper --model rf10 --set knowledge=False
"""

import argparse
import ast
import time
import warnings
from dataclasses import replace
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import protocol
from ledger import Ledger

from featwright import FeatureSearch, FeatwrightWarning


def raw(suite: str, model: str, split: protocol.Split, seed: int) -> dict[str, Any]:
    """The model on the table as it is. Every method is compared with this one measurement."""
    key = {"suite": suite, "model": model, "table": split.table.name, "seed": seed}
    return Ledger("raw").run(key, partial(protocol.measure, model, split))


def against(before: dict[str, Any], after: dict[str, float]) -> dict[str, float]:
    cut = 100 * (1 - after["error"] / before["error"])
    return {"gain": after["score"] - before["score"], "error_cut": cut}


def trial(
    suite: str, model: str, split: protocol.Split, seed: int, settings: dict[str, Any]
) -> dict[str, Any]:
    task = split.table.task
    judge = {"rf10": protocol.rf10(task), "tuned": "lightgbm"}.get(model, model)
    settings = {"split": "random"} | settings  # as the test rows are
    search = FeatureSearch(judge, task=task, output="table", verbose=0, **settings)
    started, cpu_started = time.perf_counter(), time.process_time()
    train, test = search.fit_transform(split.train, split.y_train), search.transform(split.test)
    seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started
    after = protocol.measure(model, replace(split, train=train, test=test))
    is_kept = search.validation_ is not None and search.validation_.kept
    return {
        "seconds": seconds,
        "cpu_seconds": cpu_seconds,
        "features": len(search.features_),
        "kept": search.features_[["formula", "interpretability"]].to_numpy().tolist(),
        "claimed": 100 * search.validation_.error_cut if is_kept else 0.0,
        **against(raw(suite, model, split, seed), after),
    }


def warm_up() -> None:
    """Imports, loading the graph and compiling are paid once in a process: see first_fit.py."""
    values = np.random.default_rng(0).random((200, 4))
    X = pd.DataFrame(values, columns=["price", "quantity", "latitude", "longitude"])
    X["date"] = pd.date_range("2020-01-01", periods=len(X))
    for model in ("lightgbm", "linear"):
        FeatureSearch(model, verbose=0).fit(X, X["price"] * X["quantity"] + values[::-1, 2] / 9)


def shared(kept: pd.Series) -> float:
    """The Jaccard index of two splits' formulas, over the pairs in which either has any."""
    sets = [{formula for formula, _ in features} for features in kept]
    indices = [len(a & b) / len(a | b) for a, b in combinations(sets, 2) if a | b]
    return float(np.mean(indices)) if indices else np.nan


def by_table(rows: pd.DataFrame) -> pd.DataFrame:
    """Means over the splits. Harmed: over 2% more error, by more than one standard error."""
    tables = rows.assign(empty=rows["features"] == 0).groupby("table", sort=False)
    figures = ["seconds", "cpu_seconds", "features", "empty", "gain", "claimed", "error_cut"]
    means = tables[figures].mean().assign(shared=tables["kept"].apply(shared))
    return means.assign(harmed=means["error_cut"] + tables["error_cut"].sem().fillna(0) < -2)


def headline(tables: pd.DataFrame) -> str:
    cut = tables["error_cut"]
    excess = (tables["claimed"] - cut)[tables["features"] > 0].clip(lower=0)
    return (
        f"{len(tables)} tables, {tables['seconds'].sum():.0f} s a split "
        f"({tables['cpu_seconds'].sum():.0f} s of CPU): mean gain {tables['gain'].mean():+.4f}; "
        f"error cut mean {cut.mean():.2f}%, median {cut.median():.2f}%, "
        f"worst {cut.min():.2f}% ({cut.idxmin()}); {tables['harmed'].sum()} harmed; "
        f"{tables['empty'].mean():.0%} of searches add nothing; "
        f"two splits share {tables['shared'].median():.2f} of their formulas on the median table; "
        f"the claim exceeds the cut by {excess.mean():.2f} points on {len(excess)} with features"
    )


def run(
    data: Path, suite: str, model: str, seeds: list[int], names: list[str], settings: dict[str, Any]
) -> pd.DataFrame:
    ledger, rows = Ledger("yardstick"), []
    for seed in seeds:
        for name in names or protocol.index(data, suite):
            split = protocol.load(data, suite, name).split(seed)
            key = {
                "suite": suite,
                "model": model,
                "settings": settings,
                "table": name,
                "seed": seed,
            }
            rows.append(ledger.run(key, partial(trial, suite, model, split, seed, settings)))
    return by_table(pd.DataFrame(rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("suite")
    parser.add_argument("--model", choices=protocol.MODELS, default="tuned")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--only", nargs="+", default=[], metavar="TABLE")
    parser.add_argument("--set", nargs="+", default=[], metavar="NAME=LITERAL")
    args = parser.parse_args()
    settings = {name: ast.literal_eval(text) for name, text in (s.split("=", 1) for s in args.set)}
    warnings.simplefilter("ignore", FeatwrightWarning)
    warm_up()
    tables = run(args.data, args.suite, args.model, args.seeds, args.only, settings)
    print(tables.round(3).to_string())
    print(headline(tables))
    synthetic = tables.index.str.startswith("openml_")
    if synthetic.any() and not synthetic.all():
        print("Synthetic:", headline(tables[synthetic]))
        print("The others:", headline(tables[~synthetic]))


if __name__ == "__main__":
    main()
