"""Tables that are tiny, huge, degenerate or nearly without events."""

import numpy as np
import pandas as pd
import pytest
from api.readable.books import classifier, effects, formulas, loans, regressor
from scipy.special import expit

from featwright import FeatwrightWarning, Related


def test_many_rows_of_a_few_flags_are_enough():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((600, 2)) < 0.5, columns=["smoker", "urban"])
    model = classifier().fit(X, rng.random(600) < 0.1 + 0.6 * X["smoker"])
    assert model.predict_proba(X)[X["smoker"], 1].mean() == pytest.approx(0.7, abs=0.06)


def test_rare_events_survive_the_samples_and_stay_calibrated():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300_000, 3)), columns=["strong", "weak", "noise"])
    chance = expit(-6.4 + X["strong"] + 0.3 * X["weak"])
    y = rng.random(len(X)) < chance
    assert y.mean() == pytest.approx(0.003, rel=0.1)
    model = classifier(validate=True, operators=[]).fit(X, y)
    predicted = model.predict_proba(X)[:, 1]
    assert formulas(model) == ["strong", "weak"]
    assert predicted.sum() == pytest.approx(y.sum(), rel=1e-4)
    assert np.log(predicted / chance).std() < 0.15
    assert effects(model, "strong")["rows"].sum() == len(X)
    bands = model.calibration_[-3:]
    assert ((bands["predicted"] - bands["observed"]).abs() < 3 * bands["error"]).all()


def test_rare_events_with_windows():
    rng, rows = np.random.default_rng(0), 40_000
    X = pd.DataFrame({"customer": np.arange(rows), "noise": rng.normal(size=rows)})
    arrears = pd.DataFrame({"customer": rng.integers(rows, size=rows)})
    chance = expit(-7 + np.bincount(arrears["customer"], minlength=rows).clip(max=4))
    y = rng.random(rows) < chance
    model = classifier(related=[Related("arrears", arrears, on="customer")]).fit(X, y)
    predicted = model.predict_proba(X)[:, 1]
    assert formulas(model) == ["count_of(arrears)"]
    assert predicted.sum() == pytest.approx(y.sum(), rel=1e-3)
    assert np.log(predicted / chance).std() < 0.3
    assert model.effects_["rows"].sum() == rows


def test_classes_that_never_overlap():
    X = loans(400)[0]
    model = classifier(validate=True, keep=["usage"]).fit(X, X["usage"] > 0.5)
    assert model.score(X, X["usage"] > 0.5) > 0.97
    assert np.isfinite(model.effects_[["low", "high"]]).all(axis=None)
    assert np.isfinite(model.validation_.high) and len(model.scorecard()) > 2


@pytest.mark.parametrize("others", [1, 2])
def test_a_class_of_two_rows(others):
    X = loans(200)[0][["usage", "noise"]]
    y = np.where(X.index < 2, "rare", np.where(X["usage"] * others > 1.2, "high", "low"))
    y[2:12] = "low"
    model = classifier(validate=True, effort="normal", operators=[]).fit(X, y)
    rare = model.predict_proba(X)[:, list(model.classes_).index("rare")]
    assert rare.sum() == pytest.approx(2, rel=0.01) and rare.max() < 0.2
    assert np.isfinite(model.validation_.price)


def test_a_single_claim():
    X = loans(200)[0][["usage", "noise"]]
    model = regressor(loss="poisson", validate=True, effort="normal", operators=[])
    assert model.fit(X, 1 * (X.index == 3)).predict(X).sum() == pytest.approx(1, rel=1e-4)
    assert model.validation_.rows == 200


def test_constant_and_blank_columns_are_no_terms():
    X, y, _ = loans(400)
    idle = pd.DataFrame({"same": 1.0, "blank": np.nan, "word": "a"}, X.index)
    assert formulas(classifier().fit(idle.join(X["usage"]), y)) == ["usage"]
    empty = classifier(validate=True).fit(idle, y)
    np.testing.assert_allclose(empty.predict_proba(idle)[:, 1], y.mean())
    assert list(empty.explain(idle)) == list(empty.scorecard()["term"]) == ["base"]
    assert empty.reasons(idle).isna().all(axis=None)
    assert empty.validation_.price == pytest.approx(0, abs=1e-9)


def test_a_column_that_tells_only_by_being_blank():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"fee": np.where(np.arange(300) % 3, np.nan, 25.0), "x": rng.normal(size=300)})
    model = regressor().fit(X, 4.0 * X["fee"].isna() + rng.normal(0, 0.5, 300))
    assert model.predict(X[:2]) == pytest.approx([0, 4], abs=0.2)
    assert np.diff(model.scorecard_plan().transform(X[:2])["score"]) == pytest.approx(40, abs=2)


def test_pure_noise_gives_next_to_no_term():
    counts = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X, y = loans(500, seed)[0], rng.normal(size=500)
        counts.append(
            len((classifier().fit(X, y > 0) if seed % 2 else regressor().fit(X, y)).terms_)
        )
    assert sum(counts) <= 2


def test_twenty_rows_are_enough_and_nineteen_are_not():
    X = loans(20)[0]
    y = 10 * X["usage"] + np.random.default_rng(0).normal(0, 0.3, 20)
    model = regressor(validate=True).fit(X, y)
    assert formulas(model)[0] == "usage" and model.validation_.rows == 5
    with pytest.warns(FeatwrightWarning, match="needs 20 different rows"):
        model.fit(X[:19], y[:19])
    assert model.validation_ is None and model.predict(X) == pytest.approx([y[:19].mean()] * 20)


def test_a_thousand_columns():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 1000))).add_prefix("c")
    model = regressor(operators=[]).fit(X, X["c7"] + X["c990"] ** 2 + rng.normal(0, 0.5, 300))
    assert set(formulas(model)[:2]) == {"c7", "c990"} and len(model.terms_) <= 4


def test_a_million_rows_balance_though_the_curves_rest_on_a_sample():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.uniform(0, 2, 1_000_000)})
    y = rng.gamma(0.5, 2 * np.exp(X["x"]))
    predicted = regressor(loss="gamma", operators=[]).fit(X, y).predict(X)
    assert predicted.sum() == pytest.approx(y.sum(), rel=1e-5)
    assert np.abs(np.log(predicted) - X["x"]).mean() < 0.02


def test_with_no_time_left_there_is_still_a_model_of_the_columns():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(-1, 1, (300, 3)), columns=["a", "b", "c"])
    y = X["a"] + 3 * X["b"] * X["c"]
    model = regressor(time_limit=1e-6, validate=True, effort="normal").fit(X, y)
    assert "a" in formulas(model) and set(formulas(model)) <= set(X)
    assert model.validation_.rows == 75
    assert any("time limit" in note for note in model.result_.notes)


def test_a_column_named_compute_is_no_sign_of_dask():
    X = pd.DataFrame({"compute": np.arange(60.0), "other": np.arange(60.0) % 7})
    model = regressor().fit(X, 2 * X["compute"] + np.sin(X["other"]))
    assert model.score(X, 2 * X["compute"]) > 0.95
