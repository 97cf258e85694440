"""It finds what is there, and nothing where nothing is."""

import numpy as np
import pandas as pd
import pytest
from search.planted import formulas, quick, ratio_table, shop_table
from sklearn.model_selection import TimeSeriesSplit

from featwright import FeatureSearch, LeakWarning, Operator


def test_pure_noise_gets_nothing():
    def finds_something(seed):
        rng = np.random.default_rng(seed)
        search = FeatureSearch().fit(rng.normal(size=(300, 40)), rng.integers(2, size=300))
        return bool(len(search.features_) or search.dropped_)

    assert sum(map(finds_something, range(40))) <= 4


@pytest.mark.parametrize(("seed", "noise"), [(0, 0.05), (1, 0.15), (2, 0.1)])
def test_a_planted_ratio_is_about_all_that_is_found(seed, noise):
    search = FeatureSearch().fit(*ratio_table(1000, noise_columns=10, seed=seed, noise=noise))
    assert formulas(search)[0] == "a / b"
    assert len(search.features_) <= 2
    assert 0 < search.validation_.low < search.validation_.gain < search.validation_.high


def test_a_ratio_with_a_long_tail_gets_no_blurred_copies():
    rng = np.random.default_rng(2000)
    X = pd.DataFrame(rng.lognormal(0, 0.5, (2000, 12)), columns=list("abcdefghijkl"))
    y = X["a"] / X["b"]
    y += rng.normal(0, 0.05 * y.std(), len(y))
    assert formulas(FeatureSearch(validate=False).fit(X, y)) == ["a / b"]


@pytest.mark.parametrize("model", ["lightgbm", "linear"])
def test_an_exact_law_beats_a_more_readable_part_of_it(model):
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.uniform(1, 5, (1500, 5)), columns=list("abcde"))
    y = X["a"] * X["b"] / X["c"] + rng.normal(0, 0.1, len(X))
    assert formulas(FeatureSearch(model).fit(X, y))[0] == "a * b / c"


def test_a_target_that_is_a_sum_warns_and_keeps_the_feature():
    X, _ = ratio_table(1200)
    with pytest.warns(LeakWarning, match="'a' and 'n1'"):
        search = quick().fit(X, X["a"] + X["n1"])
    assert formulas(search)[0] == "a + n1"


@pytest.mark.parametrize("model", ["lightgbm", "linear"])
def test_a_target_that_is_end_less_start_warns(model):
    X, _ = ratio_table()
    X["start"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(X.pop("a") * 200, unit="D")
    X["end"] = X["start"] + pd.to_timedelta(X.pop("b"), unit="h")
    with pytest.warns(LeakWarning, match="'start' and 'end'"):
        quick(model).fit(X, (X["end"] - X["start"]).dt.total_seconds())


def test_a_class_that_a_column_gives_away_warns():
    X, y = ratio_table()
    X["refund"] = np.where(y > 1, "paid", "none")
    with pytest.warns(LeakWarning, match="'refund'"):
        quick().fit(X, y > 1)


@pytest.mark.parametrize("seed", range(3))
def test_groups_stop_a_gain_from_identity(seed):
    rng = np.random.default_rng(seed)
    customer = np.repeat(np.arange(30), 10)
    X = pd.DataFrame({"customer": [f"c{code}" for code in customer]})
    X[["u", "v"]] = rng.normal(size=(30, 2))[customer] + rng.normal(0, 0.05, (300, 2))
    search = FeatureSearch().fit(X, rng.permutation(30)[customer] % 2, groups=customer)
    assert not search.validation_.kept
    assert search.features_.empty


@pytest.mark.parametrize("settings", [{"time": "t"}, {"cv": TimeSeriesSplit(3)}])
def test_no_state_is_fitted_on_later_rows(settings):
    scored = []

    def spy(latest, t):
        if latest >= 100:  # the search also tries it on the other columns
            scored.append((latest, t))
        return t

    operator = Operator("spy", spy, fit=lambda t, target: float(t.max()), uses_target=True)
    X, y = ratio_table()
    X["t"] = 100 + np.arange(400) / 2
    if "time" in settings:
        X = X.sample(frac=1, random_state=0)
    search = quick(operators=[operator], formulas=["spy(t)"], **settings)
    search.fit(X, (y + X["t"] / 50)[X.index])
    # The other calls are on the very rows that were fitted, to learn a feature's range.
    unseen = [(latest, t) for latest, t in scored if latest != t.max()]
    assert unseen
    assert all(latest < t.min() for latest, t in unseen)


def test_target_means_of_early_rows_ignore_later_targets():
    X, y = shop_table()
    X["t"] = np.arange(len(X)) / 2
    settings = {"time": "t", "output": "new", "operators": ["target_mean"], "validate": False}
    first = quick("linear", **settings).fit_transform(X, y)
    second = quick("linear", **settings).fit_transform(X, y.where(X.index < 800, y + 0.5))
    pd.testing.assert_frame_equal(first[:800], second[:800])
    assert first["target_by_shop"][:800].notna().any()


def test_sorted_rows_and_nearly_unique_text_give_no_gain():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {name: [f"{name}{code}" for code in rng.integers(3000, size=400)] for name in "uv"}
    )
    assert FeatureSearch().fit(X, np.repeat([0, 1], 200)).features_.empty


