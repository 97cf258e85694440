"""Values worked out apart from the code, for every operator."""

import math
import pickle
import re
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
from plan.test_texts import CLASS_SCORE, FORMULAS

from featwright.errors import InputError
from featwright.formulas import (
    OPERATORS,
    Lookup,
    Operator,
    Target,
    calls,
    choose,
    cross_fit,
    evaluate,
    fit_states,
    parse,
    with_own,
)

_ = math.nan


def seconds(*moments):
    return [datetime.fromisoformat(m).replace(tzinfo=UTC).timestamp() if m else _ for m in moments]


COLUMNS = {
    "a": np.array([4, -1, 0, _]),
    "b": np.array([2.0, 0, 3, 5]),
    "p": np.array([1, 1, 0, _]),
    "q": np.array([1.0, 0, 0, 1]),
    "k": np.array(["red hat", "red hat", "blue", None]),
    "d": np.array(seconds("2024-02-29 08:30", "2023-12-31 17:00", "1969-12-31 23:45", None)),
}
TARGET = Target(np.array([1.0, 1, 0, 0]), classes=("no", "yes"))
HOLIDAYS = {"first": 0, "last": 20_000, "days": [19_722]}
KNOWN = dict(OPERATORS) | {
    "fact": replace(
        OPERATORS["fact"], fit=lambda *a: Lookup((np.array(["blue"], object),), np.ones(1))
    ),
    "is_holiday": replace(OPERATORS["is_holiday"], fit=lambda *a: HOLIDAYS),
    "is_local_holiday": replace(
        OPERATORS["is_local_holiday"], fit=lambda *a: [HOLIDAYS | {"places": ["red hat"]}]
    ),
}
EXPECTED = {
    "a + b": [6, -1, 3, _],
    "a - b": [2, -1, -3, _],
    "a * b": [8, 0, 0, _],
    "a / b": [2, _, 0, _],
    "a * 1e20 * 1e20": [_, _, 0, _],
    "abs_diff(a, b)": [2, 1, 3, _],
    "min(a, b)": [2, -1, 0, 5],
    "max(a, b)": [4, 0, 3, 5],
    "mean(a, b, 3)": [3, 2 / 3, 2, 4],
    "abs(a)": [4, 1, 0, _],
    "square(a)": [16, 1, 0, _],
    "cube(a)": [64, -1, 0, _],
    "sqrt(a)": [2, _, 0, _],
    "inverse(a)": [0.25, -1, _, _],
    "a ^ 1.5": [8, _, 0, _],
    "a ^ 0": [1, 1, 1, _],
    "log(a)": [math.log(4), _, _, _],
    "exp(a)": [math.e**4, 1 / math.e, 1, _],
    "sin(a)": [math.sin(4), math.sin(-1), 0, _],
    "cos(a)": [math.cos(4), math.cos(1), 1, _],
    "cycle_sin(a, 4)": [0, -1, 0, _],
    "cycle_cos(a, 4)": [1, 0, 1, _],
    "hinge(a, -0.5)": [4.5, 0, 0.5, _],
    "cell(a, 3)": [1, -1, 0, _],
    "fill(a, 9)": [4, -1, 0, 9],
    "bin(a, 0, 2)": [2, 0, 1, _],
    "k == 'blue'": [0, 0, 1, _],
    "k != 'blue'": [1, 1, 0, _],
    "a == '4'": [1, 0, 0, _],
    "p == 'yes'": [1, 1, 0, _],
    "a > 0": [1, 0, 0, _],
    "a >= 0": [1, 0, 1, _],
    "a < 0": [0, 1, 0, _],
    "a <= 0": [0, 1, 1, _],
    "p and q": [1, 0, 0, _],
    "p or q": [1, 1, 0, _],
    "not p": [0, 0, 1, _],
    "is_missing(k)": [0, 0, 0, 1],
    "cross(k, a)": ["red hat & 4", "red hat & -1", "blue & 0", None],
    "first_word(k)": ["red", "red", "blue", None],
    "prefix(k, 2)": ["re", "re", "bl", None],
    "count(k)": [2, 2, 1, 1],
    "count(k, q)": [1, 1, 1, 1],
    "group_mean(a, k)": [1.5, 1.5, 0, 1],
    "group_sum(b, k)": [2, 2, 3, 5],
    "group_spread(a, k)": [2.5, 2.5, 0, _],
    "group_deviation(a, k)": [2.5, -2.5, 0, _],
    "group_ratio(a, k)": [8 / 3, -2 / 3, _, _],
    # The overall mean of 0.5 counts as three more rows in each group.
    "target_mean(k)": [0.7, 0.7, 0.375, 0.375],
    "class_rate('no', k)": [0.3, 0.3, 0.625, 0.625],
    "year(d)": [2024, 2023, 1969, _],
    "month(d)": [2, 12, 12, _],
    "day(d)": [29, 31, 31, _],
    "day_of_year(d)": [60, 365, 365, _],
    "weekday(d)": [4, 7, 3, _],
    "hour(d)": [8, 17, 23, _],
    "time_of_day(d)": [8.5, 17, 23.75, _],
    "is_weekend(d)": [0, 1, 0, _],
    "is_rush_hour(d)": [1, 0, 0, _],
    "date(d)": seconds("2024-02-29", "2023-12-31", "1969-12-31", None),
    "days_between(date(d), d)": [8.5 / 24, 17 / 24, 23.75 / 24, _],
    'hour(in_zone(d, "Europe/Paris"))': [9, 18, 0, _],
    "haversine(0, 0, 0, a * 45)": [6371.0088 * math.pi, 6371.0088 * math.pi / 4, 0, _],
    "bearing(0, 0, b * (1 - p), a)": [90, -90, 0, _],
    "fact(k, 'size')": [_, _, 1, _],
    "is_holiday(d, 'NL')": [0, 1, _, _],
    "is_local_holiday(d, k)": [0, 1, _, _],
    "effect_curve(a, 9, -0.5, 1, 0.5, 2, 3, -1)": [-1, 1, 1.5, 9],
    "effect_table(k, 9, 7, 'blue', 1)": [7, 7, 1, 9],
    "effect_table(a, 9, 7, 4, 1, 0, 2)": [1, 7, 2, 9],
    "effect_sum(1, a, b)": [7, 0, 4, _],
    "to_probability(a)": [1 / (1 + math.e**-4), 1 / (1 + math.e), 0.5, _],
    "class_probability(a, 0, a)": [1 / (2 + math.e**-4), 1 / (2 + math.e), 1 / 3, _],
    "likeliest_class('x', a, 'y', 0, 'z', b)": ["x", "y", "z", None],
    "decimal_year(d)": [1970 + each / 86_400 / 365.2425 for each in COLUMNS["d"]],
    "no_less_than(a, 0.5)": [4, 0.5, 0.5, _],
}


