"""Five tasks from raw tables and one question each, against the same tasks prepared by hand.

python benchmarks/database_questions.py DATA --seeds 0 1 2

DATA has databases/f1, related/f1 and related/retail. Each question's labels are compared with
those of a plain SQL query. Both searches then feed the same small LightGBM, which is scored on
later cut-offs: by AUROC, by MAE for f1_position, and by RMSE for demand.
"""

import argparse
import json
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import lightgbm
import numpy as np
import pandas as pd
from sklearn.metrics import mean_absolute_error, roc_auc_score, root_mean_squared_error

from featwright import Database, FeatureSearch, Past, Question, Related

MEASURES = {"binary": roc_auc_score, "l1": mean_absolute_error, "poisson": root_mean_squared_error}


@dataclass(frozen=True)
class Task:
    """`twin` and `prepared` have the columns key, as_of and target. `settings` link the latter."""

    ask: Callable[..., Question]
    twin: pd.DataFrame
    prepared: pd.DataFrame
    settings: dict[str, Any]
    span: str
    test_from: str
    objective: str


def plain_sql(query: str, **tables: pd.DataFrame) -> pd.DataFrame:
    with duckdb.connect(config={"threads": 1}) as database:
        for name, table in tables.items():
            database.register(name, table)
        return database.sql(f"{query} ORDER BY as_of, key").df()


def retail(data: Path) -> dict[str, pd.DataFrame]:
    folder = data / "related" / "retail"
    invoices = pd.read_csv(folder / "invoices.csv.gz", parse_dates=["invoiced_at"])
    return {"invoices": invoices, "lines": pd.read_csv(folder / "lines.csv.gz", dtype={1: str})}


def churn(data: Path) -> Task:
    tables = retail(data)
    twin = plain_sql(
        """SELECT customer AS key, as_of, CAST(MAX(invoiced_at) < as_of AS INT) AS target
        FROM cutoffs JOIN invoices ON cancellation = 0 AND invoiced_at >= as_of - INTERVAL 180 DAY
            AND invoiced_at < as_of + INTERVAL 60 DAY
        GROUP BY customer, as_of HAVING MIN(invoiced_at) < as_of""",
        cutoffs=pd.DataFrame({"as_of": pd.date_range("2011-02-07", "2011-10-03", freq="14D")}),
        **tables,
    )
    bought = "invoices, where=invoices.cancellation == 0"
    ask = partial(
        Question,
        Database(tables),
        "invoices.customer",
        f'count_of({bought}, next="60D") == 0',
        among=f'count_of({bought}, within="180D") > 0',
    )
    related = [
        Related("invoices", tables["invoices"], on={"key": "customer"}, time="invoiced_at"),
        Related("lines", tables["lines"], on="invoice", parent="invoices"),
    ]
    return Task(ask, twin, twin, {"related": related}, "60D", "2011-09-19", "binary")


def demand(data: Path) -> Task:
    """For a table of the 400 products that sold most often at first."""
    tables = retail(data)
    sales = tables["lines"].merge(tables["invoices"])
    first = sales[sales["invoiced_at"] < "2011-03-01"].groupby("product").size()
    tables["products"] = first.nlargest(400).index.to_frame(index=False)
    twin = plain_sql(
        """SELECT p.product AS key, as_of, COALESCE(SUM(quantity), 0) AS target
        FROM products AS p CROSS JOIN cutoffs LEFT JOIN sales ON sales.product = p.product
            AND cancellation = 0 AND invoiced_at >= as_of AND invoiced_at < as_of + INTERVAL 7 DAY
        GROUP BY ALL""",
        cutoffs=pd.DataFrame({"as_of": pd.date_range("2010-12-06", "2011-11-28", freq="7D")}),
        products=tables["products"],
        sales=sales,
    )
    database = Database(tables, links={"lines.product": "products"}, times={"products": None})
    target = 'sum_of(lines.quantity, where=invoices.cancellation == 0, next="7D")'
    related = [Related("sales", sales, on={"key": "product"}, time="invoiced_at")]
    settings = {"past": Past(by="key"), "related": related}
    ask = partial(Question, database, "products", target)
    return Task(ask, twin, twin, settings, "7D", "2011-09-19", "poisson")


