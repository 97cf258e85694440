from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import pytest
from databases import DIALECTS
from engines.shop import plan_of
from plan import support
from plan.support import assert_same_features, shops

from featwright import Operator, Related
from featwright.errors import FeatwrightWarning, InputError

pytestmark = pytest.mark.filterwarnings("ignore:SQL cannot read every column")
# Small tables keep these tests short, so their rare keys must not be pooled.
make_plan = partial(support.make_plan, as_written=True)

AS_WRITTEN = pd.DataFrame(
    {
        "engine": ["1248 CC", "998 CC", "1498 CC"],
        "amount": ["1.250,5", "2.000", "3,5"],
        "sold": ["13/04/2024", "03/04/2024", "01/02/2023"],
    }
)


@pytest.fixture(scope="module")
def text_plan():
    return make_plan(AS_WRITTEN, ["engine + amount", "month(sold)"])


def test_columns_that_were_text_at_fit_work_once_typed(database, text_plan):
    actual = database(text_plan, text_plan.schema.typed(AS_WRITTEN))
    assert actual["f0"].tolist() == [2498.5, 2998.0, 1501.5]
    assert actual["f1"].tolist() == [4, 4, 2]


@pytest.mark.parametrize("column", AS_WRITTEN.columns)
def test_text_that_needs_a_reading_stops_the_query(database, text_plan, column):
    row = text_plan.schema.typed(AS_WRITTEN).assign(**{column: AS_WRITTEN[column]}).iloc[[1]]
    with pytest.raises(Exception, match=row[column].item()):
        database(text_plan, row)


def test_the_export_names_each_column_that_needs_a_type(text_plan):
    needs = "'engine' must be a number.*'amount' must be a number.*'sold' must be a date"
    with pytest.warns(FeatwrightWarning, match=needs):
        text_plan.to_sql("rows")


DAYS = pd.to_datetime(["2024-01-15", "2024-02-15 10:30:00"], format="ISO8601")
# A column's categories at fit, and the same ones in another type or spelling.
RETYPED = {
    "code": (["007", "012"], [7.0, 12.0]),
    "saved_code": (["007", "012"], ["7.0", "12"]),
    "grade": ([1.0, 2.5], ["1.00", "2.50"]),
    "flag": (["True", "False"], [True, False]),
    "day": (DAYS, DAYS),
    "iso_day": (DAYS, ["2024-01-15 00:00:00", "2024-02-15T10:30:00"]),
    "city": (["New York", "Oslo\vWest"], ["New\xa0York", "\u3000Oslo\vWest\xa0"]),
}


def test_categories_of_another_type_still_match(database, request):
    table, rows = (pd.DataFrame({n: each[at] for n, each in RETYPED.items()}) for at in (0, 1))
    formulas = [f"group_mean(x, {name})" for name in RETYPED]
    plan = make_plan(table.assign(x=[1.0, 3.0]), formulas, kinds=dict.fromkeys(RETYPED, "category"))
    assert (plan.transform(rows.assign(x=0.0), "new").to_numpy().T == [1, 3]).all()
    if "sqlite" in request.node.name:  # it holds a boolean as a number, and so does pandas then
        rows["flag"] = rows["flag"].astype(int)
    rows["x"] = 0.0
    assert_same_features(plan, database(plan, rows), plan.transform(rows, "new"))


@pytest.mark.parametrize("dialect", ["duckdb", "postgres"])
def test_the_labels_of_an_enum_are_text(dialect, request):
    run, labels = request.getfixturevalue(f"on_{dialect}"), ["1.0", "1.1", "1.10", "true", "beta"]
    table = pd.DataFrame({"version": labels, "x": [0.0, 1.0, 2.0, 3.0, 9.0]})
    plan = make_plan(table, ["group_mean(x, version)"], kinds={"version": "category"})
    declare = f"DROP TYPE IF EXISTS release; CREATE TYPE release AS ENUM {tuple(labels)}"
    copy = "CREATE TEMPORARY TABLE typed AS SELECT CAST(version AS release) AS version, x FROM rows"
    # The runner fetches rows: those of the first statement in PostgreSQL, and the last in DuckDB.
    run(f"SELECT 1; {declare}; {copy}; SELECT 1", table)
    found = run(plan.to_sql("typed", dialect, output="new"), table)
    assert found.iloc[:, 0].tolist() == table["x"].tolist()


