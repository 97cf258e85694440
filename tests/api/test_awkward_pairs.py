"""Settings that are harmless alone and awkward together."""

import numpy as np
import pandas as pd
import pytest
from search.planted import formulas, quick, ratio_table
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer, mean_absolute_error, r2_score
from sklearn.model_selection import KFold, LeaveOneGroupOut, PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from featwright import FeatwrightError, FeatwrightWarning

X, Y = ratio_table(240, noise=0.05)
ROW = np.arange(len(X))
WEIGHTS = 1.0 + ROW % 3


def test_a_hold_out_of_one_group_or_one_moment_is_joined_by_more():
    by_group = quick("linear", cv=LeaveOneGroupOut()).fit(X, Y, groups=ROW % 5)
    by_year = quick("linear", time="year").fit(X.assign(year=2000 + ROW % 5), Y)
    for search in (by_group, by_year):
        assert search.validation_.kept
        assert np.isfinite(search.validation_.low)


def test_the_earliest_fold_may_be_too_short_to_search():
    table = X.assign(year=2000 + ROW % 5)
    search = quick("linear", time="year", effort="normal", max_features=0, drop=False)
    assert search.fit(table, Y).validation_.rows == 3 * 48


@pytest.mark.parametrize("wrap", [make_pipeline, TransformedTargetRegressor])
def test_weights_reach_a_nested_model(wrap):
    model = wrap(make_pipeline(StandardScaler(), Ridge()))
    assert "a / b" in formulas(quick(model).fit(X, Y, sample_weight=WEIGHTS))


def test_a_scorer_may_take_no_weights():
    search = quick("linear", scoring=lambda model, X, y: r2_score(y, model.predict(X)))
    with pytest.warns(FeatwrightWarning, match="takes no sample weights"):
        assert "a / b" in formulas(search.fit(X, Y, sample_weight=WEIGHTS))


@pytest.mark.parametrize(
    ("scoring", "levels", "classes"),
    [("accuracy", 12, 12), (make_scorer(mean_absolute_error, greater_is_better=False), 5, 0)],
)
def test_the_task_follows_the_scoring(scoring, levels, classes):
    search = quick("tree", scoring=scoring, max_features=0).fit(X, pd.qcut(Y, levels, labels=False))
    assert len(search.result_.classes) == classes


def test_the_columns_of_an_array_go_by_position():
    search = quick("linear", exclude=[1], drop=[2], columns={3: {"kind": "id"}})
    search.fit(X.to_numpy(), Y)
    assert not any("x1" in formula for formula in formulas(search))
    assert search.columns_["kind"][3] == "id"


def test_a_known_formula_wins_against_itself_in_other_units():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"Weight": rng.uniform(110, 260, 400), "Height": rng.uniform(58, 78, 400)})
    y = 703 * table["Weight"] / table["Height"] ** 2 + rng.normal(0, 0.4, 400)
    best = quick(knowledge=True).fit(table, y).features_.iloc[0]
    assert (best["name"], best["unit"], best["source"]) == (
        "body_mass_index",
        "kg/m^2",
        "knowledge",
    )


@pytest.mark.parametrize(
    ("settings", "data", "message"),
    [
        ({"cv": PredefinedSplit(ROW % 3)}, {}, "fixed list of splits"),
        ({"cv": KFold}, {}, "such as KFold"),
        ({"cv": KFold(3, shuffle=True, random_state=0), "time": "n0"}, {}, "mixes earlier"),
        ({"scoring": r2_score}, {}, "make_scorer"),
        ({"scoring": "neg_mean_poisson_deviance"}, {"y": Y - 1}, "a target of 0 or more"),
        ({"scoring": "accuracy"}, {"X": X[:100], "y": Y[:100]}, "continuous"),
        ({"validate": "no"}, {}, "True or False"),
        ({"verbose": "loud"}, {}, "verbose must be"),
        ({"time": ["a"]}, {}, "one column"),
        ({"operators": 5}, {}, "no operator 5"),
        ({"columns": {"a": {"concept": ["Mass"]}}}, {}, "must be text"),
        ({}, {"y": Y * 1e200}, "Rescale"),
        ({}, {"y": Y > 1, "sample_weight": 1.0 * (Y > 1)}, "one class"),
    ],
)
def test_a_mistake_is_named(settings, data, message):
    with pytest.raises(FeatwrightError, match=message):
        quick("linear", **settings).fit(**{"X": X, "y": Y} | data)
