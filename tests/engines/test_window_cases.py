"""Traps that other tools fell into, each with its right result."""

import numpy as np
import pandas as pd
import pytest
from engines.shop import back, plan_of

from featwright import FeatwrightError, FeatwrightWarning, Formulas, Past, Related, read_table
from featwright.data.timing import Timing, read_duration
from featwright.engines.ranges import distinct_counts
from featwright.engines.sql.calendar import SqlCalendar
from featwright.engines.sql.dialects import find_dialect
from featwright.engines.sql.steps import Steps
from featwright.engines.sql.translator import Translator
from featwright.formulas.operators.dates import clock_changes
from featwright.formulas.window import Span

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
    assert_close(found, [[0, NAN, NAN], [0, NAN, 1], [1.5, 1.5, 1], [6, 4, 2]])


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


def test_a_horizon_hides_the_target_but_not_the_planned_price():
    X = pd.DataFrame({"at": pd.date_range("2024", periods=6, freq="7D"), "price": np.arange(6.0)})
    y = pd.Series(np.arange(6) + 0.5, name="sales")
    texts = ["last_of(past.price)", "last_of(past.sales)"]
    plan = plan_of(texts, X, y, time="at", past=Past(), horizon="28D")
    found = plan.transform(X, tables={"past": X.assign(sales=y)})
    assert_close(found, np.column_stack([X["price"].shift(1), y.shift(4)]))


def test_a_date_is_known_from_the_next_midnight():
    main = {"key": 1, "at": dates("2024-03-08 09:00", "2024-03-08 23:59", "2024-03-09")}
    events = {"key": 1, "at": dates("2024-03-01", "2024-03-08")}
    assert_close(values(["count_of(events)"], main, events)[:, 0], [1, 1, 2])
    events = {"key": 1, "at": dates("2024-03-01", "2024-03-08", "2024-03-08 08:00")}
    assert_close(values(["count_of(events)"], main, events)[:, 0], [2, 2, 3])


def test_midnight_is_an_hour_like_any_other_among_hourly_rows():
    events = {"key": 1, "at": pd.date_range("2024-03-07", periods=48, freq="h")}
    assert_close(
        values(["count_of(events)"], {"key": 1, "at": dates("2024-03-08 01:00")}, events), [[25]]
    )


