"""SMART's agent against random actions in the same environment, at equal evaluations.

python benchmarks/smart_agent.py DATA
"""

import argparse
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd
from ledger import Ledger
from smart_tables import engineered, held_out_cut, load_split

from featwright import FeatureSearch, Smart

TABLES = ("pima_diabetes", "german_credit", "openml_618", "bikeshare_hour", "nyc_taxi_duration")
ROWS, EVALUATIONS, SEEDS = 2000, 30, 3
# Episodes enough that the evaluations run out first, unless a table has no new feature set left.
BUDGET = {"evaluations": EVALUATIONS, "episodes": 30}
ACTIONS = {"agent": Smart(**BUDGET), "random": Smart(**BUDGET, epsilon_end=1.0)}


def run(data: Path, table: str, seed: int, actions: str) -> dict[str, Any]:
    split = load_split(data, table, ROWS, seed)
    search = FeatureSearch(strategy=ACTIONS[actions], validate=False, random_state=seed)
    held_out = held_out_cut("lightgbm", split, engineered(search, split))
    scores = search.history_["score"]
    return {"held_out": held_out, "curve": (100 * (1 - scores / scores.iloc[0])).tolist()}


def summary(runs: pd.DataFrame) -> pd.DataFrame:
    """Each pair's curves are read at the last evaluation that both reached."""
    pairs = [runs["table"], runs["seed"]]
    runs["evaluations"] = runs["curve"].map(len).groupby(pairs).transform("min")
    runs["searched"] = [run.curve[run.evaluations - 1] for run in runs.itertuples()]
    wide = runs.pivot(index=["table", "seed"], columns="actions", values=["searched", "held_out"])
    for measure in ("searched", "held_out"):
        wide[measure, "lead"] = wide[measure, "agent"] - wide[measure, "random"]
    wide["evaluations", ""] = runs.groupby(pairs)["evaluations"].min()
    table = wide.groupby("table").mean()
    table.loc["mean"], table.loc["standard error"] = wide.mean(), wide.sem()
    return table.sort_index(axis=1, ascending=[False, True])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data, ledger = parser.parse_args().data, Ledger("smart_agent")
    for seed, table, actions in product(range(SEEDS), TABLES, ACTIONS):
        key = {"table": table, "seed": seed, "actions": actions}
        ledger.run(key, partial(run, data, **key))
    print("Cut in error, %: cross-validated while searching, and on the held-out rows")
    print(summary(ledger.table()).round(2).to_string())


if __name__ == "__main__":
    main()
