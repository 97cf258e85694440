"""What the user may demand of a model: directions, protected columns and particular terms."""

import numpy as np
import pandas as pd
import pytest
from api.readable.books import classifier, effects, formulas, loans, regressor
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from featwright import FeatwrightWarning

FAR = np.geomspace(1e-6, 1e12, 60)
NUMBERS = np.unique(np.r_[-FAR, 0, FAR, np.linspace(-6, 6, 121)])


def swept(model, X, column, values):
    """[row, value]: the model's score and its scorecard's, as one column takes each value."""
    rows = X.loc[X.index.repeat(len(values))].reset_index(drop=True)
    rows[column] = list(values) * len(X)
    points = model.scorecard_plan(doubling=-20 if model.link_ == "logit" else 20).transform(rows)
    scores = model.explain(rows).sum(axis=1), points["score"]
    return [each.to_numpy().reshape(len(X), -1) for each in scores]


def assert_monotone(model, X, column, values, sign):
    for scores in swept(model, X, column, values):
        assert (sign * np.diff(scores) >= 0).all()


@pytest.mark.parametrize("link", ["identity", "logit"])
def test_directions_hold_through_formulas_far_beyond_the_data(link):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(1, 5, (800, 4)), columns=["debt", "income", "rate", "term"])
    score = 4 * np.log(X["debt"] / X["income"]).clip(0) + X["debt"] * X["rate"] / 4 - 4
    signs = {"debt": 1, "income": -1}
    if link == "logit":
        model = classifier(monotone=signs, keep=["debt / income", "debt * rate"])
        model.fit(X, rng.random(800) < expit(score))
    else:
        model = regressor(monotone=signs, link=link).fit(X, score + rng.normal(0, 0.3, 800))
    assert any("/" in each for each in formulas(model))
    assert np.corrcoef(model.explain(X).sum(axis=1), score)[0, 1] > 0.95
    odd = pd.DataFrame(rng.choice([-3, 0, 2, 1e6, np.nan], (25, 4)), columns=X.columns)
    for column, sign in signs.items():
        assert_monotone(model, pd.concat([X[:5], odd], ignore_index=True), column, NUMBERS, sign)


def test_a_wavy_effect_is_made_monotone():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.uniform(-5, 5, 600)})
    y = X["x"] + 3 * np.sin(2 * X["x"]) + rng.normal(0, 0.3, 600)
    model = regressor(monotone={"x": 1}).fit(X, y)
    assert_monotone(model, X[:1], "x", NUMBERS, 1)
    assert model.score(X, y) > 0.65


def test_flags_and_dates():
    X, y, _ = loans(1000)
    dates = pd.date_range("1990", "2040", periods=200)
    for signs in ({"owner": -1, "opened": 1}, {"owner": 1, "opened": -1}):
        model = classifier(monotone=signs, operators=["date"]).fit(X, y)
        assert_monotone(model, X[:5], "owner", [False, True], signs["owner"])
        assert_monotone(model, X[:5], "opened", dates, signs["opened"])
        assert ("owner" in formulas(model)) == (signs["owner"] == -1)
        assert ("decimal_year(opened)" in formulas(model)) == (signs["opened"] == 1)


@pytest.mark.parametrize("scale", [list("GFEDCBA"), [70, 60, 50, 40, 30, 20, 10]])
def test_an_ordered_category_with_rare_and_unseen_levels(scale):
    rng = np.random.default_rng(0)
    # The lowest and the highest are rare, the third is never seen, and the fifth is out of line.
    places = np.r_[0, 0, 6, 6, rng.choice([1, 3, 4, 5], 400)]
    X = pd.DataFrame({"grade": pd.Categorical.from_codes(places, scale, ordered=True)})
    y = np.array([9, 1, 0, 3, 2, 6, -9])[places] + rng.normal(0, 0.3, len(X))
    model = regressor(monotone={"grade": 1}).fit(X, y)
    assert_monotone(model, X[:1], "grade", scale, 1)
    predicted = model.predict(pd.DataFrame({"grade": scale}))
    assert predicted == pytest.approx([1, 1, 1, 2.5, 2.5, 6, 6], abs=0.4)


