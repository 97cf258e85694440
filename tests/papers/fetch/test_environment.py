from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from papers.fetch.small_tables import environment_of, product_table

from featwright import Operator
from featwright.formulas import OPERATORS, Column, parse
from featwright.papers.fetch.actions import Action, Selector
from featwright.papers.fetch.environment import MAX_MEMBERS, STATE_ROWS, EpisodeTable
from featwright.papers.fetch.episodes import run_episodes
from featwright.search.scorer import FeatureSet

X0, X1, X2, X3, X4 = (Column(f"x{number}") for number in range(5))


def open_to(environment, column, table=None):
    """For each valid move of a column, its partners."""
    table = table or environment.start
    members = environment.members(table)
    valid = np.exp(environment.prior(table)[members.index(Column(column))]) > 0
    return {
        move.name.lower(): {str(members[place]) for place in np.flatnonzero(partners)}
        for move, partners in zip(environment.moves, valid, strict=True)
        if partners.any()
    }


def mixed_table():
    rng = np.random.default_rng(0)
    columns = {"price": rng.uniform(1, 9, 90), "change": rng.normal(size=90)}
    columns |= {"shop": rng.choice(list("abc"), 90), "day": rng.choice(list("uvw"), 90)}
    return pd.DataFrame(columns), rng.normal(size=90)


def test_the_reward_is_the_mean_less_each_folds_shortfall():
    environment, after = environment_of(*product_table()), FeatureSet((parse("x0 * x1"),))
    trial, folds = environment.trials[FeatureSet()], np.array([0.9, 0.55, 0.5, 0.85])
    environment.trials[FeatureSet()] = replace(trial, score=0.6)
    environment.trials[after] = replace(trial, score=0.7, fold_scores=folds)
    reward = environment.reward(environment.start, EpisodeTable(after))
    assert reward == pytest.approx(0.7 - 0.05 - 0.1)


def test_actions_suit_the_kind_and_the_values_of_a_column():
    environment = environment_of(*mixed_table())
    price, change, shop = (open_to(environment, name) for name in ("price", "change", "shop"))
    assert {"log", "sqrt"} <= price.keys() - change.keys()
    assert "abs" in change.keys() - price.keys()
    assert price["divide"] == {"change"} and "cross" not in price
    assert shop.keys() == {"cross", "none", "terminate", "delete"} and shop["cross"] == {"day"}


def test_a_binned_number_can_be_crossed():
    environment, price = environment_of(*mixed_table()), Column("price")
    table = environment.step(environment.start, [Action(price, OPERATORS["bin"], price)])
    environment.evaluate([table.feature_set])
    (binned,) = table.feature_set.features
    assert environment.cache.levels(binned) == 5
    assert open_to(environment, "shop", table)["cross"] == {"day", str(binned)}


def test_the_square_of_a_whole_number_is_no_key():
    X, y = mixed_table()
    environment, rooms = environment_of(X.assign(rooms=np.arange(len(X)) % 7), y), Column("rooms")
    table = environment.step(environment.start, [Action(rooms, OPERATORS["square"], rooms)])
    environment.evaluate([table.feature_set])
    assert list(map(str, table.feature_set.features)) == ["square(rooms)"]
    assert open_to(environment, "shop", table)["cross"] == {"day", "rooms"}


def test_the_users_settings_mask_actions():
    hypot = Operator("hypot2", np.hypot, inputs=("number", "number"))
    environment = environment_of(
        *product_table(), operators=["min", hypot], exclude=["x4"], drop=["x1"]
    )
    assert open_to(environment, "x0").keys() == {"min", "hypot2", "none", "terminate"}
    assert open_to(environment, "x0")["hypot2"] == {"x1", "x2", "x3"}
    assert "delete" in open_to(environment, "x1")
    assert open_to(environment, "x4").keys() == {"none"}


def test_a_step_acts_on_every_column():
    environment = environment_of(*product_table())
    actions = [
        Action(X0, OPERATORS["multiply"], X1),
        Action(X1, OPERATORS["multiply"], X0),
        Action(X2, Selector.DELETE, X2),
        Action(X3, Selector.TERMINATE, X3),
        Action(X4, Selector.NONE, X4),
    ]
    table = environment.step(environment.start, actions)
    assert table == EpisodeTable(
        FeatureSet((parse("x0 * x1"),), frozenset({"x2"})), frozenset({X3})
    )
    environment.evaluate([table.feature_set])
    assert open_to(environment, "x3", table).keys() == {"none"}
    assert open_to(environment, "x0", table)["add"] == {"x1", "x4", "x0 * x1"}


def test_a_full_table_keeps_its_best_features_and_takes_the_most_preferred():
    environment = environment_of(*product_table(), max_features=2, formulas=["x0*x1", "x3+x4"])
    square = OPERATORS["square"]
    table = environment.step(
        environment.start, [Action(X2, square, X2, 0.1), Action(X3, square, X3, 2.0)]
    )
    assert set(map(str, table.feature_set.features)) == {"x0 * x1", "square(x3)"}


def test_the_last_column_is_never_deleted():
    environment = environment_of(*product_table())
    actions = [Action(column, Selector.DELETE, column) for column in (X0, X1, X2, X3, X4)]
    assert len(environment.step(environment.start, actions).feature_set.dropped) == 4


def test_equal_tables_are_evaluated_once():
    environment = environment_of(*product_table(columns=2), operators=["multiply"], drop=False)
    epoch = run_episodes(environment, None, 12, np.random.default_rng(0))
    assert epoch.rewards.shape == (3, 12)
    assert len(environment.monitor.history) == len(environment.trials) < 20


def test_a_state_describes_a_sample_of_a_large_table():
    environment = environment_of(*product_table(rows=STATE_ROWS + 500, columns=2))
    assert environment.values(environment.start).shape == (2, STATE_ROWS)
    assert len(environment.monitor.leaders[0].predictions) == STATE_ROWS + 500


def test_in_a_very_wide_table_the_columns_that_matter_act():
    X, _ = product_table(rows=40, columns=MAX_MEMBERS + 3)
    environment = environment_of(X, X.iloc[:, -1])
    members = environment.members(environment.start)
    assert len(members) == MAX_MEMBERS and Column(X.columns[-1]) in members
