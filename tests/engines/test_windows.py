"""Every window has the value that it says, on every route, and none can see the future."""

import pickle
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from databases import DIALECTS
from engines.shop import DAY, EACH_WAY, START, WINDOWS, Rules, shop_plan, slowly, tables
from plan.support import assert_same_features, run_exported

from featwright import FeatwrightWarning, Formulas, Plan
from featwright.data.sources import parquet
from featwright.engines import chunked
from featwright.engines.sql import SqlEngine, SqlTable
from featwright.formulas import parse
from featwright.formulas.window import STATISTICS

pytestmark = pytest.mark.filterwarnings("ignore:.*has no time on")

TIMES = {"orders": "placed", "returns": "returned", "past": "day", "visits": "date"}
ZONE = "Europe/Berlin"
BUILT_ON = [
    "row * count_of(orders) / mean_of(orders.amount)",
    'group_mean(row, value_of(people.city)) + (value_of(people.city) == "X")',
]


@pytest.fixture(scope="module")
def plan():
    return shop_plan(WINDOWS + BUILT_ON)


def test_every_statistic_is_tried_here_and_prints_as_it_parses():
    assert {parse(text).statistic for text in WINDOWS} == set(STATISTICS)
    assert [str(parse(text)) for text in WINDOWS] == WINDOWS


@pytest.mark.parametrize(
    ("seed", "rules", "zone"),
    [(1, Rules(2), None), (2, Rules(), None), (3, Rules(0.5), None), (4, Rules(1, 2), ZONE)],
)
def test_each_window_equals_its_slow_twin(seed, rules, zone):
    timing = {"label_span": rules.label_span * DAY, "horizon": rules.horizon * DAY}
    plan, (main, others) = shop_plan(zone=zone, **timing), tables(seed, 16, zone)
    slow = slowly(plan, main, others, rules)
    assert_same_features(plan, slow, plan.transform(main, tables=others))


@pytest.mark.parametrize("seed", range(8))
def test_nothing_after_the_cut_off_moves_a_feature(plan, seed):
    main, others = tables(seed)
    cutoff = START + (6 + seed) * DAY
    rows, (_, strange) = main.assign(day=cutoff), tables(seed + 100)
    expected, deleted, changed = plan.transform(rows, tables=others), dict(others), dict(others)
    for name, time in TIMES.items():
        table = others[name]
        later = table[time] >= (cutoff if name == "past" else cutoff - 2 * DAY)
        assert later.any()
        deleted[name] = table[~later]
        changed[name] = table.mask(later, strange[name].assign(**{time: cutoff}), axis=0)
        if name == "orders":  # the lines of an order stay its own
            changed[name]["order"] = table["order"]
    changed["past"].loc[main["day"] > cutoff - 2 * DAY, "sales"] = 99.0
    is_pending = others["orders"]["cancelled"] >= cutoff - 2 * DAY
    changed["orders"].loc[is_pending, ["cancelled", "reason"]] = None
    for future in (deleted, changed):
        pd.testing.assert_frame_equal(
            plan.transform(rows, tables=future), expected, check_exact=True
        )


def test_the_order_of_rows_and_the_batch_change_nothing(plan):
    main, others = tables(4)
    main = pd.concat([main, main[:3]]).set_axis(np.arange(27)[::-1] * 2)
    expected = plan.transform(main, tables=others)
    assert expected.index.equals(main.index)
    shuffled = {name: table.sample(frac=1, random_state=0) for name, table in others.items()}
    assert_same_features(plan, plan.transform(main[::-1], tables=shuffled)[::-1], expected)
    rows = [plan.transform_row(row, tables=others) for row in main[:6].to_dict("records")]
    assert_same_features(plan, pd.DataFrame(rows), expected[:6])


def test_empty_tables_and_no_rows(plan):
    main, others = tables(1)
    nothing = plan.transform(main.dropna(), tables={n: t[:0] for n, t in others.items()})
    counts = [f.name for f in plan.features[:-2] if STATISTICS[f.formula.statistic].empty == 0]
    assert (nothing[counts] == 0).all(axis=None)
    assert nothing.iloc[:, :-2].drop(columns=counts).isna().all(axis=None)
    assert plan.transform(main[:0], tables=others).shape == (0, len(plan.features))


def test_a_saved_or_pickled_plan_and_exported_python_agree(plan, tmp_path):
    main, others = tables(5)
    expected = plan.transform(main, tables=others)
    plan.save(tmp_path / "plan.json")
    assert (
        "bob"
        not in (tmp_path / "plan.json")
        .read_text()
        .partition('"links"')[2]
        .partition('"encodings"')[0]
    )
    for again in (Plan.load(tmp_path / "plan.json"), pickle.loads(pickle.dumps(plan))):  # noqa: S301
        assert again == plan
        assert_same_features(plan, again.transform(main, tables=others), expected)
    assert_same_features(plan, run_exported(plan)["features"](main, others), expected)


def test_the_sample_of_format_2_still_opens():
    plan = Plan.load(Path(__file__).with_name("format_2.json"))
    main, others = tables(1, rows=16)
    slow = slowly(plan, main, others, Rules(label_span=2, format_2=True))
    assert_same_features(plan, slow, plan.transform(main, tables=others))