@pytest.mark.parametrize("zone", ["UTC", "America/New_York"])
@pytest.mark.parametrize("form", ["typed", "text", "csv", "parquet"])
@pytest.mark.parametrize("zoned", [["main"], ["events"], ["main", "events"]])
def test_a_zone_on_one_table_alone_is_refused(zone, form, zoned, tmp_path):
    def table(name):
        at = pd.date_range("2024-03-01 09:00", periods=20, tz=zone if name in zoned else None)
        rows = pd.DataFrame({"key": [1, 2] * 10, "at": at.astype(str) if form == "text" else at})
        if form in ("typed", "text"):
            return rows
        getattr(rows, f"to_{form}")(tmp_path / f"{name}.{form}", index=False)
        return read_table(tmp_path / f"{name}.{form}")

    related = [Related("events", table("events"), on="key", time="at")]
    formulas = Formulas(["count_of(events)"], time="at", related=related, output="new")
    if len(zoned) == 2:
        assert_close(formulas.fit_transform(table("main")).iloc[:, 0], np.arange(20) // 2)
    else:
        with pytest.raises(FeatwrightError, match="Give both a zone"):
            formulas.fit(table("main"))


def test_an_undeclared_date_is_refused_unless_it_is_planned():
    X = pd.DataFrame({"key": [1, 2], "at": dates("2024-03-01", "2024-03-02")})
    bills = pd.DataFrame({"key": [1, 1, 2], "due": dates("2024-04-01", "2024-05-01", "2024-04-01")})

    def counts(**settings):
        related = [Related("bills", bills, on="key", **settings)]
        formulas = Formulas(["distinct_of(bills.due)"], time="at", related=related, output="new")
        return formulas.fit_transform(X)

    with pytest.raises(FeatwrightError, match=r"time='due'.*planned=\['due'\]"):
        counts()
    with pytest.raises(FeatwrightError, match="no column 'dew'"):
        counts(planned="dew")
    assert_close(counts(planned=["due"]), [[2], [1]])


def test_a_table_below_a_key_that_comes_with_a_date_waits_for_it():
    X = pd.DataFrame({"key": 1, "at": dates("2024-03-01", "2024-03-09")})
    left = dates("2024-03-05", "2024-03-06", None)
    people = pd.DataFrame({"key": [1, 2, 3], "left": left, "reason": ["a", "b", None]})
    reasons = pd.DataFrame({"reason": ["a", "b"], "cost": [3.5, 4.5]})
    related = [
        Related("people", people, on="key"),
        Related("reasons", reasons, on="reason", parent="people"),
    ]
    plan = plan_of(["value_of(reasons.cost)"], X, [1.5, 2.5], time="at", related=related)
    assert_close(plan.transform(X, tables={"people": people, "reasons": reasons}), [[NAN], [3.5]])


def test_a_target_of_a_months_last_day_is_known_on_the_next_and_no_sooner():
    X = pd.DataFrame({"at": pd.date_range("2023-01-01", "2023-05-31")})
    y = pd.Series(X["at"].dt.month * 100.0 + X["at"].dt.day, name="sales")
    plan = plan_of(["last_of(past.sales)"], X, y, time="at", past=Past(), label_span="1M")
    found = plan.transform(X, tables={"past": X.assign(sales=y)})["f0"].set_axis(y)
    latest = {215: 115, 228: 131, 328: 227, 330: 227, 331: 228, 430: 331, 530: 429, 531: 430}
    assert found[list(latest)].to_dict() == latest


def test_a_year_ago_is_twelve_months_ago():
    times, y = pd.date_range("2021", periods=30, freq="MS"), pd.Series(np.arange(30.0))
    texts = ['mean_of(past.sales, ago="1Y")', 'sum_of(past.sales, within="3M")']
    expected = np.column_stack([y.shift(12), y.shift(fill_value=0).rolling(3, 1).sum()])
    assert_close(own_past(texts, times, y), expected)


def test_months_agree_with_pandas_for_centuries():
    times = pd.date_range("1890", "2110", freq="61h", unit="s")
    expected = [back(time, 13, "M").timestamp() for time in times[::7]]
    assert_close(Timing().before(times[::7].asi8.astype(float), Span(13, "M")), expected)


@pytest.mark.parametrize("zone", ["America/Sao_Paulo", "Africa/Casablanca", "Asia/Kathmandu", ""])
@pytest.mark.parametrize("span", ["1D", "1M"])
def test_sql_counts_back_as_numpy_does_in_any_year_and_zone(zone, span, on_sqlite):
    timing = Timing(label_span=Span.read(span), zone=zone)
    changes = clock_changes(zone or "+00:00")[0]
    hours = (changes[::9, None] + 3600 * np.arange(22, 27)).ravel()
    times = np.concatenate([np.arange(-1e8, 4e9, 9e6), hours])
    steps = Steps(Translator(find_dialect("sqlite")))
    latest = SqlCalendar(timing, steps).latest_target(steps.add("t.time"))
    query = f"SELECT * FROM {steps.subquery(latest, 'times AS t')}"
    found = on_sqlite(query, pd.DataFrame({"time": times}), "times")
    np.testing.assert_array_equal(found.iloc[:, 0], timing.latest_target(times))


def test_ranges_that_enclose_others_have_their_distinct_counts():
    rng = np.random.default_rng(0)
    codes, (start, end) = rng.integers(0, 9, 40), np.sort(rng.integers(0, 41, (2, 200)), axis=0)
    expected = [len(set(codes[since:until])) for since, until in zip(start, end, strict=True)]
    assert_close(distinct_counts(codes, start, end), expected)
