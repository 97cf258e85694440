"""Every operator that is asked for is searched, or named in a warning."""

import holidays
import numpy as np
import pandas as pd
import pytest
from search.planted import formulas, quick, ratio_table
from sklearn.tree import DecisionTreeRegressor

from featwright import FeatureSearch, FeatwrightWarning, Operator, RandomSearch
from featwright.data import Schema
from featwright.formulas import (
    OPERATORS,
    Target,
    choose,
    evaluate,
    fit_states,
    operator_names,
    parse,
)
from featwright.search.proposals.proposers import PROPOSERS

ROWS = 600
STUMP = DecisionTreeRegressor(max_depth=1)
POPULATIONS = {"Tokyo": 9.7, "London": 9.0, "Madrid": 3.3, "Paris": 2.1, "Oslo": 1.1, "Bern": 0.1}

# For each operator, a target that needs it, and a model that cannot make it for itself.
FOR_A_LINE = {
    "multiply": "a * b",
    "divide": "a / b",
    "abs_diff": "abs_diff(a, b)",
    "min": "min(a, b)",
    "max": "max(a, b)",
    "abs": "abs(signed)",
    "square": "square(signed)",
    "cube": "cube(signed)",
    "sqrt": "sqrt(wide)",
    "inverse": "inverse(a)",
    "power": "power(a, -2)",
    "log": "log(wide)",
    "exp": "exp(a)",
    "sin": "sin(signed)",
    "cos": "cos(signed)",
    "cycle_sin": "cycle_sin(wide, 24)",
    "cycle_cos": "cycle_cos(wide, 7)",
    "hinge": "hinge(a, 3)",
    "cell": "cell(a, 2)",
    "fill": "fill(gappy, 0)",
    "bin": "bin(a, 1.7, 2.2, 4.4)",
    "above": "a > b",
    "at_least": "a >= 2.5",
    "below": "a < 4",
    "at_most": "a <= b",
    "and": "p and q",
    "or": "p or q",
    "count": "count(shop)",
    "group_mean": "group_mean(a, shop)",
    "group_sum": "group_sum(a, shop)",
    "group_deviation": "group_deviation(price, shop)",
    "group_ratio": "group_ratio(price, shop)",
    "target_mean": "group_mean(price, shop)",
    **{name: f"{name}(start)" for name in ("month", "day", "day_of_year", "weekday", "hour")},
    **{name: f"{name}(start)" for name in ("time_of_day", "is_weekend", "is_rush_hour")},
    "is_missing": "is_missing(gappy)",
    "cross": 'colour == "red" and p',
    "first_word": 'first_word(model) == "Fiat"',
    "prefix": 'prefix(code, 2) == "0B"',
    "year": "year(start)",
    "date": "days_between(start, date(start))",
    "haversine": "haversine(latitude, longitude, 48.5, 2.5)",
    "bearing": "bearing(latitude, longitude, 48.5, 2.5)",
}
FOR_A_STUMP = {
    "add": "a + b > 6",
    "subtract": "a - b > 0",
    "mean": "mean(a, b) > 3",
    "one_hot": 'colour == "green"',
    "differs": 'colour != "green"',
    "not": "p and not q",
    "group_spread": "group_spread(swing, shop) > 2",
    "days_between": "days_between(start, end) > 5",
}
# `not p` alone says what p says.
COMPANIONS = {"not": ["and"]}


def table():
    rng = np.random.default_rng(0)
    # At least five rows each, since a search pools rarer keys.
    shop = rng.permutation(np.r_[np.arange(375) % 75, rng.integers(75, size=ROWS - 375)])
    start = pd.Timestamp("2021") + pd.to_timedelta(rng.integers(0, 1095 * 1440, ROWS), "min")
    serial = rng.integers(40, size=ROWS).astype(str)
    return pd.DataFrame(
        {
            "a": rng.uniform(1, 5, ROWS),
            "b": rng.uniform(1, 5, ROWS),
            "signed": rng.uniform(-3, 3, ROWS),
            "wide": rng.uniform(0.1, 100, ROWS),
            "gappy": np.where(rng.random(ROWS) < 0.3, np.nan, rng.integers(5, 8, ROWS)),
            "p": rng.random(ROWS) < 0.5,
            "q": rng.random(ROWS) < 0.5,
            "colour": rng.choice(["blue", "green", "red"], ROWS),
            "shop": [f"s{code}" for code in shop],
            "price": rng.uniform(10, 50, 75)[shop] + rng.normal(0, 3, ROWS),
            "swing": rng.normal(size=ROWS) * np.where(shop % 2, 8, 0.5),
            "model": rng.choice(["Audi ", "Fiat ", "Seat "], ROWS) + serial,
            "code": rng.choice(["0A", "0B", "1A", "1B"], ROWS) + serial,
            "start": start,
            "end": start + pd.to_timedelta(rng.integers(0, 240, ROWS), "h"),
            "latitude": rng.uniform(48, 49, ROWS),
            "longitude": rng.uniform(2, 3, ROWS),
        }
    )


def planted(text):
    """The columns that the formula reads and one of noise, and its values with a little noise."""
    X, formula = table(), parse(text)
    columns = Schema.infer(X).values(X)
    y = evaluate(formula, columns, fit_states([formula], columns, Target(np.zeros(ROWS))))
    rng = np.random.default_rng(1)
    X = X[[name for name in X if name in text.translate(str.maketrans("(),", "   ")).split()]]
    return X.assign(noise=rng.normal(size=ROWS)), y + rng.normal(0, 0.03 * y.std(), ROWS)