@pytest.mark.parametrize("text", EXPECTED)
def test_values(text):
    formula = parse(text, KNOWN)
    values = evaluate(formula, COLUMNS, fit_states([formula], COLUMNS, TARGET))
    if values.dtype == object:
        assert values.tolist() == EXPECTED[text]
    else:
        relative = 1e-5 if text.startswith("haversine") else 1e-12
        np.testing.assert_allclose(values, EXPECTED[text], relative, 1e-12)


def test_every_operator_has_expected_values_and_pickles():
    texts = [*EXPECTED, *FORMULAS, CLASS_SCORE]
    assert {c.operator.name for text in texts for c in calls(parse(text))} == set(OPERATORS)
    assert pickle.loads(pickle.dumps(dict(OPERATORS))) == OPERATORS  # noqa: S301


def test_a_class_may_be_written_as_a_number_of_many_digits():
    formula = parse("class_rate(1234567, k)")
    target = Target(TARGET.values, classes=("1234567", "1234568"))
    values = evaluate(formula, COLUMNS, fit_states([formula], COLUMNS, target))
    np.testing.assert_allclose(values, EXPECTED["class_rate('no', k)"])


def test_an_unseen_key_gets_the_prior():
    formulas = [parse(text) for text in ("count(k)", "group_mean(a, k)", "target_mean(k)")]
    states = fit_states(formulas, COLUMNS, TARGET)
    new = {"k": np.array(["green", "green"], object), "a": np.zeros(2)}
    assert [evaluate(formula, new, states)[0] for formula in formulas] == [0, 1, 0.5]


def test_a_row_that_no_split_holds_out_is_blank():
    splits = [(np.array([0, 1]), np.array([2, 3]))]
    values = cross_fit(parse("target_mean(k)"), COLUMNS, TARGET, splits)
    np.testing.assert_array_equal(values, [_, _, 1, 1])


def test_an_own_operator_that_returns_the_wrong_length():
    formula = parse("total(a)", with_own([Operator("total", np.nansum)]))
    with pytest.raises(InputError, match="'total' must return one value for each row"):
        evaluate(formula, COLUMNS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("effect_curve(a, 0, 2, 1, 1, 5)", "from the lowest to the highest"),
        ("effect_table(k, 0, 0, 'blue', 1, 'blue', 2)", "listed twice"),
    ],
)
def test_an_effect_that_engines_could_read_two_ways_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        evaluate(parse(text), COLUMNS)


def test_choosing_operators():
    own = Operator("own", np.tanh)
    assert list(choose(["+", "log", "place", own])) == ["add", "log", "haversine", "bearing", "own"]
    with pytest.raises(InputError, match="Did you mean 'divide'"):
        choose(["devide"])
    with pytest.raises(InputError, match="'log' is built in"):
        choose([Operator("log", np.log)])


def test_the_manual_lists_every_operator():
    docs = Path(__file__).parents[2] / "docs"
    manual = "".join((docs / page).read_text("utf-8") for page in ("formulas.md", "text.md"))
    listed = set(re.findall(r"`(\w+)[(`]", manual)) | {"and", "or", "not"}
    assert set(OPERATORS) <= listed
