import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
from papers.fetch.small_tables import environment_of, product_table, quick_search

from featwright import FeatwrightError, Fetch, Plan, RandomSearch
from featwright.errors import InputError
from featwright.formulas import OPERATORS, depth, parse
from featwright.papers.fetch.episodes import run_episodes
from featwright.papers.fetch.policy import Policy, shipped_policy
from featwright.papers.fetch.ppo import PPOLearner, ReturnBaseline, ppo_loss

# One number of workers throughout, so that JAX compiles once.
WORKERS = 6


@pytest.fixture(scope="module")
def from_scratch():
    pytest.importorskip("jax")
    strategy = Fetch(epochs=20, workers=WORKERS, policy=None)
    return quick_search(strategy=strategy, max_order=1).fit(*product_table())


def test_ppo_learns_from_scratch(from_scratch):
    rewards = pd.DataFrame(from_scratch.agent_.curve)["reward"]
    assert rewards.tail(5).mean() > rewards.head(5).mean() + 0.2
    assert from_scratch.features_["formula"][0] == "x0 * x1"


def test_what_it_learnt_carries_over_to_a_table_of_another_shape(from_scratch, tmp_path):
    from_scratch.agent_.save(tmp_path / "policy.safetensors")
    X, y = product_table(300, 7, seed=1)
    environment = environment_of(X, y)
    state = environment.state(environment.start)
    product = 0, environment.moves.index(OPERATORS["multiply"]), 1

    def odds_against_chance(policy):
        return np.exp(policy.log_probabilities(state) - state.prior)[product]

    def after_an_epoch(start):
        return quick_search(strategy=Fetch(1, WORKERS, start), max_order=1).fit(X, y).agent_

    saved = tmp_path / "policy.safetensors"
    assert odds_against_chance(Policy.load(saved)) > 5
    assert odds_against_chance(after_an_epoch(saved)) > 2 * odds_against_chance(
        after_an_epoch(None)
    )


def test_the_shipped_policy_gives_a_validated_plan_in_one_epoch(tmp_path):
    pytest.importorskip("jax")
    X, y = product_table(400, 10)
    search = quick_search(strategy=Fetch(1, WORKERS), max_order=1, validate=True).fit(X, y)
    assert search.validation_.kept and "x0 * x1" in search.features_["formula"].tolist()
    search.plan_.save(tmp_path / "plan.json")
    pd.testing.assert_frame_equal(
        Plan.load(tmp_path / "plan.json").transform(X), search.transform(X)
    )


def test_a_seed_repeats_with_any_number_of_jobs():
    pytest.importorskip("jax")
    one, two = (
        quick_search(strategy=Fetch(2, WORKERS), max_order=2, n_jobs=jobs).fit(*product_table())
        for jobs in (1, 2)
    )
    assert one.agent_.curve == two.agent_.curve
    assert one.features_["formula"].tolist() == two.features_["formula"].tolist()


def test_random_search_keeps_to_the_limits_and_needs_no_jax(monkeypatch):
    monkeypatch.setitem(sys.modules, "jax", None)
    search = quick_search(
        strategy=RandomSearch(4, 4, "paper"), max_features=3, max_order=2, drop=False
    )
    search.fit(*product_table())
    assert 0 < len(search.features_) <= 3 and not search.dropped_
    assert max(depth(parse(formula)) for formula in search.features_["formula"]) <= 2
    assert search.history_["score"].is_monotonic_increasing
    assert 8 < len(search.history_) <= 1 + 4 * 4 * 2


def test_one_pass_finds_a_product_without_jax(monkeypatch):
    monkeypatch.setitem(sys.modules, "jax", None)
    search = quick_search(model="linear", strategy=Fetch(epochs=0, workers=2), max_order=1)
    assert "x0 * x1" in search.fit(*product_table(400, 12)).features_["formula"].tolist()
    assert search.agent_.to_bytes() == shipped_policy().to_bytes()


def test_the_first_update_keeps_what_a_trained_policy_knew():
    pytest.importorskip("jax")
    X, y = product_table(400, 8)
    environment = environment_of(X, y)
    state = environment.state(environment.start)
    after = quick_search(strategy=Fetch(1, WORKERS), max_order=1).fit(X, y).agent_
    old, new = (each.log_probabilities(state) for each in (shipped_policy(), after))
    assert 0 < (np.exp(old) * (old - new)).sum(axis=(1, 2)).mean() < 0.1


