"""The direction of a formula, checked by sweeping it."""

import numpy as np
import pytest

from featwright.formulas import Column, Evaluator, call, parse
from featwright.search.terms.monotone import Monotone

RNG = np.random.default_rng(0)
TRAINING = {
    "up": RNG.uniform(1, 5, 50),
    "down": RNG.uniform(0.123, 5, 50),
    "count": RNG.integers(0, 3, 50).astype(float),
    "positive": RNG.uniform(2, 9, 50),
    "signed": RNG.normal(size=50),
}
SIGNS = {"up": 1, "down": -1, "count": 1}
MONOTONE = Monotone.of(SIGNS, TRAINING, {})
SWEEP = np.array([-1e6, -3, -1, -1e-3, 0, 1e-3, 0.5, 1, 2, 4, 7, 1e6])


@pytest.mark.parametrize(
    ("formula", "direction"),
    [
        ("positive * signed", 0),
        ("down", -1),
        ("up / down", 1),
        ("down / up", -1),
        ("up * down", None),
        ("up - down + signed", 1),
        ("up * signed", None),
        ("(up + signed) * positive", 1),
        ("(up + signed) / -12", -1),
        ("positive / count", None),
        ("positive / (count + 1)", -1),
        ("up / count", None),
        ("down ^ -2", 1),
        ("log(count)", None),
        ("up > signed", 1),
        ("not (up > 2 and down < 3)", -1),
        ("max(up, 2 * count)", 1),
        ("abs_diff(up, positive)", None),
        ("group_deviation(up, count)", None),
    ],
)
def test_directions(formula, direction):
    assert MONOTONE.direction(parse(formula)) == direction


def random_formula(rng, depth):
    if not depth or rng.random() < 0.2:
        return Column(str(rng.choice(list(TRAINING))))
    first, second = random_formula(rng, depth - 1), random_formula(rng, depth - 1)
    constant = float(rng.choice([-2, -0.5, 0.5, 3]))
    of_two = ["add", "subtract", "multiply", "divide", "min", "mean", "above", "at_most"]
    options = [
        *((name, first, second) for name in of_two * 2),
        *((name, first) for name in ("square", "cube", "sqrt", "log", "inverse")),
        *((name, first, constant) for name in ("power", "hinge", "fill", "multiply", "add")),
        *((name, constant, first) for name in ("multiply", "divide")),
    ]
    return call(*options[rng.integers(len(options))])


def test_any_formula_with_a_direction_keeps_it_everywhere_and_is_unchanged_in_training():
    rng, checked = np.random.default_rng(1), 0
    others = {name: rng.choice([*SWEEP, np.nan], 40).repeat(len(SWEEP)) for name in TRAINING}
    for formula in (random_formula(rng, 3) for _ in range(1000)):
        if not (direction := MONOTONE.direction(formula)):
            continue
        checked, guarded = checked + 1, MONOTONE.guarded(formula)
        np.testing.assert_array_equal(Evaluator(TRAINING)(guarded), Evaluator(TRAINING)(formula))
        for name, sign in SIGNS.items():
            values = Evaluator(others | {name: np.tile(SWEEP, 40)})(guarded).reshape(40, -1)
            # A blank has an effect of its own, so a row must be blank throughout or never.
            values = values[~np.isnan(values).all(axis=1)]
            assert (direction * sign * np.diff(values) >= 0).all(), str(guarded)
    assert checked > 200
