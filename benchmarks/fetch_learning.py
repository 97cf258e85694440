"""Does PPO from scratch beat random search, and does the shipped policy beat scratch?

python benchmarks/fetch_learning.py DATA learns|transfers [--order 1 --folds 5] [--plot FILE]

The default is cheap: one split that trains on 250 rows and tests on the rest.
"""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from fetch_searches import WORKERS, paper_search, run
from ledger import Ledger
from matplotlib.figure import Figure
from protocol import load
from sklearn.model_selection import ShuffleSplit

from featwright import Fetch, RandomSearch

METHODS = {
    "random": RandomSearch(epochs=60, workers=WORKERS),
    "scratch": Fetch(epochs=60, workers=WORKERS, policy=None),
    "shipped": Fetch(epochs=15, workers=WORKERS),
}
QUESTIONS = {
    "learns": (("random", "scratch"), ("openml_586", "openml_616", "openml_620")),
    "transfers": (
        ("scratch", "shipped"),
        ("housing_boston", "openml_616", "openml_637", "ionosphere", "wine_quality_red"),
    ),
}
TRAINING_ROWS = 250
COLOURS = {"random": "#888888", "scratch": "#0072b2", "shipped": "#d55e00"}


def measure(data: Path, key: dict[str, Any]) -> dict[str, Any]:
    table = load(data, "paper", key["table"])
    train_size = min(TRAINING_ROWS, len(table.y) // 2)
    one_split = ShuffleSplit(1, train_size=train_size, random_state=key["seed"])
    cv = one_split if key["folds"] == 1 else key["folds"]
    settings = {"max_order": key["order"], "cv": cv, "random_state": key["seed"]}
    return run(paper_search(table, METHODS[key["method"]], **settings), table)


def by_epoch(runs: pd.DataFrame, field: str) -> np.ndarray:
    """The mean over runs, for each epoch."""
    return np.mean([[epoch[field] for epoch in curve] for curve in runs["curve"]], axis=0)


def plot(runs: pd.DataFrame, path: Path, *, rewards: bool) -> None:
    tables = runs.groupby("table", sort=False)
    rows = 1 + rewards
    figure = Figure(figsize=(2.6 * len(tables), 2.5 * rows), layout="constrained")
    grid = figure.subplots(rows, len(tables), squeeze=False)
    for axes, (name, of_table) in zip(grid.T, tables, strict=True):
        for method, seeds in of_table.groupby("method"):
            shortest = seeds["best"].map(len).min()
            best = np.mean([scores[:shortest] for scores in seeds["best"]], axis=0)
            axes[0].plot(best, label=method, color=COLOURS[method])
            if rewards and method != "random":
                axes[1].plot(by_epoch(seeds, "reward"), color=COLOURS[method])
                axes[1].set_xlabel("epoch")
        axes[0].set(title=name, xlabel="evaluations")
    for axes, label in zip(grid[:, 0], ("best score", "mean reward"), strict=False):
        axes.set_ylabel(label)
    grid[0, 0].legend(frameon=False)
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("question", choices=QUESTIONS)
    parser.add_argument("--order", type=int, default=3)
    parser.add_argument("--folds", type=int, default=1)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1])
    parser.add_argument("--methods", nargs="+", choices=METHODS)
    parser.add_argument("--plot", type=Path)
    args = parser.parse_args()
    methods, tables = QUESTIONS[args.question]
    ledger = Ledger("fetch_learning")
    keys = [
        {"table": table, "method": method, "seed": seed, "order": args.order, "folds": args.folds}
        for seed in args.seeds
        for table in tables
        for method in args.methods or methods
    ]
    runs = pd.DataFrame(ledger.run(key, partial(measure, args.data, key)) for key in keys)
    scores = runs.pivot_table("score", "table", "method")
    scores.insert(0, "base", runs.groupby("table")["base"].mean())
    scores.loc["mean"] = scores.mean()
    print(scores.round(4).to_string())
    for method, group in runs.groupby("method"):
        print(f"{method}: {group['cpu_seconds'].mean():.0f} CPU seconds a search")
        if method != "random":
            rewards = by_epoch(group, "reward")
            first, last = rewards[:5].mean(), rewards[-5:].mean()
            print(f"  mean reward: first 5 epochs {first:.4f}, last 5 {last:.4f}")
    if args.plot:
        plot(runs, args.plot, rewards=args.question == "learns")


if __name__ == "__main__":
    main()
