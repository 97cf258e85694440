"""A prediction and a score are the same on every route out of the model."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from api.readable.books import classifier, grade_model, grades, loans, policies, regressor
from plan.support import assert_same_features, run_exported

from featwright import Plan

HOSTILE = "a\"b`c'); DROP TABLE rows; --\\\n{0} цена"
LEVELS = {"north": "O'Hara; --", "coast": 'a\\b "c"', "city": "Ünï ${env:HOME} %s"}
NAMES = {"usage": HOSTILE, "age": "base", "noise": "prediction"}


def hostile_loans():
    X, y, _ = loans(1200)
    X["region"] = X["region"].replace(LEVELS)
    new = X[:24].astype({"owner": "boolean"})
    new.loc[:3, "usage"], new.loc[2:5, "age"] = [np.nan, -1e12, 1e12, 0], [np.nan, 0, 200, 45.5]
    new.loc[5:6, "region"], new.loc[7, "owner"] = ["abroad", None], None
    new.loc[8:10, "opened"] = pd.to_datetime(["1950-01-01", None, "2100-01-01"])
    model = classifier().fit(X.rename(columns=NAMES), y.map({False: "good", True: "it's bad"}))
    assert len(model.terms_) >= 5
    return model, new.rename(columns=NAMES)


def graded(classes):
    new = grades(classes, 24, seed=1)[0]
    new.loc[:2, "x"], new.loc[2:3, "shop"] = [np.nan, -1e9, 1e9], ["z", None]
    return grade_model(classes), new


def claims():
    """With floors under a monotone formula, and a lookup."""
    X, years, rate = policies(800)
    X["weight"] = np.random.default_rng(1).uniform(800, 2000, 800)
    keep = ["power / weight", "target_mean(area)"]
    model = regressor(loss="poisson", keep=keep, monotone={"weight": -1})
    model.fit(
        X, np.random.default_rng(0).poisson(rate * years * 1400 / X["weight"]), exposure=years
    )
    new = X[:24].copy()
    new.loc[:3, "weight"], new.loc[3:4, "area"] = [0, -5, np.nan, 1e12], ["moon", None]
    return model, new


def no_term(estimator, y):
    X = pd.DataFrame({"policy_id": np.arange(60), "country": "NL"})
    model = estimator.fit(X, y)
    assert model.terms_.empty
    return model, X[:5]


CASES = {
    "two classes": hostile_loans,
    "three classes": lambda: graded(3),
    "ten classes": lambda: graded(10),
    "poisson": claims,
    "no term": lambda: no_term(regressor(), np.arange(60) % 7 - 2.5),
    "no term, three classes": lambda: no_term(classifier(), np.arange(60) % 4 % 3),
}


@cache
def case(name):
    """The model, some new rows, and its two plans."""
    model, new = CASES[name]()
    return model, new.assign(row=range(len(new))), (model.plan_, model.scorecard_plan())


every_case = pytest.mark.parametrize("name", CASES)


@every_case
def test_the_plan_ends_in_what_the_estimator_predicts(name):
    model, new, (plan, _) = case(name)
    table = plan.transform(new)
    assert table.notna().all(axis=None)
    assert table.columns[-1] == ("prediction_2" if "prediction" in new else "prediction")
    classes, last = getattr(model, "classes_", ()), table.iloc[:, -1]
    if len(classes) > 2:
        assert list(last) == list(map(str, model.predict(new)))
        np.testing.assert_allclose(table.filter(like="probability_"), model.predict_proba(new))
        np.testing.assert_allclose(model.predict_proba(new).sum(axis=1), 1)
    else:
        wanted = model.predict_proba(new)[:, 1] if len(classes) else model.predict(new)
        np.testing.assert_array_equal(last, wanted)


@every_case
def test_a_saved_plan_one_row_and_exported_python(name, tmp_path):
    _, new, plans = case(name)
    for plan in plans:
        plan.save(tmp_path / "plan.json")
        loaded, wanted = Plan.load(tmp_path / "plan.json"), plan.transform(new)
        pd.testing.assert_frame_equal(loaded.transform(new), wanted)
        by_row = pd.DataFrame([loaded.transform_row(row) for row in new.to_dict("records")])
        assert_same_features(plan, by_row, wanted)
        assert_same_features(plan, run_exported(loaded)["features"](new), wanted)


def check_sql(name, dialect, request):
    _, new, plans = case(name)
    for plan in plans:
        found = request.getfixturevalue(f"on_{dialect}")(plan.to_sql("rows", dialect), new)
        assert_same_features(plan, found.sort_values("row", ignore_index=True), plan.transform(new))


@every_case
@pytest.mark.parametrize("dialect", ["duckdb", "sqlite", "postgres"])
def test_sql(name, dialect, request):
    check_sql(name, dialect, request)


@pytest.mark.parametrize("dialect", ["spark", "bigquery"])
def test_sql_on_engines_that_are_slow_to_start(dialect, request):
    for name in ("poisson", "three classes"):
        check_sql(name, dialect, request)
