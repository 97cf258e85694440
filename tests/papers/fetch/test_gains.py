import numpy as np
import pandas as pd
import pytest
from papers.fetch.small_tables import environment_of

from featwright.formulas import OPERATORS, Column, evaluate, parse
from featwright.search.screening.residuals import MODEL

ROWS = 500


@pytest.fixture(scope="module")
def environment():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(1, 5, (ROWS, 3)), columns=list("abc"))
    X = X.assign(shop=rng.choice(list("uvw"), ROWS), day=rng.choice(list("xyz"), ROWS))
    y = X["a"] / X["b"] + 3 * np.log(X["c"]) + ((X["shop"] == "u") == (X["day"] == "x"))
    return environment_of(X, y + rng.normal(0, 0.3, ROWS), model="linear")


def gain_of(environment, operator, left, right):
    members, state = environment.members(environment.start), environment.state(environment.start)
    places = members.index(Column(left)), members.index(Column(right))
    return np.expm1(
        state.gains[0, places[0], environment.moves.index(OPERATORS[operator]), places[1]]
    )


def unexplained(values, given):
    design = np.column_stack([np.ones(ROWS), *given])
    return values - design @ np.linalg.lstsq(design, values)[0]


def residual_of(environment):
    numbers = [environment.cache.values(Column(name)) for name in "abc"]
    left = unexplained(environment.residuals(environment.start)[MODEL, 0], numbers)
    return left / left.std()


@pytest.mark.parametrize(
    ("formula", "action", "beside"),
    [
        ("a * b", ("multiply", "a", "b"), "ab"),
        ("a / b", ("divide", "a", "b"), "ab"),
        ("b / a", ("divide", "b", "a"), "ab"),
        ("log(c)", ("log", "c", "c"), "abc"),
    ],
)
def test_a_gain_is_what_a_regression_on_the_feature_explains(environment, formula, action, beside):
    columns = environment.cache.data.columns
    own = unexplained(evaluate(parse(formula), columns), [columns[name] for name in beside])
    expected = (own @ residual_of(environment)) ** 2 / (own @ own)
    assert gain_of(environment, *action) == pytest.approx(expected, rel=1e-3)


def test_a_cross_gains_what_its_cells_explain_less_their_price(environment):
    columns = environment.cache.data.columns
    cells = pd.Series(residual_of(environment)).groupby([columns["shop"], columns["day"]])
    expected = (cells.sum() ** 2 / cells.size() - 2).sum()
    assert gain_of(environment, "cross", "shop", "day") == pytest.approx(expected, rel=1e-3)


def test_a_sum_or_an_invalid_action_gains_nothing(environment):
    assert gain_of(environment, "add", "a", "b") == gain_of(environment, "multiply", "a", "a") == 0
