"""What `interpretability` buys in readability, and what it costs in score on held-out rows.

python benchmarks/readability.py DATA [--plot docs/images/readability.png]
"""

import argparse
import warnings
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd
from ledger import Ledger
from matplotlib.figure import Figure
from smart_tables import engineered, held_out_cut, load_split

from featwright import FeatureSearch
from featwright.formulas import size

TABLES = ("concrete", "auto_mpg", "abalone", "airfoil", "used_cars", "nyc_taxi_duration")
WEIGHTS = (0.0, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)
ROWS, SEEDS = 2000, 3


def run(data: Path, table: str, seed: int, weight: float) -> dict[str, Any]:
    """Not validated, since a refusal would hide what the weight chose."""
    split = load_split(data, table, ROWS, seed)
    search = FeatureSearch(
        interpretability=weight, split="random", validate=False, random_state=seed
    )
    cut = held_out_cut("lightgbm", split, engineered(search, split))
    features = pd.DataFrame(
        [(each.interpretability, size(each.formula)) for each in search.plan_.features],
        columns=["interpretability", "length"],
    )
    return {"cut": cut, "features": len(features), **features.mean().to_dict()}


def summary(runs: pd.DataFrame) -> pd.DataFrame:
    """`cost` is the cut lost against weight 0 on the same split, with its standard error."""
    cuts = runs.pivot(index=["table", "seed"], columns="weight", values="cut")
    costs = cuts.rsub(cuts[0.0], axis=0)
    means = runs.groupby("weight")[["interpretability", "length", "features", "cut"]].mean()
    return means.assign(cost=costs.mean(), error=costs.sem())


def plot(table: pd.DataFrame, path: Path) -> None:
    figure = Figure(figsize=(8, 3), layout="constrained")
    readability, score = figure.subplots(1, 2)
    weights = [f"{weight:g}" for weight in table.index]
    readability.plot(weights, table["interpretability"], "o-")
    readability.set_title("Mean interpretability of the features", fontsize=10)
    score.errorbar(weights, table["cut"], table["error"], fmt="o-", color="C1", capsize=3)
    score.set_title("Cut in error on held-out rows, %", fontsize=10)
    score.set_ylim(bottom=min(0, score.get_ylim()[0]))
    for axes in (readability, score):
        axes.set_xlabel("interpretability=")
        axes.spines[["top", "right"]].set_visible(False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--plot", type=Path)
    options, ledger = parser.parse_args(), Ledger("readability")
    warnings.simplefilter("ignore")
    for seed, table, weight in product(range(SEEDS), TABLES, WEIGHTS):
        key = {"table": table, "seed": seed, "weight": weight}
        ledger.run(key, partial(run, options.data, **key))
    table = summary(ledger.table())
    print(table.round(2).to_string())
    if options.plot:
        plot(table, options.plot)


if __name__ == "__main__":
    main()
