"""A search for an additive model spends its features on what curves cannot say."""

import numpy as np
import pandas as pd
import pytest
from search.planted import formulas, quick

from featwright.search.additive.basis import basis_of
from featwright.search.additive.estimator import AdditiveModel

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.uniform(1, 5, (600, 5)), columns=list("abcde"))
NOISE = RNG.normal(0, 0.2, 600)
CURVES = 3 * np.log(X["e"]) + 2 * (X["a"] - 3).clip(0) + np.sin(X["b"])


def test_a_ratio_and_a_product_are_found_and_no_log_or_hinge():
    found = formulas(
        quick("additive").fit(X, 3 * X["a"] / X["b"] + X["c"] * X["d"] + CURVES + NOISE)
    )
    assert "c * d" in found and {"a / b", "b / a"} & set(found)
    assert not any(each.startswith(("log", "hinge", "sqrt", "square", "bin")) for each in found)


@pytest.mark.parametrize("y", [CURVES + NOISE, CURVES + 5 * NOISE > 4], ids=["number", "classes"])
def test_nothing_is_added_to_a_target_that_is_additive(y):
    assert formulas(quick("additive").fit(X, y)) == []


def test_curves_are_learnt_for_several_classes():
    y = np.digitize(np.abs(X["a"] - 3) + NOISE / 4, [0.7, 1.4])
    model = AdditiveModel(classify=True).fit(X[:400].to_numpy(), y[:400])
    assert np.mean(model.predict(X[400:].to_numpy()) == y[400:]) > 0.8
    assert model.feature_importances_.argmax() == 0


def test_on_a_wide_table_the_columns_that_need_a_curve_get_one():
    wide = RNG.uniform(-1, 1, (900, 200))
    y = np.square(2 * wide[:, -1]) + wide[:, :20].sum(axis=1) / 4
    model = AdditiveModel(classify=False).fit(wide[:700], y[:700])
    assert np.std(model.predict(wide[700:]) - y[700:]) < 0.2


def test_no_target_mean_is_kept_beside_the_categorys_own_flags():
    rng = np.random.default_rng(0)
    codes, x = rng.integers(0, 14, 2000), rng.normal(size=2000)
    table = pd.DataFrame({"purpose": [f"p{code}" for code in codes], "x": x})
    y = rng.normal(size=14)[codes] + x + rng.normal(size=2000)
    for seed in range(3):
        search = quick("additive", validate=False, random_state=seed).fit(table, y)
        assert "target_mean(purpose)" not in formulas(search)


def test_no_knot_at_the_end_of_a_long_tail_is_a_rows_own_value():
    amounts = np.r_[251, 277, 338, 339, 343, np.random.default_rng(0).lognormal(8, 0.6, 995) + 400]
    assert basis_of(amounts, is_table=False, fine=True).nodes[0] == 340