@pytest.mark.parametrize("form", ["polars", "csv", "parquet", "on disk", "dask"])
def test_every_kind_of_table_gives_the_same(plan, form, tmp_path, monkeypatch):
    main, others = tables(6)
    expected, given = plan.transform(main, tables=others), dict(others)
    for name, table in others.items():
        if form == "polars":
            given[name] = pl.from_pandas(table)
        elif form != "dask":
            given[name] = tmp_path / f"{name}.{'csv' if form == 'csv' else 'parquet'}"
            (table.to_csv if form == "csv" else table.to_parquet)(given[name], index=False)
    if form == "on disk":
        monkeypatch.setattr(parquet, "LARGE_FILE", 10)
        monkeypatch.setattr(chunked, "_PARTITION_ROWS", 30)
    found = plan.transform(dd.from_pandas(main, 3) if form == "dask" else main, tables=given)
    assert_same_features(plan, found.compute() if form == "dask" else found, expected)


@pytest.mark.parametrize(
    ("lazy", "parts"), [(None, 0), (None, 4), (["lines", "past"], 2), (["orders", "people"], 1)]
)
def test_dask_tables_are_spread_by_entity_and_give_the_same(plan, lazy, parts):
    main, others = tables(6)
    main = main.set_axis(np.arange(len(main)) // 2)
    expected = plan.transform(main, tables=others)
    given = others | {name: dd.from_pandas(others[name], 3) for name in lazy or others}
    found = plan.transform(dd.from_pandas(main, parts) if parts else main, tables=given)
    found = found.compute() if parts else found
    assert found.index.equals(main.index)
    assert_same_features(plan, found, expected)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_sql_equals_transform(plan, dialect, request):
    run, (main, others) = request.getfixturevalue(f"on_{dialect}"), tables(7)
    if dialect == "bigquery":  # ZetaSQL joins by trying every pair of rows
        main = main[:6]
    if dialect == "spark":
        plan = shop_plan(EACH_WAY)
    for name, table in others.items():
        run("SELECT 1", table, f"our {name}")
    query = plan.to_sql("main rows", dialect, tables={name: f"our {name}" for name in others})
    found = run(query, main, "main rows").sort_values("row", ignore_index=True)
    assert list(found) == [*main, *plan.output_names()]
    assert_same_features(plan, found, plan.transform(main, tables=others))


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite", "postgres", "spark"])
def test_sql_and_exported_python_follow_the_calendar(dialect, request):
    texts = [text for text in WINDOWS if "visits" in text or "1M" in text or "last_of(past" in text]
    texts = [text for text in texts if "last=" not in text]
    if dialect == "spark":  # it takes minutes to plan them all, and this one has every kind of step
        texts = ['distinct_of(orders.amount, within="1M")']
    old = shop_plan(texts, horizon="1D", zone=ZONE, label_span="1M")
    run, (main, others) = request.getfixturevalue(f"on_{dialect}"), tables(7, 60, ZONE)
    plan = Formulas(old).fit(main.drop(columns="sales"), main["sales"], tables=others).plan_
    for name, table in others.items():
        run("SELECT 1", table, name)
    found = run(plan.to_sql("past", dialect), main, "past").sort_values("row", ignore_index=True)
    expected = plan.transform(main, tables=others)
    assert_same_features(plan, found, expected)
    assert_same_features(plan, run_exported(plan)["features"](main, others), expected)
    with pytest.raises(Exception, match="is stale"):
        run(plan.to_sql("past", dialect), main.assign(day=main["day"] + 400 * DAY), "past")


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite"])
def test_sql_for_windows_alone_equals_transform(plan, dialect, request):
    run, (main, others) = request.getfixturevalue(f"on_{dialect}"), tables(7)
    for name, table in others.items():
        run("SELECT 1", table, f"our {name}")
    engine = SqlEngine({name: f"our {name}" for name in others}, dialect)
    windows = {f"f{place}": parse(text) for place, text in enumerate(WINDOWS)}
    query = engine.formulas(windows, plan.links, SqlTable("main rows", plan.schema))
    found = run(query, main, "main rows").sort_values("row", ignore_index=True)
    assert list(found) == [*main, *windows]
    alone = shop_plan(WINDOWS)
    assert_same_features(alone, found[list(windows)], alone.transform(main, tables=others))


def test_in_sql_the_past_is_the_main_table_by_default(plan, on_duckdb):
    main, others = tables(7)
    for name, table in others.items():
        on_duckdb("SELECT 1", table, name)
    found = on_duckdb(plan.to_sql("past"), main, "past").sort_values("row", ignore_index=True)
    assert_same_features(plan, found, plan.transform(main, tables=others))


def test_snowflakes_sql_equals_transform_once_it_is_translated(plan, as_snowflake):
    main, others = tables(7)
    for name, table in others.items():
        as_snowflake("SELECT 1", table, name)
    found = as_snowflake(plan.to_sql("past", "snowflake"), main, "past").sort_values("row")
    assert list(found) == [*main, *plan.output_names()]
    assert_same_features(plan, found, plan.transform(main, tables=others))


def test_another_tables_columns_are_found_whatever_their_case_and_spacing(plan):
    main, others = tables(2, rows=16)
    respelt = {name: table.rename(columns="_{}".format) for name, table in others.items()}
    expected = plan.transform(main, tables=others)
    assert_same_features(plan, expected, plan.transform(main, tables=respelt))


def test_a_misspelt_table_is_named_at_export(plan):
    with pytest.warns(FeatwrightWarning, match="no table 'ordrs'.*Did you mean 'orders'"):
        plan.to_sql("main", tables={"ordrs": "shop.orders"})
    assert plan.to_sql("main", tables={"weather": "w"}) == plan.to_sql("main")
