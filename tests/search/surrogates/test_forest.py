import numpy as np
import pandas as pd
import pytest
from papers.fetch.small_tables import problem_of
from sklearn.ensemble import ExtraTreesRegressor, RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import KFold, cross_val_score

from featwright.formulas import Column
from featwright.search.scorer import FeatureSet
from featwright.search.surrogates.forest import SurrogateForest


def table(classes):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(600, 5))).add_prefix("x")
    y = X["x0"] + np.sin(2 * X["x1"]) + rng.normal(0, 0.3, 600)
    return X, pd.qcut(y, classes, labels=False) if classes else y


@pytest.mark.parametrize(
    ("classes", "settings"),
    [(0, {}), (0, {"max_depth": 2}), (0, {"min_samples_leaf": 60}), (2, {}), (4, {})],
)
def test_it_scores_as_scikit_learns_forest_does(classes, settings):
    X, y = table(classes)
    kind = RandomForestClassifier if classes else RandomForestRegressor
    forest, scoring = kind(30, random_state=0, **settings), "accuracy" if classes else "r2"
    scorer = problem_of(X, y, model=forest, scoring=scoring, cv=KFold(3)).scorer(3)
    (trial,) = scorer([FeatureSet()])
    assert isinstance(scorer.model.estimator, SurrogateForest)
    real = cross_val_score(forest, X, y, cv=KFold(3), scoring=scoring).mean()
    assert trial.score == pytest.approx(real, abs=0.04)
    assert set(sorted(trial.importance, key=trial.importance.get)[-2:]) == {
        Column("x0"),
        Column("x1"),
    }


@pytest.mark.parametrize(
    "model",
    [
        ExtraTreesRegressor(),
        RandomForestRegressor(criterion="absolute_error"),
        RandomForestRegressor(min_samples_leaf=0.1),
        RandomForestRegressor(bootstrap=False),
        RandomForestClassifier(class_weight="balanced"),
    ],
)
def test_a_forest_with_a_setting_that_it_cannot_repeat_is_fitted_itself(model):
    assert SurrogateForest.of(model, seed=0) is None
