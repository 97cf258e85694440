"""Formulas: given formulas or a plan's, fitted with no search."""

import pickle
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from engines import shop
from pandas.testing import assert_frame_equal
from plan.support import SHOP_FORMULAS, shops
from search.planted import quick, shop_table
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from featwright import FeatwrightError, Formulas, Past, Plan, Related

pytestmark = pytest.mark.filterwarnings("ignore::featwright.FeatwrightWarning")


@estimator_checks.parametrize_with_checks(
    [Formulas(["x0 * x1"]), Formulas({"both": "x0 + x1"}, model="linear")]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "check",
    [
        "check_set_output_transform",
        "check_transformer_get_feature_names_out",
        "check_get_feature_names_out_error",
    ],
)
def test_the_checks_that_scikit_learn_leaves_out(check):
    getattr(estimator_checks, check)("Formulas", Formulas(["x0 * x1"]))


def test_a_formula_may_name_an_earlier_one():
    X = pd.DataFrame({"w": [80.0, 50.0], "h": [2.0, 1.0]})
    result = Formulas(["bmi = w / square(h)", {"twice": "2 * bmi"}], output="new").fit_transform(X)
    assert result.to_dict("list") == {"bmi": [20, 50], "twice": [40, 100]}


def test_a_refit_keeps_the_names_and_learns_the_state_again(tmp_path):
    (old, y), (new, later) = shops(seed=0), shops(seed=1)
    Formulas(SHOP_FORMULAS, model="linear").fit(old, y).plan_.save(tmp_path / "plan.json")
    plan = Plan.load(tmp_path / "plan.json")
    refitted = Formulas(plan).fit(new, later).plan_
    afresh = Formulas(SHOP_FORMULAS, model="linear").fit(new, later).plan_
    assert_frame_equal(refitted.transform(old), afresh.transform(old))
    assert not refitted.transform(old).equals(plan.transform(old))
    assert refitted.status == "refitted"
    assert "no longer describes it" in repr(refitted)


def test_a_refit_on_the_same_rows_gives_what_the_search_gave():
    X, y = shop_table()
    search = quick("linear", formulas=["target_mean(shop)"])
    train = search.fit_transform(X, y)
    assert "target_mean(shop)" in repr(search.plan_)
    assert_frame_equal(Formulas(search.plan_).fit_transform(X, y), train)


@pytest.mark.parametrize("name", ["format_1.json", "format_2_text.json"])
def test_a_refit_keeps_what_a_saved_plan_drops_and_outputs(name):
    plan = Plan.load(Path(__file__).parents[1] / "plan" / name)
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            spec.name: rng.integers(0, 2 if spec.kind == "boolean" else 9, 80)
            if spec.numeric
            else rng.choice(["good day", "bad day", "no"], 80)
            for spec in plan.schema
        }
    )
    for name in (spec.name for spec in plan.schema if spec.kind == "date"):
        X[name] = pd.to_datetime(X[name], unit="D")
    refitted = Formulas(plan).fit(X, rng.integers(0, 2, 80)).plan_
    assert [(f.name, f.formula) for f in refitted.features] == [
        (f.name, f.formula) for f in plan.features
    ]
    assert (refitted.dropped, refitted.output) == (plan.dropped, plan.output)


def test_no_row_sees_its_own_target_its_group_or_its_future():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"owner": np.repeat([f"o{n}" for n in range(100)], 6), "day": np.arange(600)})
    y = np.repeat(rng.normal(size=100), 6)
    mean = Formulas(
        {"mean": "target_mean(owner)"},
        output="new",
        columns={"owner": {"kind": "category"}},
        split="random",
    )

    def follows(**arguments):
        return mean.fit_transform(X, y, **arguments)["mean"].corr(pd.Series(y))

    assert follows(groups=np.arange(600)) > 0.9
    assert follows(groups=X["owner"]) < 0.2
    before = mean.set_params(time="day").fit_transform(X, y)
    after = mean.fit_transform(X, np.where(X["day"] >= 450, 99, y))
    assert_frame_equal(before[:450], after[:450])


