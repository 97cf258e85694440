import numpy as np
import pandas as pd
import pytest
from plan.support import assert_same_features, make_plan, shops

from featwright import Operator
from featwright.errors import InputError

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


def test_a_long_lookup_and_a_long_sum(database):
    keys = [f"{stem}{n}" for stem in ("a", "B", "é", "_", "😀") for n in range(130)]
    table = pd.DataFrame({"key": keys, "x": np.arange(650) / 7})
    formulas = ["group_mean(x, key)", " + ".join(f"{n} * x" for n in range(10))]
    plan = make_plan(table, formulas, kinds={"key": "category"})
    rows = pd.DataFrame({"key": [*keys[::5], "!", "a1~", "😁", None], "x": 1.5})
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
