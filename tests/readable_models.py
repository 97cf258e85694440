"""Tables with clear signals, and readable models of them that several test files share."""

from functools import cache

import numpy as np
import pandas as pd

from featwright import ReadableClassifier, ReadableRegressor

REGION, CAPITAL = "<b>region</b> $^$", "it's <i>the</i> capital"
QUICK = {"effort": "quick", "max_order": 1, "knowledge": False, "split": "random"}
TERMS = ["age", REGION, "since", "garage"]


def policies(rows=900, seed=0):
    """The table, and the logarithm of each row's risk."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": np.where(rng.random(rows) < 0.1, np.nan, rng.integers(18, 80, rows)),
            REGION: rng.choice(["north", "south", CAPITAL], rows),
            "since": pd.Timestamp("2015-01-01") + pd.to_timedelta(rng.integers(0, 3000, rows), "D"),
            "garage": rng.random(rows) < 0.4,
            "sex": rng.choice(["f", "m"], rows),
            "noise": rng.normal(size=rows).round(3),
        }
    )
    X.loc[7, REGION] = "Mr Nobody"
    risk = (45 - X["age"]).fillna(20) / 25 + 1.2 * (X[REGION] == CAPITAL) - X["garage"]
    return X, risk + (X["since"].dt.year - 2019) / 4


def outcomes(risk, seed=0):
    rng = np.random.default_rng(seed + 1)
    years = pd.Series(rng.uniform(0.2, 2, len(risk)).round(2), name="years")
    noisy = 2 * risk + rng.logistic(size=len(risk))
    return pd.DataFrame(
        {
            "bad": noisy > 1,
            "grade": pd.qcut(noisy, 10, labels=list("abcdefghij")).astype(str),
            "years": years,
            "claims": rng.poisson(np.exp(risk) * years),
        }
    )


@cache
def model_of(target):
    X, risk = policies()
    known, settings = outcomes(risk), QUICK | {"keep": TERMS, "protected": ["sex"]}
    if target == "claims":
        model = ReadableRegressor(4, loss="poisson", monotone={"age": -1}, **settings)
        return model.fit(X, known["claims"], exposure=known["years"])
    monotone = {"age": -1} if target == "bad" else None
    return ReadableClassifier(4, monotone=monotone, **settings).fit(X, known[target])