def test_weights_reach_a_target_mean():
    X, y = pd.DataFrame({"shop": ["a", "b"] * 20}), np.array([0.5, 0.5, 9.5, 9.5] * 10)
    mean = Formulas(["target_mean(shop)"], output="new")
    fitted = mean.fit(X, y, sample_weight=(y > 1) * 1.0)
    np.testing.assert_allclose(fitted.transform(X[:2]), 9.5)


def test_windows_come_from_the_settings_and_then_from_the_plan():
    main, others = shop.tables(0)
    related = [Related(name, others[name], **link) for name, link in shop.RELATED.items()]
    past = Past(by=["customer", ["customer", "region"]], horizon="2D")
    named = {f"f{n}": text for n, text in enumerate(shop.WINDOWS)}
    formulas = Formulas(named, time="day", past=past, related=related, output="new")
    expected = shop.shop_plan()
    train = formulas.fit_transform(main.drop(columns="sales"), main["sales"])
    assert_frame_equal(train, expected.transform(main, tables=others))

    main, others = shop.tables(1)
    X, y = main.drop(columns="sales"), main["sales"]
    expected = formulas.plan_.transform(X, tables=others)
    del others["past"]
    again = Formulas(formulas.plan_)
    assert_frame_equal(again.fit_transform(X, y, tables=others), expected)
    assert_frame_equal(pickle.loads(pickle.dumps(again)).transform(X), expected)  # noqa: S301
    with pytest.raises(FeatwrightError, match="need the table 'orders'"):
        again.fit(X, y)


def test_facts_and_zones_outlive_saving(tmp_path):
    X = pd.DataFrame(
        {
            "city": ["Paris", "Lyon", "Lille", "Nantes"] * 5,
            "at": pd.date_range("2024-05-01 09:00", periods=20, tz="Asia/Tokyo"),
        }
    )
    Formulas({"people": 'fact(city, "population")'}).fit(X).plan_.save(tmp_path / "plan.json")
    moved = X.replace("Lyon", "Marseille")
    result = Formulas([Plan.load(tmp_path / "plan.json"), "h = hour(at)"]).fit_transform(moved)
    assert 500_000 < result["people"][1] < result["people"][0]
    assert set(result["h"]) == {9}


def test_a_refitted_score_names_its_new_words():
    X = pd.DataFrame({"note": [f"{w} item {n}" for n in range(60) for w in ("good", "poor")]})
    y = np.tile([1.5, 0.5], 60)
    plan = Formulas(["text_score(note)"]).fit(X, y).plan_
    (score,) = Formulas(plan).fit(X, -y).plan_.features
    assert score.description.count("It rises") == 1
    assert "rises most with “poor" in score.description


def test_a_grid_search_chooses_among_formulas():
    X, y = shop_table()
    y = X["x"] ** 2
    plan = Formulas(["square(x)"]).fit(X).plan_
    choices = {"formulas__formulas": [["abs(x)"], plan]}
    grid = GridSearchCV(make_pipeline(Formulas(), Ridge()), choices, cv=2).fit(X, y)
    assert grid.best_params_ == {"formulas__formulas": plan}


def test_y_is_needed_only_by_a_formula_that_learns_from_it():
    X, _ = shop_table(50)
    with warnings.catch_warnings(action="error"):
        assert Formulas(["square(x)"]).fit_transform(X, np.ones((50, 2))).shape == (50, 3)
    with pytest.raises(FeatwrightError, match="learnt from the target, so fit needs y"):
        Formulas(["target_mean(shop)"]).fit(X)


@pytest.mark.parametrize(
    ("formulas", "message"),
    [
        (["prise / items"], r"Did you mean 'price'\?\n  prise / items\n  \^{5}"),
        (["sqare(price)"], "Did you mean 'square'"),
        ({"Price": "price / items"}, "the name 'price' is in use"),
        (["price / items", "price/items"], "is there already"),
        (["price"], "must apply an operator"),
        (quick(), "not as a FeatureSearch"),
    ],
)
def test_a_mistake_is_named(formulas, message):
    with pytest.raises(FeatwrightError, match=message):
        Formulas(formulas).fit(*shops())
