"""Copies, owners and drift each look like a gain, and are none."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from search.planted import formulas, quick, ratio_table, shop_table
from sklearn.model_selection import KFold

from featwright import FeatureSearch, Formulas, evaluate
from featwright.api.preparation import prepare
from featwright.api.settings import Settings, TaskSettings
from featwright.api.splitting import choice, trials
from featwright.api.splitting.group_leakage import likely_owners
from featwright.api.splitting.label_span import overlap_of
from featwright.api.task import Task
from featwright.errors import LeakWarning
from featwright.formulas import Target
from featwright.search import validation
from featwright.search.dataset import Dataset
from featwright.search.screening.residuals import design_effect, target_view

silent = pytest.mark.filterwarnings("error::featwright.FeatwrightWarning")


def setup_of(X, y, groups=None, **settings):
    return prepare(Settings(**quick(**settings).get_params(deep=False)), X, y, groups, None)


def splitting_of(X, y, **settings):
    return Task(TaskSettings(**settings), X, y).splitting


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


@silent
@pytest.mark.parametrize(
    "owner", [["patient_id"], ["age", "height", "weight"], ["height", "weight"], ["marker"]]
)
def test_many_rows_for_each_person_stay_together(owner):
    X, y = visits()
    search = quick().fit(X[[*owner, "pulse"]], y)
    found = search.plan_.training.owners
    assert found and set(found) <= set(owner) and X.groupby(list(found)).ngroups > 135
    assert repr(found[0]) in search.split_ and 'split="random"' in search.split_
    assert search.features_.empty and search.validation_.baseline > 0.9


def test_an_ignored_id_still_says_whose_a_row_is():
    X, y = visits()
    splitting = splitting_of(X[["patient_id", "pulse"]], y, ignore=["patient_id"])
    assert splitting.owners == ("patient_id",) and "patient_id" not in splitting.data.columns


def test_rows_with_a_blank_id_are_not_one_owner():
    X, y = visits()
    X = X[["patient_id", "pulse"]].assign(noise=noise(len(X))[1])
    X.loc[:499, "patient_id"] = np.nan
    assert len(set(splitting_of(X, y).data.groups[:500])) == 500


def test_of_nested_owners_the_wider_is_held_out():
    X, y = visits()
    X = pd.DataFrame({"visit_id": X.groupby("patient_id").cumcount() // 2, **X})
    X["visit_id"] += 10 * X["patient_id"]
    assert splitting_of(X, y).owners == ("patient_id",)


@silent
def test_with_groups_those_people_give_no_gain():
    X, y = visits()
    search = quick().fit(X.drop(columns="patient_id"), y, groups=X["patient_id"])
    assert search.features_.empty and not search.plan_.training.owners


def test_owners_that_do_not_matter_and_plain_categories_are_split_at_random():
    X, _ = visits()
    for table in ((X, X["pulse"] + noise(len(X))[1] * 4), shop_table()):
        splitting = splitting_of(*table)
        assert splitting.data.groups is None and "trials found no" in splitting.sentence


def test_correlated_columns_that_agree_by_chance_mark_no_owner():
    rng = np.random.default_rng(0)
    size = rng.uniform(0, 60, 3000)
    X = pd.DataFrame({name: (size + rng.normal(0, 0.7, 3000)).round() for name in "xyz"})
    assert not list(likely_owners(splitting_of(X, size).data))


def test_an_ordinary_table_fits_no_model(monkeypatch):
    monkeypatch.delattr(trials, "Scorer")
    assert splitting_of(*ratio_table()).sentence.startswith("At random; trials found no")


def jittered(count=120, copies=5, jitter=0.02):
    X, y = noise(count)
    rows = np.repeat(np.arange(count), copies)
    return X.iloc[rows] + np.random.default_rng(1).normal(0, jitter, (len(rows), 5)), y[rows]


def test_near_copies_of_noise_stay_together_and_get_nothing():
    X, y = jittered()
    np.testing.assert_array_equal(splitting_of(X, y).data.groups, X.index)
    search = quick().fit(X, y)
    assert "near copies" in search.split_ and "about 120" in search.split_
    assert search.features_.empty and search.validation_.baseline > 0.85


def test_near_copies_are_found_where_their_clumps_touch():
    """Each is moved along one line, too far for empty space to be left around its copies."""
    X, y = noise(60)
    rows = np.repeat(np.arange(60), 30)
    X = X.iloc[rows] + np.random.default_rng(1).normal(0, 0.25, (len(rows), 1)) * np.ones(5)
    groups = pd.Series(splitting_of(X, y[rows]).data.groups)
    assert groups.groupby(rows).nunique().mean() < 1.5 and groups.nunique() > 30


def test_screening_counts_copies_once():
    data = splitting_of(*jittered()).data
    assert design_effect(target_view(data), data) == pytest.approx(5)
    assert design_effect(target_view(data), replace(data, copies=None)) == 1
    # One large clump is one row, and takes no evidence from the others.
    y = np.random.default_rng(0).normal(size=len(data))
    y[:50], copies = 2.0, np.maximum(np.arange(len(data)), 49)
    clumped = replace(data, target=replace(data.target, values=y), copies=copies)
    assert design_effect(target_view(clumped), clumped) < 1.1


def test_a_season_that_all_entities_share_is_no_label_span():
    rng = np.random.default_rng(0)
    times, owners = np.sort(rng.uniform(0, 365, 8000)), rng.integers(60, size=8000)
    waves = np.sin(times / 10 + rng.uniform(0, 7, (2, 60))[:, owners] * [[0], [1]])
    shared, own = (
        overlap_of(Dataset({}, {}, Target(y), times=times), owners)
        for y in waves + rng.normal(0, 0.5, 8000)
    )
    assert shared is None and 10 < own.span < 60


def drifting(rows=1500, drift=0.2):
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.normal(size=(rows, 3)), columns=list("abc"))
    X["date"] = pd.date_range("2020", periods=rows, freq="8h")
    return X, drift * np.cumsum(rng.normal(size=rows)) + X["a"] + rng.normal(0, 0.3, rows)


@silent
@pytest.mark.parametrize("order", ["rising", "falling", "shuffled", "numbered", "ignored"])
def test_a_target_that_drifts_is_split_in_time(order):
    X, y = drifting()
    rows = {"falling": X.index[::-1], "shuffled": X.sample(frac=1, random_state=0).index}
    X, name = X.loc[rows.get(order, X.index)], "date"
    if order == "numbered":
        X, name = X.drop(columns="date").assign(week=X.index // 21), "week"
    search = quick(ignore=["date"] if order == "ignored" else None).fit(X, y[X.index])
    assert search.plan_.training.time == name
    assert search.split_.startswith(f"In time, by {name!r}; the target drifts")


@pytest.mark.parametrize("table", [drifting, visits])
def test_a_real_feature_is_still_found_under_a_stricter_split(table):
    X, y = table()
    rng = np.random.default_rng(5)
    X = X.assign(u=rng.uniform(-2, 2, len(X)), v=rng.uniform(-2, 2, len(X)))
    search = quick("linear").fit(X, y / y.std() + X["u"] * X["v"])
    assert not search.split_.startswith("At random") and "u * v" in formulas(search)


@silent
def test_an_ignored_column_may_hold_anything():
    X, y = visits()
    cells = [[1, 2], {"a": 1}, b"\xff", None, "2020-13-45", 1.5]
    X = X.assign(junk=cells * 200, user=[["a"], ["b"]] * 600, when=["01/02/2020", "?"] * 600)
    assert splitting_of(X, y, ignore=["junk", "user", "when"]).owners == ("patient_id",)


def test_sorted_rows_without_drift_are_split_at_random():
    assert splitting_of(*drifting(drift=0)).data.times is None


def test_a_year_of_making_is_no_time():
    X, y = noise(1000)
    age = np.random.default_rng(0).gamma(2, 3, 1000).round()
    assert splitting_of(X.assign(year=2024 - age), y - age).time is None


@silent
def test_rows_with_a_blank_found_time_are_kept_and_never_tested():
    X, y = drifting()
    X.loc[X.index % 10 == 0, "date"] = pd.NaT
    task = Task(TaskSettings(), X, y)
    assert len(task.data) == len(X) and "no 'date' (150)" in task.splitting.sentence
    assert all((test % 10).all() for _, test in task.folds.split(task.data, 4))


def test_a_splitter_of_the_users_is_followed_in_spite_of_drift():
    splitting = splitting_of(*drifting(), cv=KFold(3, shuffle=True, random_state=0))
    assert splitting.time is None and "drifts with 'date'" in splitting.sentence


def test_owners_who_come_back_are_not_held_out_of_a_split_in_time():
    X, y = drifting()
    shop = X.index % 30
    X, y = X.assign(shop_id=shop), y + 3 * noise(30)[1][shop]
    for splitting in (splitting_of(X, y), splitting_of(X, y, time="date")):
        assert splitting.time == "date" and splitting.data.groups is None


@pytest.mark.parametrize("table", [drifting, visits, jittered])
def test_a_random_split_runs_no_trial(table, monkeypatch):
    monkeypatch.delattr(trials, "Scorer")
    data = splitting_of(*table(), split="random").data
    assert data.times is None and data.groups is None


@pytest.mark.parametrize(("table", "key"), [(drifting, "a > 0"), (visits, "patient_id")])
def test_formulas_a_refit_and_an_evaluation_split_as_a_search_does(table, key, monkeypatch):
    X, y = table()
    first, formulas = splitting_of(X, y), Formulas({"usual": f"target_mean({key})"})
    expected = formulas.fit_transform(X, y)
    plan = formulas.plan_
    assert (plan.training.time, plan.training.owners) == (first.time, first.owners)
    monkeypatch.setattr(choice, "rise_on_later_rows", lambda *_: 0.0)
    monkeypatch.setattr(choice, "rise_without_fellows", lambda *_: 0.0)
    pd.testing.assert_frame_equal(Formulas(plan).fit_transform(X, y), expected)
    with pytest.warns(LeakWarning):
        said = [evaluate(plan, X, y, "linear", split=split).split for split in (None, "random")]
    assert repr(first.time or first.owners[0]) in said[0] and said[1] == "At random; as you asked."


def test_where_history_is_too_short_for_the_gap_selection_tests_on_other_entities():
    week, customer = np.divmod(np.arange(600), 100)
    X, y = noise(600)
    X = X.assign(week=week, customer_id=customer)
    problem = setup_of(X, y, time="week", label_span=4).problem.sampled(np.arange(300))
    folds, data = problem.folds.relaxed(problem.data)
    for fit, test in folds.split(data, 3):
        assert set(customer[fit]).isdisjoint(customer[test]) and week[fit].max() < week[test].min()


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
