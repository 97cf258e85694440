"""Gain and time on tasks with a past or with related tables, beside the peers that suit them.

python benchmarks/other_rows.py DATA past --peers mlforecast tsfresh
python benchmarks/other_rows.py DATA related --peers featuretools

DATA/SUITE.json maps each task to its `file`, `target`, `task`, `time`, `horizon`, `test_from`,
`ids` and `dates`, and to `by` and `outcomes` or a list of `related` tables. A task with no time has
`seeds` for random splits. Times are for one core, and leave out imports and compiling.
"""

import argparse
import json
import tempfile
import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import peers
import protocol
import yardstick
from ledger import RUNS, Ledger
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

from featwright import FeatureSearch, Past, Related

WORKERS = {
    "featuretools": "dfs_worker.py",
    "mlforecast": "series_worker.py",
    "tsfresh": "series_worker.py",
}


@dataclass(frozen=True)
class Task:
    data: Path
    entry: dict[str, Any]

    def read(self, entry: dict[str, Any]) -> pd.DataFrame:
        return pd.read_csv(self.data / entry["file"], parse_dates=entry["dates"])

    def suits(self, peer: str) -> bool:
        """Featuretools needs related tables, and the others series with one row at each time."""
        entry = self.entry
        if peer == "featuretools" or "related" in entry:
            return peer == "featuretools" and "related" in entry
        return not self.read(entry).duplicated([*np.ravel(entry["by"][0]), entry["time"]]).any()

    def splits(self) -> Iterator[protocol.Split]:
        """A training row's target is known before the test begins."""
        entry, X = self.entry, self.read(self.entry)
        table = protocol.Table(entry["file"], X, X.pop(entry["target"]), entry["task"], entry)
        if entry["time"] is None:
            yield from map(table.split, entry["seeds"])
            return
        when, start = X[entry["time"]], pd.Timestamp(entry["test_from"])
        sides = when + pd.Timedelta(entry["horizon"]) <= start, when >= start
        parts = (each[rows].reset_index(drop=True) for each in (X, table.y) for rows in sides)
        yield protocol.Split(table, *parts)

    def error(self, split: protocol.Split, train: pd.DataFrame, test: pd.DataFrame) -> float:
        unseen = [*self.entry["ids"], *self.entry.get("outcomes", [])]
        seen = (each.drop(columns=unseen, errors="ignore") for each in (train, test))
        made = protocol.Split(split.table, *seen, split.y_train, split.y_test)
        return protocol.measure("lightgbm", made)["error"]

    def error_cut(self, split: protocol.Split, train: pd.DataFrame, test: pd.DataFrame) -> float:
        return 100 * (
            1 - self.error(split, train, test) / self.error(split, split.train, split.test)
        )


def search_for(task: Task, seed: int, output: str = "table") -> FeatureSearch:
    entry = task.entry
    if "related" in entry:
        related = [
            Related(e["name"], task.read(e), on=e["on"], time=e["time"], parent=e["parent"])
            for e in entry["related"]
        ]
        settings: dict[str, Any] = {"related": related}
    else:
        settings = {"past": Past(entry["by"], horizon=entry["horizon"], outcomes=entry["outcomes"])}
    if entry["time"]:
        settings |= {"time": entry["time"], "label_span": entry["horizon"]}
    ids = {name: {"kind": "id"} for name in entry["ids"]}
    return FeatureSearch(
        task=entry["task"], columns=ids, output=output, random_state=seed, verbose=0, **settings
    )


def ours(task: Task, split: protocol.Split, seed: int) -> dict[str, Any]:
    search = search_for(task, seed)
    tables = None if "related" in task.entry else {"past": task.read(task.entry)}
    started = time.perf_counter()
    made = search.fit_transform(split.train, split.y_train), search.transform(split.test, tables)
    return {
        "seconds": time.perf_counter() - started,
        "features": len(search.features_),
        "error_cut": task.error_cut(split, *made),
    }


def theirs(task: Task, split: protocol.Split, peer: str, limit: float) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        pd.concat([split.train, split.test]).to_csv(folder / "main.csv", index=False)
        job = task.entry | {"data": str(task.data.absolute()), "peer": peer}
        (folder / "job.json").write_text(json.dumps(job))
        python = peers.python_of(peer, RUNS / "venvs")
        if failure := peers.run_worker(python, folder, limit, WORKERS[peer]):
            return {"failure": failure}
        made, seconds = peers.made_by_worker(folder)
    rows = len(split.train)
    train, test = (
        pd.concat([given, new.reset_index(drop=True).add_prefix("peer_")], axis=1)
        for given, new in ((split.train, made[:rows]), (split.test, made[rows:]))
    )
    cut = task.error_cut(split, train, test)
    return {"seconds": seconds, "features": made.shape[1], "error_cut": cut}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("suite")
    parser.add_argument("--peers", nargs="+", choices=WORKERS, default=[])
    parser.add_argument("--only", nargs="+", default=[], metavar="TASK")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--limit", type=float, default=1800, help="seconds for a peer on a split")
    args, ledger, runs = parser.parse_args(), Ledger("other_rows"), []
    warnings.simplefilter("ignore")
    yardstick.warm_up()
    entries = protocol.index(args.data, args.suite)
    for name in args.only or entries:
        task = Task(args.data, entries[name])
        methods = {("featwright", seed): partial(ours, seed=seed) for seed in args.seeds} | {
            (peer, 0): partial(theirs, peer=peer, limit=args.limit)
            for peer in filter(task.suits, args.peers)
        }
        for number, split in enumerate(task.splits()):
            for (who, seed), method in methods.items():
                key = {"task": name, "split": number, "who": who, "seed": seed}
                with threadpool_limits(1):
                    runs.append(ledger.run(key, partial(method, task, split)))
    figures = ["error_cut", "features", "seconds"]
    table = pd.DataFrame(runs).pivot_table(figures, "task", "who", sort=False)
    print(pd.concat([table, table.mean().to_frame("mean").T]).round(1).to_string())
    for peer in table["seconds"].columns.drop("featwright"):
        shared = table[table["seconds"][peer].notna()]
        cuts, seconds = shared["error_cut"].mean(), shared["seconds"]
        print(
            f"{len(shared)} tasks: {peer} cuts {cuts[peer]:.1f}% and we {cuts['featwright']:.1f}%, "
            f"{gmean(seconds[peer] / seconds['featwright']):.2f} times as fast"
        )


if __name__ == "__main__":
    main()
