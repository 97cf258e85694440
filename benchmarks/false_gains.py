"""How often a search claims a gain where there is none, and what its stricter splits cost.

Each generated task has a structure that fakes a gain: drift, owners, near copies or overlapping
labels. Apart from that, the target is noise and at most a step in one column, which a tree finds
unaided. So no feature helps on later rows or new owners, and every claim is false.

With --data, no search runs. The trials alone are run on each table of a suite, and those that get
a stricter split are listed with the reason, for a reader to judge.
"""

import argparse
import time
import warnings
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import protocol
from ledger import Ledger

from featwright import FeatureSearch, Related
from featwright.api.settings import TaskSettings
from featwright.api.task import Task

START = pd.Timestamp("2022-01-03")


class Generated(NamedTuple):
    """A table, the part of its target that only seems predictable, and the settings it needs."""

    form: str
    X: pd.DataFrame
    hidden: np.ndarray
    settings: dict[str, Any]


def measurements(rng: np.random.Generator, rows: int, prefix: str = "x") -> pd.DataFrame:
    draws = (rng.normal, rng.lognormal, rng.uniform)
    count = rng.integers(3, 8)
    return pd.DataFrame({f"{prefix}{k}": draws[rng.integers(3)](size=rows) for k in range(count)})


def drift(rng: np.random.Generator, variant: int) -> Generated:
    """A level that wanders, but returns too soon to be forecast from the distant past."""
    form = ("sorted dates", "shuffled dates", "periods", "by shop", "text dates")[variant % 5]
    rows, moments = int(rng.choice([400, 800, 1500])), int(rng.choice([60, 150, 400]))
    moment, shop = np.sort(rng.integers(moments, size=rows)), rng.integers(6, size=rows)
    memory = moments // int(rng.choice([12, 20, 30]))
    shocks = pd.DataFrame(rng.normal(size=(moments + memory, 6)))
    levels = shocks.rolling(memory).sum()[memory:].to_numpy()
    X = measurements(rng, rows).assign(shop=[f"s{k}" for k in shop])
    dates = START + pd.to_timedelta(moment, "D")
    if form == "periods":
        X["period"] = moment + 1
    else:
        X["date"] = dates.strftime("%Y-%m-%d") if form == "text dates" else dates
    hidden = levels[moment, 0] + (levels[moment, shop] if form == "by shop" else 0)
    order = rng.permutation(rows) if form == "shuffled dates" else np.arange(rows)
    return Generated(form, X.iloc[order].reset_index(drop=True), hidden[order], {})


def owners(rng: np.random.Generator, variant: int) -> Generated:
    """Each person has a level of their own, which nothing about them explains."""
    form = ("text id", "number id", "no id", "ignored id", "id alone")[variant % 5]
    people, visits = int(rng.choice([60, 120, 250])), int(rng.choice([3, 6, 10]))
    who = rng.permutation(np.repeat(np.arange(people), 1 + rng.poisson(visits - 1, people)))
    X = measurements(rng, len(who))
    if form != "id alone":
        X["age"] = rng.integers(20, 80, people)[who]
        X["height"] = rng.normal(170, 9, people).round()[who]
        X["weight"] = rng.normal(75, 12, people).round(rng.integers(2))[who]
    if form == "number id":
        X["customer_id"] = 1000 + who
    elif form != "no id":
        X["patient"] = [f"P{k}" for k in who]
    settings = {"ignore": ["patient"]} if form == "ignored id" else {}
    return Generated(form, X, rng.normal(size=people)[who], settings)


def near_copies(rng: np.random.Generator, variant: int) -> Generated:
    form = ("even", "uneven", "stacked", "some rows", "with a category")[variant % 5]
    count, copies = int(rng.choice([60, 120, 250])), int(rng.choice([3, 5, 8]))
    repeats = np.full(count, copies)
    if form == "uneven":
        repeats = 1 + rng.poisson(copies - 1, count)
    elif form == "some rows":
        repeats[rng.random(count) < 0.6] = 1
    source = rng.permutation(np.repeat(np.arange(count), repeats))
    if form == "stacked":
        source = np.tile(np.arange(count), copies)
    originals = measurements(rng, count)
    X = originals.iloc[source].reset_index(drop=True)
    X += rng.normal(size=X.shape) * originals.std().to_numpy() * rng.choice([0.003, 0.02, 0.05])
    if form == "with a category":
        X["kind"] = rng.choice(list("abcd"), count)[source]
    return Generated(form, X, rng.normal(size=count)[source], {})


