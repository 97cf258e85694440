import numpy as np
import pandas as pd
import pytest
from search.planted import formulas, quick, ratio_table, shop_table

from featwright import FeatwrightError, Formulas, Past, Plan
from featwright.report.wording import search_verdict

X, Y = ratio_table(noise=0.05)


@pytest.mark.parametrize("strategy", ["auto", "random"])
def test_a_kept_formula_is_part_of_the_baseline(strategy):
    search = quick("linear", keep={"mine": "a / b"}, strategy=strategy, drop=False).fit(X, Y)
    assert search.validation_.baseline == pytest.approx(0.05, abs=0.02)
    assert search.features_[["name", "source"]].iloc[0].tolist() == ["mine", "kept"]
    assert formulas(search).count("a / b") == 1
    assert "1 kept feature" in search_verdict(search.result_).headline


def test_a_useless_formula_stays_and_takes_no_place():
    search = quick("linear", keep=["n0 * n1"], max_features=1).fit(X, Y)
    assert formulas(search) == ["n0 * n1", "a / b"]
    assert search_verdict(search.result_).headline.startswith("1 feature cuts")
    assert all("n0 * n1" in repr(plan) for plan in search.tradeoff_["plan"])
    assert "Kept by you" in search.report().html


def test_a_plan_is_kept_by_its_names_and_cross_fitted():
    X, y = shop_table(shops=300)
    noise = np.random.default_rng(1).normal(size=len(y))
    plan = Formulas({"usual": "target_mean(shop)"}).fit(X, y).plan_
    train = quick("tree", keep=plan).fit_transform(X, noise)
    assert abs(np.corrcoef(train["usual"], noise)[0, 1]) < 0.15


def test_an_ignored_leak_reaches_nothing():
    search = quick("linear", ignore=["leak"], exclude=["leak"]).fit(X.assign(leak=Y), Y)
    assert formulas(search)[0] == "a / b"
    assert search.validation_.baseline > 0.2
    assert list(search.feature_names_in_) == [*X.columns, "leak"]
    assert list(search.transform(X)) == list(search.get_feature_names_out())
    assert "leak" not in search.plan_.transform(X.assign(leak=Y), "table")


def test_an_array_ignores_by_position():
    array = np.column_stack([Y, X])
    search = quick("linear", ignore=[0]).fit(array, Y)
    assert formulas(search)[0] == "x1 / x2"
    assert search.transform(array).shape[1] == len(search.get_feature_names_out())


def test_an_ignored_time_and_key_still_order_and_link(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"day": np.repeat(np.arange(60), 10), "shop": np.tile(list("abcdefghij"), 60)})
    y = pd.Series(rng.normal(size=(60, 10)).cumsum(axis=0).ravel(), name="sales")
    X = X.assign(x=rng.normal(size=600))
    search = quick(
        "linear", time="day", past=Past("shop"), label_span=0, ignore=["day", "shop"]
    ).fit(X, y)
    search.plan_.save(tmp_path / "plan.json")
    result = Plan.load(tmp_path / "plan.json").transform(X, "table", tables={"past": X.join(y)})
    assert "past.sales" in formulas(search)[0]
    assert not {"day", "shop"} & set(result)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"ignore": ["n00"]}, "Did you mean 'n0'"),
        ({"ignore": list(X)}, "names every column"),
        ({"ignore": "a", "keep": "a / b"}, "uses 'a', which is ignored"),
        ({"exclude": "a", "keep": "a / b"}, "uses 'a', which is excluded"),
        ({"keep": ["a / n00"]}, r"Did you mean 'n0'\?\n  a / n00\n +\^{3}"),
    ],
)
def test_a_mistake_is_named(settings, message):
    with pytest.raises(FeatwrightError, match=message):
        quick(**settings).fit(X, Y)
