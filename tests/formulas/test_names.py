import duckdb
import numpy as np
import pandas as pd
import pytest

from featwright.formulas import (
    Column,
    abbreviated,
    call,
    describe,
    parse,
    suggest_name,
    unique_names,
)

COLUMNS = ["a,b", "a:b", "size [m²]", '"x" <y>', "{z}", "Цена", "цена", "2nd", "%", "年齢" * 30]
NAMES = unique_names(
    (suggest_name(call("divide", Column(c), Column("n"))) for c in COLUMNS), COLUMNS
)
TABLE = pd.DataFrame(np.random.default_rng(0).random((30, len(NAMES))), columns=NAMES)


def test_names_are_readable_and_unique():
    assert NAMES[:-1] == [
        *("a_b_per_n", "a_b_per_n_2", "size_per_n", "x_y_per_n", "z_per_n", "цена_per_n"),
        *("цена_per_n_2", "f_2nd_per_n", "column_per_n"),
    ]
    assert len(NAMES[-1].encode()) <= 63


@pytest.mark.parametrize(("library", "model"), [("lightgbm", "LGBM"), ("xgboost", "XGB")])
def test_models_accept_the_names(library, model):
    regressor = getattr(pytest.importorskip(library), f"{model}Regressor")
    fitted = regressor(n_estimators=1, n_jobs=1).fit(TABLE, TABLE.iloc[:, 0])
    assert list(fitted.feature_names_in_) == NAMES


def test_sql_accepts_the_names_without_quotes():
    assert duckdb.from_df(TABLE).select(", ".join(NAMES)).columns == NAMES


def test_fitting_again_on_the_output_takes_new_names():
    name = suggest_name(parse("weight / height"))
    assert unique_names([name, name], ["Weight Per Height"]) == [f"{name}_2", f"{name}_3"]


WATER, CEMENT, SLAG = (
    f"`{name} (component {number})(kg in a m^3 mixture)`"
    for number, name in enumerate(["Water ", "Cement", "Blast Furnace Slag"])
)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("a / b + c", "a_per_b_plus_c"),
        ("a / (b + c)", "a_per_sum_b_c"),
        ("a / (2 * b * c)", "a_per_product_b_c"),
        ("a / (b / c)", "a_per_ratio_b_per_c"),
        ("square(a - b)", "diff_a_b_squared"),
        ("(a + b - c) / d", "net_a_plus_b_minus_c_per_d"),
        ("a - 0.5 * b", "weighted_sum_a_b"),
        ("a - 0.5 * b + 3 * c - d", "weighted_sum_a_etc"),
        ("2 * a", "scaled_a"),
        ("date(t)", "t_date"),
        ("`Temp (in)` - `Temp (out)`", "temp_in_minus_temp_out"),
        ("haversine(pickup_lat, pickup_lon, dropoff_lat, dropoff_lon)", "km_pickup_to_dropoff"),
        ("haversine(lat, long, -33.9, 151.2)", "km_location_to_landmark"),
        (f"{WATER} / {CEMENT}", "water_per_cement"),
        (
            f"({CEMENT} + 0.4 * {SLAG} - {WATER}) * log(curing_days)",
            "cement_etc_times_log_curing_days",
        ),
        (
            "`Plasma glucose level two hours into the test` / `Serum insulin at two hours`",
            "plasma_glucose_level_two_per_serum_insulin_at_two",
        ),
    ],
    ids=lambda value: value[:30],
)
def test_a_name_says_what_the_formula_does(text, name):
    assert suggest_name(parse(text)) == name


def test_a_long_remark_is_left_out_unless_it_tells_two_columns_apart():
    assert describe(parse(f"{WATER} / `Age (day)`")) == "The value of Water divided by Age (day)."
    formula, others = parse("log(`Temp (in the kitchen)`)"), ["Temp (outside)"]
    assert (suggest_name(formula), describe(formula)) == ("log_temp", "The logarithm of Temp.")
    assert suggest_name(formula, others) == "log_temp_in_the_kitchen"
    assert describe(formula, others) == "The logarithm of Temp (in the kitchen)."


def test_a_part_that_has_a_name_goes_by_it():
    bmi = parse("weight / square(height)")
    short = abbreviated(call("log", bmi), {bmi: "bmi"})
    assert (suggest_name(short), describe(short)) == ("log_bmi", "The logarithm of bmi.")
    assert abbreviated(bmi, {bmi: "bmi"}) == bmi
