import sys
from itertools import product

import numpy as np
import pandas as pd
import pytest
from papers.smart.planted import ROWS, noisy, numbers, ratio
from sklearn.exceptions import NotFittedError

from featwright import FeatureSearch
from featwright.errors import InputError, MissingExtraError


def with_ratio(model, X, y):
    settings = {"formulas": ["a / b"], "operators": [], "drop": False, "validate": False}
    return FeatureSearch(model, **settings).fit(X, y)


@pytest.mark.parametrize(
    ("model", "classes"), [*product(["lightgbm", "tree"], [0, 2, 3]), ("linear", 0), ("linear", 3)]
)
def test_the_planted_feature_outweighs_every_column(model, classes):
    X, y = ratio()
    y = pd.qcut(y, classes, labels=list("xyz")[:classes]) if classes else y
    search = with_ratio(model, X, y)
    table = search.importance(X, y)
    assert list(table.columns) == ["name", "generated", "importance", "share"]
    assert table["name"][0] == search.features_["name"][0]
    assert list(table["generated"]) == [True, False, False, False, False]
    assert table["share"].sum() == pytest.approx(1)
    assert table.set_index("name")["share"][["c", "d"]].sum() < table["share"][0] / 3


def test_values_are_in_the_targets_unit_and_a_category_is_one_row():
    X = numbers(names="ab").assign(k=np.tile(["low", "mid", "top", "mid"], ROWS // 4))
    y = noisy(3 * X["a"] + X["k"].map({"low": -10, "mid": 0, "top": 10}), 0.01)
    search = FeatureSearch("linear", max_features=0, drop=False, validate=False).fit(X, y)
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    found = search.importance(X, y).set_index("name")["importance"]
    # |a − 3| averages 1, and half the rows are 10 from the mean.
    assert found.to_dict() == pytest.approx({"a": 3, "k": 5, "b": 0}, rel=0.3, abs=0.05)
    np.testing.assert_array_equal(np.random.get_state()[1], before)  # noqa: NPY002


def test_a_target_mean_earns_nothing_from_its_own_rows():
    X = numbers(names="a").assign(k=[f"k{row % 130}" for row in range(ROWS)])
    by_key = np.random.default_rng(0).normal(size=130)[np.arange(ROWS) % 130]
    settings = {"formulas": ["target_mean(k)"], "operators": [], "drop": False, "validate": False}
    search = FeatureSearch("tree", **settings).fit(X, by_key)
    assert search.importance(X, by_key)["generated"][0]
    unrelated = search.importance(X, noisy(X["a"], 1.0))
    assert unrelated["name"][0] == "a"
    assert unrelated["share"][unrelated["generated"]].sum() < 0.25


def test_lightgbm_needs_no_shap_and_other_models_name_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "shap", None)
    X, y = ratio()
    assert len(with_ratio("lightgbm", X, y).importance(X, y)) == 5
    with pytest.raises(MissingExtraError, match=r"featwright\[shap\]"):
        with_ratio("linear", X, y).importance(X, y)


def test_arrays_and_blank_targets_are_taken():
    X, y = ratio()
    search = with_ratio("lightgbm", X, y)
    y[:30] = np.nan
    pd.testing.assert_frame_equal(search.importance(X.to_numpy(), y), search.importance(X, y))


def test_mistakes_are_named():
    X, y = ratio()
    with pytest.raises(NotFittedError):
        FeatureSearch().importance(X, y)
    search = with_ratio("lightgbm", X, y)
    with pytest.raises(InputError, match="'b'"):
        search.importance(X.drop(columns="b"), y)
    with pytest.raises(InputError, match="needs 20 rows"):
        search.importance(X[:5], y[:5])


def test_plots_and_importance_follow_the_weights():
    rng = np.random.default_rng(0)
    counts = np.arange(800) % 2 == 0
    X = pd.DataFrame({"a": rng.normal(size=800), "b": np.where(counts, 0, rng.normal(0, 9, 800))})
    y, weights = X["a"] + X["b"] + 50 * ~counts, np.where(counts, 1, 1e-5)
    search = FeatureSearch("linear", keep={"up": "a > 0"}, max_features=0, validate=False)
    profile = search.fit(X, y, sample_weight=weights).result_.profiles["up"]
    assert list(profile["mean"]) == pytest.approx([-0.8, 0.8], abs=0.1)
    assert list(profile["error"]) == pytest.approx([0.6 / np.sqrt(200)] * 2, rel=0.2)
    assert search.importance(X, y)["name"][0] == "b"
    assert search.importance(X, y, sample_weight=weights)["share"][0] > 0.9
    assert search.importance(X, y, sample_weight=weights)["name"][0] == "a"