def test_equivalent_formulas_collapse():
    X, _ = ratio_table(800)
    X[["a", "b"]] -= 3
    X["copy"] = X["a"]
    y = X["a"] * X["b"] + np.random.default_rng(1).normal(0, 0.2, 800)
    assert formulas(quick("linear", formulas=["b * a", "a * b"]).fit(X, y)) == ["a * b"]
    products = [each for each in formulas(quick().fit(X, y)) if each in ("a * b", "b * copy")]
    assert len(products) == 1


@pytest.mark.filterwarnings("ignore::featwright.LeakWarning")
def test_a_log_helps_a_line_and_not_a_tree():
    X = pd.DataFrame(np.random.default_rng(0).lognormal(size=(600, 3)), columns=["a", "b", "c"])
    assert formulas(FeatureSearch("linear").fit(X, np.log(X["a"]))) == ["log(a)"]
    assert FeatureSearch().fit(X, np.log(X["a"])).features_.empty


@pytest.mark.filterwarnings("ignore::featwright.LeakWarning")
def test_a_deviation_within_two_keys_is_found():
    rng = np.random.default_rng(0)
    shop, day = rng.integers(12, size=2000), rng.integers(7, size=2000)
    X = pd.DataFrame({"shop": [f"s{code}" for code in shop], "weekday": day})
    X["price"] = rng.uniform(10, 50, (12, 7))[shop, day] + rng.normal(0, 3, 2000)
    X["receipt"] = [f"r{code}" for code in range(2000)]
    y = X["price"] - X.groupby(["shop", "weekday"])["price"].transform("mean")
    found = formulas(FeatureSearch().fit(X, y))
    assert found[0] == "group_deviation(price, shop, weekday)"
    assert not any("receipt" in formula for formula in found)


def test_a_pair_of_text_columns_is_crossed():
    rng = np.random.default_rng(0)
    codes = rng.integers(12, size=(1500, 3))
    X = pd.DataFrame(codes, columns=["u", "v", "w"]).map(lambda code: f"k{code}")
    y = rng.normal(size=(12, 12))[codes[:, 0], codes[:, 1]] + rng.normal(0, 0.3, 1500)
    assert FeatureSearch(drop=False).fit(X, y).features_["inputs"][0] == ["u", "v"]


def test_target_means_are_cross_fitted_and_the_plan_warns_on_the_training_table():
    X, y = shop_table()
    search = quick("linear", output="new", operators=["target_mean"])
    crossed = search.fit_transform(X, y)["target_by_shop"]
    with pytest.warns(LeakWarning, match="--features-out"):
        leaky = search.plan_.transform(X)["target_by_shop"]
    assert crossed.groupby(X["shop"]).nunique().min() > 1
    assert search.transform(X)["target_by_shop"].equals(crossed)
    assert crossed.corr(y) < leaky.corr(y)


def test_a_refused_search_adds_and_drops_nothing_but_shows_the_nearest_miss(monkeypatch):
    monkeypatch.setattr("featwright.search.gain._has_signal", lambda *_: False)
    X, y = ratio_table()
    search = quick("linear", output="table").fit(X, y)
    pd.testing.assert_frame_equal(search.transform(X), X)
    assert "a / b" in search.result_.nearest_miss


def test_a_baseline_fitted_beside_the_search_gives_the_same_validation():
    table = ratio_table(600, noise=0.05)
    alone, beside = (FeatureSearch(n_jobs=n_jobs).fit(*table).validation_ for n_jobs in (1, 2))
    assert alone.kept
    assert alone == beside


def test_validation_rows_never_reach_the_search(monkeypatch):
    from featwright.search import default, validation

    searched, scored = [], []
    search, compare = default.DefaultSearch.search, validation.compare_on_holdout

    def spy_on_search(self, problem, monitor):
        searched.append(set(problem.data.columns["a"]))
        return search(self, problem, monitor)

    def spy_on_holdout(problem, split, *rest):
        scored.append(set(problem.data.columns["a"][split[1]]))
        return compare(problem, split, *rest)

    monkeypatch.setattr(default.DefaultSearch, "search", spy_on_search)
    monkeypatch.setattr(validation, "compare_on_holdout", spy_on_holdout)
    quick().fit(*ratio_table(noise=0.5))
    assert scored
    assert all(a.isdisjoint(b) for a, b in zip(searched, scored, strict=False))
