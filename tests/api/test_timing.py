"""What a fit takes to be known when: the settings, their defaults, and what a plan remembers."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from plan.support import assert_same_features, run_exported

from featwright import FeatureSearch, Formulas, Past, Plan, Related, evaluate
from featwright.api.settings import TaskSettings
from featwright.api.task import Task
from featwright.data import Schema
from featwright.errors import InputError
from featwright.formulas.window import Span

RNG = np.random.default_rng(0)
DAYS = pd.date_range("2024-01-01", periods=100)
X = pd.DataFrame([(shop, day) for day in DAYS for shop in "abcdef"], columns=["shop", "day"])
X["x"] = RNG.normal(size=len(X))
Y = pd.Series(RNG.normal(size=(100, 6)).cumsum(axis=0).ravel(), name="sales")
YESTERDAY = {"yesterday": 'mean_of(past.sales, by=shop, ago="1D")'}
WEEK, MONTH = Span(7, "D"), Span(30, "D")


@pytest.mark.parametrize(
    ("settings", "spans", "days"),
    [
        ({"label_span": "30D"}, (MONTH, None, None), 30),
        ({"label_span": timedelta(30), "horizon": "7D"}, (MONTH, WEEK, None), 37),
        ({"past": Past(horizon="7D")}, (None, WEEK, None), 7),
        ({"past": Past(horizon="7D"), "label_span": "30D"}, (MONTH, None, WEEK), 30),
        ({"past": Past(horizon="30D"), "horizon": "7D"}, (None, WEEK, MONTH), 30),
        ({"past": Past(horizon="7D"), "label_span": 0}, (None, None, WEEK), 7),
    ],
)
def test_the_gap_of_every_split(settings, spans, days):
    task = Task(TaskSettings(time="day", **settings), X, Y)
    assert (task.timing.label_span, task.timing.horizon, task.timing.past_age) == spans
    for fit, test in [*task.cross_fitting(), *task.folds.k_fold(task.data, 4)]:
        assert X["day"][test].min() - X["day"][fit].max() == pd.Timedelta(days=days)


def test_a_plan_remembers_them_with_no_window(tmp_path):
    settings = {"time": "day", "label_span": "30D", "horizon": "7D", "split": "random"}
    Formulas(["target_mean(shop)"], **settings).fit(X, Y).plan_.save(tmp_path / "plan")
    plan = Plan.load(tmp_path / "plan")
    again = Task(TaskSettings(), X, Y, plans=[plan])
    assert (again.timing.label_span, again.timing.horizon) == (MONTH, WEEK)
    assert again.settings.split == "random"
    assert "30 days" in evaluate(plan, X.assign(x=-X["x"]), Y, "linear").split
    shorter = Task(TaskSettings(label_span="7D"), X, Y, plans=[plan]).timing
    assert (shorter.label_span, shorter.horizon) == (WEEK, WEEK)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"time": "day", "past": Past(by="shop")}, r'usually 1 day apart.*label_span="1D"'),
        ({"label_span": "7D"}, "label_span needs time="),
        ({"time": "day", "horizon": 7}, "the horizon must have a unit"),
        ({"time": "day", "label_span": "soon"}, "In label_span: 'soon' is no length of time"),
        ({"time": "day", "label_span": "200D"}, "too long for this history"),
        ({"split": "time"}, "split must be one of 'auto', 'random'"),
    ],
)
def test_mistakes_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        FeatureSearch("linear", effort="quick", **settings).fit(X, Y)


@pytest.mark.parametrize("lazy", [False, True], ids=["frame", "dask"])
@pytest.mark.parametrize("until", ["2024-03-01", "2024-03-20", "2025"])
def test_an_older_past_is_added_to_the_rows_and_none_counts_twice(until, lazy):
    formulas = YESTERDAY | {"days": "count_of(past, by=shop)"}
    whole = Formulas(formulas, time="day", past=Past(by="shop"), output="new")
    expected, new = whole.fit_transform(X, Y), X["day"] >= "2024-03-01"
    past = X.assign(sales=Y)[X["day"] < until]
    if lazy:
        past = pytest.importorskip("dask.dataframe").from_pandas(past, npartitions=2)
    found = Formulas(whole.plan_).fit_transform(X[new], Y[new], tables={"past": past})
    pd.testing.assert_frame_equal(found, expected[new])


@pytest.mark.parametrize("as_of", [pd.Timestamp("2024-06-01"), "2024-06-01", 20240601])
def test_one_cut_off_for_all_rows(as_of):
    customers = pd.DataFrame({"customer": range(300), "as_of": as_of, "x": RNG.normal(size=300)})
    at = pd.Timestamp("2024-01-01") + pd.to_timedelta(RNG.integers(0, 250, 1500), "D")
    orders = pd.DataFrame({"customer": RNG.integers(0, 300, 1500), "at": at})
    known = np.bincount(orders["customer"][at < "2024-06-01"], minlength=300)
    related = [Related("orders", orders, on="customer", time="at")]
    search = FeatureSearch(
        "linear", time="as_of", related=related, label_span="60D", effort="quick"
    )
    search.fit(customers, known + RNG.normal(size=300))
    assert search.validation_.error_cut > 0.3
    assert search.split_.startswith("At random; every row has the same 'as_of'")
    later = customers.assign(as_of=pd.Timestamp("2024-09-01"))
    counts = Formulas(["n = count_of(orders)"], time="as_of", related=related).fit(customers)
    assert counts.transform(later)["n"].sum() == (at < "2024-09-01").sum()


@pytest.mark.parametrize(("model", "is_given"), [("lightgbm", False), ("linear", True)])
def test_the_raw_time_is_given_only_where_it_helps(model, is_given):
    trend = np.arange(len(X)) / 100 if is_given else 0
    y = X["x"] + trend + RNG.normal(0, 0.3, len(X))
    rows = X.assign(shipped=X["day"] + pd.Timedelta("2D"))
    search = FeatureSearch(model, time="day", effort="quick", max_features=0).fit(rows, y)
    assert ({"day", "shipped"} & set(search.get_feature_names_out()) != set()) == is_given
    assert not search.validation_.kept or is_given  # doing without it is claimed as no gain


def test_a_time_that_the_baseline_has_stays_in_the_plan():
    y = (np.arange(len(X)) / 30 + Y).rename("sales")
    search = FeatureSearch(time="day", past=Past("shop"), label_span=0, effort="quick").fit(X, y)
    assert search.plan_.windows and search.validation_.kept
    assert search.dropped_ == []


def test_a_time_that_is_the_only_column_stays_if_no_feature_replaces_it():
    noise = pd.Series(np.random.default_rng(0).normal(size=len(X)), name="sales")
    search = FeatureSearch(time="day", past=Past(), label_span=0, effort="quick")
    assert list(search.fit_transform(X[["day"]], noise)) == ["day"]


def test_the_raw_time_stays_where_no_column_may_be_dropped():
    search = FeatureSearch(time="day", effort="quick", max_features=0, drop=False).fit(
        X, X["x"] + Y
    )
    assert "day" in search.get_feature_names_out()


@pytest.mark.parametrize("cells", [int, float, str])
@pytest.mark.parametrize("name", ["month", "t"])
def test_months_written_as_numbers_are_months(name, cells, on_duckdb, on_sqlite):
    months = pd.date_range("2022-10-01", periods=18, freq="MS").strftime("%Y%m")
    rows = pd.DataFrame({name: months.astype(int).astype(cells), "row": range(18)})
    y = pd.Series(np.arange(18) + 0.5, name="sales")
    formulas = {"before": 'mean_of(past.sales, ago="1M")', "of_year": f"month({name})"}
    plan = Formulas(formulas, time=name, past=Past(), label_span="28D").fit(rows, y).plan_
    rows["sales"] = y
    found = plan.transform(rows, "new", tables={"past": rows})
    assert found["before"].tolist()[1:] == y.tolist()[:-1]
    assert found["of_year"].tolist()[:4] == [10, 11, 12, 1]
    assert_same_features(plan, run_exported(plan)["features"](rows, {"past": rows}), found)
    for dialect, run in {"duckdb": on_duckdb, "sqlite": on_sqlite}.items():
        by_sql = run(plan.to_sql("t", dialect), rows, "t").sort_values("row", ignore_index=True)
        assert_same_features(plan, by_sql, found)


@pytest.mark.parametrize(
    ("name", "cells"),
    [("week", [202301, 202302]), ("period", [202312, 202313]), ("n", [202311, 202312])],
)
def test_other_such_numbers_are_no_months(name, cells):
    assert Schema.infer(pd.DataFrame({name: cells * 5}))[name].kind == "number"
