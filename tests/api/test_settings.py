"""Every setting is obeyed, and a wrong one is named."""

import numpy as np
import pytest
from search.planted import formulas, quick, ratio_table
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from featwright import FeatureSearch, FeatwrightError, Operator, Plan
from featwright.formulas import depth, parse

X, Y = ratio_table(600, noise=0.05)
HIGH = (X["a"] - 3) * (X["b"] - 3) > 0
NAMED = ["lightgbm", "linear", "forest", "tree", "svm", "xgboost", "catboost"]


@pytest.mark.parametrize("model", NAMED)
@pytest.mark.parametrize("classes", [0, 3])
def test_every_named_model_gains_from_a_product(model, classes):
    if model in ("xgboost", "catboost"):
        pytest.importorskip(model)
    table = ratio_table(1200)[0] - 3
    y = table["a"] * table["b"] + np.random.default_rng(1).normal(0, 0.02, len(table))
    y = np.digitize(y, [-0.4, 0.4]) if classes else y
    table["kind"] = np.resize(["p", "q", None], len(table))
    search = quick(model, max_order=1, drop=False).fit(table, y)
    assert search.validation_.kept
    assert "a * b" in formulas(search)
    assert np.isfinite(search.transform(table).to_numpy()).all()


@pytest.mark.parametrize(
    "model",
    [
        HistGradientBoostingRegressor(max_iter=15),
        make_pipeline(StandardScaler(), KNeighborsRegressor()),
    ],
)
def test_the_users_own_estimator_judges_and_is_left_unfitted(model):
    assert {"a", "b"} == set(quick(model, validate=False).fit(X, Y).features_["inputs"][0])
    assert not hasattr(model, "n_features_in_")


@pytest.mark.parametrize(
    ("scoring", "y"), [("1-rae", Y), ("neg_mean_absolute_error", Y), ("neg_log_loss", HIGH)]
)
def test_validation_is_in_the_users_metric(scoring, y):
    validation = quick("linear", scoring=scoring, cv=KFold(3)).fit(X, y).validation_
    assert validation.metric == scoring
    assert validation.gain == pytest.approx(validation.engineered - validation.baseline)
    assert validation.gain > 0


def test_a_banned_operator_or_column_is_never_used():
    found = formulas(quick(operators=["+", "-", "multiply"], validate=False).fit(X, Y))
    assert found
    assert not any("/" in formula for formula in found)
    search = FeatureSearch(exclude=["b"], validate=False, output="table").fit(X, Y)
    assert not any("b" in used for used in search.features_["inputs"])
    assert "b" in search.transform(X)


def test_the_users_operator_is_searched_saved_and_exported(tmp_path):
    sql = "SQRT({0} * {0} + {1} * {1})"
    hypot = Operator("hypot", np.hypot, ("number", "number"), sql=sql, commutative=True)
    y = np.sin(2 * np.hypot(X["a"], X["n0"])) + (Y - X["a"] / X["b"])
    search = quick(operators=[hypot]).fit(X, y)
    assert formulas(search)[0] == "hypot(a, n0)"
    search.plan_.save(tmp_path / "plan.json")
    plan = Plan.load(tmp_path / "plan.json", operators=[hypot])
    assert plan.transform(X).equals(search.transform(X))
    assert "SQRT" in plan.to_sql("t")


def test_the_users_formula_is_judged_with_the_rest():
    search = quick("linear", formulas=["a / b"], operators=[]).fit(X, Y)
    assert search.features_[["formula", "source"]].to_numpy().tolist() == [["a / b", "user"]]
    assert quick("linear", formulas=["n0 / n1"], operators=[]).fit(X, Y).features_.empty


def test_ceilings_on_number_and_order():
    y = X["a"] * X["n0"] / (X["b"] + X["n1"]) + (Y - X["a"] / X["b"])
    single = quick(max_features=1, validate=False).fit(X, y)
    assert len(single.features_) == 1
    assert single.history_["score"].iloc[-1] == single.tradeoff_["score"].max()
    assert quick(max_features=0).fit(X, y).features_.empty
    search = quick(operators=["divide"], max_order=1, validate=False).fit(X, y)
    assert {depth(parse(formula)) for formula in formulas(search)} == {1}


def test_only_the_columns_allowed_are_dropped():
    table, y = ratio_table(1000, noise_columns=20)
    forest = RandomForestRegressor(10, max_features=3)

    def dropped(drop):
        return set(quick(forest, drop=drop, max_features=0).fit(table, y).dropped_)

    some = set(table.columns[3:])
    assert len(dropped(True)) > 10
    assert set() < dropped(sorted(some)) <= some
    assert not dropped(False)


def test_a_time_limit_that_has_passed_returns_what_there_is():
    search = FeatureSearch(time_limit=1e-6).fit(X, Y)
    assert len(search.history_) == 1
    assert search.transform(X).shape == X.shape


def test_a_large_table_is_sampled_and_every_row_transformed():
    table, y = ratio_table(10_000, noise=0.05)
    search = quick()
    assert len(search.fit_transform(table, y)) == 10_000
    assert formulas(search)[0] == "a / b"
    assert search.result_.notes == ("Searched a sample of 2,000 of the 10,000 rows.",)


def test_a_wide_table_is_searched_on_its_strongest_columns():
    table, y = ratio_table(300, noise_columns=260, noise=0.05)
    assert formulas(quick(validate=False).fit(table.iloc[:, ::-1], y))[0] == "a / b"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": "lightgmb"}, "Did you mean 'lightgbm'"),
        ({"model": LogisticRegression}, "an estimator with fit and predict"),
        ({"model": LogisticRegression(), "task": "regression"}, "one for classification"),
        ({"scoring": "r3"}, "not one of scikit-learn's scorers"),
        ({"scoring": "roc_auc"}, "the target is continuous"),
        ({"effort": "fast"}, "effort must be one of"),
        ({"reasoner": "pellet"}, "reasoner must be one of 'builtin', 'hermit'"),
        ({"strategy": "fech"}, "Did you mean 'fetch'"),
        ({"cv": 1}, "cv must be a whole number, 2 or more"),
        ({"cv": [([0], [1])]}, "fixed list of splits"),
        ({"time": "when"}, "when"),
        ({"time_limit": 0}, "above 0"),
        ({"interpretability": 2}, "from 0 to 1"),
        ({"exclude": ["zzz"]}, "zzz"),
        ({"columns": {"a": "category"}}, "columns must look like"),
        ({"operators": ["divde"]}, "Did you mean 'divide'"),
        ({"formulas": ["a /"]}, "Expected a column"),
        ({"formulas": ["year(a)"]}, "needs a date"),
        ({"formulas": ["a / b"], "exclude": "b"}, "which is excluded"),
    ],
)
def test_a_wrong_setting_is_named(settings, message):
    with pytest.raises(FeatwrightError, match=message):
        quick(**settings).fit(X, Y)
