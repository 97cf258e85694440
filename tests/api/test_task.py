"""A search, a refit and an evaluation read one table in one way."""

import numpy as np
import pandas as pd
import pytest

from featwright import FeatureSearch, Formulas, Past, Related
from featwright.api.settings import TaskSettings
from featwright.api.task import Task
from featwright.errors import InputError

DAYS = pd.date_range("2024-01-01", periods=120)
X = pd.DataFrame([(shop, day) for day in DAYS for shop in "abcd"], columns=["shop", "day"])
Y = pd.Series(np.random.default_rng(0).normal(50, size=len(X)), name="sales")
SETTINGS = {"time": "day", "past": Past(by="shop", horizon="30D")}
LATEST = {"latest": "last_of(past.sales, by=shop)"}


def test_a_plan_gives_the_task_that_its_settings_gave():
    first = Task(TaskSettings(**SETTINGS), X, Y)
    plan = Formulas(LATEST, **SETTINGS).fit(X, Y).plan_
    again = Task(TaskSettings(), X, Y, plans=[plan])
    assert again.folds == first.folds and first.folds.timing.gap == 30 * 86_400
    np.testing.assert_array_equal(again.times, first.times)
    pair = [task.windows(plan.windows)[LATEST["latest"]] for task in (first, again)]
    np.testing.assert_array_equal(*pair)


def test_formulas_with_no_window_still_wait_for_the_horizon():
    today = pd.Timestamp("2024-03-31")
    unknown = X["day"].between(today - pd.Timedelta("29D"), today)
    formulas = Formulas({"usual": "target_mean(shop)"}, **SETTINGS)
    before, after = (formulas.fit_transform(X, y)["usual"] for y in (Y, Y + 1000 * unknown))
    assert before[X["day"] == today].notna().all()
    np.testing.assert_array_equal(before[X["day"] == today], after[X["day"] == today])


def test_a_refit_reads_the_past_under_the_name_that_the_plan_has():
    formulas = {"latest": "last_of(past.target, by=shop)"}
    fitted = Formulas(formulas, **SETTINGS).fit(X, Y.to_numpy())
    refitted = Formulas(fitted.plan_).fit(X, Y)
    pd.testing.assert_frame_equal(refitted.transform(X), fitted.transform(X))


def test_only_what_is_asked_for_is_read():
    task = Task(TaskSettings(), X, None)
    assert list(task.columns) == ["shop", "day"]
    with pytest.raises(InputError, match="y is None"):
        _ = task.target


def test_a_refit_names_no_model_that_nobody_chose():
    plan = Formulas(["count(shop)"]).fit(X, Y).plan_
    assert Formulas(plan).fit(X, Y).plan_.training.model is None


def test_a_search_reads_the_related_tables_that_it_is_given_later():
    def related(amount):
        return [Related("shops", pd.DataFrame({"shop": [*"abcd"], "area": amount}), on="shop")]

    keep = {"area": "value_of(shops.area)"}
    search = FeatureSearch("linear", related=related([1.0, 2, 3, 4]), keep=keep, max_features=0)
    search.fit(X, Y).set_params(related=related([4.0, 3, 2, 1]))
    assert search.transform(X[:4])["area"].tolist() == [4, 3, 2, 1]


def test_importance_is_that_of_the_fitted_model_and_needs_no_time():
    rows = X.assign(x=np.arange(len(X)) % 7)
    search = FeatureSearch(
        "lightgbm", task="regression", time="day", ignore=["day"], max_features=0
    )
    expected = search.fit(rows, rows["x"]).importance(rows, rows["x"])
    found = search.set_params(model="tree").importance(rows.drop(columns="day"), rows["x"])
    pd.testing.assert_frame_equal(found, expected)
