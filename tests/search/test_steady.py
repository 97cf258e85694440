"""A linear model's features are those that another sample would give too."""

import pickle

import numpy as np
import pandas as pd
import pytest
from search.planted import formulas, quick, ratio_table

from featwright.search.proposals.constants import round_knots
from featwright.search.stability import Regression, recurrence, steadiest


def curved(seed, rows=900):
    """Neither a log nor a root is exactly right, and the bend is at no round number."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"size": rng.lognormal(3, 0.8, rows), "age": rng.uniform(18, 80, rows)})
    y = 3 * X["size"] ** 0.25 + 0.15 * (X["age"] - 49).clip(0) + rng.normal(0, 0.6, rows)
    return X, y


def test_fresh_samples_give_the_same_plain_formulas():
    for seed in range(3):
        found = formulas(quick("linear").fit(*curved(seed)))
        assert set(found[:2]) == {"log(size)", "hinge(age, 50)"}


def test_an_exact_law_beats_a_plainer_twin():
    X, _ = curved(0)
    y = np.sqrt(X["size"]) + np.random.default_rng(1).normal(0, 0.3, len(X))
    assert formulas(quick("linear").fit(X, y)) == ["sqrt(size)"]


def test_stability_is_reported_where_it_was_measured():
    search = quick("linear", keep="n0 * n1").fit(*ratio_table())
    restored = pickle.loads(pickle.dumps(search))  # noqa: S301
    assert formulas(restored) == ["n0 * n1", "a / b"]
    assert list(restored.features_["stability"]) == pytest.approx([np.nan, 1.0], nan_ok=True)
    assert restored.report().html.count("of resamples chose it") == 1


def test_what_one_block_of_rows_alone_supports_recurs_less_and_gains_match_a_refit():
    rng = np.random.default_rng(0)
    blocks, X = np.arange(2000) % 20, rng.normal(size=(2000, 3))
    y = X[:, 0] + 8 * X[:, 1] * (blocks == 0) + rng.normal(size=2000)
    columns = np.column_stack([X, y]) / np.sqrt(2000)
    regression = Regression(columns.T @ columns, np.full(3, 0.01), np.ones(3), most=3)
    first, both = (np.linalg.lstsq(X[:, :count], y)[1][0] for count in (1, 2))
    assert regression.gains([0])[1] == pytest.approx(np.log(first / both))
    shares = recurrence(regression, columns, blocks, [], seed=0)
    assert (shares[0], shares[2]) == (1, 0) and 0.5 < shares[1] < 1
    assert steadiest(regression, shares, []) == [0, 1]


@pytest.mark.parametrize(
    ("share", "gain_over_price", "chosen"),
    [(0.5, 1.1, [0, 1]), (0.2, 1.1, [0]), (0.2, 2, [0, 1]), (0, 2, [0])],
)
def test_what_few_resamples_chose_needs_a_clearer_gain(share, gain_over_price, chosen):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 2))
    columns = np.column_stack([X, X @ [1, 0.3] + rng.normal(size=500)]) / np.sqrt(500)
    regression = Regression(columns.T @ columns, np.zeros(2), np.ones(2), most=2)
    regression.prices[:] = regression.gains([0])[1] / gain_over_price
    assert steadiest(regression, np.array([1, share]), []) == chosen


def test_one_wild_row_does_not_cost_a_classifier_its_feature():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(1500, 2)), columns=["a", "b"])
    X.loc[:3] = [[5, 5], [-5, -5], [5, -5], [-6, 6]]
    y = X["a"] * X["b"] + rng.normal(0, 0.7, 1500) > 0
    assert formulas(quick("linear", max_order=1).fit(X, y))[0] == "a * b"


def test_two_samples_agree_on_the_knots():
    first, second = (round_knots(curved(seed)[0]["age"].to_numpy()) for seed in (0, 1))
    assert {20, 50} <= set(first) & set(second)
    assert len(set(first) & set(second)) >= 4


def test_a_law_of_a_later_round_replaces_what_approached_it():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(1, 5, (600, 3)), columns=list("abc"))
    y = X["a"] * X["b"] / X["c"] + rng.normal(0, 0.2, 600)
    assert formulas(quick("linear").fit(X, y)) == ["a * b / c"]
