from itertools import permutations
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from papers.smart.planted import noisy, numbers

import featwright
from featwright import FeatureSearch, Plan
from featwright.formulas import Column
from featwright.search.problem import Findings
from featwright.search.scorer import FeatureSet, Trial
from featwright.search.selection import MAX_SETS, pareto_front

X = numbers()
Y = noisy(X["a"] * X["b"] / X["c"] + np.abs(X["d"] - 3))


STRATEGIES = {
    "auto": "auto",
    "smart": featwright.Smart(episodes=3),
    "random": featwright.RandomSearch(workers=6),
    "fetch": featwright.Fetch(workers=6),
}


@pytest.fixture(scope="module", params=STRATEGIES.values(), ids=[*STRATEGIES])
def search(request):
    settings = {"strategy": request.param, "effort": "quick", "validate": False}
    return FeatureSearch("linear", **settings).fit(X, Y)


def test_no_set_is_beaten_on_all_three_counts(search):
    table = search.tradeoff_
    assert list(table.columns) == ["score", "interpretability", "size", "plan"]
    assert len(table) > 2
    assert table["score"].is_monotonic_decreasing
    merits = np.column_stack([table["score"], table["interpretability"], -table["size"]])
    assert not any((first >= second).all() for first, second in permutations(merits, 2))


def test_it_runs_from_no_feature_to_the_plan_that_was_chosen(search):
    assert search.tradeoff_["size"].iloc[-1] == 0
    assert search.plan_ in list(search.tradeoff_["plan"])


def test_each_plan_is_what_its_row_says_and_is_ready_to_save(search, tmp_path):
    for row in search.tradeoff_.itertuples():
        assert len(row.plan.features) == row.size
        scores = [feature.interpretability for feature in row.plan.features]
        assert row.interpretability == pytest.approx(np.mean(scores or [1]))
        row.plan.save(tmp_path / "plan.json")
        loaded = Plan.load(tmp_path / "plan.json")
        pd.testing.assert_frame_equal(loaded.transform(numbers(1)), row.plan.transform(numbers(1)))


def test_only_the_chosen_plan_claims_to_be_validated():
    search = FeatureSearch("linear", effort="quick").fit(X, Y)
    others = [plan for plan in search.tradeoff_["plan"] if plan is not search.plan_]
    assert search.plan_.status == "validated"
    assert {plan.status for plan in others} == {"not validated"}


def trial(score, *readabilities):
    features = tuple(Column(str(each)) for each in readabilities)
    return Trial(FeatureSet(features), score, np.zeros(1), np.zeros(1), {})


def space(max_features):
    def readability(features):
        return np.mean([float(each.name) for each in features] or [1])

    return SimpleNamespace(max_features=max_features, readability=readability)


def test_the_front_of_known_trials():
    nothing, best, readable, small = trial(0), trial(9, 0.5, 0.5), trial(5, 1, 1), trial(4, 0.6)
    beaten, harmful, too_many = trial(3, 0.5), trial(-1, 1), trial(10, 1, 1, 1)
    findings = Findings(nothing, best, (beaten, small, harmful, too_many, readable))
    assert pareto_front(findings, space(2)) == [best, readable, small, nothing]


def test_a_long_front_is_thinned_but_keeps_its_ends_and_the_chosen_set():
    trials = [trial(count, *[0.5] * count) for count in range(40)]
    kept = pareto_front(Findings(trials[0], trials[38], tuple(trials)), space(40))
    assert len(kept) <= MAX_SETS + 1
    assert {trials[0], trials[38], trials[39]} <= set(kept)


@pytest.mark.parametrize("strategy", ["auto", featwright.Smart(episodes=4)], ids=["auto", "smart"])
def test_more_weight_on_readability_gives_more_readable_features(strategy):
    means = [
        FeatureSearch("linear", strategy=strategy, interpretability=weight, validate=False)
        .fit(X, Y)
        .features_["interpretability"]
        .mean()
        for weight in (0.0, 0.9)
    ]
    assert means[1] > means[0] + 0.03
