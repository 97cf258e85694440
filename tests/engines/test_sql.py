from itertools import product

import numpy as np
import pandas as pd
import pytest
from plan.support import assert_same_features, make_plan, shops

from featwright import Operator
from featwright.errors import FeatwrightWarning, InputError

pytestmark = pytest.mark.filterwarnings("ignore:SQL cannot read every column")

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
