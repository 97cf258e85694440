from dataclasses import dataclass

import numpy as np
import pytest
from search.planted import quick, ratio_table
from sklearn.neighbors import KNeighborsRegressor

from featwright.api.preparation import prepare
from featwright.api.settings import Settings
from featwright.formulas import Target, parse
from featwright.results import Validation
from featwright.search.dataset import Dataset
from featwright.search.folds import Folds
from featwright.search.gain import Comparison, _has_signal, measure_gain
from featwright.search.metrics import resolve_metric
from featwright.search.problem import Findings
from featwright.search.scorer import FeatureSet
from featwright.search.validation import _for_all_rows


def test_predictions_follow_a_target_that_one_huge_row_dominates():
    truth = np.append(np.arange(200.0), 1e9)[:, None]
    blocks = np.arange(201) % 40
    assert _has_signal(truth, 0.9 * truth, blocks)
    assert not _has_signal(truth, np.random.default_rng(0).permutation(truth), blocks)


def test_a_signal_in_few_rows_is_followed_and_one_huge_row_is_not():
    noise, blocks = np.random.default_rng(0).normal(size=(2, 600, 1)), np.arange(600) % 40
    holiday = 10.0 * (np.arange(600) < 15)[:, None]
    assert _has_signal(holiday + noise[0], holiday + 0.1 * noise[1], blocks)
    huge = 1e6 * (np.arange(600) < 1)[:, None]
    assert not _has_signal(huge + noise[0], huge + noise[1], blocks)


def interval(gain, margin, *, model="lightgbm", rows=400, stopped_early=False):
    """That of a search, where the folds cut an error of 1 by `gain`."""
    problem = prepare(Settings(**quick(model).get_params(deep=False)), *ratio_table(rows)).problem
    folds = Validation("RMSE", 1, 1 - gain, gain, gain - margin, gain + margin, gain > 0, gain, 99)
    whole = _for_all_rows(folds, problem, stopped_early=stopped_early)
    assert (whole.gain, whole.kept) == (folds.gain, folds.kept)
    return whole.low, whole.high


def test_a_search_that_found_nothing_does_not_claim_to_be_sure():
    assert interval(0.0, 0.0) == pytest.approx((-0.0075, 0.0075))
    assert interval(0.0, 0.0, rows=900) == pytest.approx((-0.005, 0.005))


def test_a_gain_may_shrink_for_trees_on_few_rows_but_not_for_a_line():
    assert interval(0.2, 0.05, model="linear") == pytest.approx((0.15, 0.25))
    assert 0 < interval(0.2, 0.05)[0] < interval(0.2, 0.05, rows=5000)[0] < 0.15
    assert interval(0.98, 0.01)[0] > 0.95


def test_a_gain_that_ended_validation_early_may_be_lucky():
    assert interval(0.2, 0.05, stopped_early=True)[0] < interval(0.2, 0.05)[0]


def test_one_searchs_loss_does_not_rule_out_anothers_gain():
    low, high = interval(-0.1, 0.05)
    assert low < -0.15 < 0 < high


@pytest.mark.parametrize(
    ("latest", "windows", "kept"),
    [(0.0, 0, True), (-0.1, 0, False), (-0.1, 1, True), (-0.6, 1, False)],
)
def test_one_bad_period_refuses_a_gain_unless_it_comes_from_windows(latest, windows, kept):
    rng = np.random.default_rng(0)
    y, misses = rng.normal(size=(2, 900))
    names = dict.fromkeys(["window"] * windows)
    data = Dataset({}, {}, Target(3 * y), times=np.arange(900.0), windows=names)
    periods = np.split(np.arange(900), 3)[::-1]
    results = [
        Comparison(rows, *((3 * y + scale * misses)[rows, None] for scale in (1, 1 - cut)))
        for rows, cut in zip(periods, (latest, 0.5, 0.5), strict=True)
    ]
    metric = resolve_metric(None, data, probabilities=True)
    assert measure_gain(data, metric, Folds(), results).kept == kept


@dataclass
class Dropping:
    """A strategy that finds the ratio, and drops these columns whatever that does."""

    columns: frozenset
    name, outer_folds = "dropping", 4

    def search(self, problem, monitor):
        chosen = FeatureSet((parse("a / b"),), self.columns & problem.space.droppable)
        trials = monitor.evaluate(problem.scorer(3), [FeatureSet(), chosen])
        return Findings(*trials, tuple(trials))


@pytest.mark.parametrize("rows", [600, 3000])
def test_a_features_gain_takes_no_column_with_it(rows):
    X, y = ratio_table(rows)
    search = quick("linear", strategy=Dropping(frozenset(["n0", "n1"])), effort="normal")
    search.fit(X, y + 0.1 * X["n0"])
    assert (len(search.features_), search.dropped_) == (1, [])
    assert search.validation_.engineered == pytest.approx(0.15, abs=0.015)
    assert "n0" in set(search.result_.importance["name"])


def test_columns_go_where_they_clearly_harm_and_validation_shows_it():
    X, y = ratio_table(600, noise_columns=8)
    noise = list(X.columns[2:])
    model = KNeighborsRegressor()
    assert quick(model, strategy=Dropping(frozenset(noise))).fit(X, y).dropped_ == noise
    assert quick(model, max_features=0).fit(X, y).dropped_
    assert not quick(model, max_features=0, validate=False).fit(X, y).dropped_
