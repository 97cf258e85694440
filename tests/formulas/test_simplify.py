"""The plainest spelling of a formula."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from featwright.formulas import call, evaluate, parse
from featwright.formulas.simplify import simplified

COLUMNS = {
    "a": np.array([-2.0, 0, 1, 2, 3.5, 7, np.nan]),
    "b": np.array([3.0, 2, 0, 2, -1.25, 11, 1]),
}


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("hinge(x, 120) > 0", "x > 120"),
        ("hinge(x, 0.1) <= 0.2", "x <= 0.3"),
        ("hinge(x, 120) >= 0", "hinge(x, 120) >= 0"),
        ("hinge(hinge(x, 120), 5)", "hinge(x, 125)"),
        ("log(x + 1) > 0", "x > 0"),
        ("a - b > 0", "a > b"),
        ("not a > b", "a <= b"),
        ("inverse(b) / inverse(a)", "a / b"),
        ("inverse(b) * a", "a / b"),
        ("inverse(b / a)", "a / b"),
        ("log(a / inverse(b))", "log(a * b)"),
        ("square(a) * b / a", "a * b"),
        ("a * square(a)", "cube(a)"),
        ("inverse(inverse(a))", "a"),
        ("square(sqrt(a))", "a"),
        ("abs(a - b)", "abs_diff(a, b)"),
        ("max(a, max(b, c))", "max(a, b, c)"),
        ("income / (people / homes)", "income / (people / homes)"),
    ],
)
def test_it_is_rewritten(text, plain):
    assert str(simplified(parse(text))) == plain


def applied(parts):
    unary = st.sampled_from(["inverse", "square", "cube", "sqrt", "abs", "log"])
    binary = st.sampled_from(["multiply", "divide", "subtract", "min"])
    with_constant = st.sampled_from(["hinge", "above", "at_least", "below", "at_most"])
    return st.one_of(
        st.builds(call, unary, parts),
        st.builds(call, binary, parts, parts),
        st.builds(call, with_constant, parts, st.sampled_from([-1, 0, 2.25])),
    )


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.recursive(st.sampled_from([parse("a"), parse("b")]), applied, max_leaves=5))
def test_it_has_the_originals_values_and_is_final(formula):
    plain = simplified(formula)
    assert simplified(plain) == plain
    before, after = evaluate(formula, COLUMNS), evaluate(plain, COLUMNS)
    present = ~np.isnan(before)
    np.testing.assert_allclose(after[present], before[present], 1e-9, 1e-9)
