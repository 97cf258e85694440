import pickle
import sys

import numpy as np
import pytest
from papers.smart.planted import ROWS, bodies, noisy, numbers, ratio
from sklearn.base import clone

from featwright import FeatureSearch, Operator, Smart
from featwright.errors import InputError
from featwright.formulas import calls, depth
from featwright.papers.smart.environment import SmartEnvironment
from featwright.papers.smart.feature_agent import FeatureDQN

BRIEF = Smart(episodes=2)


def fit(X, y, strategy=BRIEF, model="linear", **settings):
    return FeatureSearch(model, strategy=strategy, **{"validate": False} | settings).fit(X, y)


def formulas(search):
    return [feature.formula for feature in search.plan_.features]


@pytest.fixture(scope="module")
def trained():
    return fit(*ratio(), Smart(episodes=60, steps=1))


@pytest.fixture
def actions(monkeypatch):
    taken, step = [], SmartEnvironment.step
    monkeypatch.setattr(SmartEnvironment, "step", lambda self, a: taken.append(a) or step(self, a))
    return taken


def test_by_name_it_finds_and_validates_a_planted_ratio():
    search = fit(*ratio(), "smart", effort="quick", validate=True)
    assert search.features_["formula"][0] == "a / b"
    assert search.validation_.kept
    assert search.result_.strategy == "smart"


def test_a_saved_agent_takes_the_best_action_first_on_another_table(trained, tmp_path, actions):
    trained.agent_.save(tmp_path / "agent.safetensors")
    greedy = Smart(1, tmp_path / "agent.safetensors", steps=1, epsilon_start=0)
    for seed in range(3):
        search = fit(*ratio(seed + 1, "uvwxyz"), greedy, random_state=seed, knowledge=False)
        assert search.features_["formula"][0] == "u / v"
    assert actions == ["Division"] * 3


def test_exploitation_comes_before_any_action(actions):
    search = fit(*bodies(), Smart(episodes=0))
    assert not actions
    assert search.features_["source"][0] == "knowledge"
    assert set(search.features_["inputs"][0]) == {"weight_kg", "height_m"}


def test_the_users_formulas_are_scored_and_built_on():
    X = numbers()
    y = noisy(X["a"] * X["b"] / X["c"])
    search = fit(X, y, formulas=["a * b"], operators=["multiply", "divide"], max_features=1)
    assert list(search.features_["formula"]) == ["a * b / c"]


def test_noise_gets_no_feature():
    search = fit(numbers(), np.random.default_rng(5).normal(size=ROWS), validate=True)
    assert search.features_.empty


def test_it_keeps_to_the_operators_columns_and_order_allowed():
    X = numbers()
    y = noisy(X["a"] * X["b"] * X["c"] / X["d"])
    search = fit(X, y, operators=["multiply", "log"], exclude=["c"], max_order=1)
    assert formulas(search)
    assert {c.operator.name for f in formulas(search) for c in calls(f)} <= {"multiply", "log"}
    assert "c" not in search.plan_.inputs
    assert max(map(depth, formulas(search))) == 1


def test_with_no_room_for_features_it_takes_no_action(actions):
    assert fit(*ratio(), max_features=0).features_.empty
    assert not actions


def test_an_operator_that_a_trained_agent_never_met_is_an_action(trained):
    hypot = Operator("hypot", np.hypot, inputs=("number", "number"), commutative=True)
    X = numbers() - 3
    strategy = Smart(1, trained.agent_)
    search = fit(X, noisy(np.hypot(X["a"], X["b"])), strategy, operators=[hypot])
    assert search.features_["formula"][0] == "hypot(a, b)"


def test_a_seed_repeats_whatever_the_jobs_or_a_generous_time_limit():
    first, second = fit(*ratio()), fit(*ratio(), n_jobs=2, time_limit=3600)
    assert first.plan_ == second.plan_
    for name, array in first.agent_.weights.items():
        np.testing.assert_array_equal(array, second.agent_.weights[name])


def test_when_time_is_up_only_the_baseline_is_scored(actions):
    assert len(fit(*bodies(), Smart(episodes=10**6), time_limit=1e-6).history_) == 1
    assert not actions


def test_exploration_stops_at_its_evaluations(monkeypatch):
    monkeypatch.setattr("featwright.search.selection.Selection.prune", lambda self: None)
    monkeypatch.setattr("featwright.papers.smart.strategy.gather", lambda *args: None)
    search = fit(*ratio(), Smart(episodes=100, evaluations=3), drop=False, knowledge=False)
    assert len(search.history_) == 1 + 3


def test_epsilon_decays_and_starts_lower_for_a_trained_agent():
    assert [Smart().epsilon(p) for p in (0, 0.25, 0.5, 1)] == pytest.approx([1, 0.55, 0.1, 0.1])
    assert Smart(policy="agent.safetensors").epsilon(0) == 0.3
    assert Smart(policy="shipped").epsilon(0, FeatureDQN) == 0.1


@pytest.mark.parametrize(("policy", "model"), [(None, "linear"), ("shipped", "additive")])
def test_it_needs_no_jax_and_does_not_refit_a_linear_or_additive_model(policy, model, monkeypatch):
    monkeypatch.setitem(sys.modules, "jax", None)
    monkeypatch.delattr("featwright.search.scorer.Scorer.__call__")
    search = fit(*ratio(), Smart(1, policy), model)
    assert set().union(*search.features_["inputs"]) == {"a", "b"}


def test_a_fitted_search_can_be_cloned_and_pickled(trained):
    assert clone(trained).strategy == trained.strategy
    assert pickle.loads(pickle.dumps(trained)).agent_.actions == trained.agent_.actions  # noqa: S301


@pytest.mark.parametrize(
    "setting",
    [{"episodes": -1}, {"steps": 0}, {"steps": None}, {"discount": 2}, {"policy": 3}],
    ids=str,
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(InputError, match=f"{next(iter(setting))} must be"):
        Smart(**setting)


def test_a_missing_policy_is_named():
    with pytest.raises(InputError, match="There is no file nowhere"):
        fit(*ratio(), Smart(policy="nowhere"))
