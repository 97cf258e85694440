from dataclasses import replace

import numpy as np
import pytest
from papers.fetch.small_tables import environment_of, problem_of, product_table, quick_search
from sklearn.model_selection import KFold

from featwright import RandomSearch
from featwright.formulas import parse
from featwright.papers.fetch.choice import luckiest, most_promising
from featwright.papers.fetch.environment import FetchEnvironment
from featwright.papers.fetch.episodes import run_episodes
from featwright.search.monitor import Monitor
from featwright.search.scorer import FeatureSet


def table_of(*formulas, dropped=()):
    return FeatureSet(tuple(map(parse, formulas)), frozenset(dropped))


def baseline_after(environment, *, deal):
    environment.next_epoch(deal=deal)
    return environment.trials[FeatureSet()]


def test_each_epoch_has_new_folds_and_its_predictions_stay_with_their_rows():
    X, y = product_table()
    environment = environment_of(X, y + 5 * X["x2"], model="linear")
    first, kept, dealt = (baseline_after(environment, deal=deal) for deal in (False, False, True))
    assert kept is first and dealt.score != first.score
    assert np.corrcoef(first.predictions[:, 0], dealt.predictions[:, 0])[0, 1] > 0.99


def test_time_and_the_users_splitter_fix_the_folds():
    problem = problem_of(*product_table())
    timed = replace(problem, data=replace(problem.data, times=np.arange(200.0)))
    for fixed in (timed, problem_of(*product_table(), cv=KFold(2))):
        environment = FetchEnvironment(fixed, Monitor())
        assert baseline_after(environment, deal=False) is baseline_after(environment, deal=True)


def test_a_lucky_score_does_not_win():
    environment = environment_of(*product_table(), model="linear")
    good, lucky = table_of("x0 * x1"), table_of("x2 * x3")
    environment.evaluate([good, lucky])
    fluke = replace(environment.trials[lucky], score=9.0)
    environment.standings.add(fluke, environment.trials[FeatureSet()])
    assert environment.standings.best(1) == [lucky]
    assert most_promising(environment).chosen.feature_set == good


def test_the_result_is_pruned_and_gets_its_columns_back_unless_the_protocol_is_the_papers():
    environment = environment_of(*product_table(), model="linear")
    padded = table_of("x0 * x1", "x2 * x3", "x0 + x1", dropped=["x0"])
    environment.evaluate([padded])
    assert luckiest(environment).chosen.feature_set == padded
    assert most_promising(environment).chosen.feature_set == table_of("x0 * x1")


def test_with_no_time_to_choose_the_leader_is_kept():
    environment, table = environment_of(*product_table()), table_of("x0 * x1", "x2 * x3")
    environment.evaluate([table])
    environment.monitor.deadline = 0
    findings = most_promising(environment)
    assert findings.chosen.feature_set == table and findings.gain > 0


def test_random_search_is_pruned_too():
    X, y = product_table(columns=4)
    fresh, paper = (
        quick_search(model="linear", strategy=RandomSearch(8, 8, protocol), max_order=1)
        .fit(X, y)
        .features_
        for protocol in ("fresh", "paper")
    )
    assert "x0 * x1" in fresh["formula"].tolist() and len(fresh) < len(paper)


@pytest.mark.parametrize("deal", [True, False])
def test_the_trials_that_are_kept_do_not_grow_with_the_epochs(deal, monkeypatch):
    monkeypatch.setattr("featwright.papers.fetch.environment._CACHED_TRIALS", 4)
    monkeypatch.setattr("featwright.papers.fetch.standings._PLACES", 1)
    environment = environment_of(*product_table(), model="linear", max_order=1)
    rng, held = np.random.default_rng(0), []
    for _ in range(12):
        environment.next_epoch(deal=deal)
        run_episodes(environment, None, 3, rng)
        held.append(len(environment.trials) + len(environment.standings.best(99)))
    assert len(environment.monitor.history) > 20 and max(held) <= 4 + 3 + 2
