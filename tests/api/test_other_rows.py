"""The search finds what other rows say, and names each mistake in how they were given."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from search.planted import formulas, quick
from sklearn.base import clone

from featwright import FeatwrightError, LeakWarning, Past, RandomSearch, Related
from featwright.api.preparation import prepare
from featwright.api.settings import Settings
from featwright.data.sources import dask as dask_source
from featwright.data.sources import parquet
from featwright.formulas import describe, parse, suggest_name, windows_in
from featwright.formulas.window import Span
from featwright.search.windows.rhythm import rhythm_of

DAY = 86_400.0


def stores(weeks=60):
    """Each store's sales wander, so only its own recent weeks say where they are."""
    rng = np.random.default_rng(0)
    sales = 100 + 3 * rng.normal(size=(weeks, 25)).cumsum(axis=0)
    table = pd.DataFrame(
        {
            "week": np.repeat(pd.date_range("2023", periods=weeks, freq="7D"), 25),
            "store": np.tile([f"s{number}" for number in range(25)], weeks),
            "noise": rng.normal(size=sales.size),
            "margin": sales.ravel() / 10 + rng.normal(0, 3, sales.size),
        }
    )
    return table, pd.Series(sales.ravel(), name="sales")


PAST = Past(by="store", horizon="7D", outcomes=["margin"])


def shop(customers=500):
    """What a customer does next follows the amounts in their orders, two tables away."""
    rng = np.random.default_rng(0)
    start, count = pd.Timestamp("2024"), customers * 8
    orders = pd.DataFrame(
        {"order": np.arange(count), "customer": rng.integers(customers, size=count)}
    )
    orders["placed"] = start + pd.to_timedelta(rng.integers(0, 300, count), "D")
    lines = pd.DataFrame({"order": rng.integers(count, size=2 * count)})
    lines[["amount", "account_balance"]] = rng.lognormal(0, 1, (2 * count, 2))
    X = pd.DataFrame({"customer": np.arange(customers), "noise": rng.normal(size=customers)})
    X["cutoff"] = start + pd.to_timedelta(rng.integers(150, 300, customers), "D")
    joined = lines.merge(orders).merge(X).query("placed < cutoff")
    spent = joined.groupby("customer")["amount"].sum().reindex(X["customer"], fill_value=0)
    return X, np.sqrt(spent.to_numpy()) + rng.normal(0, 0.3, customers), orders, lines


X, Y, ORDERS, LINES = shop()


def related(orders=ORDERS, lines=LINES, **changes):
    link = {"on": "customer", "time": "placed"} | changes
    return [Related("lines", lines, on="order", parent="orders"), Related("orders", orders, **link)]


def setup_of(X, y, **settings):
    return prepare(Settings(**quick(**settings).get_params(deep=False)), X, y, None, None)


@pytest.fixture(scope="module")
def on_stores():
    table, y = stores()
    search = quick(time="week", past=PAST, output="table", columns={"store": {"kind": "id"}})
    return search, search.fit_transform(table[:1250], y[:1250])


def test_the_own_past_is_found_and_outcomes_stay_unseen(on_stores):
    search, train = on_stores
    assert "past.sales, by=store" in formulas(search)[0]
    assert search.validation_.error_cut > 0.6
    assert "margin" not in train
    assert "How the tables link" in search.report().html


def test_new_rows_take_the_past_that_is_given_and_a_stale_one_is_refused(on_stores):
    (search, train), (table, y) = on_stores, stores()
    new, history = table.drop(columns="margin"), {"past": table.assign(sales=y)}
    fresh = search.transform(new, tables=history)
    windows = [each.name for each in search.plan_.features if "target" not in str(each.formula)]
    pd.testing.assert_frame_equal(fresh[windows][:1250], train[windows])
    pd.testing.assert_frame_equal(search.transform(new[1250:1275]), fresh[1250:1275])
    with pytest.raises(FeatwrightError, match="'past' is stale"):
        search.transform(new[1250:])
    with pytest.raises(FeatwrightError, match=r"no table 'pats'\. Did you mean 'past'"):
        search.transform(new, tables={"pats": table})
    assert search.importance(table, y, tables=history)["generated"][0]


