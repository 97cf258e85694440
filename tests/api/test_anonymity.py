"""A plan, its exports and its report name nobody."""

import numpy as np
import pandas as pd
import pytest
from plan.support import assert_same_features

from featwright import FeatureSearch, Formulas, Plan

RNG = np.random.default_rng(0)
WHO = np.r_[RNG.integers(0, 60, 1200), 1000 + np.arange(300) // 2]
X = pd.DataFrame(
    {"seller": [f"u{k}@example.com" for k in WHO], "wage": RNG.uniform(1e4, 9e4, 1500)}
)
X["hours"] = RNG.uniform(10, 50, 1500)
X.loc[7, "wage"] = 987_654.321
X["rank"] = pd.Categorical(X["seller"], sorted(set(X["seller"])), ordered=True)
Y = pd.Series(RNG.normal(0, 2, 1200)[WHO] + np.log(X["wage"] / X["hours"]) + RNG.normal(size=1500))
RARE = list(X["seller"][WHO >= 1000].unique())


def texts_of(plan, tmp_path):
    plan.save(tmp_path / "plan.json")
    return [
        (tmp_path / "plan.json").read_text(),
        plan.to_sql("t", output="numeric"),
        plan.to_python(),
    ]


def named_in(texts):
    secrets = [*RARE, "987654", "987,654", *(repr(each) for each in X["wage"][:1500:3])]
    return [secret for secret in secrets if any(secret in text for text in texts)]


@pytest.fixture(scope="module", params=["lightgbm", "linear"])
def search(request):
    operators = ["target_mean", "group_mean", "count", "divide", "log"]
    found = FeatureSearch(
        request.param, operators=operators, effort="quick", split="random", validate=False
    )
    found.fit(X.drop(columns="rank"), Y)
    assert any("seller" in formula for formula in found.features_["formula"])
    return found


def test_what_a_search_stores(search, tmp_path):
    texts = [*texts_of(search.plan_, tmp_path), search.report().html]
    assert "u7@example.com" in texts[0]
    assert not named_in(texts)


def test_a_refit_and_a_kept_plan_pool_too(search, tmp_path):
    search.plan_.save(tmp_path / "plan.json")
    plan, rows = Plan.load(tmp_path / "plan.json"), X.drop(columns="rank")
    kept = FeatureSearch("linear", keep=plan, max_features=0, split="random").fit(rows, Y).plan_
    assert not named_in(texts_of(Formulas(kept).fit(rows, Y).plan_, tmp_path))


def test_a_rare_key_is_treated_as_unseen(search):
    rows = pd.DataFrame({"seller": [RARE[0], "new@example.com"], "wage": 5e4, "hours": 30.0})
    first, second = search.transform(rows).to_numpy()
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize("model", ["lightgbm", "linear"])
def test_the_encoding_of_columns_and_a_long_order(model, tmp_path):
    assert not named_in(
        texts_of(Formulas([], model=model).fit(X, Y).plan_.edit(add="wage > 0"), tmp_path)
    )


def test_a_written_formula_is_computed_as_written():
    expected = X.groupby("seller")["wage"].transform("mean")
    written = {"usual": "group_mean(wage, seller)"}
    for transformer in (Formulas(written), FeatureSearch("tree", keep=written, max_features=0)):
        refitted = Formulas(transformer.fit(X, Y).plan_).fit(X, Y)
        np.testing.assert_allclose(refitted.transform(X)["usual"], expected)


def test_a_lookup_with_no_common_key_still_exports(search, on_duckdb, on_sqlite):
    rows = X.drop(columns="rank")[WHO >= 1000].reset_index(drop=True)
    plan = Formulas(search.plan_).fit(rows, Y[WHO >= 1000]).plan_
    rows = rows[:20].assign(wage=rows["wage"] + 1, row=range(20))
    for dialect, run in {"duckdb": on_duckdb, "sqlite": on_sqlite}.items():
        found = run(plan.to_sql("t", dialect), rows, "t").sort_values("row", ignore_index=True)
        assert_same_features(plan, found, plan.transform(rows, "new"))
