"""RelBench's three rel-f1 tasks in its own metrics, under a small LightGBM.

python benchmarks/relbench.py DATA

A rolling test row knows the tables up to its own date, and a frozen one up to the test's start.
"""

import argparse
import warnings
from pathlib import Path

import lightgbm
import pandas as pd
import protocol
from other_rows import Task, search_for
from sklearn.metrics import mean_absolute_error, roc_auc_score

SMALL = {"learning_rate": 0.03, "num_leaves": 8, "num_threads": 1, "verbose": -1}


def scores(task: Task, seed: int) -> dict[str, float]:
    entry, split = task.entry, next(task.splits())
    is_number = entry["task"] == "regression"
    loss, measure = ("l1", mean_absolute_error) if is_number else ("binary", roc_auc_score)
    search = search_for(task, seed, output="categorical")
    rows = lightgbm.Dataset(search.fit_transform(split.train, split.y_train), split.y_train)
    model, result = lightgbm.train(SMALL | {"objective": loss}, rows, 200), {}
    for name, end in (("rolling", pd.Timestamp.max), ("frozen", entry["test_from"])):
        whole = {each["name"]: task.read(each) for each in entry["related"]}
        known = {table: each[each["date"] <= end] for table, each in whole.items()}
        features = search.plan_.transform(split.test, tables=known, allow_stale=True)
        result[name] = measure(split.y_test, model.predict(features))
    return result | {"features": len(search.features_)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    warnings.simplefilter("ignore")
    for name, entry in protocol.index(data, "related").items():
        if name.startswith("f1_"):
            runs = pd.DataFrame(scores(Task(data, entry), seed) for seed in range(3))
            print(name, runs.mean().round(3).to_dict(), flush=True)


if __name__ == "__main__":
    main()