@pytest.mark.parametrize("keys", [[0.0, 1.5], ["0", "other"]])
def test_a_negative_zero_is_the_key_zero(database, keys):
    table = pd.DataFrame({"key": keys, "x": [1.0, 3.0]})
    plan = make_plan(table, ["group_mean(x, key)"], kinds={"key": "category"})
    rows = pd.DataFrame({"key": [-0.0], "x": [0.0]})
    assert database(plan, rows).iloc[0, -1] == plan.transform(rows, "new").iloc[0, 0] == 1


def test_a_key_that_postgres_spells_with_an_exponent_stops_the_query(on_postgres):
    table = pd.DataFrame({"key": [1e15, 2.0], "x": [1.0, 3.0]})
    plan = make_plan(table, ["group_mean(x, key)"], kinds={"key": "category"})
    with pytest.raises(Exception, match="Column key must hold"):
        on_postgres(plan.to_sql("rows", "postgres"), table)


def test_a_postgres_real_is_the_number_that_a_client_is_sent(on_postgres):
    stored = pd.DataFrame({"rate": [0.1, 0.3, 0.7] * 4, "code": [1e6, 2.5e7, 0.1] * 4}, dtype="f4")
    sent = on_postgres("SELECT * FROM rows", stored)
    formulas = ["count(rate)", "rate > 0.1", "rate == 0.7", "count(code)"]
    plan = make_plan(sent, formulas, kinds={"rate": "number", "code": "category"})
    found = on_postgres(plan.to_sql("rows", "postgres"), stored)
    assert_same_features(plan, found, plan.transform(sent, "new"))


@pytest.mark.parametrize("stored", ["float32", "float64"])
def test_a_plan_of_32_bit_floats_runs_on_either_width(database, stored):
    table = pd.DataFrame({"rate": [0.1, 0.3, 0.7] * 4, "x": np.arange(12.0)}, dtype="float32")
    plan = make_plan(table, ["count(rate)", "rate > 0.1", "rate * x"], kinds={"rate": "number"})
    assert_same_features(plan, database(plan, table.astype(stored)), plan.transform(table, "new"))


def test_a_32_bit_category_that_was_widened_stops_the_query(database):
    table = pd.DataFrame({"rate": [0.1, 0.3, 0.7] * 4}, dtype="float32")
    plan = make_plan(table, ["count(rate)"], kinds={"rate": "category"})
    with pytest.raises(Exception, match="rate must hold numbers of up to 9 digits"):
        database(plan, table.astype(float))


def windows_of(formulas, main, other, time=None):
    related = [Related("other", other, on="key", time=time)]
    return plan_of(formulas, main, np.arange(len(main)) * 1.5, time=time, related=related)


def run_with_other(request, dialect, query, main, other):
    run = request.getfixturevalue(f"on_{dialect}")
    run("SELECT 1", other, "other")
    return run(query, main).sort_values("row", ignore_index=True)


