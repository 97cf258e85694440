"""The scorer fits a finished model that sees what the user's would, on the features that ship."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from search.planted import formulas, quick, ratio_table

from featwright import FeatureSearch, Plan
from featwright.api.preparation import prepare
from featwright.api.settings import Settings
from featwright.formulas import evaluate, fit_states, parse
from featwright.search import scorer
from featwright.search.scorer import FeatureSet, Fold, Scorer


def problem_of(X, y, **settings):
    return prepare(Settings(**quick(**settings).get_params(deep=False)), X, y, None, None).problem


def slow_to_learn(rows, seed):
    """Many steps and no interaction: all that a feature could do is to speed boosting up."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.integers(12, size=(rows, 12)).astype(float)).add_prefix("x")
    effects = np.random.default_rng(7).normal(size=(12, 12))
    return X, effects[np.arange(12), X.to_numpy(int)].sum(axis=1) + rng.normal(0, 0.3, rows)


@pytest.mark.parametrize("effort", ["quick", "normal"])
def test_the_baseline_is_as_good_as_a_long_training(effort):
    (X, y), (new, new_y) = slow_to_learn(2000, 0), slow_to_learn(2000, 1)
    patient = LGBMRegressor(n_estimators=1000, num_leaves=6, verbose=-1).fit(X[:1500], y[:1500])
    error = np.sqrt(np.mean((patient.predict(new) - new_y) ** 2))
    search = quick(effort=effort, max_features=0, drop=False).fit(X, y)
    assert search.validation_.baseline < 1.15 * error


def mixed(task, rows=1500):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(rows, 4)), columns=list("abcd"))
    shop = rng.integers(12, size=rows)
    X["shop"], X["b"] = [f"s{code}" for code in shop], X["b"].mask(X.index % 5 == 0)
    signal = np.sin(2 * X["a"]) + X["b"].fillna(2) * (X["c"] > 0) + rng.normal(size=12)[shop]
    noisy = signal + rng.normal(0, 0.5, rows)
    counts = rng.poisson(np.exp(signal / 2))
    classes = {"two": noisy > 0, "three": np.digitize(noisy, [0, 1])}
    return X, {"number": noisy, "count": counts, **classes}[task]


@pytest.mark.parametrize("task", ["number", "two", "three", "count"])
def test_the_surrogate_scores_as_lightgbm_does(task):
    scoring = "neg_mean_poisson_deviance" if task == "count" else None
    problem = problem_of(*mixed(task), scoring=scoring)
    splits = problem.folds.split(problem.data, 3)
    finished, surrogate = (
        Scorer(problem.data, splits, model, problem.metric, problem.folds)([FeatureSet()])[0]
        for model in (problem.model, problem.model.as_surrogate())
    )
    assert surrogate.score == pytest.approx(finished.score, rel=0.08)
    assert min(surrogate.importance, key=surrogate.importance.get).name == "d"


def box():
    X, y = ratio_table(600)
    ticked = np.random.default_rng(2).random(600) < 0.4
    return X.assign(member=np.where(ticked, 1.0, np.nan)), y + 5 * ticked


@pytest.mark.parametrize("model", ["lightgbm", "linear", "tree", "xgboost"])
def test_a_box_that_is_one_or_empty_is_in_the_baseline_and_in_the_output(model):
    X, y = box()
    search = quick(model, drop=False).fit(X, y)
    assert search.validation_.baseline < 0.5
    assert not any("member" in formula for formula in formulas(search))
    assert search.transform(X)["member"].equals(X["member"].fillna(0))


def test_blanks_that_matter_are_kept_apart_and_others_get_the_median():
    X, y = ratio_table(600)
    telling, idle = X.index % 4 == 0, X.index % 7 == 0
    X = X.assign(n0=X["n0"].mask(telling), n1=X["n1"].mask(idle))
    search = quick(drop=False).fit(X, y + 3 * telling)
    table = search.transform(X)
    assert table["n0"][telling].max() < X["n0"].min()
    assert set(table["n1"][idle]) == {X["n1"].median()}
    assert not any("is_missing" in formula for formula in formulas(search))


def test_a_blank_category_differs_from_an_unseen_one(tmp_path):
    rng = np.random.default_rng(0)
    blank = rng.random(1200) < 0.3
    titles = pd.Series([f"job {code}" for code in rng.integers(900, size=1200)]).mask(blank)
    X = pd.DataFrame({"title": titles, "x": rng.normal(size=1200)})
    search = quick(drop=False).fit(X, 4 * blank + rng.normal(size=1200))
    assert search.validation_.baseline < 1.15
    search.plan_.save(tmp_path / "plan.json")
    plan, new = Plan.load(tmp_path / "plan.json"), pd.DataFrame({"title": [None, "new"], "x": 0.0})
    codes = plan.transform(new)["title"].tolist()
    assert codes == [(titles.value_counts() >= 5).sum(), -1]
    assert codes == [plan.transform_row(row)["title"] for row in new.to_dict("records")]


@pytest.mark.parametrize("model", ["lightgbm", "linear", "xgboost", "tree"])
@pytest.mark.parametrize(("unit", "origin"), [(1e-14, 0), (1e14, 0), (1, 1e9)])
def test_the_unit_of_the_target_does_not_matter(model, unit, origin):
    X, y = ratio_table(noise=0.05)
    plain, scaled = (quick(model, max_order=1).fit(X, each) for each in (y, y * unit + origin))
    assert formulas(scaled) == formulas(plain)
    assert scaled.validation_.error_cut == pytest.approx(plain.validation_.error_cut, abs=0.02)


def busy_shops(rows):
    rng = np.random.default_rng(0)
    sizes = rng.uniform(1, 6, 40)
    shop = rng.choice(40, rows, p=sizes / sizes.sum())
    X = pd.DataFrame({"a": rng.normal(size=rows), "shop": [f"s{code}" for code in shop]})
    counts = np.bincount(shop)[shop]
    return X, np.sin(2 * (X["a"] + counts / counts.std())) + rng.normal(0, 0.1, rows)


@pytest.mark.parametrize("text", ["a + 0.01 * count(shop)", "group_sum(square(a), shop)"])
def test_a_count_or_a_total_is_scored_at_the_size_that_it_ships_at(text, monkeypatch):
    monkeypatch.setattr(scorer, "MAX_ROWS", 500)
    problem, formula = problem_of(*busy_shops(20_000)), parse(text)
    columns = problem.data.columns
    shipped = evaluate(formula, columns, fit_states([formula], columns))
    split = problem.folds.split(problem.data, 4)[0]
    scored = Fold(problem.data, split, problem.model, problem.folds).matrices([formula])
    assert len(scored.train) == 500
    assert np.abs(scored.test[:, 0] - shipped[split[1]]).mean() < 0.05 * shipped.mean()


def test_a_weight_on_a_count_that_was_found_in_a_sample_suits_the_whole_table():
    X, y = busy_shops(60_000)
    operators = ["count", "+", "-", "*"]
    search = FeatureSearch("tree", operators=operators)
    best = search.fit_transform(X, y)[search.features_["name"][0]]
    counts = X.groupby("shop")["a"].transform("size")
    assert abs(best.corr(X["a"] + counts / counts.std())) > 0.98