def test_effort_sets_the_epochs():
    search = quick_search(
        strategy=RandomSearch(workers=1, protocol="paper"), max_order=1, effort="quick"
    )
    assert len(search.fit(*product_table()).history_) == 1 + 2


def test_with_no_time_left_the_table_is_returned_as_it_is():
    search = quick_search(strategy="random", time_limit=1e-6, formulas=["x0 * x1"])
    assert len(search.fit(*product_table()).history_) == 1


def test_a_table_of_categories_gets_its_cross():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({name: rng.choice(list("abc"), 150) for name in ("shop", "day")})
    search = quick_search(model="linear", strategy=RandomSearch(1, 6), max_order=1)
    search.fit(X, X["shop"] == X["day"])
    assert search.features_["formula"].tolist() == ["cross(day, shop)"]


def test_fetch_without_jax_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "jax", None)
    with pytest.raises(FeatwrightError, match=r"featwright\[train\]"):
        quick_search(strategy="fetch").fit(*product_table())


@pytest.mark.parametrize(
    "setting",
    [
        {"epochs": -1},
        {"protocol": "old"},
        {"workers": 1.5},
        {"discount": 2},
        {"entropy": "a"},
        {"policy": 3},
    ],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        Fetch(**setting)


def test_advantages_are_discounted_returns_less_their_moving_average():
    baseline = ReturnBaseline(discount=0.5)
    first = baseline.advantages(np.array([[1.0, 1.0], [0.0, 4.0]]))
    np.testing.assert_allclose(first, np.array([[-1, 1], [-2, 2]]) / np.sqrt(2.5), atol=1e-6)
    second = baseline.advantages(np.array([[4.0, 4.0], [2.0, 2.0]]))
    np.testing.assert_allclose(second, np.array([[3, 3], [0, 0]]) / np.sqrt(4.5), atol=1e-6)


def test_a_ratio_past_the_clip_earns_no_more():
    jax = pytest.importorskip("jax")
    ppo_gradient = jax.jit(jax.grad(partial(ppo_loss, jax.numpy)))
    policy, environment = Policy.untrained(0), environment_of(*product_table(), max_order=1)
    epoch = run_episodes(environment, policy, WORKERS, np.random.default_rng(0))
    (batch,) = epoch.experience(np.ones((1, WORKERS)), environment)
    batch = batch._replace(advantages=np.ones_like(batch.advantages))

    def steepness(ratio):
        sampled = batch._replace(
            log_probabilities=batch.log_probabilities - np.float32(np.log(ratio))
        )
        gradient = ppo_gradient(policy.weights, sampled, 0.2, 0.0)
        return max(np.abs(array).max() for array in gradient.values())

    assert steepness(1.1) > 0
    assert steepness(1.3) == 0


def test_entropy_draws_a_policy_towards_blind_choice():
    pytest.importorskip("jax")
    policy, environment = shipped_policy(), environment_of(*product_table(), max_order=1)
    epoch = run_episodes(environment, policy, WORKERS, np.random.default_rng(0))
    state = environment.state(environment.start)

    def divergence_after(entropy):
        learner = PPOLearner(policy.weights)
        (batch,) = epoch.experience(np.zeros((1, WORKERS)), environment)
        no_advantage = [batch._replace(advantages=np.zeros_like(batch.advantages))]
        learner.reinforce(no_advantage, rate=0.001, clip=0.2, entropy=entropy)
        every = Policy(learner.weights).log_probabilities(state)
        return (np.exp(every) * (every - state.prior)).sum()

    assert divergence_after(0.05) < 0.99 * divergence_after(0.0)


def test_entropy_leaves_a_policy_alone_at_its_anchor():
    policy, environment = shipped_policy(), environment_of(*product_table(), max_order=1)
    epoch = run_episodes(environment, policy, WORKERS, np.random.default_rng(0))
    anchored, blind = (
        epoch.experience(np.zeros((1, WORKERS)), environment, anchor)[0]
        for anchor in (policy, None)
    )

    def loss(batch):
        idle = batch._replace(advantages=np.zeros_like(batch.advantages))
        return ppo_loss(np, policy.weights, idle, 0.2, 1.0)

    assert abs(loss(anchored)) < 1e-5 and loss(blind) > 0.1
