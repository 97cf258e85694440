"""Every operator, on awkward rows, through every way of applying a plan."""

from dataclasses import replace
from datetime import timedelta, timezone

import numpy as np
import pandas as pd
import pytest
import sqlglot
from plan.support import assert_same_features, make_plan, run_exported

from featwright.api.plan import Plan
from featwright.formulas import OPERATORS, Column, Constant, Lookup, Operator, Slot, call, calls

pytestmark = pytest.mark.filterwarnings("ignore:.* has no calendar of holidays")

HOSTILE = "a\"b`c'); DROP TABLE rows; --\\\n{0} цена"
TABLE = 'my "rows"; --'
SHOPS = [
    "north",
    "O'Hara; --",
    'a\\b "c"',
    "Ünï ${env:HOME}",
    "NA",
    "two words\nhere",
    "{0} %s",
    None,
]
NUMBERS = [0.0, 1.0, -1.0, 2.0, 2.5, -7.25, 0.1, 1e-12, 1e20, -1e20, 1e200, 800.0, -800.0, np.nan]
MOMENTS = [
    *("2024-02-29 08:15:00", "2023-12-31 23:59:59.5", "1969-07-20 20:17:40", "1970-01-01"),
    *("2024-01-01 17:00:00", "2024-06-08 09:00:00", "1899-03-01 19:00:00", "2100-12-31", None),
]


def table(rows, seed, shops):
    random = np.random.default_rng(seed)

    def draw(cells, dtype=object):
        return pd.Series([cells[i] for i in random.permutation(rows) % len(cells)], dtype=dtype)

    moments = [pd.Timestamp(moment) for moment in MOMENTS]
    return pd.DataFrame(
        {
            "x": draw(NUMBERS, float),
            "y": draw(NUMBERS, float),
            "mild": draw([-3.5, 0.0, 1.0, 12.0, 48.85, 90.0, np.nan], float),
            "i": draw([0, 1, 2, 7, -3, 4_000_000_000, None], "Int64"),
            "j": draw([0, 2, 3, 4_000_000_000], "int64"),
            "flag": draw([True, False, None], "boolean"),
            "answer": draw(["yes", "No", None]),
            "shop": draw(shops),
            "zip": draw(["00123", "04500", "10115", None]),
            "store_id": draw([1, 2, 30, 12_000_000, None], float),
            "grade": draw([1.0, 2.5, 12_000_000.0, None], float),
            "sku": draw([f"{stem}{n}" for stem in ("a", "B", "é", "_") for n in range(25)]),
            "start": draw(moments, "datetime64[us]"),
            "end": draw(moments, "datetime64[us]"),
            "zoned": draw(moments[:6], "datetime64[us]").dt.tz_localize(
                timezone(timedelta(hours=2))
            ),
            "iso": draw(["2024-03-01", "2024-03-02T23:30:00-05:00", "2024-03-04 10:00:00", None]),
            "blank": np.nan,
            HOSTILE: draw([1.0, 4.0, np.nan], float),
        }
    )


def cubic(x):
    return x**3 - x


OWN = [
    Operator("cubic", cubic, sql="{0} * {0} * {0} - {0}"),
    replace(OPERATORS["fact"], fit=lambda *_: Lookup((np.array(SHOPS[:2], object),), np.ones(2))),
    replace(
        OPERATORS["is_holiday"], fit=lambda *_: {"first": 0, "last": 20_000, "days": [0, 19_723]}
    ),
    replace(
        OPERATORS["is_local_holiday"],
        fit=lambda *_: [
            {"places": list(SHOPS[:1]), "first": 0, "last": 20_000, "days": [0, 19_723]},
            {"places": list(SHOPS[1:-1]), "first": 9, "last": 20_000, "days": []},
        ],
    ),
]
# Two ways to fill each kind of input, as (first input, later inputs).
FILLINGS = {
    Slot.NUMBER: [("x", "y"), ("i", "j")],
    Slot.CONDITION: [("flag", "answer"), ("answer", "answer")],
    Slot.KEY: [("shop", "zip"), ("store_id", "flag")],
    Slot.DATE: [("start", "end"), ("zoned", "iso")],
    Slot.TEXT: [("shop", "shop"), ("store_id", "store_id")],
    Slot.ANY: [("x", "x"), ("shop", "shop")],
    Slot.CONSTANT: [(2.0, 2.0), (-1.5, -1.5)],
    Slot.LITERAL: [(SHOPS[1], SHOPS[1]), (1.0, 1.0)],
}
# The sine of 1e20 is noise that differs from one maths library to the next.
PERIODIC = {"sin", "cos", "cycle_sin", "cycle_cos", "haversine", "bearing"}
MORE = [
    *("1 / (x * y)", "100000 * 100000 * i", "1 / 3 * j", "x - -2", "x ^ 0", "x ^ 20", "x ^ -0.5"),
    *("min(x, y, 1)", "max(i, blank, x)", "mean(x, blank, 2)", "bin(x, -1, 0.1, 2)"),
    *("count(sku)", "target_mean(sku, flag)", "group_mean(mild, shop, zip, store_id)"),
    *("count(x)", "count(blank)", "count(grade)", "count(cross(shop, bin(mild, 0)))"),
    *("target_mean(month(start))", "zip == 10115", 'store_id == "30"', 'answer == "yes"'),
    *('shop == ""', 'shop == "Ünï ${env:HOME}"', "cross(x, shop)", "cross(zip, grade)"),
    *("haversine(mild, j, 48.85, 2.35)", "bearing(mild, 0, 48.85, 2.35)", "cycle_sin(mild, 0)"),
    *("days_between(date(start), end)", "log(sqrt(x) + group_ratio(i, shop))", "mild"),
    f"cubic({Column(HOSTILE)})",
]


