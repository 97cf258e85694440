"""Copies, owners and drift each look like a gain, and are none."""

import numpy as np
import pandas as pd
import pytest
from search.planted import formulas, quick, ratio_table, shop_table

from featwright import FeatureSearch, FeatwrightWarning
from featwright.api.preparation import prepare
from featwright.api.settings import Settings
from featwright.search import validation

silent = pytest.mark.filterwarnings("error::featwright.FeatwrightWarning")


def setup_of(X, y, groups=None, **settings):
    return prepare(Settings(**quick(**settings).get_params(deep=False)), X, y, groups, None)


def noise(rows=300, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(rows, 5)), columns=list("abcde")), rng.normal(size=rows)


@pytest.mark.parametrize("model", ["lightgbm", "forest"])
def test_repeated_rows_of_noise_get_nothing(model):
    X, y = noise()
    rows = np.random.default_rng(0).permutation(np.repeat(np.arange(300), 5))
    search = quick(model).fit(X.iloc[rows].assign(row_id=np.arange(1500)), y[rows])
    assert not search.validation_.kept
    assert search.validation_.baseline > 0.9
    assert "1,200 rows repeat another" in search.result_.notes[0]


def test_an_oversampled_class_of_noise_gets_nothing():
    X, y = noise(600)
    rows = np.concatenate([np.arange(600), np.tile(np.flatnonzero(y > 1.3), 8)])
    assert FeatureSearch().fit(X.round(1).iloc[rows], y[rows] > 1.3).features_.empty


def test_a_real_feature_is_still_found_among_copies():
    X, y = ratio_table(noise=0.05)
    assert formulas(quick().fit(pd.concat([X] * 3), np.tile(y, 3)))[0] == "a / b"


@pytest.mark.parametrize("groups", [None, np.arange(900) // 2])
def test_no_split_divides_a_row_from_its_copies(groups):
    X, y = noise()
    problem = setup_of(pd.concat([X] * 3), np.tile(y, 3), groups).problem
    folds, data = problem.folds, problem.data
    for fit, test in [*folds.split(data, 4), *folds.cross_fitting(data), *folds.stopping(data)]:
        assert set(fit % 300).isdisjoint(test % 300)
        assert groups is None or set(groups[fit]).isdisjoint(groups[test])


@pytest.mark.parametrize("width", [1, 3])
def test_rows_of_a_few_coarse_columns_are_equal_by_chance_and_are_no_copies(width):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(4, size=(2000, width)))
    assert setup_of(X, rng.random(2000) < 0.3).problem.data.groups is None


def test_rows_that_only_describe_one_place_are_no_copies():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(80, 4))[rng.integers(80, size=1500)])
    assert setup_of(X, rng.random(1500) < 0.5).problem.data.groups is None


def visits(people=150, each=8):
    """Each person has a level of their own, which nothing about them explains."""
    rng = np.random.default_rng(0)
    person = rng.permutation(np.repeat(np.arange(people), each))
    X = pd.DataFrame(
        {
            "patient_id": person + 1000,
            "age": rng.integers(20, 80, people)[person],
            "height": rng.normal(170, 9, people).round()[person],
            "weight": rng.normal(75, 12, people).round()[person],
            "marker": rng.normal(size=people)[person],
            "pulse": rng.normal(70, 8, len(person)).round(),
        }
    )
    return X, rng.normal(size=people)[person] + rng.normal(0, 0.4, len(person))


@pytest.mark.parametrize(
    "owner", [["patient_id"], ["age", "height", "weight"], ["height", "weight"], ["marker"]]
)
def test_many_rows_for_each_person_are_warned_of(owner):
    X, y = visits()
    with pytest.warns(FeatwrightWarning, match="groups=") as caught:
        search = quick().fit(X[[*owner, "pulse"]], y)
    (message,) = search.result_.cautions
    assert message in [str(each.message) for each in caught]
    assert [name for name in X if repr(name) in message] == owner
    assert "Before you rely on this" in search.report().html


@silent
def test_with_groups_those_people_give_no_gain_and_no_warning():
    X, y = visits()
    assert quick().fit(X.drop(columns="patient_id"), y, groups=X["patient_id"]).features_.empty


@silent
def test_owners_that_do_not_matter_and_plain_categories_are_not_warned_of():
    X, _ = visits()
    assert not quick().fit(X, X["pulse"] + noise(len(X))[1] * 4).result_.cautions
    assert not quick().fit(*shop_table()).result_.cautions


def drifting(rows=1500, drift=0.2):
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.normal(size=(rows, 3)), columns=list("abc"))
    X["date"] = pd.date_range("2020", periods=rows, freq="8h")
    return X, drift * np.cumsum(rng.normal(size=rows)) + X["a"] + rng.normal(0, 0.3, rows)


@pytest.mark.parametrize("order", ["rising", "falling", "shuffled", "numbered"])
def test_drift_without_time_is_warned_of(order):
    X, y = drifting()
    rows = {"falling": X.index[::-1], "shuffled": X.sample(frac=1, random_state=0).index}
    X, name = X.loc[rows.get(order, X.index)], "date"
    if order == "numbered":
        X, name = X.drop(columns="date").assign(week=X.index // 21), "week"
    with pytest.warns(FeatwrightWarning, match=f"time='{name}'"):
        quick().fit(X, y[X.index])


@silent
def test_sorted_rows_without_drift_or_with_time_are_not_warned_of():
    assert not quick().fit(*drifting(drift=0)).result_.cautions
    assert not quick(time="date").fit(*drifting()).result_.cautions


def test_with_time_a_gain_is_judged_on_three_periods(monkeypatch):
    periods, judge = [], validation.compare_on_holdout

    def spy(problem, split, *rest):
        periods.append(problem.data.times[split[1]].min())
        return judge(problem, split, *rest)

    monkeypatch.setattr(validation, "compare_on_holdout", spy)
    X, y = ratio_table(1000, noise=0.05)
    assert quick("linear", time="t").fit(X.assign(t=X.index), y).validation_.kept
    assert len(set(periods)) == 3


def test_a_law_that_has_ended_is_not_kept():
    X, y = ratio_table(1500, noise=0.05)
    y = y.where(X.index < 1200, 2 * X["a"] / 3 - X["b"] / 2 - y + 2)
    assert quick("linear", time="t").fit(X.assign(t=X.index), y).features_.empty
