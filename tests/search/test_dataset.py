import numpy as np
import pytest

from featwright.formulas import Target, evaluate, fit_states, group_codes, inputs, parse, take_rows
from featwright.search.dataset import KeyCoder

rng = np.random.default_rng(0)
COLUMNS = {
    "x": rng.normal(size=60),
    "size": rng.choice([1.0, 2.0, np.nan], 60),
    "name": rng.choice(np.array(["a b", "a c", "d e", None, "f"], dtype=object), 60),
}
COLUMNS["name"][-1] = "only among the later rows"
TARGET = Target(rng.normal(size=60))


def on_later_rows(formula, columns):
    earlier, later = np.arange(40), np.arange(40, 60)
    states = fit_states([formula], take_rows(columns, earlier), TARGET.take(earlier))
    return evaluate(formula, take_rows(columns, later), states)


@pytest.mark.parametrize(
    "text",
    [
        "count(name)",
        "target_mean(name, size)",
        "group_ratio(x, first_word(name), size)",
        "x / group_spread(group_deviation(x, size), name)",
    ],
)
def test_coded_keys_give_the_same_values_on_rows_that_were_not_fitted(text):
    formula, coder = parse(text), KeyCoder(COLUMNS)
    coded = coder(formula)
    assert "name" not in inputs(coded)
    expected = on_later_rows(formula, COLUMNS)
    np.testing.assert_array_equal(on_later_rows(coded, coder.columns), expected)


def test_a_key_that_learns_from_rows_is_not_worked_out_on_all_of_them():
    formula = parse("group_mean(x, count(name))")
    assert KeyCoder(COLUMNS)(formula) == formula


@pytest.mark.parametrize(
    "key", [[2, 0, 2, 1], [7, -3, 7, 99], ["b", None, "b", "a"], [1, np.nan, 1, 0]]
)
def test_groups_are_numbered_as_they_first_appear_whatever_the_key_holds(key):
    assert group_codes([np.array(key)]).tolist() == [0, 1, 0, 2]
    assert group_codes([np.array(key), np.array([1, 1, 0, 1])]).tolist() == [0, 1, 2, 3]


def test_a_narrow_type_may_use_its_largest_value():
    key = np.arange(256).astype(np.uint8).view(np.int8) & 127
    assert group_codes([key]).tolist() == [*range(128)] * 2
