"""The readable model beside a tuned LightGBM and beside EBM, on the same splits and one core.

    python benchmarks/readable.py DATA named wild --seeds 3 4 5 --models featwright ebm

A table gives at most 8,000 rows. Times are CPU seconds, without imports and compiling. EBM is
stopped after `--limit` of those, and is compared only on the tables whose every split it finishes.
"""

import argparse
import json
import tempfile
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
from ledger import RUNS, Ledger
from peers import python_of, run_worker
from threadpoolctl import threadpool_limits

MOST_ROWS = 8000


def split_of(table: protocol.Table, seed: int) -> protocol.Split:
    if len(table.y) > MOST_ROWS:
        X = table.X.sample(MOST_ROWS, random_state=0)
        table = replace(table, X=X, y=table.y.loc[X.index])
    return table.split(seed)


def error_of(predictions: np.ndarray, split: protocol.Split) -> float:
    """RMSE, or the root of the Brier score."""
    truth = split.y_test.to_numpy()
    if predictions.ndim == 1:
        return float(np.sqrt(np.square(predictions - truth).mean()))
    misses = predictions - (truth[:, None] == np.unique(split.y_train))
    return float(np.sqrt(np.square(misses).sum(axis=1).mean()))


def lightgbm(split: protocol.Split, _: argparse.Namespace) -> dict[str, Any]:
    return {"error": protocol.measure("tuned", split)["error"]}


def featwright(split: protocol.Split, _: argparse.Namespace) -> dict[str, Any]:
    from featwright import ReadableClassifier, ReadableRegressor

    is_regression = split.table.task == "regression"
    kind = ReadableRegressor if is_regression else ReadableClassifier
    started = time.process_time()
    model = kind(split="random", verbose=0, n_jobs=1).fit(split.train, split.y_train)
    predictions = (model.predict if is_regression else model.predict_proba)(split.test)
    return {
        "error": error_of(predictions, split),
        "seconds": time.process_time() - started,
        "terms": len(model.terms_),
        "formulas": model.terms_["formula"].tolist(),
    }


def ebm(split: protocol.Split, args: argparse.Namespace) -> dict[str, Any]:
    table, python = split.table, python_of("ebm", args.environments)
    job = {"task": table.task, "dates": table.entry.get("dates", []), "limit": args.limit}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        split.train.to_csv(folder / "train.csv", index=False)
        split.test.to_csv(folder / "test.csv", index=False)
        split.y_train.to_frame("target").to_csv(folder / "target.csv", index=False)
        (folder / "job.json").write_text(json.dumps(job))
        if failure := run_worker(python, folder, 100 * args.limit, "ebm_worker.py"):
            return {"failure": failure}
        result = np.load(folder / "result.npz")
        error = error_of(result["predictions"], split)
        return {"error": error, "seconds": float(result["seconds"]), "terms": int(result["terms"])}


MODELS = {each.__name__: each for each in (lightgbm, featwright, ebm)}


def run(args: argparse.Namespace) -> pd.DataFrame:
    rows = []
    for suite in args.suites:
        for name in args.only or protocol.index(args.data, suite):
            table = protocol.load(args.data, suite, name)
            for model in dict.fromkeys(["lightgbm", *args.models]):
                for seed in args.seeds:
                    key = {"suite": suite, "table": name, "seed": seed, "model": model}
                    measure = partial(MODELS[model], split_of(table, seed), args)
                    rows.append(Ledger(f"readable_{model}").run(key, measure))
                    if "failure" in rows[-1]:
                        break
    return pd.DataFrame(rows)


def shared_terms(runs: pd.Series) -> float:
    """The mean Jaccard index of the terms of two splits."""
    pairs = combinations(map(set, runs), 2)
    return float(np.mean([len(a & b) / max(len(a | b), 1) for a, b in pairs] or [np.nan]))


def summarise(runs: pd.DataFrame) -> None:
    tuned = runs[runs["model"] == "lightgbm"].set_index(["table", "seed"])["error"]
    runs = runs.join(tuned.rename("tuned"), on=["table", "seed"]).query("model != 'lightgbm'")
    runs = runs.assign(more=100 * (runs["error"] / runs["tuned"] - 1))
    figures = runs.groupby(["suite", "table", "model"])[["more", "terms", "seconds"]]
    tables = figures.mean(skipna=False).unstack()
    print(tables.round(1).to_string(na_rep=""))
    if "featwright" not in tables["more"]:
        return
    ours = runs[runs["model"] == "featwright"]
    shared = ours.groupby(["suite", "table"])["formulas"].agg(shared_terms)
    for suite, more in tables["more"]["featwright"].groupby("suite"):
        print(
            f"{suite}: error above LightGBM's {more.mean():+.1f}% on average, "
            f"{more.median():+.1f}% at the median, within 2% on {(more <= 2).sum()} of "
            f"{len(more)}; two splits share {shared[suite].median():.2f} of their terms."
        )
    if "ebm" in tables["more"]:
        both = tables.dropna()
        ratios = both["seconds"]["ebm"] / both["seconds"]["featwright"]
        print(f"On the {len(both)} tables that EBM finishes:\n{both.mean().unstack().round(1)}")
        print(f"EBM takes {ratios.median():.1f} times as long, at the median.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("suites", nargs="+")
    parser.add_argument("--seeds", type=int, nargs="+", default=[3, 4, 5])
    parser.add_argument("--models", nargs="+", choices=list(MODELS), default=["featwright"])
    parser.add_argument("--only", nargs="+", metavar="TABLE")
    parser.add_argument("--limit", type=int, default=90, help="EBM's CPU seconds for one split")
    parser.add_argument("--environments", type=Path, default=RUNS / "environments")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        if "featwright" in args.models:  # to compile
            first = next(iter(protocol.index(args.data, args.suites[0])))
            featwright(protocol.load(args.data, args.suites[0], first).sample(500).split(0), args)
        summarise(run(args))


if __name__ == "__main__":
    main()
