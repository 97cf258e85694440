"""Each feature earns its place, by what the score loses without it."""

import numpy as np
import pandas as pd
import pytest
from search.planted import formulas, quick, ratio_table, shop_table
from sklearn.neighbors import KNeighborsRegressor

from featwright import FeatureSearch
from featwright.api.preparation import prepare
from featwright.api.settings import Settings
from featwright.formulas import parse
from featwright.search.monitor import Monitor
from featwright.search.scorer import FeatureSet
from featwright.search.selection import Selection


def many_products(rows=1500, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 17))).add_prefix("x")
    helpful = [f"square(x{number})" for number in range(11)]
    y = np.square(X.iloc[:, :11]).sum(axis=1) + rng.normal(size=rows)
    return X, y, helpful


def test_helpful_formulas_stay_and_at_most_one_useless_one_in_twenty():
    useless, lucky = [f"x{number} * x16" for number in range(11, 16)], []
    for seed in range(12):
        X, y, helpful = many_products(seed=seed)
        found = formulas(quick("linear", formulas=useless + helpful, operators=[]).fit(X, y))
        assert set(helpful) <= set(found)
        lucky += set(useless) & set(found)
    assert len(lucky) <= 12 * len(useless) / 20


def test_one_bad_formula_does_not_sink_a_good_one():
    X, y = ratio_table(600, noise=0.05)
    # Unscaled, a huge feature is all that nearest neighbours can see.
    given = ["1000 * n0 * n1", "10 * a / b", "1000 * n1 / n0"]
    search = quick(KNeighborsRegressor(), formulas=given, operators=[], drop=False).fit(X, y)
    assert formulas(search) == ["10 * a / b"]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("model", ["lightgbm", "linear"])
def test_a_single_place_goes_to_the_planted_feature(model, seed):
    X, y = ratio_table(800, noise_columns=6, seed=seed, noise=0.1)
    search = quick(model, max_features=1, validate=False).fit(X, y)
    assert formulas(search) in (["a / b"], ["b / a"])


def test_of_two_twins_one_stays():
    X, y = ratio_table(600)
    given = ["a / b", "0.01 * a / b", "a / b + 1"]
    assert len(quick("linear", formulas=given, operators=[]).fit(X, y).features_) == 1


def test_features_are_ranked_by_what_the_score_loses_and_not_by_importance():
    X, _ = ratio_table(1500, noise_columns=4)
    rng = np.random.default_rng(0)
    # The model leans most on the stand-in for `n0`, and could do as well without it.
    y = 6 * X["n0"] + 3 * np.sign(X["a"] - X["b"]) + rng.normal(0, 0.3, 1500)
    search = FeatureSearch(formulas=["square(n0)", "a - b"], operators=[], drop=False).fit(X, y)
    assert formulas(search)[0] == "a - b"
    assert search.features_["search_gain"].is_monotonic_decreasing


def test_a_feature_gets_no_credit_for_what_dropping_columns_gained():
    X, _ = ratio_table(400, noise_columns=12)
    y = X["a"] + np.random.default_rng(0).normal(0, 0.1, 400)
    settings = Settings(**quick(KNeighborsRegressor()).get_params(deep=False))
    selection = Selection(prepare(settings, X, y, None, None).problem, Monitor())
    selection.drop()
    bare = selection.best
    assert bare.feature_set.dropped
    (worse,) = selection.attempt([FeatureSet((parse("0.1 * n0 * n2"),), bare.feature_set.dropped)])
    # Close enough that the reward for being readable would have made up for it.
    assert 0 < selection.error_cut(bare) - selection.error_cut(worse) < 0.01
    assert not selection.consider([worse])


def test_trees_keep_no_rescaling_of_a_column_that_they_have():
    X, y = ratio_table(600)
    settings = Settings(**quick().get_params(deep=False))
    selection = Selection(prepare(settings, X, y, None, None).problem, Monitor())
    (selection.best,) = selection.attempt([FeatureSet((parse("2020 - b"),))])
    selection.score = lambda trial: len(trial.feature_set.features) - 2.0  # as if by luck
    selection.prune()
    assert not selection.best.feature_set.features


@pytest.mark.parametrize(("weight", "is_found"), [(0, True), (0.02, False)])
def test_a_count_less_a_duration_is_tried_only_if_readability_has_no_weight(weight, is_found):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(1, 60, (800, 2)), columns=["num_calls", "duration_minutes"])
    y = X["num_calls"] - X["duration_minutes"] + rng.normal(size=800)
    search = FeatureSearch("tree", effort="quick", operators=["subtract"], interpretability=weight)
    assert bool(formulas(search.fit(X, y))) is is_found


@pytest.mark.parametrize(
    ("formula", "shops", "repeats"),
    [
        ("target_mean(shop)", 12, True),
        ("group_deviation(x, shop)", 12, True),
        ("2020 - x", 12, True),
        ("group_spread(x, shop) * x", 12, False),
        ("target_mean(shop)", 60, False),  # a model has dummies for only 30
    ],
)
def test_a_line_gets_no_feature_that_is_a_sum_of_its_columns(formula, shops, repeats):
    settings = Settings(**quick("linear").get_params(deep=False))
    problem = prepare(settings, *shop_table(shops=shops)).problem
    selection = Selection(problem, Monitor())
    selection.add([parse(formula)], each=True)
    assert (len(selection.findings().trials) == 1) is repeats


def test_arithmetic_on_columns_without_names_is_judged_by_its_length():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(1, 14, (4000, 5)), columns=["C1", "C2", "C3", "C4", "C5"])
    y = 5 - X.nunique(axis=1).clip(3)
    search = FeatureSearch("forest", task="classification", validate=False, output="new")
    assert all("abs_diff" in formula for formula in search.fit(X, y).features_["formula"][:3])
