"""Arithmetic on two or more numbers."""

from functools import partial, reduce

import numpy as np

from featwright.formulas.operator import Operator, Slot
from featwright.kinds import Floats

_pair = partial(Operator, inputs=(Slot.NUMBER, Slot.NUMBER), family="arithmetic")
_across = partial(
    Operator,
    inputs=(Slot.NUMBER, Slot.NUMBER),
    repeats=30,
    unit="same",
    family="across",
    commutative=True,
)


def abs_diff(a: Floats, b: Floats) -> Floats:
    return np.abs(a - b)


def row_min(*columns: Floats) -> Floats:
    return reduce(np.fmin, columns)


def row_max(*columns: Floats) -> Floats:
    return reduce(np.fmax, columns)


def row_mean(*columns: Floats) -> Floats:
    present = sum(1.0 - np.isnan(column) for column in columns)
    return np.divide(sum(np.where(np.isnan(column), 0.0, column) for column in columns), present)


def _call_sql(function: str, *columns: str) -> str:
    return f"{function}({', '.join(columns)})"


def _row_mean_sql(*columns: str) -> str:
    total = " + ".join(f"COALESCE({column}, 0)" for column in columns)
    present = " + ".join(f"CASE WHEN {column} IS NULL THEN 0 ELSE 1 END" for column in columns)
    return f"({total}) / NULLIF({present}, 0)"


OPERATORS = (
    _pair(
        "add",
        np.add,
        symbol="+",
        sql="{0} + {1}",
        wording="{0} plus {1}",
        label="{0}_plus_{1}",
        unit="same",
        interpretability=0.9,
        concept="Addition",
        commutative=True,
    ),
    _pair(
        "subtract",
        np.subtract,
        symbol="-",
        sql="{0} - {1}",
        wording="{0} minus {1}",
        label="{0}_minus_{1}",
        unit="same",
        interpretability=0.9,
        concept="Subtraction",
    ),
    _pair(
        "multiply",
        np.multiply,
        symbol="*",
        sql="{0} * {1}",
        wording="{0} times {1}",
        label="{0}_times_{1}",
        unit="product",
        interpretability=0.8,
        concept="Multiplication",
        commutative=True,
    ),
    _pair(
        "divide",
        np.divide,
        symbol="/",
        sql="{0} / NULLIF({1}, 0)",
        wording="{0} divided by {1}",
        label="{0}_per_{1}",
        unit="quotient",
        interpretability=0.9,
        concept="Division",
    ),
    _pair(
        "abs_diff",
        abs_diff,
        sql="ABS({0} - {1})",
        wording="the gap between {0} and {1}",
        label="gap_{0}_{1}",
        unit="same",
        interpretability=0.85,
        concept="Subtraction",
        commutative=True,
    ),
    _across(
        "min",
        row_min,
        sql=partial(_call_sql, "LEAST"),
        wording="the smallest of {rest}",
        label="min_{rest}",
        interpretability=0.85,
        concept="Minimum",
    ),
    _across(
        "max",
        row_max,
        sql=partial(_call_sql, "GREATEST"),
        wording="the largest of {rest}",
        label="max_{rest}",
        interpretability=0.85,
        concept="Maximum",
    ),
    _across(
        "mean",
        row_mean,
        sql=_row_mean_sql,
        wording="the mean of {rest}",
        label="mean_{rest}",
        interpretability=0.9,
        concept="Mean",
    ),
)