# How each dialect makes a text that ignores case. SQLite and DuckDB keep that through a subquery.
IGNORING_CASE = {
    "duckdb": "{} COLLATE NOCASE",
    "sqlite": "{} COLLATE NOCASE",
    "postgres": "{} COLLATE pg_temp.any_case",
    "spark": "{} COLLATE UTF8_LCASE",
    "bigquery": "COLLATE({}, 'und:ci')",
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_collation_that_ignores_case_changes_nothing(dialect, request):
    keys = ["a", "A", "b", "NA", "Na"]
    main = pd.DataFrame({"key": keys * 6, "x": np.arange(30.0) ** 2, "row": range(30)})
    other = pd.DataFrame({"key": keys * 2 + ["a"], "kind": ["k", "K", "k"] * 3 + ["q", "Q"]})
    formulas = ["group_mean(x, key)", 'key == "a"', "capital_count(key)", "count_of(other)"]
    formulas += ["distinct_of(other.kind)", 'share_of(other, where=other.kind == "k")']
    plan = windows_of(formulas, main, other)
    query, ignoring = plan.to_sql("rows", dialect), IGNORING_CASE[dialect].format
    quote = "`{}`".format if dialect in ("spark", "bigquery") else '"{}"'.format
    rest = {"rows": f"x, {quote('row')}", "other": f"{ignoring('kind')} AS kind"}
    for table, columns in rest.items():
        collated = f"(SELECT {ignoring('key')} AS key, {columns} FROM {quote(table)})"
        assert f"{quote(table)} AS t" in query
        query = query.replace(f"{quote(table)} AS t", f"{collated} AS t")
    if dialect == "postgres":
        request.getfixturevalue("on_postgres")(
            "SELECT 1; CREATE COLLATION pg_temp.any_case "
            "(provider = icu, locale = 'und-u-ks-level2', deterministic = false)",
            main,
        )
    found = run_with_other(request, dialect, query, main, other)
    assert_same_features(plan, found, plan.transform(main, "new", tables={"other": other}))


@pytest.mark.parametrize("dialect", ["duckdb", "postgres", "spark"])
def test_a_date_is_the_same_key_as_its_midnight(dialect, request):
    main = pd.DataFrame({"key": pd.date_range("2024", periods=3), "row": range(3)})
    other = main[["key"]].iloc[[0, 0, 2]]
    query = windows_of(["count_of(other)"], main, other).to_sql("rows", dialect)
    name = "`other`" if dialect == "spark" else '"other"'
    query = query.replace(f"{name} AS t", f"(SELECT CAST(key AS DATE) AS key FROM {name}) AS t")
    assert run_with_other(request, dialect, query, main, other).iloc[:, -1].tolist() == [2, 0, 1]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_whole_number_is_one_key_however_it_is_spelt(dialect, request):
    main = pd.DataFrame({"key": ["7", "0", "70", "7.5"], "row": range(4)})
    other = pd.DataFrame({"key": ["7", "7", "0", "70", "7.5"]})
    plan = windows_of(["count_of(other)"], main, other)
    other = pd.DataFrame({"key": ["007", "7.00", "0.0", ".0", "70.0", "7.5", "7.50"]})
    found = run_with_other(request, dialect, plan.to_sql("rows", dialect), main, other)
    assert_same_features(plan, found, plan.transform(main, "new", tables={"other": other}))


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_lookup_whose_key_comes_to_repeat_stops_the_query(dialect, request):
    main = pd.DataFrame({"key": ["a", "b", "c"], "row": range(3)})
    other = pd.DataFrame({"key": ["a", "b", None, None], "score": [0.5, 1.5, 2.5, 3.5]})
    plan = windows_of(["value_of(other.score)"], main, other[:2])
    query = plan.to_sql("rows", dialect)
    found = run_with_other(request, dialect, query, main, other)
    assert_same_features(plan, found, plan.transform(main, "new", tables={"other": other}))
    with pytest.raises(Exception, match="key of other must hold each key only once, and has: b"):
        run_with_other(request, dialect, query, main, other.fillna("b"))


def test_a_key_that_is_an_input_of_the_model_too_is_named_apart(on_duckdb):
    table, y = shops(30)
    plan = make_plan(table, ["price / items"], y)
    found = on_duckdb(plan.to_sql("rows", output="numeric", keys=["order_id", "when"]), table)
    expected = plan.transform(table, "numeric")
    assert list(found) == ["order_id", "when_key", *expected]
    assert found["when_key"].tolist() == table["when"].tolist()
    np.testing.assert_allclose(found.iloc[:, 2:], expected, rtol=1e-9)


# The second does not exist on New York's clocks, and the third is there twice.
MOMENTS = pd.to_datetime(["2024-01-02 00:00", "2024-03-10 02:30", "2024-11-03 01:30"])
OF_MOMENTS = ["hour(at)", "weekday(at)", "date(at)", "days_between(at, iso)", "count(day)"]
OF_MOMENTS += ['in_zone(at, "Europe/London")', "time_of_day(iso)"]


@pytest.fixture(scope="module")
def moments():
    iso = ["2024-03-10T02:30:00", "2024-11-03T01:30:00-05:00", "2024-11-03 05:30:00Z"]
    table = pd.DataFrame({"at": MOMENTS, "day": MOMENTS, "iso": iso})
    return make_plan(table, OF_MOMENTS, kinds={"day": "category", "iso": "date"}), table


def test_the_time_zone_of_the_session_changes_nothing(database, moments):
    plan, table = moments
    assert_same_features(plan, database(plan, table), plan.transform(table, "new"))


@pytest.mark.parametrize("style", ["SQL, DMY", "German", "Postgres, MDY"])
@pytest.mark.parametrize("zone", [None, "UTC"])
def test_the_date_style_of_postgres_changes_nothing(on_postgres, moments, style, zone):
    plan, table = moments
    table = table.assign(at=MOMENTS.tz_localize(zone))
    on_postgres(f"SELECT 1; SET DateStyle = '{style}'", table)
    try:
        # The client reads few styles itself, so it is given JSON.
        query = f"SELECT TO_JSON(q) AS q FROM ({plan.to_sql('rows', 'postgres')}) AS q"
        found = pd.DataFrame(on_postgres(query, table)["q"].tolist())
    finally:
        on_postgres("SELECT 1; RESET DateStyle", table)
    assert_same_features(plan, found, plan.transform(table, "new"))


@pytest.mark.parametrize("column", ["at", "day"])
def test_an_instant_stops_spark_in_any_zone_but_utc(on_spark, moments, column):
    plan, table = moments
    table = table.assign(**{column: MOMENTS.tz_localize("UTC")})
    with pytest.raises(Exception, match="needs the time zone UTC"):
        on_spark(plan.to_sql("rows", "spark"), table, zone="Asia/Tokyo")


def many_keys(count):
    row = np.arange(count)
    table = pd.DataFrame({"shop": [f"é{n}" for n in row], "size": row * 7 % count / 4 - 3})
    table.loc[1, "shop"], table.loc[2, "size"] = None, np.nan
    table = table.assign(x=row / 7)
    formulas = ["group_mean(x, shop)", "group_mean(x, size)", "group_mean(x, shop, size)"]
    return make_plan(table, formulas, kinds={"shop": "category", "size": "number"}), table


def test_long_lookups_by_text_by_number_and_by_few_of_their_pairs(database):
    plan, table = many_keys(150)
    strays = table[:4].assign(shop=["!", "é1~", "😁", "é9"], size=[-9, 0.1, 1e9, -0.0])
    rows = pd.concat([table[:3], table[3::4], strays], ignore_index=True)
    assert_same_features(plan, database(plan, rows), plan.transform(rows, "new"))


def test_the_cost_that_postgres_expects_does_not_grow_with_a_lookup(on_postgres):
    """It compiles a query whose cost seems high, and every branch of a CASE adds to that."""
    costs = []
    for plan, table in map(many_keys, (100, 2000)):
        explained = on_postgres(f"EXPLAIN (FORMAT JSON) {plan.to_sql('rows', 'postgres')}", table)
        top = explained.iloc[0, 0][0]["Plan"]
        costs.append(top["Total Cost"] / top["Plan Rows"])
    assert costs[1] < 1.1 * costs[0]


@pytest.mark.parametrize("dialect", ["postgres", "spark"])
def test_an_engine_that_compiles_gets_no_branch_for_each_key_or_term(dialect):
    words = np.random.default_rng(0).integers(500, size=(200, 30))
    texts = pd.DataFrame({"text": [" ".join(f"w{n}" for n in row) for row in words]})
    for plan in (make_plan(texts, ["text_score(text)"], words[:, 0]), many_keys(2000)[0]):
        assert plan.to_sql("rows", dialect).count("WHEN") < 200


def test_a_twelve_hour_time_stops_the_query(database):
    table = pd.DataFrame({"seen": ["2024-03-05 01:30 PM", "2024-03-06 09:00 AM"]})
    with pytest.raises(Exception, match="01:30 PM"):
        database(make_plan(table, ["hour(seen)"]), table[:1])


def test_what_bigquery_and_snowflake_ask_for_in_their_manuals():
    table = pd.DataFrame({"a\\b": ["c\\d", "e\vf"], "seen": DAYS})
    plan = make_plan(table, ["time_of_day(seen)", "target_mean(`a\\b`)"], [1, 2])
    bigquery, snowflake = (plan.to_sql('sales."Old"', name) for name in ("bigquery", "snowflake"))
    assert "EXTRACT(MINUTE FROM" in bigquery
    assert r"t.`a\\b`" in bigquery
    assert r"'c\\d'" in bigquery
    assert 'CAST(t."SEEN" AS TIMESTAMP_NTZ)' in snowflake
    assert '"SALES"."Old"' in snowflake
    assert r"\v" not in snowflake


def test_a_query_that_is_too_long_for_bigquery_is_warned_of():
    table = pd.DataFrame({"key": [f"{n:0>2000}x" for n in range(600)], "x": np.arange(600) / 7})
    plan = make_plan(table, ["group_mean(x, key)"], kinds={"key": "category"})
    with pytest.warns(FeatwrightWarning, match=r"1,024K. group_mean\(x, key\) alone holds 600"):
        plan.to_sql("rows", "bigquery")


def test_a_long_lookup_and_a_long_sum(database):
    keys = [f"{stem}{n}" for stem in ("a", "B", "é", "_", "😀") for n in range(130)]
    table = pd.DataFrame({"key": keys, "x": np.arange(650) / 7})
    formulas = ["group_mean(x, key)", " + ".join(f"{n} * x" for n in range(10))]
    plan = make_plan(table, formulas, kinds={"key": "category"})
    rows = pd.DataFrame({"key": [*keys[::5], "!", "a1~", "😁", None], "x": 1.5})
    assert_same_features(plan, database(plan, rows), plan.transform(rows, "new"))


def test_a_lookup_by_two_keys_with_blanks_and_unseen_pairs(database):
    shops, sizes = ["a", "b", None, *"cdefghijklmnopqrstuvwxyzé!"], [1.0, 2.5, None]
    rows = pd.DataFrame(product(shops, sizes), columns=["shop", "size"]).assign(x=lambda t: t.index)
    formulas = ["group_mean(x, shop, size)", "count(size, shop)", "group_sum(x, shop, size)"]
    plan = make_plan(rows[:-5].drop(index=4), formulas, kinds={"shop": "category"})
    assert_same_features(plan, database(plan, rows), plan.transform(rows, "new"))


@pytest.mark.parametrize("count", [3, 300])
def test_a_lookup_by_text_with_blank_unseen_and_awkward_keys(database, count):
    shops = [None, "it's", "{x}", "É", "é", *(f"shop {number}" for number in range(count))]
    rows = pd.DataFrame(product([*shops, "unseen"], "abc"), columns=["shop", "size"])
    rows["x"] = rows.index**2
    formulas = ["group_mean(x, shop)", "group_mean(x, size, shop)", "group_sum(x, shop, size)"]
    plan = make_plan(rows[:-3], formulas, kinds={"shop": "category"})
    assert_same_features(plan, database(plan, rows), plan.transform(rows, "new"))


def test_the_query_grows_in_line_with_the_formula():
    table = pd.DataFrame({"x": [1.5, 2.5]})
    short, long = (make_plan(table, ["sqrt(" * n + "x" + ")" * n]).to_sql("t") for n in (5, 50))
    assert len(long) < 12 * len(short)


def test_no_features_is_the_table_itself(on_duckdb):
    table, _ = shops(30)
    assert list(on_duckdb(make_plan(table, []).to_sql("rows"), table)) == list(table)


def test_sqlite_does_not_take_an_absent_column_for_text(on_sqlite):
    table, _ = shops(30)
    query = make_plan(table, ["count(shop)"]).to_sql("rows", "sqlite")
    with pytest.raises(Exception, match="no such column"):
        on_sqlite(query, table.drop(columns="shop"))


def test_a_column_that_is_named_like_a_step_is_refused():
    plan = make_plan(pd.DataFrame({"x": [1.5, 2.5], "_fw1": [3.5, 4.5]}), ["sqrt(x)"])
    with pytest.raises(InputError, match="so does the column '_fw1'"):
        plan.to_sql("rows")


def test_dots_divide_a_schema_from_its_table():
    plan = make_plan(shops(30)[0], [])
    assert plan.to_sql('sales."a.b"', "postgres").endswith('FROM "sales"."a.b" AS t')


@pytest.mark.parametrize(
    ("sql", "dialect", "message"),
    [
        (None, "duckdb", "'twice' has no SQL"),
        ("{0} +", "duckdb", "SQL of operator 'twice' cannot be written"),
        ("{0} + {1}", "duckdb", "SQL of operator 'twice' cannot be written"),
        ("2 * {0}", "duckbd", "Did you mean 'duckdb'"),
    ],
)
def test_errors(sql, dialect, message):
    twice = Operator("twice", lambda x: 2 * x, sql=sql)
    plan = make_plan(shops(30)[0], ["twice(price)"], operators=[twice])
    with pytest.raises(InputError, match=message):
        plan.to_sql("rows", dialect)
