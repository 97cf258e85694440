"""The price of readability must be honest, and fair to LightGBM."""

import numpy as np
import pandas as pd
import pytest
from api.readable.books import classifier, loan_model, loans, policies, regressor
from scipy.special import expit
from sklearn.metrics import mean_tweedie_deviance
from sklearn.model_selection import PredefinedSplit

from featwright.api.readable import price
from featwright.search import scorer

SPLIT = [(np.arange(450), np.arange(450, 600))]


def test_a_model_that_is_right_costs_nothing_and_is_calibrated():
    found, bands = loan_model().validation_, loan_model().calibration_
    chance = expit(loans()[2])
    best = np.sqrt(2 * np.mean(chance * (1 - chance)))
    assert found.metric == "root Brier score" and found.readable == pytest.approx(best, abs=0.04)
    assert found.price == pytest.approx(found.readable / found.lightgbm - 1)
    assert found.low < found.price < min(found.high, 0)
    assert bands["rows"].sum() == found.rows == 500
    assert np.abs(bands["predicted"] - bands["observed"]).mean() < 0.06


def test_a_model_that_cannot_say_the_truth_has_a_price():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(0, 1, (1000, 2)), columns=["a", "b"])
    y = X["a"] + 2.0 * (X["a"] > 0.6) * (X["b"] > 0.6) + rng.normal(0, 0.2, 1000)
    found = regressor(validate=True, operators=[]).fit(X, y).validation_
    assert found.low > 0.3 and found.lightgbm < 0.4


def test_the_figure_is_that_of_a_fit_which_never_saw_the_rows():
    X, years, rate = policies(600)
    y = np.random.default_rng(0).gamma(2.0 * np.random.default_rng(1).poisson(rate * years), 1)
    settings = {"loss": "tweedie", "power": 1.3, "monotone": {"power": 1}}
    found = regressor(validate=True, cv=SPLIT, **settings).fit(X, y, exposure=years).validation_
    apart = regressor(**settings).fit(X[:450], y[:450], exposure=years[:450])
    by_hand = mean_tweedie_deviance(
        (y / years)[450:], apart.predict(X[450:]), sample_weight=years[450:], power=1.3
    )
    assert (found.metric, found.rows) == ("Tweedie deviance", 150)
    assert found.readable == pytest.approx(by_hand)


def test_no_held_out_target_reaches_either_model(monkeypatch):
    seen, compare = [], price._compare
    monkeypatch.setattr(price, "_compare", lambda *args: seen.append(compare(*args)) or seen[-1])
    rng = np.random.default_rng(0)
    X, _, y = loans(600)
    shops = rng.integers(100, size=600)
    X["shop"], y = [f"s{each}" for each in shops], y + rng.normal(0, 2, 100)[shops]
    for target in (y, y.mask(y.index >= 450, 5 * X["noise"])):
        regressor(3, validate=True, cv=SPLIT, keep=["target_mean(shop)"]).fit(X, target)
    np.testing.assert_array_equal(seen[0].engineered, seen[1].engineered)
    np.testing.assert_array_equal(seen[0].without, seen[1].without)


def test_lightgbm_learns_from_as_many_rows_as_the_model(monkeypatch):
    X, y, _ = loans(600)
    usual = classifier(validate=True, operators=[]).fit(X, y).validation_
    monkeypatch.setattr(scorer, "MAX_ROWS", 50)
    assert classifier(validate=True, operators=[]).fit(X, y).validation_ == usual


def test_groups_and_time_keep_what_is_memorised_out_of_the_figure():
    rng = np.random.default_rng(0)
    week = np.repeat(np.arange(40), 15)
    X = pd.DataFrame({"batch": [f"b{each}" for each in week], "noise": rng.normal(size=600)})
    y = rng.normal(0, 1, 40)[week] + rng.normal(0, 0.2, 600)
    model = regressor(validate=True, operators=[])
    assert model.fit(X, y).validation_.readable < 0.3
    assert model.fit(X, y, groups=week).validation_.readable > 0.6
    model.set_params(time="week", ignore=["week"], split="auto")
    assert model.fit(X.assign(week=week), y).validation_.readable > 0.6


def test_fixed_splits_count_positions_in_the_table_as_it_was_given():
    X, y, _ = loans(400)
    cv = PredefinedSplit(np.where(X.index < 300, -1, 0))
    weights = np.where((X.index < 50) | (X.index >= 390), 0, 1)
    model = classifier(validate=True, cv=cv, scoring="roc_auc", operators=[]).fit(X, y, weights)
    found = model.validation_
    assert found.rows == 90 and model.split_ == "As your cv lists them."
    assert found.price == pytest.approx((1 - found.readable) / (1 - found.lightgbm) - 1)


def test_a_few_groups_still_give_an_interval():
    X, _, y = loans(200)
    found = regressor(validate=True, operators=[]).fit(X, y, groups=X.index % 4).validation_
    assert found.rows == 200 and -1 <= found.low < found.price < found.high < 1


def test_in_time_lightgbm_learns_from_the_latest_rows_too():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"day": np.arange(1000), "x": rng.normal(size=1000)})
    # The last fifth is held out. The rise comes just before it, among the rows that stop a booster.
    y = 3 * X["x"] + 3.0 * (X["day"] > 700) + rng.normal(0, 0.5, 1000)
    model = regressor(validate=True, time="day", keep=["day"], split="auto", operators=[])
    assert model.fit(X, y).validation_.lightgbm < 1.2