def f1(name: str, table: str, target: str, label: str, late: int, data: Path) -> Task:
    """`late` is the days by which the raw tables date a row later than the prepared ones do."""
    entry = json.loads((data / "related.json").read_text())[name]

    def read(each: dict[str, Any]) -> pd.DataFrame:
        return pd.read_csv(data / each["file"], parse_dates=each["dates"])

    names = {"driverId": "key", "date": "as_of", entry["target"]: "target"}
    prepared, folder = read(entry).rename(columns=names), data / "databases" / "f1"
    twin = plain_sql(
        f"""SELECT driverId AS key, as_of, CAST({label} AS DOUBLE) AS target
        FROM events JOIN races USING (raceId) JOIN cutoffs
            ON date >= as_of AND date < as_of + INTERVAL {entry["horizon"][:-1]} DAY
        GROUP BY ALL""",
        cutoffs=prepared[["as_of"]].drop_duplicates() + pd.Timedelta(days=late),
        events=pd.read_csv(folder / f"{table}.csv.gz"),
        races=pd.read_csv(folder / "races.csv.gz", parse_dates=["date"]),
    )
    related = [
        Related(
            each["name"],
            read(each),
            on={names.get(theirs, theirs): ours for theirs, ours in each["on"].items()},
            time=each["time"],
            parent=each["parent"],
        )
        for each in entry["related"]
    ]
    ask = partial(Question, Database(folder), "drivers", target)
    objective = "l1" if entry["task"] == "regression" else "binary"
    settings = {"related": related, "task": entry["task"]}
    return Task(ask, twin, prepared, settings, entry["horizon"], entry["test_from"], objective)


TASKS = {
    "churn": churn,
    "demand": demand,
    "f1_dnf": partial(
        f1, "f1_dnf", "results", 'max_of(results.statusId, next="30D") > 1', "MAX(statusId) > 1", 0
    ),
    "f1_top3": partial(
        f1,
        "f1_top3",
        "qualifying",
        'min_of(qualifying.position, next="30D") <= 3',
        "MIN(position) <= 3",
        1,
    ),
    "f1_position": partial(
        f1,
        "f1_position",
        "results",
        'mean_of(results.positionOrder, next="60D")',
        "AVG(positionOrder)",
        0,
    ),
}


def score(task: Task, train: tuple[Any, Any], test: tuple[Any, Any]) -> float:
    settings = {"learning_rate": 0.03, "num_leaves": 8, "num_threads": 1, "verbose": -1}
    model = lightgbm.train(settings | {"objective": task.objective}, lightgbm.Dataset(*train), 200)
    return float(MEASURES[task.objective](test[1], model.predict(test[0])))


def halves(task: Task, as_of: pd.Series) -> tuple[pd.Series, pd.Series]:
    return as_of + pd.Timedelta(task.span) <= task.test_from, as_of >= task.test_from


def from_question(task: Task, seed: int) -> dict[str, Any]:
    started, as_of = time.perf_counter(), task.twin["as_of"]
    earlier, later = (task.ask(at=as_of[half].unique()) for half in halves(task, as_of))
    search = FeatureSearch(output="categorical", random_state=seed, verbose=0)
    train = search.fit_transform(earlier), earlier.training_rows()[1]
    X, y = later.training_rows()
    seconds = time.perf_counter() - started
    return {"question": score(task, train, (search.transform(X), y)), "seconds": seconds}


def from_prepared(task: Task, seed: int) -> dict[str, Any]:
    X, y = task.prepared.drop(columns="target"), task.prepared["target"]
    earlier, later = halves(task, X["as_of"])
    settings = {"time": "as_of", "label_span": task.span, "ignore": ["key"], **task.settings}
    search = FeatureSearch(output="categorical", random_state=seed, verbose=0, **settings)
    train = search.fit_transform(X[earlier], y[earlier]), y[earlier]
    tables = {"past": task.prepared} if "past" in settings else None
    return {"prepared": score(task, train, (search.transform(X[later], tables=tables), y[later]))}


def has_same_labels(task: Task) -> bool:
    X, y = task.ask(at=task.twin["as_of"].unique()).training_rows()
    twin = task.twin
    are_same_rows = len(X) == len(twin) and (X.iloc[:, :2].to_numpy() == twin.iloc[:, :2]).all(
        axis=None
    )
    return bool(are_same_rows and np.allclose(y, twin["target"], rtol=1e-12))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--seeds", type=int, nargs="*", default=[0, 1, 2])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in arguments.only:
        task = TASKS[name](arguments.data)
        runs = [from_question(task, seed) | from_prepared(task, seed) for seed in arguments.seeds]
        figures = pd.DataFrame(runs).mean().round(4).to_dict()
        print(
            name,
            {"rows": len(task.twin), "same labels": has_same_labels(task)} | figures,
            flush=True,
        )


if __name__ == "__main__":
    main()
