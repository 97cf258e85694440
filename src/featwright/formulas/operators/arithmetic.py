"""Operators on numbers: arithmetic on two or more, and functions of one."""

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
_unary = partial(Operator, family="unary")
_with_constant = partial(_unary, inputs=(Slot.NUMBER, Slot.CONSTANT))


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


def cube(x: Floats) -> Floats:
    return x * x * x


def power(x: Floats, exponent: float) -> Floats:
    return np.where(np.isnan(x), np.nan, np.power(x, exponent))


def hinge(x: Floats, knot: float) -> Floats:
    return np.maximum(x - knot, 0.0)


def fill(x: Floats, value: float) -> Floats:
    return np.where(np.isnan(x), value, x)


def band(x: Floats, *edges: float) -> Floats:
    return np.where(np.isnan(x), np.nan, sum(x >= edge for edge in edges))


def cell(x: Floats, width: float) -> Floats:
    return np.floor(x / width)


def cycle_sin(x: Floats, period: float) -> Floats:
    return np.sin(2 * np.pi * x / period)


def cycle_cos(x: Floats, period: float) -> Floats:
    return np.cos(2 * np.pi * x / period)


def _band_sql(x: str, *edges: str) -> str:
    passed = " + ".join(f"CASE WHEN {x} >= {edge} THEN 1 ELSE 0 END" for edge in edges)
    return f"CASE WHEN {x} IS NOT NULL THEN {passed} END"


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
    _unary(
        "abs",
        np.abs,
        sql="ABS({0})",
        wording="the absolute value of {0}",
        unit="first",
        interpretability=0.95,
        concept="AbsoluteValue",
    ),
    _unary(
        "square",
        np.square,
        sql="{0} * {0}",
        wording="the square of {0}",
        label="{0}_squared",
        unit="power",
        exponent=2,
        interpretability=0.85,
        concept="Exponentiation",
    ),
    _unary(
        "cube",
        cube,
        sql="{0} * {0} * {0}",
        wording="the cube of {0}",
        label="{0}_cubed",
        unit="power",
        exponent=3,
        interpretability=0.75,
        concept="Exponentiation",
    ),
    _unary(
        "sqrt",
        np.sqrt,
        sql="CASE WHEN {0} >= 0 THEN SQRT({0}) END",
        wording="the square root of {0}",
        unit="power",
        exponent=0.5,
        interpretability=0.8,
        concept="Exponentiation",
    ),
    _unary(
        "inverse",
        np.reciprocal,
        sql="1 / NULLIF({0}, 0)",
        wording="one over {0}",
        unit="power",
        exponent=-1,
        interpretability=0.8,
        concept="Exponentiation",
    ),
    _with_constant(
        "power",
        power,
        sql="CASE WHEN {0} = 0 THEN CASE WHEN {1} > 0 THEN 0 WHEN {1} = 0 THEN 1 END "
        "WHEN {0} < 0 AND {1} <> FLOOR({1}) THEN NULL WHEN {1} * LN(ABS({0})) < -700 THEN 0 "
        "WHEN {1} * LN(ABS({0})) < 700 THEN POWER({0}, {1}) END",
        wording="{0} to the power {1}",
        label="{0}_pow_{1}",
        unit="power",
        concept="Exponentiation",
    ),
    _unary(
        "log",
        np.log,
        sql="CASE WHEN {0} > 0 THEN LN({0}) END",
        wording="the logarithm of {0}",
        unit="none",
        interpretability=0.85,
        concept="Logarithm",
    ),
    _unary(
        "exp",
        np.exp,
        sql="CASE WHEN {0} < -700 THEN 0 WHEN {0} < 700 THEN EXP({0}) END",
        wording="e to the power {0}",
        unit="none",
        concept="Exponential",
    ),
    _unary("sin", np.sin, sql="SIN({0})", wording="the sine of {0}", unit="none", concept="Sin"),
    _unary("cos", np.cos, sql="COS({0})", wording="the cosine of {0}", unit="none", concept="Cos"),
    _with_constant(
        "cycle_sin",
        cycle_sin,
        sql="SIN(2 * PI() * {0} / NULLIF({1}, 0))",
        wording="the sine of {0} on a cycle of {1}",
        label="{0}_sin_{1}",
        unit="none",
        interpretability=0.75,
        concept="Cycle",
    ),
    _with_constant(
        "cycle_cos",
        cycle_cos,
        sql="COS(2 * PI() * {0} / NULLIF({1}, 0))",
        wording="the cosine of {0} on a cycle of {1}",
        label="{0}_cos_{1}",
        unit="none",
        interpretability=0.75,
        concept="Cycle",
    ),
    _with_constant(
        "hinge",
        hinge,
        sql="CASE WHEN {0} > {1} THEN {0} - {1} WHEN {0} <= {1} THEN 0 END",
        wording="how far {0} exceeds {1}",
        label="{0}_over_{1}",
        unit="first",
        interpretability=0.85,
        concept="Hinge",
    ),
    _with_constant(
        "cell",
        cell,
        sql="FLOOR({0} / NULLIF({1}, 0))",
        wording="{0} in steps of {1}",
        label="{0}_cell",
        unit="none",
        interpretability=0.9,
        concept="Binning",
    ),
    _with_constant(
        "fill",
        fill,
        sql="COALESCE({0}, {1})",
        wording="{0}, or {1} where it is blank",
        label="{0}",
        unit="first",
        interpretability=0.95,
        concept="Imputation",
    ),
    _with_constant(
        "bin",
        band,
        repeats=30,
        sql=_band_sql,
        wording="the band of {0}, cut at {rest}",
        label="{0}_band",
        unit="none",
        interpretability=0.85,
        concept="Binning",
    ),
)
