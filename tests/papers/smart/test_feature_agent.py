"""The agent that chooses one feature at a time."""

import numpy as np
import pandas as pd
import pytest
from papers.smart.planted import ROWS, bodies, is_roundabout, noisy, numbers, ratio

from featwright import FeatureSearch, Operator, Smart
from featwright.formulas import parse
from featwright.papers.pretraining.corpus import problem_of
from featwright.papers.smart.facts import FACTS
from featwright.papers.smart.feature_agent import FeatureEnvironment, shipped_agent
from featwright.search.monitor import Monitor
from featwright.search.scorer import FeatureSet
from featwright.search.screening.cache import FormulaCache
from featwright.search.selection import Selection

GREEDY = Smart(episodes=1, policy="shipped", epsilon_start=0, epsilon_end=0)


def start(X, y, model="lightgbm", **settings):
    problem = problem_of(X, y, model=model, **settings)
    selection = Selection(problem, Monitor())
    environment = FeatureEnvironment(selection, FormulaCache(problem), steps=3)
    return environment, selection, environment.reset()


def test_each_candidate_comes_with_its_evidence_and_what_the_graph_knows():
    _, selection, seen = start(*bodies())
    facts = seen.actions[selection.space.inferred[0]]
    assert facts["inferred"] and facts["input is Length"] and facts["made by Division"]
    assert facts["target margin"] == max(each["target margin"] for each in seen.actions.values())
    assert all(np.isfinite([*each.values()]).all() for each in seen.actions.values())


def test_a_lines_gain_is_what_least_squares_finds_beside_the_columns():
    X, y = ratio()
    facts = start(X, y, "linear")[2].actions[parse("a / b")]
    columns = X.assign(one=1.0)
    before, after = (
        np.linalg.lstsq(each, y)[1][0] for each in (columns, columns.assign(new=X["a"] / X["b"]))
    )
    gain = np.log(before / after) - 1 / ROWS
    assert facts["line gain"] == pytest.approx(np.arcsinh(50 * gain) / 2, rel=1e-3)
    assert facts["line against the best"] == 1 and facts["line holds"] > 2


def test_a_gain_that_rests_on_one_wild_row_has_little_evidence():
    X = numbers()
    y = noisy(X["a"])
    X.loc[0, "b"], y[0] = 0.001, y[0] + 3
    seen = start(X, y, "linear", operators=["inverse"])[2]
    facts = seen.actions[parse("inverse(b)")]
    assert facts["line gain"] > 2 and facts["wildest row"] > 1.5
    # One row is worth a chi-squared of about 1, which is what chance gives.
    assert facts["line evidence"] == pytest.approx(np.log1p(1) / 2, abs=0.05)


def test_the_shipped_agent_knows_the_facts_that_it_is_given():
    assert set(shipped_agent().facts) <= set(FACTS)


def test_a_step_earns_its_gain_less_the_price_of_reading_it():
    environment, selection, _ = start(*ratio())
    earned, _ = environment.step(quotient := parse("a / b"))
    assert selection.best.feature_set.features == (quotient,)
    cut, price = selection.error_cut(selection.best), selection.space.price_of(quotient)
    assert price > 0 and earned == pytest.approx(cut - price)


def test_a_step_that_gains_less_than_its_price_is_undone(monkeypatch):
    environment, selection, _ = start(*ratio())
    monkeypatch.setattr(type(selection.space), "price_of", lambda *_: 1.0)
    environment.step(quotient := parse("a / b"))
    assert environment.gains[quotient] > 0.1 and not selection.best.feature_set.features


def test_it_is_never_offered_a_ratio_of_reciprocals():
    environment, selection, _ = start(*ratio(), "linear")
    reciprocals = [parse("inverse(a)"), parse("inverse(b)")]
    selection.best = selection.attempt([FeatureSet(tuple(reciprocals))])[0]
    offered = [*environment.reset().actions]
    assert parse("a / b") in offered
    assert not [each for each in offered if is_roundabout(each)]


def test_trees_are_not_offered_a_member_in_another_scale():
    environment, _, seen = start(*ratio())
    assert parse("b / a") in seen.actions
    _, seen = environment.step(parse("a / b"))
    assert seen.actions and not {parse("b / a"), parse("inverse(b)")} & {*seen.actions}


def test_no_episode_repeats_a_step():
    environment, selection, _ = start(*ratio())
    for _ in range(3):
        seen = environment.reset()
        while seen.actions:
            _, seen = environment.step([*seen.actions][-1])
    assert len(environment.gains) == len(selection.monitor.history) - 1 == 9


@pytest.mark.parametrize("model", ["lightgbm", "linear"])
def test_the_shipped_agent_goes_to_the_columns_of_a_planted_ratio(model):
    # On fewer rows, validation may not confirm even the true formula.
    X = pd.concat([numbers(seed, "abcdefgh") for seed in range(2)], ignore_index=True)
    search = FeatureSearch(model, strategy=GREEDY).fit(X, noisy(X["a"] / X["b"]))
    assert "a / b" in [*search.features_["formula"]]
    assert set().union(*search.features_["inputs"]) == {"a", "b"}
    assert search.validation_.error_cut > 0.15


def test_it_expects_less_of_a_candidate_on_noise_than_of_a_true_one():
    _, _, noise = start(numbers(), np.random.default_rng(5).normal(size=ROWS))
    _, _, planted = start(*ratio())
    values = [shipped_agent().values([*seen.actions.values()]) for seen in (noise, planted)]
    assert np.median(values[0]) < 0 < values[1].max()


def test_it_can_choose_an_operator_that_it_never_met():
    hypot = Operator("hypot", np.hypot, inputs=("number", "number"), commutative=True)
    X = numbers() - 3
    search = FeatureSearch("linear", strategy=GREEDY, operators=[hypot], validate=False)
    assert search.fit(X, noisy(np.hypot(X["a"], X["b"]))).features_["formula"][0] == "hypot(a, b)"


def test_what_it_learns_on_a_table_is_saved_and_leaves_the_shipped_agent_as_it_was(tmp_path):
    before = shipped_agent().weights["output"].copy()
    first = FeatureSearch(strategy=GREEDY, validate=False).fit(*ratio())
    first.agent_.save(tmp_path / "agent")
    again = FeatureSearch(strategy=Smart(0, tmp_path / "agent"), validate=False).fit(*ratio())
    np.testing.assert_equal(again.agent_.weights, first.agent_.weights)
    np.testing.assert_equal(shipped_agent().weights["output"], before)
    assert not np.array_equal(first.agent_.weights["output"], before)