def used(search):
    return operator_names(feature.formula for feature in search.plan_.features)


def found_with(name, model, X, y):
    # `date` is also the name of its family.
    operators = [OPERATORS[name] if name == "date" else name, *COMPANIONS.get(name, ())]
    # A target that is a part of a date drifts with it, and would be split in time.
    split = "random" if name in ("year", "date") else "auto"
    search = FeatureSearch(model, operators=operators, drop=False, effort="quick", split=split)
    return used(search.fit(X, y))


def test_every_operator_has_a_case_below():
    apart = {"class_rate", "fact", "is_holiday", "is_local_holiday", "in_zone"}
    apart |= choose(["text"]).keys()  # in test_words.py
    assert {*FOR_A_LINE, *FOR_A_STUMP, *apart} == set(choose(["all"]))


def test_proposers_answer_only_for_operators_that_exist():
    assert {name for proposer in PROPOSERS for name in proposer.operators} <= set(OPERATORS)


@pytest.mark.filterwarnings("ignore::featwright.LeakWarning")
@pytest.mark.parametrize("name", [*FOR_A_LINE, *FOR_A_STUMP])
def test_a_planted_signal_is_found(name):
    X, y = planted((FOR_A_LINE | FOR_A_STUMP)[name])
    if name == "target_mean":
        X = X.drop(columns="price")
    if name == "date":
        X["start"] = pd.Timestamp("2021") + (X["start"] - pd.Timestamp("2021")) % pd.Timedelta("3D")
    assert name in found_with(name, "linear" if name in FOR_A_LINE else STUMP, X, y)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_class_rate_is_found(classes):
    X = table()[["shop", "a"]]
    y = (X["shop"].str[1:].astype(int) % classes).mask(X.index % 9 == 0, 0)
    assert found_with("class_rate", "tree", X, y) == {"class_rate"}


def test_a_fact_and_a_holiday_are_found():
    rng = np.random.default_rng(0)
    city = pd.Series(rng.choice(list(POPULATIONS), ROWS))
    y = (city.map(POPULATIONS) > 5) + rng.normal(0, 0.1, ROWS)
    assert found_with("fact", STUMP, pd.DataFrame({"city": city}), y) == {"fact"}
    free = list(holidays.country_holidays("FR", years=2023))
    days = pd.Series(rng.choice([*free * 10, *pd.date_range("2023", periods=365).date], ROWS))
    X = pd.DataFrame({"date": pd.to_datetime(days), "country": "France"})
    y = days.isin(free) + rng.normal(0, 0.1, ROWS)
    assert found_with("is_holiday", "linear", X, y) == {"is_holiday"}
    X["country"] = np.where(np.arange(ROWS) % 20, "France", "Belgium")
    assert found_with("is_holiday", "linear", X, y) == {"is_local_holiday"}


@pytest.mark.parametrize("strategy", ["auto", RandomSearch(2, 4)])
def test_a_category_that_is_no_place_gets_no_holidays(strategy):
    X = table()[["start", "colour", "a"]]
    with pytest.warns(FeatwrightWarning, match="Nothing could be tried with 'fact'"):
        FeatureSearch("linear", operators=["fact"], strategy=strategy).fit(X, table()["b"])


def test_an_hour_is_found_in_its_zone():
    X = table()[["start", "a"]]
    X["start"] = X["start"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    assert found_with("hour", "linear", X, X["start"].dt.hour + X["a"]) == {"hour", "in_zone"}


def test_an_operator_that_is_searched_on_request_needs_to_be_named():
    X, y = planted(FOR_A_LINE["bin"])
    assert "bin" not in used(quick("linear", operators=["all"]).fit(X, y))
    assert "bin" in used(quick("linear", operators=["all", "bin"]).fit(X, y))
    assert "bin" in used(quick("linear", operators=["unary"]).fit(X, y))


def test_smart_can_act_with_what_is_asked_for():
    X, y = planted(FOR_A_LINE["exp"])
    assert formulas(quick("linear", operators=["exp"], strategy="smart").fit(X, y)) == ["exp(a)"]


def scaled(x, factor):
    return x * factor


SCALED = Operator("scaled", scaled, ("number", "constant"))


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"operators": ["divide", "year", "place"]}, "'year', 'place' of"),
        ({"operators": ["divide", "fact"]}, "'fact' of"),
        ({"operators": ["all", SCALED]}, "'scaled' of"),
        ({"operators": ["/", "hinge"], "strategy": RandomSearch(1, 2)}, "'hinge' of"),
    ],
)
def test_what_cannot_be_searched_is_named(settings, named):
    with pytest.warns(FeatwrightWarning, match=f"Nothing could be tried with {named}"):
        quick(**settings).fit(*ratio_table())


@pytest.mark.filterwarnings("error::featwright.FeatwrightWarning")
@pytest.mark.parametrize(
    "settings",
    [
        {"operators": ["all"]},
        {"operators": ["logic", "add", "log"]},
        {"operators": [SCALED], "formulas": ["scaled(a, 2) / b"]},
    ],
)
def test_nothing_is_said_where_all_that_was_asked_for_was_tried(settings):
    assert quick(**settings).fit(*ratio_table()).result_.cautions == ()


def test_a_constant_column_of_text_is_no_operand():
    X, y = ratio_table()
    hypot = Operator("hypot", np.hypot, inputs=("number", "number"))
    search = quick(operators=["divide", hypot]).fit(X.assign(country="France"), y)
    assert "country" not in search.plan_.inputs and len(search.features_)
