"""What rows are grouped by, and which forms a candidate takes, as a table's owner would want."""

import numpy as np
import pandas as pd
import pytest
from search.planted import formulas

from featwright import FeatureSearch
from featwright.api.preparation import prepare
from featwright.api.settings import Settings
from featwright.formulas import Column, parse
from featwright.search.monitor import Monitor
from featwright.search.screening.cache import FormulaCache
from featwright.search.screening.operands import (
    _possible_parts,
    are_flat,
    date_parts,
    divides_by_noise,
)

ROWS = 1200


@pytest.fixture(scope="module")
def cache():
    rng = np.random.default_rng(0)
    letters = list("ABCDE")
    names = [first + "".join(rng.choice(list("aeilnrst"), 5)) for first in letters * 12]
    X = pd.DataFrame(
        {
            "agent": rng.choice(names, ROWS),
            "cabin": rng.choice([f"{deck}{n}" for deck in letters for n in range(12)], ROWS),
            "loan_amount": rng.choice(np.arange(1, 40) * 1000, ROWS),
            "issued": rng.choice(pd.date_range("2020", periods=30, freq="MS"), ROWS),
            "paid": rng.choice(pd.date_range("2020", periods=400), ROWS),
        }
    )
    X["fare"] = X["cabin"].str[0].map(letters.index) + rng.uniform(size=ROWS)
    settings = Settings(**FeatureSearch().get_params(deep=False))
    return FormulaCache(prepare(settings, X, rng.normal(size=ROWS), None, None).problem, Monitor())


def test_only_a_code_has_a_prefix_and_an_amount_is_no_key(cache):
    assert set(map(str, _possible_parts(cache))) == {
        *("agent", "cabin", "prefix(cabin, 1)", "month(issued)"),
        *("hour(paid)", "weekday(paid)", "month(paid)"),
    }


def test_a_date_that_stands_for_its_month_has_no_weekday(cache):
    parts = date_parts(cache, Column("issued"), ["year", "weekday", "day", "is_weekend"])
    assert list(map(str, parts)) == ["year(issued)"]


def test_a_mean_by_groups_that_do_not_differ_only_numbers_them(cache):
    assert are_flat(cache, parse("fare"), parse("agent"))
    assert not are_flat(cache, parse("fare"), parse("cabin"))


def test_a_number_is_a_key_only_where_a_curve_will_not_do():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"q": rng.integers(40, size=ROWS), "r": rng.integers(40, size=ROWS)})
    y = np.square(X["q"] / 20) + rng.normal(size=40)[X["r"]] + rng.normal(0, 0.3, ROWS)
    found = formulas(FeatureSearch("linear", effort="quick").fit(X, y))
    assert "target_mean(r)" in found and "target_mean(q)" not in found


def test_a_linear_model_gets_the_cycle_of_an_hour_and_none_of_a_class():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"hour": rng.integers(24, size=ROWS), "band": rng.integers(1, 8, ROWS)})
    y = np.cos(X["hour"] * np.pi / 12) + np.cos(X["band"] * np.pi / 3.5) + rng.normal(0, 0.3, ROWS)
    search = FeatureSearch("linear", effort="quick", operators=["cycle_sin", "cycle_cos"])
    assert formulas(search.fit(X, y)) == ["cycle_cos(hour, 24)"]


def test_a_divisor_that_rounding_keeps_from_zero_is_noticed(cache):
    assert divides_by_noise(cache, parse("fare / (0.1 * 3 * fare - 0.3 * fare + hinge(fare, 1))"))
    assert not divides_by_noise(cache, parse("fare / hinge(fare, 1)"))


def test_a_ratio_is_defined_for_the_newest_customers():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.uniform(1, 9, ROWS), "tenure": rng.poisson(4, ROWS) // 2})
    y = X["x"] / (X["tenure"] + 1) + rng.normal(0, 0.05, ROWS)
    search = FeatureSearch("linear", effort="quick", max_features=1).fit(X, y)
    assert formulas(search) == ["x / (tenure + 1)"]
    assert search.plan_.transform(X, "new").notna().all(axis=None)
