"""A window's query does work in step with a key's rows, and loses no precision for that."""

import re
import sqlite3
import statistics
from contextlib import closing
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from engines.shop import plan_of
from plan.support import assert_same_features

from featwright import Related
from featwright.formulas import parse
from featwright.formulas.window import STATISTICS

LINEAR = [
    'count_of(e, where=e.x > 0 and e.team != "b", within="1M")',
    'share_of(e, where=e.x > 0, ago="2W")',
    'sum_of(e.x * e.x, before="1D")',
    'mean_of(e.x, half_life="2D")',
    "min_of(e.x, last=100)",
    "max_of(e.x, per=item)",
    "median_of(e.x, last=5)",
    "distinct_of(e.item)",
    "spread_of(e.x)",
    "trend_of(e.x)",
    "first_of(e.x)",
    "last_of(e.x, via=team)",
    "since_first(e)",
    "since_last(e)",
    "gap_of(e)",
    "days_of(e)",
]


def series(rows):
    """One key, whose events and main rows fill the same month."""
    rng = np.random.default_rng(0)
    at = pd.Timestamp("2024") + pd.to_timedelta(rng.integers(0, 30 * 86_400, (2 * rows)), "s")
    events = {"key": 1, "at": at[rows:], "x": rng.normal(size=rows)}
    events |= {"item": rng.integers(0, rows, rows), "team": rng.choice(list("abc"), rows)}
    return pd.DataFrame({"key": 1, "at": at[:rows], "row": range(rows)}), pd.DataFrame(events)


def plan_over(texts, main, events):
    related = [Related("e", events, on="key", time="at")]
    return plan_of(texts, main, np.arange(len(main)) * 1.5, time="at", related=related)


def test_every_statistic_of_many_rows_is_counted_here():
    assert {parse(text).statistic for text in LINEAR} == set(STATISTICS) - {"value_of"}


@pytest.mark.parametrize(
    ("text", "keys"), [*((text, 0) for text in LINEAR), (LINEAR[5], 0.5), (LINEAR[11], 0.5)]
)
def test_four_times_the_rows_take_sqlite_about_four_times_the_steps(text, keys):
    plan = plan_over([text], *series(40))

    def steps(rows, analysed):
        """`keys` is the number of keys for each row, or 0 for only one."""
        (main, events), ticks = series(rows), []
        main["key"] = events["key"] = (main["row"] * keys).astype(int)
        with closing(sqlite3.connect(":memory:")) as database:
            main.to_sql("main", database, index=False)
            events.to_sql("e", database, index=False)
            if analysed:
                database.execute("ANALYZE")
            database.set_progress_handler(lambda: ticks.append(1), 1000)
            found = pd.read_sql(plan.to_sql("main", "sqlite"), database).sort_values("row")
        assert_same_features(plan, found, plan.transform(main, tables={"e": events}))
        return len(ticks)

    assert max(steps(800, False), steps(800, True)) < 5.5 * steps(200, False)


@pytest.mark.parametrize("text", [LINEAR[4], LINEAR[8], LINEAR[11], LINEAR[14]])
def test_postgres_tries_no_pairs_of_rows(text, on_postgres):
    main, events = series(400)
    on_postgres("SELECT 1", events, "e")
    query = plan_over([text], main, events).to_sql("rows", "postgres")
    report = "\n".join(on_postgres(f"EXPLAIN ANALYZE {query}", main).iloc[:, 0])
    assert "actual time" in report
    # Each row is tried against the 32 sizes of a block, and nothing else.
    assert max(map(int, re.findall(r"by Join Filter: (\d+)", report)), default=0) <= 64 * 400


def exactly(x, seconds):
    """The sum, mean, spread and trend per day, in fractions, and the mean of half-life 1 min."""
    x, times = list(map(Fraction, x)), [Fraction(int(each)) for each in seconds]
    mean, middle = sum(x) / len(x), sum(times) / len(x)
    joint = sum((a - mean) * (t - middle) for a, t in zip(x, times, strict=True))
    trend = 86_400 * joint / sum((t - middle) ** 2 for t in times)
    weights = [Fraction(0.5 ** float((times[-1] - t) / 60)) for t in times]
    recent = sum(a * w for a, w in zip(x, weights, strict=True)) / sum(weights)
    return list(map(float, (sum(x), mean, statistics.pstdev(x), trend, recent)))


@pytest.mark.parametrize("route", ["numpy", "duckdb", "sqlite", "postgres"])
@pytest.mark.parametrize("level", [0.0, 1e9])
def test_neither_a_huge_value_long_ago_nor_a_high_level_costs_precision(level, route, request):
    rng, start = np.random.default_rng(0), pd.Timestamp("2024-06-01 09:00")
    # The first two are millions of half-lives before the rest.
    seconds = np.append([-3e8, -2e8], np.cumsum(rng.integers(1, 9, 60)))
    x = np.append([1e30, -1e15], level + rng.normal(size=60) / 1000)
    events = pd.DataFrame({"key": 1, "at": start + pd.to_timedelta(seconds, "s"), "x": x})
    ends = [15, 30, 61]
    main = pd.DataFrame({"key": 1, "at": events["at"][ends].array, "row": ends})
    texts = [f"{name}_of(e.x, last=13)" for name in ("sum", "mean", "spread", "trend")]
    related = [Related("e", events.assign(x=rng.normal(size=62)), on="key", time="at")]
    texts.append('mean_of(e.x, half_life="1min")')
    plan = plan_of(texts, main, [1.5, 2.5, 4], time="at", related=related)
    if route == "numpy":
        found = plan.transform(main, tables={"e": events})
    else:
        run = request.getfixturevalue(f"on_{route}")
        run("SELECT 1", events, "e")
        found = run(plan.to_sql("rows", route), main).sort_values("row")[plan.output_names()]
    expected = [
        [
            *exactly(x[end - 13 : end], seconds[end - 13 : end])[:4],
            exactly(x[:end], seconds[:end])[4],
        ]
        for end in ends
    ]
    np.testing.assert_allclose(found.astype(float), expected, rtol=1e-11)
