"""The readable models among scikit-learn's tools, and with each kind of table."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from api.readable.books import classifier, formulas, loan_model, loans, regressor
from api.test_pickling import pickled_again
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

RNG = np.random.default_rng(0)
ARRAY = RNG.uniform(-2, 2, (300, 3))
TARGET = 2 * ARRAY[:, 0] + np.square(ARRAY[:, 2]) + RNG.normal(0, 0.2, 300)


@pytest.mark.filterwarnings("ignore::featwright.FeatwrightWarning")
@estimator_checks.parametrize_with_checks([classifier(operators=[]), regressor(operators=[])])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_a_pickle_names_no_inner_class_and_loses_nothing():
    model, X = loan_model(), loans(50, seed=1)[0]
    again = pickled_again(model)
    assert again.plan_ == model.plan_ and again.validation_ == model.validation_
    pd.testing.assert_frame_equal(again.explain(X), model.explain(X))
    pd.testing.assert_frame_equal(again.reasons(X), model.reasons(X))
    pd.testing.assert_frame_equal(again.scorecard(), model.scorecard())


def test_a_clone_is_unfitted_and_fits_the_same_model():
    fresh = clone(loan_model()).set_params(validate=False)
    for use in (fresh.scorecard, fresh.scorecard_plan, lambda: fresh.reasons(ARRAY)):
        with pytest.raises(NotFittedError):
            use()
    pd.testing.assert_frame_equal(fresh.fit(*loans()[:2]).effects_, loan_model().effects_)


def test_in_a_grid_search_over_a_pipeline():
    pipeline = make_pipeline(SimpleImputer(), regressor(operators=[]))
    grid = GridSearchCV(pipeline, {"readableregressor__max_terms": [1, 2]}, cv=2).fit(ARRAY, TARGET)
    assert grid.best_params_ == {"readableregressor__max_terms": 2}
    assert grid.best_score_ > 0.97


@pytest.mark.parametrize(
    ("table", "first", "last"),
    [
        (ARRAY, 0, 2),
        (pd.DataFrame(ARRAY), 0, 2),
        (pd.DataFrame(ARRAY, columns=[2, 1, 0]), 2, 0),
        (pl.DataFrame(ARRAY, schema=["a", "b", "c"]), "a", "c"),
    ],
    ids=["array", "numbered", "numbered backwards", "polars"],
)
def test_every_kind_of_table_gives_the_same_model(table, first, last):
    plain = regressor(monotone={"a": -1}, ignore=["c"])
    plain.fit(pd.DataFrame(ARRAY, columns=["a", "b", "c"]), -TARGET)
    model = regressor(monotone={first: -1}, ignore=[last]).fit(table, -TARGET)
    assert list(model.plan_.recipe.monotone) == [model.terms_["name"][0]]
    assert len(formulas(model)) == 1
    np.testing.assert_allclose(model.predict(table), plain.predict(ARRAY))
    np.testing.assert_allclose(model.explain(table).sum(axis=1), model.predict(table))
