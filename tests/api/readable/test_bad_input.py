"""Each mistake gets an error that names it."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from api.readable.books import classifier, loan_model, loans, regressor

from featwright import FeatwrightError, Related

X, Y, SCORE = loans(100)
RANKS = [*range(30), *[30, 31] * 35]
X = X.assign(country="NL", rank=pd.Categorical([f"r{n}" for n in RANKS], ordered=True))
ONES = np.ones(100)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"max_terms": 0}, "max_terms"),
        ({"max_terms": 2.5}, "max_terms"),
        ({"max_terms": 101}, "100 at most"),
        ({"monotone": [1, 0]}, "monotone must look like"),
        ({"monotone": {"age": "up"}}, "monotone must look like"),
        ({"monotone": {"age": np.ones(2)}}, "monotone must look like"),
        ({"monotone": {"usag": 1}}, "usag.*'usage'"),
        ({"monotone": {"region": 1}}, "categories with no order"),
        ({"monotone": {"rank": 1}}, "too many levels"),
        ({"monotone": {"age": 1}, "keep": ["age * noise"]}, "does not always move one way"),
        ({"monotone": {"age": 1, "usage": 1}, "formulas": ["age - usage"]}, "one way"),
        ({"max_terms": 1, "keep": ["age", "usage"]}, "keep has 2 terms"),
        ({"keep": ["country"]}, "'country'.*constant"),
        ({"protected": ["age"], "keep": ["age / usage"]}, "protected"),
        ({"protected": ["age"], "keep": ["age"]}, "protected"),
        ({"loss": "huber"}, "loss"),
        ({"link": "logit"}, "link"),
        ({"loss": "poisson", "link": "identity"}, "has a log link"),
        ({"loss": "tweedie", "power": 2.5}, "from 1 to 2"),
        ({"loss": "tweedie", "power": None}, "from 1 to 2"),
        ({"loss": "poisson"}, "a target of 0 or more, and this one holds -"),
        ({"loss": "gamma"}, "gamma.* a target above 0"),
        ({"link": "log"}, "a target of 0 or more"),
        ({"cv": []}, "lists no split"),
        ({"cv": [1, 2]}, "a list of pairs"),
        ({"cv": [([0, 1, 2], [2, 3])]}, "tests 1 of the rows that it fits"),
        ({"cv": [([0, 1], [100])]}, "position 100, but X has 100 rows"),
        ({"cv": [([0, 1], [2])], "related": [Related("t", X, on="region")]}, "fixed list"),
    ],
)
def test_settings(settings, message):
    with pytest.raises(FeatwrightError, match=message):
        regressor(**settings).fit(X, SCORE)


@pytest.mark.parametrize(
    ("exposure", "message"),
    [
        ("years", "a value for each row"),
        (ONES[:5], "100 rows but exposure has 5"),
        (-ONES, "0 or more"),
        (ONES * np.nan, "none may be blank"),
        (ONES * 0, "no exposure, and yet a target"),
    ],
)
def test_exposure(exposure, message):
    with pytest.raises(FeatwrightError, match=message):
        regressor(loss="poisson").fit(X, Y * 1, exposure=exposure)


def test_classes():
    with pytest.raises(FeatwrightError, match="33 classes, and a readable model takes 30"):
        classifier().fit(X, np.arange(100) % 33)
    with pytest.raises(FeatwrightError, match="monotone needs two classes"):
        classifier(monotone={"age": 1}).fit(X, np.arange(100) % 3)


def test_uses_of_a_fitted_model():
    model, amounts = loan_model(), regressor(operators=[]).fit(X, SCORE)
    for use, message in [
        (lambda: model.explain(X, label="bad"), r"one of the classes \[False, True\]"),
        (lambda: amounts.explain(X, label=1), "a regressor has none"),
        (lambda: amounts.predict(X, exposure=-ONES), "0 or more"),
        (lambda: model.reasons(X, count=0), "count"),
        (lambda: model.scorecard(odds=0), "odds must be above 0"),
        (lambda: model.scorecard_plan(points="600"), "points must be a number"),
        (lambda: model.predict(X.drop(columns="usage")), "usage"),
        (lambda: model.predict(dd.from_pandas(X)), "plan_.transform"),
    ]:
        with pytest.raises(FeatwrightError, match=message):
            use()
