"""The search against the features that an analyst would write, on four tasks with a past.

python benchmarks/analyst.py DATA [--only churn ...] [--seeds 0 1 2]

The analyst's features are model-written. Both sides get a LightGBM that is tuned in time, and are
scored by RMSE on later rows. `lead` is the search's cut in the analyst's error, and `added` is its
cut when it is given the analyst's features too. `claimed` is what it then says that it added.
"""

import argparse
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import database_questions
import lightgbm
import pandas as pd
from ledger import Ledger
from sklearn.metrics import root_mean_squared_error

from featwright import FeatureSearch, Past

# The leaves of a tree, and the fewest rows in one.
SIZES = {4: 100, 10: 100, 31: 30}


@dataclass(frozen=True)
class Contest:
    """`table` has the columns as_of and target. `analyst` is a model's whole input, row for row."""

    table: pd.DataFrame
    analyst: pd.DataFrame
    settings: dict[str, Any]
    span: str
    test_from: str
    objective: str

    def known_by(self, moment: Any) -> pd.Series:
        return self.table["as_of"] + pd.Timedelta(self.span) <= moment

    @property
    def halves(self) -> tuple[pd.Series, pd.Series]:
        return self.known_by(self.test_from), self.table["as_of"] >= self.test_from


def asked(task: database_questions.Task, analyst: pd.DataFrame) -> Contest:
    settings = task.settings | {"ignore": ["key"]}
    return Contest(task.twin, analyst, settings, task.span, task.test_from, task.objective)


def churn(data: Path) -> Contest:
    """Recency, frequency and value, and how overdue the next order is."""
    task, tables = database_questions.churn(data), database_questions.retail(data)
    baskets = tables["lines"].groupby("invoice")["amount"].agg(total="sum", basket="size")
    rows = task.twin[["key", "as_of"]].reset_index(names="row")
    met = rows.merge(
        tables["invoices"].join(baskets, "invoice"), left_on="key", right_on="customer"
    )
    met["age"] = (met["as_of"] - met["invoiced_at"]) / pd.Timedelta("1D")
    met = met[met["age"] > 0].assign(day=met["invoiced_at"].dt.floor("D"))
    orders = met[met["cancellation"] == 0]
    made = met.groupby("row").agg(
        tenure=("age", "max"), spend=("total", "sum"), cancelled=("cancellation", "mean")
    )
    made = made.join(
        orders.groupby("row").agg(
            recency=("age", "min"),
            orders=("age", "size"),
            days=("day", "nunique"),
            value=("total", "mean"),
            basket=("basket", "mean"),
        )
    )
    for days in (30, 90):
        made[f"orders_{days}"] = (orders["age"] < days).groupby(orders["row"]).sum()
    made["spend_90"] = met["total"].where(met["age"] < 90).groupby(met["row"]).sum()
    made["gap"] = (made["tenure"] - made["recency"]) / (made["days"] - 1).where(made["days"] > 1)
    made["overdue"] = made["recency"] / made["gap"]
    made["pace"] = made["days"] / (made["tenure"] + 30)
    return asked(task, made)


def demand(data: Path) -> Contest:
    """Lags, rolling and decayed averages of the units, and the number of buyers."""
    task = database_questions.demand(data)
    sales = task.settings["related"][0].table
    sales = sales[sales["cancellation"] == 0]
    units = task.twin.pivot(index="as_of", columns="key", values="target")
    week = sales["invoiced_at"].dt.to_period("W").dt.start_time
    buyers = sales.groupby([week, "product"])["customer"].nunique().unstack().reindex_like(units)
    units, buyers = units.shift(), buyers.fillna(0).shift()
    wide = [units.shift(weeks) for weeks in range(4)]
    wide += [units.rolling(n, 1).agg(how) for n, how in product((4, 13), ("mean", "median"))]
    wide += [units.ewm(halflife=3).mean(), units.expanding().mean()]
    wide += [buyers, buyers.rolling(4, 1).mean()]
    return asked(task, in_rows(wide, task.twin[["as_of", "key"]]))


