"""A new pickle names nothing that may move."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from release.tables import customers, visits

from featwright import FeatureSearch, Fetch, Formulas, Operator, Past, Related, Smart, evaluate
from featwright.papers.fetch.policy import shipped_policy

HYPOT = Operator("hypot", np.hypot, inputs=("number", "number"))


class Spy(pickle.Unpickler):
    """Notes what a pickle names of ours."""

    def __init__(self, content):
        super().__init__(io.BytesIO(content))
        self.named = set()

    def find_class(self, module, name):
        if module.startswith("featwright"):
            self.named.add(f"{module}.{name}")
        return super().find_class(module, name)


def pickled_again(kept):
    spy = Spy(pickle.dumps(kept))
    again = spy.load()
    assert spy.named <= {"featwright.pickling.new", "featwright.pickling.agent"}
    assert type(again) is type(kept)
    return again


class Mine(Formulas):
    pass


def test_a_search_and_its_results():
    X, y = visits()
    search = FeatureSearch(effort="quick", operators=["all", HYPOT], keep="hypot(a, b)").fit(X, y)
    again = pickled_again(search)
    assert again.plan_ == search.plan_ and again.validation_ == search.validation_
    assert again.report().html == pickled_again(search.report()).html
    assert any(plan is again.plan_ for plan in again.tradeoff_["plan"])
    evaluation = evaluate(search.plan_, *visits(seed=2), "linear")
    assert pickled_again(evaluation).features.equals(evaluation.features)


def test_other_rows():
    X, y = customers()
    orders = X[["customer", "as_of"]].assign(amount=1.0)
    formulas = Formulas(
        [f"last_of(past.{y.name}, by=customer)", "sum_of(orders.amount)"],
        time="as_of",
        past=Past(by="customer", horizon="1D"),
        related=[Related("orders", orders, on="customer", time="as_of")],
    ).fit(X, y)
    pd.testing.assert_frame_equal(pickled_again(formulas).transform(X), formulas.transform(X))


def test_strategies_and_agents():
    assert pickled_again(Smart(episodes=2)) == Smart(episodes=2)
    policy = shipped_policy()
    assert pickled_again(Fetch(policy=policy)).policy.to_bytes() == policy.to_bytes()


def test_a_users_subclass():
    X, _ = visits()
    mine = Mine(["a / b"]).fit(X)
    pd.testing.assert_frame_equal(pickled_again(mine).transform(X), mine.transform(X))


def tallest(values):
    return {max(values)}


def below_tallest(state, values):
    return max(state) - values


def test_a_state_that_json_cannot_hold():
    X, _ = visits()
    own = Operator("below_tallest", below_tallest, fit=tallest)
    plan = Formulas(["below_tallest(a)"], operators=[own]).fit(X).plan_
    pd.testing.assert_frame_equal(pickled_again(plan).transform(X), plan.transform(X))


def chained(count):
    later = {f"f{k}": f"sqrt(f{k - 1}) + log(f{k - 1})" for k in range(1, count)}
    return Formulas({"f0": "a + b"} | later)


def test_whatever_fits_can_be_opened_again(monkeypatch):
    monkeypatch.setattr("featwright.formulas.parser.MAX_SAVED_LENGTH", 50_000)
    X, _ = visits(20)
    plan = chained(12).fit(X).plan_
    assert pickled_again(plan) == plan
    with pytest.raises(ValueError, match="too much to save"):
        chained(13).fit(X)


def test_an_old_path_gives_nothing_that_no_pickle_names():
    with pytest.raises(ImportError):
        from featwright.tables import read_table  # noqa: F401
