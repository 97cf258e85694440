from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from featwright.errors import InputError
from featwright.papers.smart.dqn import (
    DQN,
    REWARD_SCALE,
    QLearningSettings,
    QNetwork,
    Transition,
    loss,
)
from featwright.papers.smart.environment import ConceptState
from featwright.papers.smart.strategy import load_agent
from featwright.papers.weights import WeightsFile

CONCEPTS, ACTIONS = ("date", "number", "Logarithm"), ("DatePart", "Division", "Logarithm")
DATES, NUMBERS = (ConceptState(Counter({name: 3}), ACTIONS) for name in ("date", "number"))
END = ConceptState(Counter(), ())
SAMPLE = Path(__file__).parent / "agent_v1.safetensors"


def new_agent(**changes):
    usual = {"discount": 0.9, "learning_rate": 0.001, "batch_size": 16}
    learning = QLearningSettings(**usual | {"replay_size": 500, "target_every": 5} | changes)
    return DQN(QNetwork.untrained(CONCEPTS, ACTIONS), learning, seed=0)


def constant(*values):
    return QNetwork.untrained(CONCEPTS, ACTIONS).weights | {"output_bias": np.array(values)}


@pytest.fixture(scope="module")
def trained():
    agent, rng = new_agent(), np.random.default_rng(0)
    for step in range(120):
        seen, best = (DATES, "DatePart") if step % 2 else (NUMBERS, "Division")
        action = agent.act(seen, epsilon=max(1 - step / 80, 0.1))
        agent.learn(seen, action, 0.1 * (action == best) + rng.normal(0, 0.02), END)
    return agent


def test_it_learns_the_best_action_of_each_state(trained):
    assert trained.act(DATES, epsilon=0) == "DatePart"
    assert trained.act(NUMBERS, epsilon=0) == "Division"


@pytest.mark.parametrize(("discount", "best"), [(0.9, "Logarithm"), (0.0, "DatePart")])
def test_it_forgoes_a_small_reward_for_a_later_one(discount, best):
    agent, logged = new_agent(discount=discount), ConceptState(Counter(Logarithm=1), ["Division"])
    for _ in range(40):
        agent.learn(NUMBERS, "DatePart", 0.03, END)
        agent.learn(NUMBERS, "Logarithm", 0.0, logged)
        agent.learn(logged, "Division", 0.1, END)
    values = agent.network.values(NUMBERS.concepts)
    assert max(["Logarithm", "DatePart"], key=values.get) == best
    assert values["Logarithm"] == pytest.approx(discount * 0.1 * REWARD_SCALE, abs=0.1)


def test_the_loss_is_equation_4_over_the_allowed_actions():
    states, masks = np.ones((2, 3)), np.array([[True, True, False], [False, False, False]])
    batch = Transition(states, np.array([0, 2]), np.array([1.0, 2.0]), states, masks)
    found, _ = loss(constant(1.0, 2.0, 3.0), constant(10.0, 20.0, 90.0), batch, 0.5)
    assert found == pytest.approx(((1 + 0.5 * 20 - 1) ** 2 + (2 - 3) ** 2) / 2)


def test_a_masked_action_is_never_taken_and_epsilon_is_the_share_at_random(trained):
    seen = ConceptState(DATES.concepts, ["Division", "Logarithm"])
    assert {trained.act(seen, epsilon=0.5) for _ in range(100)} == {"Division", "Logarithm"}
    others = np.mean([trained.act(DATES, epsilon=0.3) != "DatePart" for _ in range(1000)])
    assert others == pytest.approx(0.3 * 2 / 3, abs=0.04)


def test_the_target_network_lags_and_the_buffer_forgets_the_oldest():
    agent = new_agent(target_every=3, replay_size=2)
    first = agent.network
    for reward in (1, 2):
        agent.learn(DATES, "Division", reward, END)
    assert agent.target is first is not agent.network
    agent.learn(DATES, "Division", 3, END)
    assert agent.target is agent.network
    assert [each.reward / REWARD_SCALE for each in agent.replay] == [2, 3]


def test_saving_and_new_names_keep_what_was_learnt(trained, tmp_path):
    trained.network.save(tmp_path / "agent.safetensors")
    loaded = load_agent(tmp_path / "agent.safetensors")
    wider = loaded.extended(["Torque", "number"], ["Function", "Division"])
    expected = trained.network.values(DATES.concepts) | {"Function": 0}
    assert wider.values(DATES.concepts + Counter(Torque=2)) == pytest.approx(expected, abs=1e-6)


def test_an_agent_saved_in_format_1_still_loads():
    expected = {"DatePart": 0.99956, "Division": -0.4997, "Logarithm": 0.0}
    assert load_agent(SAMPLE).values(DATES.concepts) == pytest.approx(expected, abs=1e-4)


def test_an_agent_saved_in_format_2_still_loads():
    agent = load_agent(SAMPLE.with_name("agent_v2.safetensors"))
    values = agent.values([{"never met": 9}, {"model evidence": 2, "readability": 1}])
    assert values == pytest.approx([-0.3204, 1.2934], abs=1e-4)


@pytest.mark.parametrize(
    ("kind", "changes", "message"),
    [
        ("FETCH policy", {}, "holds a FETCH policy, not a SMART agent"),
        ("SMART agent", {"chooses": None}, "whether it chooses classes or features"),
        ("SMART agent", {"concepts": None}, "needs a list of distinct concepts"),
        ("SMART agent", {"concepts": CONCEPTS[:2]}, "needs 'input' with shape"),
    ],
)
def test_a_wrong_file_is_named(tmp_path, kind, changes, message):
    metadata = {"chooses": "classes", "concepts": CONCEPTS, "actions": ACTIONS} | changes
    WeightsFile(kind, constant(0.0, 0.0, 0.0), metadata).save(tmp_path / "file")
    with pytest.raises(InputError, match=message):
        load_agent(tmp_path / "file")
