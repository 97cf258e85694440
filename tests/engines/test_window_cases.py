"""Traps that other tools fell into, each with its right result."""

import numpy as np
import pandas as pd
import pytest
from engines.shop import plan_of

from featwright import FeatwrightError, FeatwrightWarning, Past, Related
from featwright.data.timing import read_duration

NAN = np.nan


def dates(*texts, zone=None):
    return pd.to_datetime(list(texts), format="mixed").tz_localize(zone)


def values(texts, main, events, time="at", on="key"):
    """For the main rows, with a plan that was fitted on them and on some others."""
    main, events = pd.DataFrame(main), pd.DataFrame(events)
    padded = pd.concat([main] * 3, ignore_index=True)
    if time:
        padded["at"] += pd.to_timedelta(padded.index // len(main), "D")
    related = [Related("events", events, on=on, time=time)]
    plan = plan_of(texts, padded, np.arange(len(padded)) * 1.5, time=time, related=related)
    return plan.transform(main, tables={"events": events}).to_numpy(float)


def own_past(texts, times, y, **past):
    X, y = pd.DataFrame({"shop": "a", "at": times}), pd.Series(y, name="sales")
    plan = plan_of(texts, X, y, time="at", past=Past(**{"by": "shop"} | past))
    return plan.transform(X, tables={"past": X.assign(sales=y)}).to_numpy()


def assert_close(found, expected):
    np.testing.assert_allclose(found, np.array(expected, float), rtol=1e-12)


def test_a_window_has_its_start_and_not_its_end():
    events = {"key": 1, "at": dates("2024-03-01", "2024-03-05", "2024-03-08"), "x": [1, 2, 4]}
    texts = ["sum_of(events.x)", 'sum_of(events.x, within="7D")']
    assert_close(values(texts, {"key": 1, "at": dates("2024-03-08")}, events), [[3, 3]])


@pytest.mark.parametrize("tied", [[3, 5], [5, 3]])
def test_rows_of_one_moment_see_neither_each_other_nor_their_order(tied):
    texts = ["count_of(past, by=shop)", "last_of(past.sales, by=shop)"]
    found = own_past(texts, dates("2024-05-02", "2024-05-02", "2024-05-04"), [*tied, 9])
    assert_close(found, [[0, NAN], [0, NAN], [2, 4]])


def test_a_lag_goes_by_time():
    texts = ['mean_of(past.sales, by=shop, ago="1D")', "last_of(past.sales, by=shop)"]
    found = own_past(texts, dates("2024-04-01", "2024-04-02", "2024-04-06"), [5, 6, 7])
    assert_close(found, [[NAN, NAN], [5, 5], [NAN, 6]])


@pytest.mark.parametrize("frequency", ["MS", "ME"])
def test_a_month_before_is_the_row_before(frequency):
    times, y = pd.date_range("2023", periods=30, freq=frequency), pd.Series(np.arange(30.0))
    texts = [f'mean_of(past.sales, by=shop, ago="{count}M")' for count in (1, 12, 13)]
    expected = np.column_stack([y.shift(count) for count in (1, 12, 13)])
    assert_close(own_past(texts, times, y, horizon="28D"), expected)


def test_a_day_before_is_found_across_changes_of_the_clocks():
    times, y = pd.date_range("2024-03", "2024-11", tz="Europe/London"), pd.Series(np.arange(246.0))
    assert_close(own_past(['mean_of(past.sales, ago="1D")'], times, y)[:, 0], y.shift(1))


def test_time_may_be_a_number():
    texts = ["sum_of(past.sales, within=3)", "mean_of(past.sales, ago=2)", "since_last(past)"]
    found = own_past(texts, [1, 2, 3, 5], [1.5, 2, 4, 8], horizon=2)
    assert_close(found, [[0, NAN, NAN], [0, NAN, NAN], [1.5, 1.5, 2], [6, 4, 2]])


def test_zones_and_units_are_compared_as_instants():
    main = {"key": 1, "at": dates("2024-03-08 09:00", zone="Asia/Tokyo").as_unit("ns")}
    utc = dates("2024-03-07 23:59", "2024-03-08 00:00", "2024-03-08 08:00", zone="UTC").as_unit("s")
    assert_close(values(["count_of(events)"], main, {"key": 1, "at": utc}), [[1]])


@pytest.mark.parametrize(
    "sevens",
    [[7, 7, 8], ["7", "7", "8"], [7.0, 7.0, NAN], pd.Categorical([7, 7, 8]), ["007", "007", "008"]],
)
@pytest.mark.parametrize("seven", [7, "7", 7.0, "007"])
def test_a_key_matches_however_it_is_held(seven, sevens):
    assert_close(values(["count_of(events)"], {"key": [seven]}, {"key": sevens}, None), [[2]])


@pytest.mark.parametrize(
    ("main", "events", "counts"),
    [
        ({"key": ["007", "7"]}, {"key": ["007", "7", "7"]}, [1, 2]),
        ({"key": [2**53, 2**53 + 1]}, {"key": [2**53 + 1] * 2}, [0, 2]),
        ({"key": [2**53, 2**53 + 1]}, {"key": [str(2**53 + 1)] * 2}, [0, 2]),
        ({"a": [1, 12], "b": [23, 3]}, {"a": [1, 1], "b": [23, 23]}, [2, 0]),
        ({"key": ["a", None, ""]}, {"key": ["a", "a", None, ""]}, [2, 0, 0]),
    ],
)
def test_keys_that_differ_or_are_blank_stay_apart(main, events, counts):
    assert_close(values(["count_of(events)"], main, events, None, list(main))[:, 0], counts)


def test_rows_without_a_time_and_customers_without_earlier_rows():
    main = {"key": ["none", "later", "some", "some"], "at": dates(*["2024-03-08"] * 3, None)}
    at = dates("2024-04-01", "2024-03-01", None)
    events = {"key": ["later", "some", "some"], "at": at, "x": [1, 2, 4]}
    texts = ["count_of(events)", "sum_of(events.x)", "max_of(events.x)", "since_last(events)"]
    with pytest.warns(FeatwrightWarning, match="'events' has no time on 1 row"):
        found = values(texts, main, events)
    assert_close(found, [[0, 0, NAN, NAN], [0, 0, NAN, NAN], [1, 2, 2, 7], [NAN] * 4])


@pytest.mark.parametrize("keys", [[1, 1, 1, 1], [0, 1, 1, 1]])
def test_a_huge_value_nearby_costs_no_precision(keys):
    events = {"key": keys, "at": pd.date_range("2024", periods=4), "x": [1e12, 0.1, 0.2, 0.3]}
    texts = ["spread_of(events.x, last=3)", 'sum_of(events.x, within="3D")']
    found = values(texts, {"key": 1, "at": dates("2024-01-05")}, events)
    assert_close(found, [[np.std([0.1, 0.2, 0.3]), 0.6]])


def test_a_lookup_whose_key_comes_to_repeat_is_refused():
    X, people = pd.DataFrame({"key": [1, 2, 3]}), pd.DataFrame({"key": [1, 2], "age": [30, 40]})
    plan = plan_of(
        ["value_of(people.age)"], X, [1.5, 2, 3], related=[Related("people", people, "key")]
    )
    with pytest.raises(FeatwrightError, match="now has several with key = 2"):
        plan.transform(X, tables={"people": people.iloc[[0, 1, 1]]})
    with pytest.raises(FeatwrightError, match="need the table 'people'"):
        plan.transform(X)
    with pytest.raises(FeatwrightError, match="'people' has no column 'age'"):
        plan.transform(X, tables={"people": people[["key"]]})


@pytest.mark.parametrize("horizon", ["W", "D", "", ".", "days"])
def test_a_horizon_with_no_number_is_refused(horizon):
    with pytest.raises(FeatwrightError, match="is no length of time"):
        Past(horizon=horizon)


@pytest.mark.parametrize("horizon", [0, 0.0, "0D", " 0 days", pd.Timedelta(0), None])
def test_a_horizon_of_zero_is_the_default(horizon):
    assert read_duration(horizon, "horizon") is None
