import numpy as np
import pandas as pd
import pytest
from papers.smart.planted import ROWS, bodies, is_roundabout, noisy, numbers, ratio
from sklearn.tree import DecisionTreeRegressor

from featwright.formulas import inputs, parse
from featwright.papers.pretraining.corpus import problem_of
from featwright.papers.smart.environment import ClassActions, SmartEnvironment
from featwright.search.monitor import Monitor
from featwright.search.scorer import FeatureSet
from featwright.search.screening.cache import FormulaCache
from featwright.search.selection import Selection


def start(X, y, model="linear", **settings):
    problem = problem_of(X, y, model=model, **settings)
    selection = Selection(problem, Monitor())
    environment = SmartEnvironment(selection, FormulaCache(problem), steps=3, picks=1)
    return environment, selection, environment.reset()


def mixed():
    rng = np.random.default_rng(0)
    return numbers(names="ab").assign(
        p=rng.random(ROWS) < 0.5,
        q=rng.random(ROWS) < 0.5,
        k=rng.choice([f"k{n}" for n in range(8)], ROWS),
        m=rng.choice([f"m{n}" for n in range(80)], ROWS),
        t=pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 8000, ROWS), unit="h"),
    )


def test_the_state_sums_the_concepts_and_unknown_columns_count_by_kind():
    X, y = bodies()
    _, _, seen = start(X.assign(zzq=numbers()["a"], zzk=mixed()["k"]), y)
    assert (seen.concepts["number"], seen.concepts["category"]) == (4, 1)
    assert seen.concepts["Mass"] == seen.concepts["Length"] == 1


def test_a_step_adds_its_features_to_the_state_and_earns_the_weighted_reward():
    environment, selection, before = start(*ratio(), interpretability=0.25)
    earned, after = environment.step("Division")
    features = selection.best.feature_set.features
    assert str(features[0]) == "a / b"
    assert after.concepts - before.concepts == {"number": len(features), "Division": len(features)}
    cut = 1 - selection.best.score / selection.baseline.score
    assert cut > 0.5
    assert earned == pytest.approx(0.75 * cut + 0.25 * selection.space.readability(features))


@pytest.mark.parametrize(
    ("action", "model", "target", "formula"),
    [
        ("Logarithm", "linear", lambda X: np.log(X.a), "log(a)"),
        (
            "OneHot",
            DecisionTreeRegressor(max_depth=1),
            lambda X: (X.k == "k2") + 2.0 * X.p,
            'k == "k2"',
        ),
        ("Subtraction", "tree", lambda X: X.a - X.b, "a - b"),
        ("Conjunction", "linear", lambda X: X.p & X.q, "p and q"),
        ("Disjunction", "linear", lambda X: X.p | X.q, "p or q"),
        ("AggregationSum", "tree", lambda X: X.a.groupby(X.m).transform("sum"), "group_sum(a, m)"),
        ("DateFlag", "tree", lambda X: X.t.dt.day_of_week > 4, "is_weekend(t)"),
    ],
)
def test_each_kind_of_action_finds_its_columns(action, model, target, formula):
    X = mixed()
    environment, _, seen = start(X, noisy(target(X), 0.02), model, knowledge=False)
    assert action in seen.actions
    environment.step(action)
    assert formula in map(str, environment.gains)


@pytest.mark.parametrize(("others", "formula"), [(["divide"], "a / b"), ([], "a * inverse(b)")])
def test_a_product_with_a_reciprocal_is_written_as_a_ratio_where_allowed(others, formula):
    environment, selection, _ = start(*ratio(), operators=["multiply", "inverse", *others])
    environment.step("Exponentiation")
    assert "inverse(b)" in map(str, selection.best.feature_set.features)
    environment.step("Multiplication")
    assert formula in map(str, selection.best.feature_set.features)


@pytest.mark.parametrize("action", ["Division", "Multiplication"])
def test_no_action_makes_a_ratio_of_reciprocals(action):
    _, selection, _ = start(*ratio())
    (trial,) = selection.attempt([FeatureSet((parse("inverse(a)"), parse("inverse(b)")))])
    actions = ClassActions(FormulaCache(selection.problem), trial, selection.scorer.tested)
    made = actions.apply(action, 4)
    assert made[0] == parse("a / b") and not any(map(is_roundabout, made))


def test_actions_with_nothing_to_work_on_are_masked():
    _, _, seen = start(*ratio(), "tree")
    assert "Division" in seen.actions
    assert not {"DatePart", "OneHot", "AggregationMean", "Logarithm"} & set(seen.actions)


@pytest.mark.parametrize(("interpretability", "added"), [(0.0, True), (0.02, False)])
def test_the_rules_keep_kilograms_from_being_added_to_years(interpretability, added):
    X, _ = bodies()
    y = noisy(X["weight_kg"] + X["age_years"])
    environment, _, _ = start(X, y, "tree", interpretability=interpretability)
    environment.step("Addition")
    pairs = [set(inputs(formula)) for formula in environment.gains]
    assert ({"weight_kg", "age_years"} in pairs) is added


def test_a_useless_action_is_spent_until_the_next_episode():
    X = numbers()
    environment, _, before = start(X, noisy(X["a"]))
    earned, after = environment.step("Logarithm")
    assert earned <= 0
    assert after.concepts == before.concepts
    assert set(before.actions) - set(after.actions) == {"Logarithm"}
    assert environment.reset() == before


def test_an_episode_ends_after_its_steps_and_costs_nothing_to_repeat():
    environment, selection, _ = start(*ratio())
    path = ["Logarithm", "Division", "Multiplication"]
    first = [environment.step(action) for action in path]
    assert [bool(seen.actions) for _, seen in first] == [True, True, False]
    evaluations = len(selection.monitor.history)
    environment.reset()
    assert [environment.step(action) for action in path] == first
    assert len(selection.monitor.history) == evaluations
