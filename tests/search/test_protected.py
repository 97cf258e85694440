import pickle

import numpy as np
import pandas as pd
import pytest
from search.planted import formulas, quick
from sklearn.metrics import roc_auc_score

from featwright import FeatwrightError, Past, RandomSearch, Related, Smart
from featwright.kinds import Kind
from featwright.search.protected import ProtectedColumn

RNG = np.random.default_rng(0)
ROWS = 800
IS_MALE = RNG.random(ROWS) < 0.5
SHARED = RNG.normal(0, 5, ROWS)
# Each of a and b says little of sex, and their difference says all.
X = pd.DataFrame(
    {
        "sex": np.where(IS_MALE, "M", "F"),
        "a": 30 + SHARED + IS_MALE + RNG.normal(0, 0.1, ROWS),
        "b": 30 + SHARED,
        "c": RNG.uniform(1, 5, ROWS),
        "d": RNG.uniform(1, 5, ROWS),
    }
)
Y = (3 * IS_MALE + X["c"] / X["d"] + RNG.normal(0, 0.2, ROWS)).rename("y")


def auc(protected, values, kind=Kind.CATEGORY, owners=()):
    return ProtectedColumn(protected, kind, owners, 0).disclosure(values).auc.max()


def test_the_measure_is_an_auc():
    rng = np.random.default_rng(1)
    group = rng.random(6000) < 0.3
    values = group + rng.normal(size=6000)
    assert auc(1.0 * group, values) == pytest.approx(roc_auc_score(group, values), abs=0.015)
    assert auc(1.0 * group, rng.integers(0, 500, 6000).astype(str).astype(object)) < 0.53


def test_it_sees_a_small_minority_a_curve_and_a_blank():
    rng = np.random.default_rng(1)
    group, age = rng.choice(["a", "b", "c"], 4000, p=[0.6, 0.39, 0.01]), rng.uniform(18, 80, 4000)
    protected = np.where(rng.random(4000) < 0.2, None, group)
    assert auc(protected, rng.normal(size=4000) + 6 * (group == "c")) > 0.97
    assert auc(age, np.abs(age - 49), Kind.NUMBER) > 0.97
    assert auc(protected, np.where(group == "b", np.nan, age)) > 0.97
    assert auc(np.where(group == "b", "yes", None), 1.0 * (group == "b")) == 1


def test_what_a_person_always_has_predicts_nothing():
    rng = np.random.default_rng(1)
    person = np.repeat(np.arange(100), 20)
    sex, salary = 1.0 * rng.integers(0, 2, 100)[person], 1.0 * rng.permutation(100)[person]
    assert auc(sex, salary) == 1
    assert auc(sex, salary, owners=[person]) < 0.65


def best_auc(search):
    made = search.plan_.transform(X.drop(columns="sex"), "new").fillna(0)
    return max((0.5 + abs(roc_auc_score(IS_MALE, made[n]) - 0.5) for n in made), default=0.5)


def test_no_feature_reconstructs_what_ignoring_alone_lets_through():
    assert best_auc(quick(ignore="sex").fit(X, Y)) > 0.95
    search = quick(protected="sex").fit(X, Y)
    assert best_auc(search) < 0.65
    search = quick("linear", protected="sex").fit(X, Y)
    assert formulas(search)[0] == "c / d"
    assert "sex" not in search.plan_.transform(X, "table")
    proxies = pickle.loads(pickle.dumps(search)).proxies_  # noqa: S301
    assert list(proxies["name"]) == list(search.features_["name"])
    assert proxies["auc"].between(0.5, 0.65).all()


@pytest.mark.parametrize("strategy", [RandomSearch(epochs=2), Smart(2), Smart(1, "shipped")])
def test_the_papers_strategies_obey(strategy):
    settings = {"strategy": strategy, "validate": False, "operators": ["-", "/"], "max_order": 1}
    assert best_auc(quick("tree", ignore="sex", **settings).fit(X, Y)) > 0.95
    assert best_auc(quick("tree", protected="sex", **settings).fit(X, Y)) < 0.65


def test_a_column_that_gives_one_away_is_withheld():
    rng = np.random.default_rng(1)
    age = rng.integers(18, 80, ROWS)
    table = X.assign(
        age=age,
        born=pd.Timestamp("2020-01-01") - pd.to_timedelta(age * 365, "D"),
        role=np.where(rng.random(ROWS) < 0.35, np.where(IS_MALE, "husband", "wife"), "single"),
        height=170 + 4 * IS_MALE + rng.normal(0, 7, ROWS),
    )
    search = quick("linear", protected=["sex", "age"], drop=False).fit(table, Y + age / 20)
    assert search.dropped_ == ["born", "role"]
    assert "'role': it gives the protected column 'sex' away" in " ".join(search.result_.notes)
    assert "height" in search.transform(table.drop(columns=["sex", "age", "born", "role"]))
    allowed = quick("linear", protected="sex", keep="role", max_features=0).fit(table, Y)
    assert "role" not in allowed.dropped_


def test_no_related_table_brings_it_back():
    people = X[["sex"]].assign(id=range(ROWS), title=np.where(IS_MALE, "Mr", "Ms"), size=X["c"])
    main = X[["sex", "d"]].assign(id=range(ROWS))
    search = quick("linear", protected="sex", related=[Related("people", people, "id")])
    found = " ".join(formulas(search.fit(main, Y)))
    assert "people.size" in found
    assert "title" not in found and "sex" not in found


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"keep": 'sex == "M"'}, "uses 'sex', which is protected"),
        ({"formulas": ["group_mean(c, sex)"]}, "uses 'sex', which is protected"),
        ({"keep": "(a - b) * c"}, "reconstructs 'sex'"),
        ({"time": "c", "past": Past("sex"), "label_span": 0}, "cannot be the time"),
        ({"protected": "sax"}, "Did you mean 'sex'"),
    ],
)
def test_a_mistake_is_named(settings, message):
    with pytest.raises(FeatwrightError, match=message):
        quick(**{"protected": "sex"} | settings).fit(X, Y)