def test_folds_leave_a_gap_of_one_horizon():
    problem = setup_of(*stores(), time="week", past=Past("store", "21D")).problem
    folds, data = problem.folds, problem.data
    for fit, test in [*folds.split(data, 4), *folds.cross_fitting(data), *folds.stopping(data)]:
        assert data.times[test].min() - data.times[fit].max() == 21 * DAY


def test_the_past_of_noise_adds_nothing():
    table, y = stores()
    noise = pd.Series(np.random.default_rng(1).normal(size=len(y)), name="sales")
    assert quick(time="week", past=PAST).fit(table, noise).features_.empty


def test_the_past_of_named_classes_is_their_share():
    table, y = stores()
    search = quick(time="week", past=PAST, columns={"store": {"kind": "id"}})
    search.fit(table, pd.Series(np.where(y > 100, "high", "low"), name="level"))
    assert formulas(search)[0].startswith("share_of(past, by=store, where=past.level ==")


def test_an_entity_without_past_gets_a_suggestion():
    table, y = stores()
    assert "past=Past(by='store')" in quick("linear", time="week").fit(table, y).result_.notes[0]


@pytest.mark.parametrize("strategy", ["auto", "smart", RandomSearch(1, 3)], ids=str)
def test_a_total_two_tables_away_is_found(strategy):
    search = clone(quick(time="cutoff", related=related(), strategy=strategy)).fit(X, Y)
    assert any("sum_of(lines.amount" in formula for formula in formulas(search))
    assert search.validation_.error_cut > 0.5
    assert not search.transform(X, tables={"lines": LINES[:9]}).equals(search.transform(X))


def test_files_that_stay_on_disk_give_the_same_plan(tmp_path, monkeypatch):
    expected = quick(time="cutoff", related=related()).fit(X, Y)
    monkeypatch.setattr(parquet, "LARGE_FILE", 100)
    ORDERS.to_parquet(orders := tmp_path / "orders.parquet")
    LINES.to_parquet(lines := tmp_path / "lines.parquet")
    search = quick(time="cutoff", related=related(orders, lines)).fit(X, Y)
    assert formulas(search)[0] == formulas(expected)[0]
    assert search.validation_.error_cut > 0.5


def test_related_dask_tables_give_the_same_plan():
    expected = quick(time="cutoff", related=related()).fit(X, Y)
    spread = related(dd.from_pandas(ORDERS, 3), dd.from_pandas(LINES, 2))
    assert formulas(quick(time="cutoff", related=spread).fit(X, Y))[0] == formulas(expected)[0]


def test_a_sampled_dask_table_draws_on_its_whole_past(monkeypatch):
    monkeypatch.setattr(dask_source, "FITTED_ROWS", 700)
    table, y = stores()
    whole = dd.from_pandas(table.assign(sales=y), 3)
    search = quick(time="week", past=PAST, columns={"store": {"kind": "id"}}, output="new")
    found = search.fit_transform(whole.drop(columns="sales"), whole["sales"]).compute()
    assert search.validation_.error_cut > 0.6
    expected = search.plan_.transform(table, tables={"past": table.assign(sales=y)})
    pd.testing.assert_frame_equal(found, expected)
    with pytest.raises(FeatwrightError, match="y must be in the same partitions as X"):
        search.fit(whole.drop(columns="sales"), y)


def test_a_flow_is_totalled_and_a_stock_is_not_and_units_carry_through():
    lines = LINES.assign(weight_kg=LINES["amount"])
    space = setup_of(
        X, Y, time="cutoff", related=related(lines=lines), knowledge=True
    ).problem.space
    offered = {(each.statistic, each.column) for each in windows_in(space.windows)}
    assert {("sum_of", "amount"), ("mean_of", "account_balance")} <= offered
    assert ("sum_of", "account_balance") not in offered
    assert (
        space.understanding.unit(parse("mean_of(lines.weight_kg) / since_last(orders)")) == "kg/day"
    )