def juice(ahead: int, data: Path) -> Contest:
    """Recent sales, and the price beside its own past and the shelf's. Prices are planned."""
    table = pd.read_csv(data / "past" / "orange_juice.csv.gz", parse_dates=["week"])
    table = table.drop(columns="profit_margin").rename(
        columns={"week": "as_of", "log_units": "target"}
    )
    keys, stores = ["as_of", "store", "brand"], sorted(set(table["store"]))[:16]
    table = table[table["store"].isin(stores)].sort_values(keys, ignore_index=True)
    weekly = table.set_index(keys).unstack(keys[1:]).asfreq("7D")
    sold, price = weekly["target"].shift(ahead), weekly["price_per_ounce"]
    before = price.shift().rolling(8, 1)
    wide = [sold, sold.shift(), sold.rolling(4, 1).mean()]
    wide += [sold.rolling(13, 1).mean(), sold.rolling(13, 1).median()]
    wide += [price / usual for usual in (price.shift(), before.max(), before.mean())]
    wide += [weekly[promotion].shift() for promotion in ("deal", "advertised")]
    made = table.drop(columns=["as_of", "target"]).join(in_rows(wide, table[keys]))
    shelf = table.groupby(keys[:2])
    for how in ("mean", "min"):
        made[f"to_{how}"] = table["price_per_ounce"] / shelf["price_per_ounce"].transform(how)
    made["rival_adverts"] = shelf["advertised"].transform("sum") - table["advertised"]
    past = Past(by=[keys[1:], "brand", "store"], horizon=f"{7 * ahead}D")
    made = made.astype(dict.fromkeys(keys[1:], "category"))
    return Contest(table, made, {"past": past}, f"{7 * ahead}D", "1992-02-27", "l2")


def in_rows(wide: list[pd.DataFrame], keys: pd.DataFrame) -> pd.DataFrame:
    """Turn tables of [time, entity] into a column each, for the rows with these keys."""
    long = (each.stack(list(range(each.columns.nlevels)), future_stack=True) for each in wide)
    rows = pd.concat(long, axis=1, ignore_index=True).reindex(pd.MultiIndex.from_frame(keys))
    return rows.set_axis(keys.index).add_prefix("known_")


CONTESTS: dict[str, Callable[[Path], Contest]] = {
    "churn": churn,
    "demand": demand,
    "juice_1": partial(juice, 1),
    "juice_4": partial(juice, 4),
}


def error_of(contest: Contest, inputs: pd.DataFrame) -> float:
    """The latest fifth of the training rows chooses the size of the trees, and their number."""
    (train, test), y, when = contest.halves, contest.table["target"], contest.table["as_of"]
    turn = when[train].quantile(0.8, interpolation="lower")

    def fitted(leaves: int, trees: int, rows: pd.Series, watched: Any = None) -> lightgbm.Booster:
        settings = {"objective": contest.objective, "learning_rate": 0.06, "feature_fraction": 0.7}
        settings |= {"num_leaves": leaves, "min_data_in_leaf": SIZES[leaves]}
        settings |= {"num_threads": 1, "verbose": -1}
        data = lightgbm.Dataset(inputs[rows], y[rows])
        if watched is None:
            return lightgbm.train(settings, data, trees)
        later = data.create_valid(inputs[watched], y[watched])
        return lightgbm.train(settings | {"early_stopping_round": 30}, data, trees, [later])

    trials = {n: fitted(n, 800, contest.known_by(turn), train & (when >= turn)) for n in SIZES}
    leaves = min(trials, key=lambda n: min(trials[n].best_score["valid_0"].values()))
    model = fitted(leaves, max(int(1.1 * trials[leaves].best_iteration), 20), train)
    return float(root_mean_squared_error(y[test], model.predict(inputs[test])))


def searched(contest: Contest, table: pd.DataFrame, seed: int) -> tuple[float, FeatureSearch]:
    """The error with the features that a search of this table finds, and the search."""
    (train, test), X = contest.halves, table.drop(columns="target")
    settings = {"time": "as_of", "label_span": contest.span, **contest.settings}
    search = FeatureSearch(output="categorical", random_state=seed, verbose=0, **settings)
    earlier = search.fit_transform(X[train], table["target"][train])
    later = search.transform(X[test], {"past": table} if "past" in settings else None)
    return error_of(contest, pd.concat([earlier, later]).reindex(X.index)), search


def measure(contest: Contest, seed: int) -> dict[str, float]:
    table, theirs = contest.table, error_of(contest, contest.analyst)
    alone, search = searched(contest, table, seed)
    both = table.join(contest.analyst.drop(columns=table.columns, errors="ignore"))
    together, beside = searched(contest, both, seed)
    return {
        "features": len(search.features_),
        "lead": 100 * (1 - alone / theirs),
        "added": 100 * (1 - together / theirs),
        "claimed": 100 * beside.validation_.error_cut * beside.validation_.kept,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=CONTESTS, default=[*CONTESTS])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    args, ledger = parser.parse_args(), Ledger("analyst")
    warnings.simplefilter("ignore")
    contests = {name: CONTESTS[name](args.data) for name in args.only}
    runs = pd.DataFrame(
        ledger.run({"task": name, "seed": seed}, partial(measure, contests[name], seed))
        for name, seed in product(contests, args.seeds)
    )
    tasks = runs.drop(columns="seed").groupby("task").mean()
    print(pd.concat([tasks, tasks.agg(["mean"])]).round(1).to_string())


if __name__ == "__main__":
    main()
