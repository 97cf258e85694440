"""A table that ended long before the rows asked for is refused, on every route."""

import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import sqlglot
from plan.support import run_exported

from featwright import FeatwrightError, FeatwrightWarning, Formulas, Past, Plan, Related, evaluate
from featwright.data.sources import parquet

DAYS, RNG = pd.date_range("2024-01-01", periods=140), np.random.default_rng(0)
ROWS = pd.DataFrame({"day": np.repeat(DAYS, 4), "shop": list("abcd") * 140})
ROWS = ROWS.assign(price=RNG.random(560), sales=RNG.normal(size=560))
X, Y, OLD = ROWS.drop(columns="sales"), ROWS["sales"], ROWS["day"] < DAYS[100]
ORDERS = pd.DataFrame(
    {
        "shop": RNG.choice(list("abcd"), 300),
        "placed": DAYS[0] + pd.to_timedelta(RNG.integers(0, 140 * 24, 300), "h"),
    }
)
WHOLE = {"past": ROWS, "orders": ORDERS}
STALE = {
    "past": WHOLE | {"past": ROWS[OLD]},
    "orders": WHOLE | {"orders": ORDERS[ORDERS["placed"] < DAYS[100]]},
}
FORMULAS = {
    "sold": "last_of(past.sales, by=shop)",
    "asked": "last_of(past.price, by=shop)",
    "orders": "count_of(orders)",
}


def fitted(*names):
    return Formulas(
        {name: FORMULAS[name] for name in names},
        time="day",
        horizon="7D",
        past=Past(by="shop"),
        related=[Related("orders", ORDERS, on="shop", time="placed")],
        output="new",
    ).fit(X[OLD], Y[OLD])


@pytest.fixture(scope="module")
def plan():
    return pickle.loads(pickle.dumps(fitted("sold", "orders").plan_))  # noqa: S301


def _on_disk(plan, tables, folder, **settings):
    tables["orders"].to_parquet(folder / "orders.parquet")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parquet, "LARGE_FILE", 10)
        plan.transform(X[-4:], tables=tables | {"orders": folder / "orders.parquet"}, **settings)


def _spread(tables):
    return {name: dd.from_pandas(table, 2) for name, table in tables.items()}


ROUTES = {
    "table": lambda plan, tables, _, **s: plan.transform(X[-4:], tables=tables, **s),
    "row": lambda plan, tables, _, **s: plan.transform_row(X.iloc[-1], tables=tables, **s),
    "disk": _on_disk,
    "dask tables": lambda plan, tables, _, **s: plan.transform(X[-4:], tables=_spread(tables), **s),
    "all dask": lambda plan, tables, _, **s: plan.transform(
        dd.from_pandas(X[-4:], 2), tables=_spread(tables), **s
    ).compute(),
    "refit": lambda plan, tables, _, **s: Formulas(plan).fit(X[-40:], Y[-40:], tables=tables, **s),
    "evaluate": lambda plan, tables, _, **s: evaluate(
        plan, X[-80:], Y[-80:], "linear", tables=tables, **s
    ),
}


@pytest.mark.parametrize("route", ROUTES)
def test_a_stale_table_is_refused_unless_it_is_allowed(plan, route, tmp_path):
    ROUTES[route](plan, WHOLE, tmp_path)
    for name, tables in STALE.items():
        with pytest.raises(FeatwrightError, match=f"'{name}' is stale.*2024-04-0.*allow_stale"):
            ROUTES[route](plan, tables, tmp_path)
    ROUTES[route](
        plan, STALE["past"] | {"orders": STALE["orders"]["orders"]}, tmp_path, allow_stale=True
    )


def test_exported_python_refuses_a_stale_table(plan):
    transform = run_exported(plan)["features"]
    pd.testing.assert_frame_equal(transform(X, WHOLE), plan.transform(X, tables=WHOLE))
    for name, tables in STALE.items():
        with pytest.raises(ValueError, match=f"'{name}' is stale"):
            transform(X, tables)
        assert len(transform(X, tables, allow_stale=True)) == len(X)


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite", "postgres", "spark"])
def test_a_query_stops_at_a_stale_table(plan, dialect, request):
    run = request.getfixturevalue(f"on_{dialect}")

    def query(tables, **settings):
        for name, table in tables.items():
            run("SELECT 1", table, name)
        return run(
            plan.to_sql("asked", dialect, tables={"past": "past"}, **settings), X[-4:], "asked"
        )

    assert len(query(WHOLE)) == 4
    assert len(query(WHOLE | {"orders": STALE["orders"]["orders"].query("shop == 'a'")})) == 4
    for name, tables in STALE.items():
        with pytest.raises(Exception, match=f"{name} is stale"):
            query(tables)
        assert len(query(tables, allow_stale=True)) == 4


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake"])
def test_the_guards_parse_in_the_dialects_that_cannot_be_run_here(plan, dialect):
    assert "is stale" in sqlglot.parse_one(plan.to_sql("t", dialect), read=dialect).sql()


def test_one_quiet_customer_is_not_stale_but_one_shops_daily_rows_are(plan):
    row, own = X.iloc[-1], ROWS["shop"] == "d"
    orders = ORDERS[(ORDERS["shop"] == "d") & (ORDERS["placed"] < DAYS[20])]
    for some in (orders, orders[:0]):
        found = plan.transform_row(row, tables={"past": ROWS[own], "orders": some})
        assert found["orders"] == len(some)
    with pytest.raises(FeatwrightError, match="'past' is stale"):
        plan.transform_row(row, tables={"past": ROWS[own & OLD], "orders": orders})


def test_rows_with_no_target_do_not_make_a_past_fresh(plan):
    with pytest.raises(FeatwrightError, match="its last 'sales' is of 2024-04-09"):
        plan.transform(X, tables=WHOLE | {"past": ROWS.assign(sales=Y.where(OLD))})


def test_a_silence_that_the_fit_saw_is_allowed_again():
    orders = ORDERS[~ORDERS["placed"].between(DAYS[30], DAYS[70]) & (ORDERS["placed"] < DAYS[100])]
    related = [Related("orders", orders, on="shop", time="placed")]
    formulas = Formulas(["count_of(orders)"], time="day", related=related).fit(X[OLD])
    assert len(formulas.transform(X)) == len(X)


@pytest.mark.parametrize("names", [["sold", "asked"], ["asked"]])
def test_an_estimator_predicts_as_far_as_its_horizon_from_its_own_past(names):
    formulas, ahead = fitted(*names), X[X["day"].between(DAYS[100], DAYS[106])]
    expected = formulas.transform(ahead, tables={"past": ROWS})
    pd.testing.assert_frame_equal(formulas.transform(ahead), expected)
    with pytest.warns(FeatwrightWarning, match="lacks its latest rows"):
        formulas.transform(ahead[-4:])
    with pytest.raises(FeatwrightError, match="'past' is stale"):
        formulas.transform(X[-4:])
    assert len(formulas.transform(X[-4:], allow_stale=True)) == 4


def test_a_feed_is_saved_with_its_plan(plan, tmp_path):
    plan.save(tmp_path / "plan.json")
    assert Plan.load(tmp_path / "plan.json").links.feeds == plan.links.feeds != ()
    assert [feed.stream.table for feed in plan.edit(remove="sold").links.feeds] == ["orders"]