def test_a_window_has_a_name_and_a_sentence_and_can_be_given():
    # The search would not try this span by itself.
    text = 'sum_of(lines.amount, within="130D")'
    joined = LINES.merge(ORDERS).merge(X)
    recent = joined[(joined["cutoff"] - joined["placed"]).dt.days.between(1, 130)]
    y = np.sqrt(recent.groupby("customer")["amount"].sum().reindex(X["customer"], fill_value=0))
    search = quick(time="cutoff", related=related(), formulas=[text], max_features=1).fit(X, y)
    assert search.features_[["name", "description", "source"]].iloc[0].tolist() == [
        "total_lines_amount_130d",
        "The total amount of its lines in the 130 days before.",
        "user",
    ]
    lag = parse('price / mean_of(past.price, by=(store, brand), ago="52W")')
    assert suggest_name(lag) == "price_per_price_52w_ago_by_store_brand"
    assert "rows with the same store and brand 52 weeks before" in describe(lag)


@pytest.mark.parametrize(
    ("gap", "step", "seasons"),
    [(3600, "1h", ["24h", "168h"]), (DAY, "1D", ["7D", "364D"]), (30.5 * DAY, "1M", ["12M"])],
)
def test_spans_follow_the_rhythm(gap, step, seasons):
    rhythm = rhythm_of(np.full(50, gap), 1000 * gap, 0, is_date=True)
    assert (rhythm.step, rhythm.seasons) == (Span.read(step), tuple(map(Span.read, seasons)))
    assert 2 * gap <= rhythm.spans[0].length < rhythm.spans[-1].length < 1000 * gap


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            {"related": related(ORDERS.assign(customer="c" + ORDERS["customer"].astype(str)))},
            r"0% of the keys.*'c\d+'.*int64",
        ),
        ({"related": related(on="client")}, "has no column 'client'"),
        ({"related": related(time="placd")}, "'orders' has no column 'placd'. Did you mean"),
        ({"related": related(time="order")}, "Make both dates, or both numbers"),
        ({"related": related(), "time": None}, "main table needs one"),
        ({"related": related(parent="lines")}, "ring: lines → orders → lines"),
        ({"related": related()[:1]}, "parent 'orders', which is not given"),
        ({"related": related() * 2}, "same name"),
        ({"related": related("absent.csv")}, "absent.csv"),
        ({"related": related([1, 2])}, "must be a data frame or a file"),
        ({"related": {"orders": ORDERS}}, "list of Related"),
        ({"past": "customer"}, r"must be a Past"),
        ({"past": Past("customer"), "time": None}, "past= needs time="),
        ({"past": Past("custmer")}, "Did you mean 'customer'"),
        ({"past": Past("customer", 7)}, "must have a unit"),
        ({"formulas": ["count_of(orders)"]}, "past= or related="),
        *(
            ({"related": related(), "formulas": [text]}, message)
            for text, message in {
                "count_of(ordrs)": "Did you mean 'orders'",
                "sum_of(lines.amont)": "Did you mean 'amount'",
                "sum_of(lines)": "takes a column",
                "sum_of(orders.placed)": "needs a number",
                "value_of(lines.amount)": "one row for each key",
                'count_of(orders, within="soon")': "no length of time",
                "count_of(orders, within=30)": "needs a unit",
                "count_of(orders, span=3)": "Expected one of by=",
                "count_of(orders, last=0)": "whole number of rows",
            }.items()
        ),
    ],
)
def test_a_mistake_is_named(settings, message):
    with pytest.raises(FeatwrightError, match=message):
        quick(**{"time": "cutoff"} | settings).fit(X, Y)


def test_a_child_with_no_date_at_all_is_warned_of():
    undated = ORDERS.drop(columns="placed")
    with pytest.warns(LeakWarning, match="'orders' has no time"):
        setup_of(X, Y, time="cutoff", related=related(undated, time=None)[1:])


def test_a_horizon_may_take_much_of_the_history_but_not_all():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"store": np.tile(list("abcdefgh"), 50), "day": np.repeat(np.arange(50), 8)})
    y = rng.normal(size=len(X))

    def search(horizon):
        return quick(time="day", past=Past("store", horizon)).fit(X, y)

    assert search(30).validation_.rows > 0
    with pytest.raises(FeatwrightError, match="horizon is too long"):
        search(60)