WRITTEN = {
    "in_zone": ('in_zone(start, "America/New_York")', 'hour(in_zone(iso, "-03:30"))'),
    "effect_curve": (
        "effect_curve(x, 0.5, -1, -2, 0.1, 3, 800, -4)",
        "effect_curve(i, -1, 2, 7)",
    ),
    "effect_table": (
        str(call("effect_table", Column("shop"), -1, 2, SHOPS[1], 3, SHOPS[2], 3, "north", -4)),
        "effect_table(store_id, 1, 0, 30, 2, 12000000, -3)",
        "effect_table(answer, 1, 0, 0, 2, 1, -3)",
    ),
    "likeliest_class": (
        str(call("likeliest_class", SHOPS[1], Column("x"), "b", Column("y"), "c", Column("mild"))),
    ),
}


def examples(operator):
    if operator.name in WRITTEN:
        yield from WRITTEN[operator.name]
        return
    for way in range(2):
        args, slots = [], operator.slots(len(operator.inputs) + min(operator.repeats, 1))
        for position, slot in enumerate(slots):
            filling = FILLINGS[slot][way][slot in slots[:position]]
            if operator.name in PERIODIC and filling in ("x", "i", "y", "j"):
                filling = "mild" if filling in ("x", "i") else HOSTILE
            args.append(Constant(filling) if slot.is_constant else Column(filling))
        if operator.name not in ("fact", "is_local_holiday") or way == 0:
            yield str(call(operator, *args))


@pytest.fixture(scope="module")
def plan():
    formulas = [text for operator in OPERATORS.values() for text in examples(operator)] + MORE
    fitted = make_plan(
        table(300, 0, SHOPS),
        formulas,
        np.arange(300) % 3,
        classes=(SHOPS[1], "1", "other"),
        kinds={"answer": "boolean", "grade": "category", "sku": "category"},
        operators=OWN,
        as_written=True,
    )
    first = replace(fitted.features[0], bounds=(-0.1, 2.0))
    return replace(fitted, features=(first, *fitted.features[1:]))


@pytest.fixture(scope="module")
def rows():
    new = table(120, 1, [*SHOPS, "unseen", " north\t", "n/a", ""])
    new["sku"] = new["sku"].mask(new.index % 9 == 0, new["sku"] + "~")
    new.loc[:5, "zip"] = ["123", "4500", "x1", "99999", "", "123456"]
    new.loc[:2, "x"] = [np.inf, -np.inf, 3.0]
    new.loc[3, "store_id"] = 77
    return new.assign(extra=range(len(new)))


@pytest.fixture(scope="module")
def expected(plan, rows):
    return plan.transform(rows, "new")


def test_the_plan_uses_every_operator(plan, expected):
    used = {part.operator.name for feature in plan.features for part in calls(feature.formula)}
    assert used >= set(OPERATORS)
    blank = [str(f.formula) for f in plan.features if expected[f.name].isna().all()]
    assert blank == ["year_in(shop)", "year_in(store_id)", "cycle_sin(mild, 0)"]


def test_saved(plan, rows, expected, tmp_path):
    plan.save(tmp_path / "plan.json")
    loaded = Plan.load(tmp_path / "plan.json", operators=OWN[:1])
    pd.testing.assert_frame_equal(loaded.transform(rows, "new"), expected, check_exact=True)


def test_one_row_at_a_time(plan, rows, expected):
    actual = pd.DataFrame([plan.transform_row(row, "new") for row in rows.to_dict("records")])
    assert_same_features(plan, actual, expected)


def test_exported_python(plan, rows, expected):
    actual = run_exported(plan)["features"](rows)
    pd.testing.assert_frame_equal(actual, expected, check_exact=True)


def test_sql(database, plan, rows, expected, request):
    if "bigquery" in request.node.name:  # ZetaSQL takes a third of a second for each row
        rows, expected = rows[:40], expected[:40]
    actual = database(plan, rows, TABLE)
    assert list(actual.columns) == [*rows.columns, *expected.columns]
    assert actual["extra"].tolist() == rows["extra"].tolist()
    assert_same_features(plan, actual, expected)


def test_snowflakes_sql_once_it_is_translated(as_snowflake, plan, rows, expected):
    assert_same_features(plan, as_snowflake(plan.to_sql("rows", "snowflake"), rows), expected)


def test_sql_for_snowflake_is_one_select_with_no_function_of_duckdb(plan):
    (query,) = sqlglot.parse(plan.to_sql(TABLE, "snowflake"), read="snowflake")
    assert [name.lower() for name in query.named_selects] == ["*", *plan.output_names("new")]
    unknown = {node.name for node in query.find_all(sqlglot.exp.Anonymous)}
    assert unknown <= {"SYSTEM$TYPEOF"}
