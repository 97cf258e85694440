"""SMART's Table II on held-out rows: five models, with no search and with three.

python benchmarks/smart_table2.py DATA [--at-once 3] [--searches random smart auto]

Searches of one table and model start side by side, so that a busy machine slows them alike.
"""

import argparse
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import protocol
from ledger import Ledger
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from smart_tables import SUITES, engineered, load_split

from featwright import FeatureSearch, Smart

MODELS = ("forest", "tree", "linear", "svm", "xgboost")
SEARCHES = ("random", "smart", "auto")
SECONDS, ROWS, SVM_ROWS = 30, 3000, 1500


def score(model: str, split: protocol.Split) -> float:
    """1 − RAE or micro F1 on the test rows."""
    if model not in ("tree", "svm"):
        return protocol.measure("rf10" if model == "forest" else model, split)["score"]
    train, test, coded = protocol.as_numbers(split)
    regression, truth = split.table.task == "regression", split.y_test.to_numpy()
    estimator = _tree(regression) if model == "tree" else _svm(regression, coded)
    predicted = estimator.fit(train, split.y_train).predict(test)
    if regression:
        return float(1 - np.abs(predicted - truth).sum() / np.abs(truth - truth.mean()).sum())
    return float(np.mean(predicted == truth))


def _tree(regression: bool) -> Any:
    kind = DecisionTreeRegressor if regression else DecisionTreeClassifier
    return kind(max_depth=8, min_samples_leaf=10, random_state=0)


def _svm(regression: bool, coded: list[int]) -> Any:
    one_hot = OneHotEncoder(handle_unknown="ignore", max_categories=30, sparse_output=False)
    encode = make_column_transformer((one_hot, coded), remainder=SimpleImputer(strategy="median"))
    svm = TransformedTargetRegressor(SVR(), transformer=StandardScaler()) if regression else SVC()
    return make_pipeline(encode, StandardScaler(), svm)


def run(data: Path, table: str, model: str, search: str) -> dict[str, Any]:
    split = load_split(data, table, SVM_ROWS if model == "svm" else ROWS)
    if search == "base":
        return {"score": score(model, split)}
    searcher = FeatureSearch(model, strategy=search, split="random", time_limit=SECONDS)
    started = time.process_time()
    ours = engineered(searcher, split)
    return {
        "cpu_seconds": time.process_time() - started,
        "seconds": searcher.result_.seconds,
        "evaluations": len(searcher.history_),
        "features": len(searcher.features_),
        "score": score(model, ours),
    }


def record(data: Path, key: dict[str, str]) -> None:
    Ledger("smart_table2").run(key, partial(run, data, **key))


def warm_up() -> None:
    """Imports and compiling are paid once for each process, outside any search's time."""
    warnings.simplefilter("ignore")
    X = np.random.default_rng(0).random((100, 3))
    for model in ("linear", "xgboost"):
        FeatureSearch(model, strategy=Smart(episodes=1), validate=False).fit(X, X[:, 0] * X[:, 1])


def show(runs: pd.DataFrame) -> None:
    scores = runs.pivot(index=["table", "model"], columns="search", values="score")
    scores = scores[[name for name in ("base", *SEARCHES) if name in scores]]
    print(scores.round(3).to_string(), end="\n\n")
    for level in ("table", "model"):
        print(scores.groupby(level).mean().round(3).to_string(), end="\n\n")
    gains = scores.sub(scores["base"], axis=0)
    counts = {"mean": scores.mean(), "better": (gains > 0).sum(), "worse": (gains < 0).sum()}
    costs = runs.groupby("search")[["seconds", "cpu_seconds", "evaluations"]].median()
    print(pd.DataFrame(counts).join(costs.add_prefix("median ")).round(4).to_string())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--at-once", type=int, default=1)
    parser.add_argument("--searches", nargs="+", choices=SEARCHES, default=SEARCHES)
    options = parser.parse_args()
    cells = product(SUITES, MODELS, ["base", *options.searches])
    keys = [dict(zip(("table", "model", "search"), cell, strict=True)) for cell in cells]
    with ProcessPoolExecutor(options.at_once, get_context("spawn"), warm_up) as pool:
        list(pool.map(partial(record, options.data), keys))
    show(Ledger("smart_table2").table())


if __name__ == "__main__":
    main()
