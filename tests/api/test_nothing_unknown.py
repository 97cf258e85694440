"""Scramble all that a row cannot know yet. On no route may any of its features move."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass, replace

import duckdb
import numpy as np
import pandas as pd
import pytest
from plan.support import run_exported

from featwright import FeatureSearch, Formulas, Past, Related, cli, evaluate
from featwright.api import evaluation
from featwright.search import scorer

pytestmark = pytest.mark.filterwarnings("ignore::featwright.FeatwrightWarning")

START, DAYS, SHOPS, ASKED = pd.Timestamp("2024-02-01 09:00"), 90, list("abcde"), 70
LEARNT = {"usual": "target_mean(shop)", "by_price": "target_mean(bin(price, 1.5))"}
WINDOWS = {
    "last_sales": "last_of(past.sales, by=shop)",
    "recent_sales": 'mean_of(past.sales, half_life="5D")',
    "visitors_30d": 'sum_of(past.visitors, by=shop, within="30D")',
    "busy_price": "mean_of(past.price, by=shop, where=past.visitors > 50)",
    "last_price": "last_of(past.price, by=shop)",
    "orders": "count_of(orders)",
    "quiet": "since_last(orders)",
    "spend": 'sum_of(lines.amount, within="20D")',
    "usual_sales": 'median_of(past.sales / past.price, by=shop, within="20D")',
    "older_sales": 'mean_of(past.sales, by=shop, within="9D", before="1D")',
    "gap": "gap_of(orders, last=9)",
    "open_days": 'days_of(orders, within="20D")',
    "basket": "max_of(lines.amount, where=lines.amount > 0.1 and lines.amount < 200, per=order)",
    "couriers_load": "count_of(orders, via=courier)",
    "rain": "last_of(weather.rain)",
    "closed": "is_missing(value_of(shops.closed_at))",
}


@dataclass(frozen=True)
class World:
    """Daily rows of shops, with events that have a time, events with a date only, and a lookup."""

    label_span: int
    horizon: int
    main: pd.DataFrame
    others: dict[str, pd.DataFrame]

    @classmethod
    def of(cls, seed):
        rng = np.random.default_rng(seed)
        days = START + pd.to_timedelta(np.arange(DAYS), "D")
        main = pd.DataFrame([(d, s) for d in days for s in SHOPS], columns=["day", "shop"])
        main["price"] = rng.uniform(1, 2, len(main))
        main["visitors"] = rng.integers(0, 100, len(main))
        main["sales"] = rng.normal(size=(DAYS, len(SHOPS))).cumsum(axis=0).ravel() + main["price"]
        # On whole hours, so that some events fall on the very moment of a prediction.
        at = START + pd.to_timedelta(rng.integers(0, 24 * DAYS, 1500), "h")
        orders = pd.DataFrame({"order": range(1500), "shop": rng.choice(SHOPS, 1500), "at": at})
        lines = pd.DataFrame({"order": rng.integers(0, 1500, 2000), "amount": rng.random(2000)})
        weather = main[["shop"]].assign(on=main["day"].dt.normalize(), rain=rng.random(len(main)))
        closed = START + pd.to_timedelta([10, 30, ASKED, ASKED + 5, np.nan], "D")
        shops = pd.DataFrame({"shop": SHOPS, "closed_at": closed})
        others = {"orders": orders, "lines": lines, "weather": weather, "shops": shops}
        label_span, horizon = int(rng.integers(0, 9)), int(rng.integers(0, 6))
        orders["courier"] = (orders["at"].dt.hour % 3).map(dict(enumerate("xyz")))
        return cls(label_span, horizon, main, others)

    @property
    def asked(self):
        return (self.main["day"] == START + pd.Timedelta(days=ASKED)).to_numpy()

    def scrambled(self):
        """With other values for all that is unknown when the asked day is predicted."""
        rng, main = np.random.default_rng(99), self.main.copy()
        today = START + pd.Timedelta(days=ASKED)
        now = today - pd.Timedelta(days=self.horizon)
        unfinished = (main["day"] + pd.Timedelta(days=self.label_span) > now) | (
            main["day"] >= today
        )
        main.loc[unfinished, "sales"] += rng.normal(50, 20, unfinished.sum())
        main.loc[unfinished, "visitors"] = 99 - main["visitors"]
        orders, lines, weather, shops = (each.copy() for each in self.others.values())
        later = orders["at"] >= now
        orders.loc[later, "shop"] = rng.choice(SHOPS, later.sum())
        orders.loc[later, "courier"] = rng.choice(list("xyz"), later.sum())
        lines.loc[lines["order"].isin(orders["order"][later]), "amount"] += 100
        weather.loc[weather["on"] + pd.Timedelta(days=1) > now, "rain"] += 100
        shops["closed_at"] = shops["closed_at"].where(shops["closed_at"] < now)
        others = dict(zip(self.others, (orders, lines, weather, shops), strict=True))
        return replace(self, main=main, others=others)

    @property
    def X(self):
        return self.main.drop(columns="sales")

    @property
    def y(self):
        return self.main["sales"]

    @property
    def tables(self):
        return {"past": self.main, **self.others}

    @property
    def settings(self):
        orders, lines, weather, shops = self.others.values()
        return {
            "time": "day",
            "label_span": f"{self.label_span}D",
            "horizon": f"{self.horizon}D",
            "past": Past(by="shop", outcomes="visitors"),
            "related": [
                Related("orders", orders, on="shop", time="at"),
                Related("lines", lines, on="order", parent="orders"),
                Related("weather", weather, on="shop", time="on"),
                Related("shops", shops, on="shop"),
            ],
        }


@pytest.fixture(scope="module", params=range(3))
def worlds(request):
    world = World.of(request.param)
    return world, world.scrambled()


@pytest.fixture(scope="module")
def plan(worlds):
    """Of windows alone, since a target mean in service has rightly learnt from all its rows."""
    world = worlds[0]
    return Formulas(WINDOWS, output="new", **world.settings).fit(world.X, world.y).plan_


def assert_unmoved(worlds, features, names):
    before, after = (pd.DataFrame(features(each))[list(names)].astype(float) for each in worlds)
    asked = worlds[0].asked
    assert before[asked].notna().any().all()
    np.testing.assert_allclose(before[asked], after[asked], rtol=1e-9)
    moved = ~np.isclose(before, after, equal_nan=True).all(axis=0)
    assert set(before.columns[~moved]) <= {"last_price"}  # so the scrambling did reach the others


def test_formulas(worlds):
    def features(world):
        return Formulas(WINDOWS | LEARNT, **world.settings).fit_transform(world.X, world.y)

    assert_unmoved(worlds, features, WINDOWS | LEARNT)


def test_a_search(worlds):
    def features(world):
        search = FeatureSearch(
            "tree",
            keep=WINDOWS | LEARNT,
            max_features=0,
            validate=False,
            output="new",
            effort="quick",
            **world.settings,
        )
        return search.fit_transform(world.X, world.y)

    assert_unmoved(worlds, features, WINDOWS | LEARNT)


def test_a_refit_of_a_saved_plan(worlds, tmp_path):
    first = worlds[0]
    fitted = Formulas(WINDOWS | LEARNT, output="new", **first.settings).fit(first.X, first.y)
    fitted.plan_.save(tmp_path / "plan")

    def features(world):
        saved = type(fitted.plan_).load(tmp_path / "plan")
        return Formulas(saved).fit_transform(world.X, world.y, tables=world.others)

    assert_unmoved(worlds, features, WINDOWS | LEARNT)


def test_transform(worlds, plan):
    assert_unmoved(worlds, lambda world: plan.transform(world.X, tables=world.tables), WINDOWS)


def test_one_row_at_a_time(worlds, plan):
    def features(world):
        rows = world.X[world.asked].to_dict("records")
        return pd.DataFrame([plan.transform_row(row, tables=world.tables) for row in rows])

    pd.testing.assert_frame_equal(*map(features, worlds))


def test_dask(worlds, plan):
    dask = pytest.importorskip("dask.dataframe")
    few = plan.edit(
        remove=[n for n in WINDOWS if n not in ("last_sales", "spend", "rain", "couriers_load")]
    )

    def features(world):
        tables = {
            name: dask.from_pandas(each, npartitions=2) for name, each in world.tables.items()
        }
        return few.transform(world.X, tables=tables)

    assert_unmoved(worlds, features, few.output_names())


def test_exported_python(worlds, plan):
    exported = run_exported(plan)["features"]
    assert_unmoved(worlds, lambda world: exported(world.X, world.tables), WINDOWS)


def on_duckdb(query, tables):
    with duckdb.connect(config={"threads": 1}) as database:
        for name, table in tables.items():
            database.register(name, table)
        return database.execute(query).df()


def on_sqlite(query, tables):
    with closing(sqlite3.connect(":memory:")) as database:
        for name, table in tables.items():
            table.to_sql(name, database, index=False)
        return pd.read_sql(query, database)


@pytest.mark.parametrize(("dialect", "run"), [("duckdb", on_duckdb), ("sqlite", on_sqlite)])
def test_sql(worlds, plan, dialect, run):
    query = plan.to_sql("asked", dialect, tables={"past": "history"})

    def features(world):
        tables = {**world.others, "history": world.main, "asked": world.X[world.asked]}
        return run(query, tables).sort_values("shop", ignore_index=True)

    before, after = (features(world)[list(WINDOWS)].astype(float) for world in worlds)
    pd.testing.assert_frame_equal(before, after)
    expected = plan.transform(worlds[0].X[worlds[0].asked], tables=worlds[0].tables)
    np.testing.assert_allclose(before, expected, rtol=1e-9)


def test_the_command_line(worlds, plan, tmp_path):
    sections = []
    for each in worlds[0].settings["related"]:
        given = {
            "file": f"{each.name}.csv",
            "on": each.on,
            "time": each.time,
            "parent": each.parent,
        }
        sections += [f"[{each.name}]", *(f'{k} = "{v}"' for k, v in given.items() if v)]
    (tmp_path / "related.toml").write_text("\n".join(sections))
    plan.save(tmp_path / "plan")

    def features(world):
        for name, table in world.tables.items():
            table.to_csv(tmp_path / f"{name}.csv", index=False)
        files = [
            str(tmp_path / name)
            for name in ("plan", "past.csv", "related.toml", "again", "out.csv")
        ]
        saved, past, related, again, out = files
        with pytest.raises(SystemExit, match=r"^0$"):
            cli.main(
                [
                    "refit",
                    saved,
                    past,
                    "--related",
                    related,
                    "--add",
                    "usual = target_mean(shop)",
                    "-o",
                    again,
                    "--features-out",
                    out,
                ]
            )
        return pd.read_csv(out)

    assert_unmoved(worlds, features, [*WINDOWS, "usual"])


def test_an_evaluation_scores_features_that_did_not_move(worlds, plan, monkeypatch):
    seen, compare = [], evaluation._compare
    monkeypatch.setattr(
        evaluation,
        "_compare",
        lambda plan, data, *rest: seen.append(data) or compare(plan, data, *rest),
    )

    def features(world):
        evaluate(plan, world.X, world.y, "linear", tables=world.others)
        return {name: seen[-1].columns[name] for name in WINDOWS}

    assert_unmoved(worlds, features, WINDOWS)


def test_no_model_of_a_search_or_an_evaluation_is_fitted_on_an_unknown_target(
    worlds, plan, monkeypatch
):
    world, gaps, start = worlds[0], [], scorer.Fold.__init__

    def spy(fold, data, split, *rest):
        gaps.append((data.times[split[1]].min() - data.times[split[0]].max()) / 86_400)
        start(fold, data, split, *rest)

    monkeypatch.setattr(scorer.Fold, "__init__", spy)
    evaluate(plan, world.X, world.y, "linear", tables=world.others)
    evaluated = len(gaps)
    settings = world.settings | {"related": None}
    FeatureSearch("linear", effort="quick", max_order=1, **settings).fit(world.X, world.y)
    assert 0 < evaluated < len(gaps)
    assert min(gaps) == max(world.label_span + world.horizon, 1)
