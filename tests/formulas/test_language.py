"""The parser and the canonical form."""

from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from featwright.errors import InputError
from featwright.formulas import (
    OPERATORS,
    Call,
    Column,
    Constant,
    canonical,
    describe,
    evaluate,
    kind_of,
    parse,
)
from featwright.kinds import Kind

seeded = settings(max_examples=200, derandomize=True, deadline=None, database=None)


def formulas(leaves, names):
    def applied(parts):
        operators = st.sampled_from([OPERATORS[name] for name in names])
        return st.builds(
            lambda operator, args: Call(operator, args[: len(operator.inputs)]),
            operators,
            st.tuples(*[parts] * max(len(OPERATORS[name].inputs) for name in names)),
        )

    return st.recursive(leaves, applied, max_leaves=16)


def shape(formula):
    """Calls compare by their text, so a round trip must look inside them."""
    if isinstance(formula, Call):
        return formula.operator.name, *map(shape, formula.args)
    return formula


TEXT = st.lists(st.sampled_from("aé年1_ .`'\"\\\n\0(−×²"), max_size=5).map("".join)
ANY_LEAF = st.one_of(
    st.builds(Column, TEXT | st.sampled_from(["and", "a`b", "1e5", "x²", "log"])),
    st.builds(Constant, st.floats(allow_nan=False, allow_infinity=False) | TEXT),
)
ARITHMETIC = formulas(
    st.sampled_from([*map(Column, "abc"), Constant(2), Constant(-0.5)]),
    ["add", "subtract", "multiply", "divide", "square", "min"],
)
# Powers of two, so that a sum is exactly zero in any order or in none.
VALUES = np.random.default_rng(0).choice([0, 1, -2, 4, 0.5, np.nan], (3, 300))
COLUMNS = dict(zip("abc", VALUES, strict=True))


@seeded
@given(formulas(ANY_LEAF, [n for n, o in OPERATORS.items() if o.symbol or n in ("log", "power")]))
def test_text_parses_back_to_the_same_tree(formula):
    assert shape(parse(str(formula), saved=True)) == shape(formula)


@seeded
@given(
    st.lists(st.sampled_from([*"a1.e-+*/^(),`\"'\\<=é \n", " not ", "log(", "1e999"])).map("".join)
)
def test_any_text_parses_or_is_refused(text):
    with suppress(InputError):
        assert shape(parse(str(formula := parse(text)), saved=True)) == shape(formula)


@seeded
@given(ARITHMETIC)
def test_the_canonical_form_has_the_same_values_and_is_final(formula):
    standard = canonical(formula)
    assert canonical(standard) == standard
    np.testing.assert_allclose(evaluate(standard, COLUMNS), evaluate(formula, COLUMNS), 1e-9, 1e-9)


@pytest.mark.parametrize(
    ("text", "standard"),
    [
        ("b * a", "a * b"),
        ("a / c * b", "a * b / c"),
        ("a * b * a", "b * square(a)"),
        ("square(a) * a * a", "square(square(a))"),
        ("a ** 0.5", "sqrt(a)"),
        ("a + b - 0.39 * b", "a + 0.61 * b"),
        ("a + b - b", "a + b - b"),
        ("group_mean(x, b, a)", "group_mean(x, a, b)"),
        ("−a × b ÷ c", "-1 * a * b / c"),
    ],
)
def test_canonical_examples(text, standard):
    assert str(canonical(parse(text))) == standard


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("unit price / n", "goes in backticks).\n  unit price / n\n       ^^^^^"),
        ("sqr(a)", "no operator 'sqr'. Did you mean 'sqrt'?"),
        ("log(a, b)", "log takes 1 input(s), not 2"),
        ("(a + b", "Expected a closing bracket"),
        ("1 <= price < 5", "Join two comparisons with and"),
        ("price > 1 * 2 > 0 or price < 0", "Join two comparisons with and"),
        ("a +", "Expected a column"),
        ("1e999", "too large"),
        ("(" * 5000 + "a", "may nest 60 deep"),
        ("a" + " + a" * 100, "may nest 60 deep"),
        ("count_of(a,last=" * 200 + "1" + ")" * 200, "Expected a number, or text"),
        ('count_of(a, where=b > -"c")', "Expected a number, or text"),
        ("log(" * 30 + "a" + " + a" * 40 + ")" * 30, "may nest 60 deep"),
        ("a" * 20_001, "may have 20,000 characters"),
        ("prise * 2", "no column 'prise'. Did you mean 'price'?"),
        ("log(shop)", "log needs a number where it has shop, which is a category"),
        ("hinge(price, price)", "hinge needs a constant"),
    ],
    ids=lambda value: value[:20],
)
def test_errors(text, message):
    with pytest.raises(InputError) as raised:
        kind_of(parse(text), {"price": Kind.NUMBER, "shop": Kind.CATEGORY})
    assert message in str(raised.value)


def test_a_comparison_of_a_comparison_needs_brackets_unless_it_was_saved():
    formula = parse("(a > b) > c")
    assert shape(formula) == ("above", ("above", Column("a"), Column("b")), Column("c"))
    assert shape(parse("a > b > c", saved=True)) == shape(formula)


@pytest.mark.parametrize(
    ("text", "sentence"),
    [
        ("(a - b) / c", "The value of (a minus b) divided by c."),
        ("a > 2 and not b", "Whether a is above 2 and not b."),
        ("target_mean(hour(t))", "The usual target among rows with the same hour of t."),
        ("max(a, b, c)", "The largest of a, b and c."),
        ("log(a) * b", "The value of (the logarithm of a) times b."),
        ("log(a * b)", "The logarithm of (a times b)."),
        ("(a > 3) * b", "The value of (1 if a is above 3, else 0) times b."),
        ("count(cross(a, b))", "The number of training rows with the same combination of a and b."),
    ],
)
def test_sentences(text, sentence):
    assert describe(parse(text)) == sentence