def overlapping_labels(rng: np.random.Generator, variant: int) -> Generated:
    """Weekly snapshots, each labelled with the sum of what happens in the next several weeks."""
    form = ("id", "ignored id", "related table", "undeclared time", "numbered weeks")[variant % 5]
    count, weeks = int(rng.choice([60, 120])), int(rng.choice([12, 20, 30]))
    span = int(rng.choice([4, 6, 9]))
    shocks = pd.DataFrame(rng.normal(size=(weeks + span, count)))
    week, who = np.divmod(np.arange(weeks * count), count)
    X = measurements(rng, len(who))[["x0", "x1"]].assign(customer=[f"C{k}" for k in who])
    X["as_of"] = week if form == "numbered weeks" else START + pd.to_timedelta(7 * week, "D")
    habits = measurements(rng, count, "habit").round(2)
    settings: dict[str, Any] = {} if form == "undeclared time" else {"time": "as_of"}
    if form == "related table":
        customers = habits.assign(customer=X["customer"][:count])
        settings["related"] = [Related("customers", customers, on="customer")]
    else:
        X = X.join(habits.iloc[who].reset_index(drop=True))
    if form in ("ignored id", "related table"):
        settings["ignore"] = ["customer"]
    return Generated(form, X, shocks.rolling(span).sum()[span:].to_numpy().ravel(), settings)


STRUCTURES = (drift, owners, near_copies, overlapping_labels)


def generate(seed: int) -> tuple[Generated, np.ndarray, dict[str, Any]]:
    rng, structure = np.random.default_rng(seed), STRUCTURES[seed % len(STRUCTURES)]
    task = structure(rng, seed // len(STRUCTURES))
    noise, step = float(rng.choice([0.1, 0.4, 0.8])), float(rng.choice([0, 1, 2]))
    y = task.hidden / task.hidden.std() + rng.normal(0, noise, len(task.X))
    y += step * (task.X["x0"] > task.X["x0"].median()).to_numpy()
    target = str(rng.choice(["number", "number", "count", "two classes", "three classes"]))
    if target == "count":
        y = rng.poisson(np.exp(1 + y / y.std() / 2)).astype(float)
    elif target == "two classes":
        y = y > np.quantile(y, rng.choice([0.5, 0.75]))
    elif target == "three classes":
        y = np.array(["low", "middle", "high"])[pd.qcut(y, 3, labels=False)]
    about = {"structure": structure.__name__, "form": task.form, "rows": len(y)}
    return task, y, about | {"noise": noise, "step": step, "target": target}


def claim(seed: int, split: str) -> dict[str, Any]:
    task, y, about = generate(seed)
    search = FeatureSearch(verbose=0, split=split, **task.settings).fit(task.X, y)
    validation = search.validation_
    return about | {
        "claims": bool(validation.kept and validation.low > 0),
        "error_cut": validation.error_cut if validation.kept else 0.0,
        "sentence": search.split_,
        "seconds": search.result_.seconds,
    }


def count_claims(seeds: range, split: str) -> None:
    ledger = Ledger("false_gains")
    runs = pd.DataFrame(
        ledger.run({"seed": seed, "split": split}, partial(claim, seed, split)) for seed in seeds
    )
    summary = runs.groupby("structure").agg(
        tasks=("claims", "size"), claims=("claims", "sum"), mean_cut=("error_cut", "mean")
    )
    print(summary.round(3).to_string())
    print(f"{runs['claims'].sum()} of {len(runs)} tasks claim a gain with an interval above 0")


def list_stricter_splits(data: Path, suite: str) -> None:
    names, stricter, seconds = protocol.index(data, suite), 0, 0.0
    for name in names:
        table = protocol.load(data, suite, name)
        plain, tried = (
            Task(TaskSettings(task=table.task, split=split), table.X, table.y)
            for split in ("random", "auto")
        )
        _ = tried.columns  # reading the table is no part of the trials
        began = time.perf_counter()
        splitting = tried.splitting
        seconds += time.perf_counter() - began
        if splitting.time or not np.array_equal(splitting.data.groups, plain.data.groups):
            stricter += 1
            print(f"{name}: {splitting.sentence}")
    print(f"{stricter} of {len(names)} tables get a stricter split, in {seconds:.1f} s of trials")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tasks", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--split", choices=["auto", "random"], default="auto")
    parser.add_argument("--data", type=Path, help="a data folder, to run the trials alone")
    parser.add_argument("--suite", default="pool")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    if args.data:
        list_stricter_splits(args.data, args.suite)
    else:
        count_claims(range(args.first_seed, args.first_seed + args.tasks), args.split)


if __name__ == "__main__":
    main()
