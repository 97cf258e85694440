import numpy as np
import pytest
from papers.fetch.small_tables import environment_of, product_table

from featwright.formulas import OPERATORS, Column, parse
from featwright.papers.fetch.actions import Action, Selector
from featwright.papers.fetch.critic import Critic
from featwright.search.scorer import FeatureSet

NAMES = ("a", "b", "c", "d")
A, B, C, D = COLUMNS = [Column(name) for name in NAMES]
FEATURES = [parse(each) for each in ("a * b", "c * d", "a / c", "c / a", "log(d)", "b + d")]


def critic_where(score, tables=200):
    rng, critic = np.random.default_rng(0), Critic(NAMES)
    for _ in range(tables):
        features = tuple(each for each in FEATURES if rng.random() < 0.5)
        table = FeatureSet(features, frozenset(name for name in NAMES if rng.random() < 0.3))
        critic.note(table, score(table))
    critic.learn()
    return critic


@pytest.fixture(scope="module")
def critic():
    """a * b helps, a / c helps half as much, and the column d harms."""
    return critic_where(
        lambda t: (
            (FEATURES[0] in t.features)
            + 0.5 * (FEATURES[2] in t.features)
            + 0.5 * ("d" in t.dropped)
        )
    )


def test_members_that_are_only_ever_scored_together_are_told_apart(critic):
    ranked = sorted([*FEATURES, *COLUMNS], key=critic.worth)
    assert ranked[-2:] == [FEATURES[2], FEATURES[0]] and ranked[0] == D


def test_an_action_is_expected_to_give_the_worth_of_what_it_makes_or_removes(critic):
    moves = [OPERATORS["multiply"], OPERATORS["divide"], OPERATORS["log"], *Selector]
    expected = critic.expected(COLUMNS, moves)
    made = {(0, 0, 1): "a * b", (1, 0, 0): "a * b", (0, 1, 2): "a / c", (2, 1, 0): "c / a"}
    made |= {(3, 2, 3): "log(d)", (1, 1, 3): "b / d"}
    for action, formula in made.items():
        assert expected[action] == pytest.approx(critic.worth(parse(formula)), abs=1e-6)
    assert expected[3, moves.index(Selector.DELETE), 3] == pytest.approx(-critic.worth(D))
    assert not expected[:, moves.index(Selector.NONE)].any()


@pytest.mark.parametrize("score", [0.5, -np.inf])
def test_equal_scores_credit_nothing(score):
    critic = critic_where(lambda _: score)
    assert {critic.worth(each) for each in FEATURES} == {0}


def test_a_feature_that_found_no_room_is_neither_praised_nor_blamed():
    environment = environment_of(*product_table(), max_features=1)
    x0, x1, x2 = (Column(f"x{number}") for number in range(3))
    actions = [Action(x0, OPERATORS["multiply"], x1, 1.0), Action(x2, OPERATORS["square"], x2)]
    table = environment.step(environment.start, actions)
    environment.evaluate([table.feature_set])
    environment.critic.learn()
    made, crowded_out = environment.effects(actions, table)
    assert made > 0 and np.isnan(crowded_out)


def test_old_tables_are_forgotten(monkeypatch):
    monkeypatch.setattr("featwright.papers.fetch.critic.REMEMBERED", 50)
    signs = iter([9] * 200 + [-1] * 100)
    critic = critic_where(lambda table: next(signs) * (FEATURES[0] in table.features), tables=300)
    assert min(FEATURES, key=critic.worth) == FEATURES[0]
