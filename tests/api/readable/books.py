"""Books of loans and of policies whose true model is known, and quick estimators to fit them."""

from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit

from featwright import ReadableClassifier, ReadableRegressor

QUICK = {"effort": "quick", "knowledge": False, "validate": False, "split": "random"}
REGIONS = {"north": 0.0, "south": 0.0, "east": 0.0, "coast": 1.5, "isles": 1.5, "city": -1.5}


def classifier(*args, **settings):
    return ReadableClassifier(*args, **QUICK | settings)


def regressor(*args, **settings):
    return ReadableRegressor(*args, **QUICK | settings)


def loans(rows=2000, seed=0):
    """The table, whether each loan defaulted, and the true log-odds of that."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "usage": rng.uniform(0, 1, rows),
            "age": rng.integers(18, 80, rows).astype(float),
            "region": rng.choice(list(REGIONS), rows),
            "owner": rng.random(rows) < 0.4,
            "opened": pd.Timestamp("2015") + pd.to_timedelta(rng.integers(0, 3000, rows), "D"),
            "noise": rng.normal(size=rows),
        }
    )
    X.loc[rng.random(rows) < 0.1, "age"] = np.nan
    of_age = (((X["age"] - 45) / 20) ** 2).fillna(2.5)
    of_date = (X["opened"] - pd.Timestamp("2019")).dt.days / 1500
    log_odds = 3 * X["usage"] + of_age + X["region"].map(REGIONS) - 1.2 * X["owner"] + of_date - 2.5
    return X, pd.Series(rng.random(rows) < expit(log_odds), name="default"), log_odds


@cache
def loan_model():
    """Shared by many tests, none of which may change it."""
    return classifier(validate=True).fit(*loans()[:2])


def grades(classes, rows=900, seed=0):
    """Each class has a stretch of x, and a shop where it is more common."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"x": rng.uniform(0, classes, rows), "shop": rng.choice(list("abc"), rows)})
    place = X["x"] + rng.normal(0, 0.4, rows) + X["shop"].map({"a": -0.8, "b": 0, "c": 0.8})
    return X, pd.Series([f"grade {int(each)}" for each in place.clip(0, classes - 1)], name="grade")


@cache
def grade_model(classes):
    return classifier(max_order=1, operators=[]).fit(*grades(classes))


def policies(rows=4000, seed=0):
    """The table, the years insured, and the true number of claims in a year."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "power": rng.uniform(40, 200, rows),
            "area": rng.choice(["rural", "town", "city"], rows),
            "noise": rng.normal(size=rows),
        }
    )
    rate = np.exp(X["power"] / 100 - 1.5) * X["area"].map({"rural": 0.5, "town": 1, "city": 2})
    # Cars in the city are insured for longer, so a model that forgot exposure would be wrong.
    years = rng.uniform(0.1, 1, rows) * np.where(X["area"] == "city", 3, 1)
    return X, pd.Series(years, name="years"), rate.to_numpy()


def formulas(model):
    return list(model.terms_["formula"])


def effects(model, term):
    return model.effects_[model.effects_["term"] == term]