@pytest.mark.parametrize("sign", [1, -1])
def test_no_comes_before_yes(sign):
    X = pd.DataFrame({"insured": ["Yes", "No"] * 50})
    y = 2.0 * (X["insured"] == "Yes") + np.random.default_rng(0).normal(0, 0.1, 100)
    predicted = regressor(monotone={"insured": sign}).fit(X, y).predict(X[:2])
    assert predicted == pytest.approx([2, 0] if sign == 1 else [1, 1], abs=0.1)


def test_a_flag_that_is_seldom_set():
    X = pd.DataFrame({"fraud": np.arange(200) < 3, "x": np.arange(200.0) % 17})
    y = X["x"] - 20 * X["fraud"] + np.random.default_rng(0).normal(size=200)
    model = regressor(monotone={"fraud": 1}, keep=["fraud"]).fit(X, y)
    assert_monotone(model, X[:1], "fraud", [False, True], 1)


def test_a_term_that_runs_against_its_constraint_gives_up_its_place():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(1, 3, (500, 2)), columns=["wrong", "right"])
    for y in (-3 * X["wrong"] + X["right"], -X["wrong"] * X["right"]):
        model = regressor(1, monotone={"wrong": 1}).fit(X, y + rng.normal(0, 0.1, 500))
        assert formulas(model) == ["right"]
    kept = regressor(monotone={"wrong": 1}, keep=["wrong"]).fit(X, y)
    assert np.ptp(effects(kept, "wrong")["effect"]) == 0
    assert list(kept.scorecard().query("term == 'wrong'")["band"]) == ["any value", "blank"]


def people():
    """Pay follows sex, which a title gives away, and which the gap of two measures rebuilds."""
    rng = np.random.default_rng(0)
    female, build = rng.random(1000) < 0.5, rng.normal(100, 10, 1000)
    X = pd.DataFrame(
        {
            "sex": np.where(female, "f", "m"),
            "title": np.where(female, "Ms", "Mr"),
            "waist": build,
            "hips": build + 5 * female + rng.normal(0, 0.5, 1000),
            "hours": rng.normal(38, 5, 1000) - 3 * female,
        }
    )
    return X, X["hours"] / 5 - 3 * female + rng.normal(0, 0.5, 1000)


def test_a_protected_column_is_neither_used_nor_rebuilt():
    X, y = people()
    ignoring = regressor(ignore=["sex", "title"]).fit(X, y)
    assert any("hips" in each and "waist" in each for each in formulas(ignoring))
    assert ignoring.proxies_.empty
    model = regressor(protected=["sex"]).fit(X, y)
    parts = model.explain(X.drop(columns=["sex", "title"])).drop(columns="base")
    aucs = {name: roc_auc_score(X["sex"] == "m", parts[name]) for name in parts}
    assert max(max(each, 1 - each) for each in aucs.values()) < 0.75
    proxies = model.proxies_.set_index("name")
    assert list(proxies.index) == list(parts) and set(proxies["protected"]) == {"sex"}
    assert proxies["auc"]["hours"] == pytest.approx(aucs["hours"], abs=0.04)


def test_kept_terms_stay_whatever_their_evidence():
    X, y, _ = loans(600)
    keep = ["noise", "opened", {"odd": "noise * usage"}]
    terms = classifier(4, keep=keep).fit(X, y).terms_.set_index("formula")
    kept = ["noise", "decimal_year(opened)", "noise * usage"]
    assert len(terms) == 4 and list(terms["stability"][kept]) == [1, 1, 1]
    assert terms["name"]["noise * usage"] == "odd"


def test_formulas_exclude_ignore_and_one_term():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(1, 5, (400, 3)), columns=["a", "b", "c"])
    y = np.sin(X["a"] / X["b"]) + 0.1 * X["c"] + rng.normal(0, 0.05, 400)
    assert formulas(regressor(1).fit(X, y)) in (["a / b"], ["b / a"])
    offered = regressor(formulas=["a / b", "a * c"], operators=[]).fit(X, y)
    assert formulas(offered) == ["a / b", "c"]
    assert [each for each in formulas(regressor(exclude=["b"]).fit(X, y)) if "b" in each] == ["b"]
    assert "b" not in regressor(ignore=["b"]).fit(X, y).plan_.inputs


def test_a_leak_is_no_term():
    X, y, _ = loans(600)
    with pytest.warns(FeatwrightWarning, match="written_off"):
        model = classifier().fit(X.assign(written_off=y * (1 + X["usage"])), y)
    assert "written_off" not in model.plan_.inputs
