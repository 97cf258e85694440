"""The slow twin is `Scorer`, which refits scikit-learn's model on each fold."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import ShuffleSplit

from featwright.formulas import Column, evaluate, group_codes, parse
from featwright.papers.pretraining.corpus import problem_of
from featwright.search.linear_scorer import AdditiveScorer, KeyLevels, LinearScorer
from featwright.search.scorer import FeatureSet, Scorer

ROWS = 600


def features(*formulas, dropped=()):
    return FeatureSet(tuple(map(parse, formulas)), frozenset(dropped))


SETS = [
    features(),
    features("a * b"),
    features("a * b", "cross(shop, size)", "log(c)", "1 / a", dropped=["noise"]),
    features("a * b", "target_mean(shop, size)", dropped=["c", "shop"]),
]


def table(task):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(ROWS, 3)), columns=["a", "b", "noise"])
    X = X.assign(c=rng.lognormal(size=ROWS), shop=rng.choice(list("uvwx"), ROWS))
    X = X.assign(size=rng.integers(3, size=ROWS))
    link = X["a"] * X["b"] + np.log(X["c"]) + ((X["shop"] == "u") == (X["size"] == 1))
    noisy = link + rng.normal(0, 0.7, ROWS)
    X.loc[::13, "b"], X.loc[::17, "shop"] = np.nan, None
    targets = {
        "squares": 1e6 + 1e3 * noisy,
        "two classes": noisy > 1,
        "three classes": np.digitize(noisy, [0, 1.5]),
        "poisson": rng.poisson(np.exp(link / 2)).astype(float),
        "gamma": rng.gamma(5, np.exp(link / 2)),
    }
    return X, targets[task]


def problem_for(task, **settings):
    if task in ("poisson", "gamma"):
        settings |= {"scoring": f"neg_mean_{task}_deviance", "task": "regression"}
    return problem_of(*table(task), **{"model": "linear", "knowledge": False} | settings)


@pytest.fixture
def one_penalty(monkeypatch):
    """A refit would choose a ridge penalty for each fold."""
    for module in ("linear_scorer", "models.named"):
        monkeypatch.setattr(f"featwright.search.{module}.RIDGE_PENALTIES", np.array([10.0]))


def assert_twins_agree(problem, sets=SETS):
    cheap, slow = problem.scorer(3, cheap=True), problem.scorer(3)
    assert (type(cheap), type(slow)) == (LinearScorer, Scorer)
    for ours, theirs in zip(cheap(sets), slow(sets), strict=True):
        np.testing.assert_allclose(ours.fold_scores, theirs.fold_scores, rtol=0.015)
        gap = np.abs(ours.predictions - theirs.predictions).mean()
        assert gap < 0.02 * theirs.predictions.std()


@pytest.mark.parametrize("task", ["squares", "two classes", "three classes", "poisson", "gamma"])
def test_it_scores_as_a_refit_does(task, one_penalty):
    assert_twins_agree(problem_for(task))


@pytest.mark.parametrize("task", ["squares", "two classes"])
def test_it_keeps_to_weights_and_to_the_order_of_time(task, one_penalty):
    problem, rng = problem_for(task), np.random.default_rng(1)
    target = replace(problem.data.target, weights=rng.uniform(0.2, 5, ROWS))
    data = replace(problem.data, target=target, times=1.0 * rng.permutation(ROWS))
    assert_twins_agree(replace(problem, data=data), SETS[:2])


@pytest.mark.parametrize("task", ["squares", "two classes", "three classes", "poisson"])
def test_it_scores_an_additive_model_as_a_refit_does(task):
    problem, sets = problem_for(task, model="additive"), [SETS[0], SETS[2], features("a - a")]
    cheap, slow = problem.scorer(2, cheap=True), problem.scorer(2)
    assert type(cheap) is AdditiveScorer
    for ours, theirs in zip(cheap(sets), slow(sets), strict=True):
        assert ours.score == pytest.approx(theirs.score, rel=0.03)
        assert np.abs(ours.predictions - theirs.predictions).mean() < 0.1 * theirs.predictions.std()


def test_wild_constant_blank_and_repeated_features_do_no_harm(one_penalty):
    X, y = table("squares")
    X.loc[5, "c"] = 1e-30
    awkward = features("1 / c", "a - a", "log(0 - c)", "a + noise", "a * 2")
    assert_twins_agree(problem_of(X, y, model="linear", knowledge=False), [awkward])


@pytest.mark.parametrize("noise", [0.001, 30])
def test_the_ridge_penalty_is_the_one_that_a_refit_of_the_last_fold_chooses(noise):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(120, 30))).add_prefix("x")
    y = X["x0"] * X["x1"] + rng.normal(0, noise, 120)
    problem, product = problem_of(X, y, model="linear", knowledge=False), [features("x0 * x1")]
    ours, theirs = (problem.scorer(5, cheap=cheap)(product)[0] for cheap in (True, False))
    assert ours.fold_scores[-1] == pytest.approx(theirs.fold_scores[-1], rel=1e-4)


def test_a_folds_predictions_owe_nothing_to_its_own_targets():
    problem = problem_for("two classes")
    splits = problem.folds.split(problem.data, 3)
    tested, y = splits[0][1], problem.data.target.values.copy()
    y[tested] = 1 - y[tested]
    flipped = replace(problem.data, target=replace(problem.data.target, values=y))
    first, second = (
        replace(problem, data=data).scorer_on(splits, cheap=True)(SETS[2:3])[0].predictions
        for data in (problem.data, flipped)
    )
    assert np.abs(first - second)[: len(tested)].mean() < 0.005
    assert np.abs(first - second)[len(tested) :].mean() > 0.1


def test_a_wide_cross_of_noise_is_not_taken_for_important():
    useless = "cross(shop, bin(noise, -1, -0.3, 0.3, 1))"
    (trial,) = problem_for("squares").scorer(3, cheap=True)([features("a * b", useless)])
    assert max(trial.importance, key=trial.importance.get) == parse("a * b")
    assert trial.importance[parse(useless)] < 0.02 < trial.importance[Column("c")]
    assert sum(trial.importance.values()) == pytest.approx(1)


def test_a_cross_has_the_levels_of_its_text():
    data, cross = problem_for("squares").data, parse("cross(cross(shop, size), b)")
    codes, texts = KeyLevels(data).of(cross), evaluate(cross, data.columns)
    np.testing.assert_array_equal(codes < 0, pd.isna(texts))
    np.testing.assert_array_equal(group_codes([codes + 1]), group_codes([texts]))


@pytest.mark.parametrize(
    "settings", [{"model": "tree"}, {"model": Ridge()}, {"cv": ShuffleSplit(12, test_size=0.5)}]
)
def test_other_models_and_tangled_folds_are_refitted(settings):
    assert type(problem_for("squares", **settings).scorer(3, cheap=True)) is Scorer
