"""Operators that give a condition, which is 1 or 0, and missing where an input is."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from featwright.formulas.operator import Operator, Slot, SqlInput
from featwright.formulas.words import constant_text
from featwright.kinds import Floats, Kind, Values

_condition = partial(Operator, output=Kind.BOOLEAN, unit="none", family="logic")


def comparable(value: float | str, to_text: bool) -> float | str:
    """Convert a constant to a column's type, so that `zip == 10115` suits text and numbers."""
    if to_text:
        return constant_text(value)
    answers = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
    try:
        return float(value)
    except ValueError:
        return answers.get(str(value).lower(), np.nan)


def equals(x: Values, value: float | str) -> Floats:
    return np.where(pd.isna(x), np.nan, x == comparable(value, x.dtype == object))


def differs(x: Values, value: float | str) -> Floats:
    return 1.0 - equals(x, value)


def above(a: Floats, b: Floats) -> Floats:
    return np.heaviside(a - b, 0.0)


def at_least(a: Floats, b: Floats) -> Floats:
    return np.heaviside(a - b, 1.0)


def below(a: Floats, b: Floats) -> Floats:
    return np.heaviside(b - a, 0.0)


def at_most(a: Floats, b: Floats) -> Floats:
    return np.heaviside(b - a, 1.0)


def negation(condition: Floats) -> Floats:
    return 1.0 - condition


def is_missing(x: Values) -> Values:
    return pd.isna(x)


def _equals_sql(yes: int, x: SqlInput, literal: SqlInput) -> str:
    value = SqlInput.of(comparable(literal.value, x.is_text))
    return f"CASE WHEN {x} = {value} THEN {yes} WHEN {x} IS NOT NULL THEN {1 - yes} END"


def _comparison(
    name: str, function: Callable[..., Floats], symbol: str, phrase: str, *, literal: bool = False
) -> Operator:
    return _condition(
        name,
        function,
        inputs=(Slot.KEY, Slot.LITERAL) if literal else (Slot.NUMBER, Slot.NUMBER),
        symbol=symbol,
        sql=partial(_equals_sql, int(symbol == "==")) if literal else f"{{0}} {symbol} {{1}}",
        wording=f"{{0}} {phrase} {{1}}",
        label=f"{{0}}_{phrase.replace(' ', '_')}_{{1}}",
        interpretability=0.95,
        concept="OneHot" if literal else "Comparison",
    )


OPERATORS = (
    _comparison("one_hot", equals, "==", "is", literal=True),
    _comparison("differs", differs, "!=", "is not", literal=True),
    _comparison("above", above, ">", "is above"),
    _comparison("at_least", at_least, ">=", "is at least"),
    _comparison("below", below, "<", "is below"),
    _comparison("at_most", at_most, "<=", "is at most"),
    _condition(
        "and",
        np.multiply,
        inputs=(Slot.CONDITION, Slot.CONDITION),
        symbol="and",
        sql="{0} * {1}",
        wording="{0} and {1}",
        label="{0}_and_{1}",
        interpretability=0.9,
        concept="Conjunction",
        commutative=True,
    ),
    _condition(
        "or",
        np.maximum,
        inputs=(Slot.CONDITION, Slot.CONDITION),
        symbol="or",
        sql="SIGN({0} + {1})",
        wording="{0} or {1}",
        label="{0}_or_{1}",
        interpretability=0.9,
        concept="Disjunction",
        commutative=True,
    ),
    _condition(
        "not",
        negation,
        inputs=(Slot.CONDITION,),
        symbol="not",
        sql="1 - {0}",
        wording="not {0}",
        interpretability=0.95,
        concept="Negation",
    ),
    _condition(
        "is_missing",
        is_missing,
        inputs=(Slot.ANY,),
        sql="CASE WHEN {0} IS NULL THEN 1 ELSE 0 END",
        wording="{0} is blank",
        label="{0}_is_missing",
        interpretability=0.95,
        concept="MissingFlag",
    ),
)
