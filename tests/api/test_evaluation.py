"""A plan on new labelled rows."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from search.planted import quick, ratio_table, shop_table
from sklearn.linear_model import LogisticRegression

from featwright import (
    FeatureSearch,
    FeatwrightError,
    FeatwrightWarning,
    Formulas,
    LeakWarning,
    Past,
    Plan,
    evaluate,
)
from featwright.plan.training import Range

OLD, NEW = ratio_table(seed=0), ratio_table(seed=1)
PLAN = Formulas({"ratio": "a / b", "idle": "n0 * n1"}, model="linear").fit(*OLD).plan_


def test_it_tells_which_feature_adds_the_gain():
    with warnings.catch_warnings(action="error"):
        result = evaluate(PLAN, *NEW)
    assert (result.model, result.metric, result.rows) == ("linear", "RMSE", 400)
    assert result.kept
    assert 0 < result.low < result.gain < result.high
    assert result.engineered == pytest.approx(0.15, abs=0.03)
    ratio, idle = result.features.to_dict("records")
    assert ratio["low"] > 0.1 > abs(idle["gain"])
    assert max(ratio["drift"], idle["drift"]) < 0.05


def test_the_gain_is_gone_when_the_target_follows_another_law():
    X, _ = NEW
    result = evaluate(PLAN, X, X["a"] - X["b"] + np.random.default_rng(0).normal(0, 0.3, 400))
    assert not result.kept
    assert "gain" in repr(result).splitlines()[0]


def test_drift_is_found_in_the_feature_that_moved():
    X, y = NEW
    result = evaluate(PLAN, X.assign(n0=X["n0"] + 3), y)
    assert list(result.features["drift"] > 0.25) == [False, True]
    assert "'n0'" in result.notes[0]


def test_a_score_of_text_does_not_drift_on_like_rows():
    def rows(seed):
        rng = np.random.default_rng(seed)
        words = rng.integers(0, 400, (1000, 12))
        notes = [" ".join(f"w{chr(97 + n % 20)}{chr(97 + n // 20)}" for n in row) for row in words]
        return pd.DataFrame({"note": notes}), (words < 20).sum(axis=1) + rng.normal(0, 2, 1000)

    plan = Formulas(["text_score(note)"]).fit(*rows(0)).plan_
    assert evaluate(plan, *rows(1), "linear").features["drift"].item() < 0.1


UNMARKED = replace(
    PLAN,
    training=replace(PLAN.training, fingerprint=None),
    extents={name: Range(OLD[0][name].min(), OLD[0][name].max()) for name in "ab"},
)


@pytest.mark.parametrize("plan", [PLAN, UNMARKED], ids=["by its fingerprint", "by its ranges"])
def test_it_warns_of_the_training_rows(plan):
    X, y = OLD
    with pytest.warns(LeakWarning, match="These are the training rows"):
        evaluate(plan, X[::-1], y[::-1])


def test_it_warns_where_only_some_are_training_rows():
    X, y = (pd.concat([new, old]) for old, new in zip(OLD, NEW, strict=True))
    with pytest.warns(LeakWarning, match=r"About [456]\d% of these"):
        evaluate(PLAN, X, y)


def test_any_model_and_metric():
    X, y = NEW
    plan = Formulas(["abs(a - b)"]).fit(OLD[0]).plan_
    labels = np.where((y - 1).abs() > 0.4, "far", "near")
    result = evaluate(plan, X, labels, LogisticRegression(), scoring="roc_auc")
    assert (result.metric, result.model) == ("roc_auc", "LogisticRegression")
    assert result.baseline < 0.8 < result.engineered


def test_groups_keep_the_baseline_from_learning_each_shop():
    X, y = shop_table(1800)
    plan = Formulas(["target_mean(shop)"]).fit(X[:900], y[:900]).plan_
    mixed = evaluate(plan, X[900:], y[900:], "tree")
    apart = evaluate(plan, X[900:], y[900:], "tree", groups=X["shop"][900:])
    assert apart.baseline > mixed.baseline


def test_dropped_columns_are_in_the_baseline_alone():
    result = evaluate(replace(PLAN.edit(remove="ratio"), dropped=("b",)), *NEW)
    assert result.engineered > 1.5 * result.baseline


def test_the_past_and_the_time_are_the_plans_own():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"day": np.arange(600.0), "level": rng.normal(size=600).cumsum()})
    X, y = rows[["day"]], rows["level"]
    plan = Formulas(["last_of(past.level)"], time="day", past=Past()).fit(X[:300], y[:300]).plan_
    result = evaluate(plan, X[300:], y[300:], "linear", tables={"past": rows})
    assert result.kept
    assert result.rows == 240  # the first fifth has nothing earlier to be fitted on
    with pytest.warns(FeatwrightWarning, match="no past before the first"):
        evaluate(plan, X[300:], y[300:], "linear")


def test_rows_of_one_moment_are_split_at_random():
    (X, y), (new, later) = OLD, NEW
    plan = Formulas(["a / b"], time="month").fit(X.assign(month=X.index % 6 + 0.5), y).plan_
    result = evaluate(plan, new.assign(month=7.5), later, "linear")
    assert (result.kept, result.rows) == (True, 400)
    assert result.split.startswith("At random; every row has the same")
    assert "month" not in " ".join(result.notes)


def test_names_stay_text_in_a_notebook_and_a_report():
    plan = PLAN.edit(rename={"idle": "<b>idle"})
    result = evaluate(plan, *NEW)
    for page in (plan._repr_html_(), result._repr_html_(), result.report().html):
        assert "&lt;b&gt;idle" in page
        assert "<b>idle" not in page


def test_mistakes_are_named():
    X, y = NEW
    with pytest.raises(FeatwrightError, match="Pass its plan_"):
        evaluate(quick(), X, y)
    with pytest.raises(FeatwrightError, match="needs 20 rows"):
        evaluate(PLAN, X[:9], y[:9])
    with pytest.raises(FeatwrightError, match="'b'"):
        evaluate(PLAN, X.drop(columns="b"), y)


def test_a_target_mean_gains_nothing_by_its_own_training_rows():
    rng = np.random.default_rng(0)
    X, y = (
        pd.DataFrame({"key": rng.integers(0, 200, 400).astype(str), "x": rng.random(400)}),
        rng.random(400),
    )
    plan = Formulas(["target_mean(key)"], columns={"key": {"kind": "id"}}).fit(X, y).plan_
    with pytest.warns(LeakWarning, match="These are the training rows"):
        assert evaluate(plan, X, y, "linear").error_cut < 0.03


def test_a_table_without_the_plans_time_is_mixed_only_if_asked():
    X, y = OLD
    fitted = Formulas(["a / b"], time="month").fit(X.assign(month=X.index % 6 + 0.5), y)
    plan = replace(fitted.plan_, dropped=("month",))
    with pytest.raises(FeatwrightError, match="ordered by 'month', which this table lacks"):
        evaluate(plan, *NEW, "linear")
    assert evaluate(plan, *NEW, "linear", split="random").kept
    assert Formulas(plan).fit(*NEW).plan_.training.time == "month"


def test_a_month_that_is_shorter_than_the_label_span_keeps_each_entity_whole():
    rng = np.random.default_rng(0)
    weeks = pd.date_range("2024-01-01", periods=4, freq="7D")
    X = pd.DataFrame(
        [(f"c{n}", week) for week in weeks for n in range(150)], columns=["id", "week"]
    )
    X = X.assign(a=np.tile(rng.random(150), 4), b=np.tile(rng.random(150), 4))
    y = np.tile(rng.normal(size=150), 4)  # the same for a month, and unrelated to a or b
    settings = {"time": "week", "label_span": "60D", "ignore": "id", "max_features": 0}
    old = X.assign(week=X["week"] - pd.to_timedelta(np.arange(600) // 150 * 100 + 100, "D"))
    plan = FeatureSearch(keep="a / b", validate=False, **settings).fit(old, y).plan_
    result = evaluate(plan, X, y)
    assert result.split.startswith("At random; these rows span too little time")
    assert min(result.baseline, result.engineered) > 0.9 * y.std()


def test_the_baseline_lacks_a_column_that_gives_a_protected_one_away(tmp_path):
    def people(X, y):
        is_male = X["n0"] > 3
        sex, title = np.where(is_male, "M", "F"), np.where(is_male, "Mr", "Ms")
        return X[["a", "b"]].assign(sex=sex, title=title), y + 0.8 * is_male

    search = quick("linear", protected="sex", operators=["divide"]).fit(*people(*OLD))
    assert "the model did better without it" not in search.report().html
    Formulas(search.plan_).fit(*people(*OLD)).plan_.save(tmp_path / "plan.json")
    for plan in (search.plan_, Plan.load(tmp_path / "plan.json")):
        result = evaluate(plan, *people(*NEW))
        assert result.kept and result.dropped == ("title",)
        assert result.baseline == pytest.approx(search.validation_.baseline, rel=0.1)


def dated(X, start):
    days = pd.date_range(start, periods=len(X))
    return X.assign(day=days, due=days + pd.to_timedelta(X.index % 5, "D"))


def test_a_plan_that_only_withholds_the_raw_time_has_no_gain_to_lose():
    search = quick("tree", time="day", max_features=0).fit(dated(OLD[0], "2020"), OLD[1])
    result = evaluate(search.plan_, dated(NEW[0], "2022"), NEW[1])
    assert result.dropped == ("day", "due")
    assert result.is_empty and repr(result).startswith("The plan has no feature to check")


def test_removing_a_feature_does_not_restore_a_withheld_column():
    search = quick("tree", time="day", keep={"w": "weekday(due)"}, max_features=0, validate=False)
    plan = search.fit(dated(OLD[0], "2020"), OLD[1]).plan_
    assert plan.edit(remove="w").dropped == ("day", "due")
