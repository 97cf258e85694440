"""Operators that write a readable model as formulas. No search proposes them."""

from functools import partial

import numpy as np
import pandas as pd

from featwright.formulas.operator import Operator, Slot, SqlInput
from featwright.formulas.operators.logic import comparable
from featwright.kinds import Floats, Kind, Values

FAMILY = "model"
# The most points of a curve, levels of a table, terms of a sum, and classes.
MOST_POINTS, MOST_LEVELS, MOST_TERMS, MOST_CLASSES = 8, 64, 100, 30
# The seconds of a mean year.
YEAR = 31_556_952

_of_model = partial(Operator, unit="none", family=FAMILY, interpretability=1.0)


def effect_curve(x: Floats, blank: float, *points: float) -> Floats:
    if np.any(np.diff(points[::2]) <= 0):
        raise ValueError("the points must go from the lowest to the highest")
    return np.where(np.isnan(x), blank, np.interp(x, points[::2], points[1::2]))


def effect_table(key: Values, blank: float, other: float, *entries: float | str) -> Floats:
    is_text = key.dtype == object
    levels = [comparable(level, is_text) for level in entries[::2]]
    effects = dict(zip(levels, map(float, entries[1::2]), strict=True))
    if len(effects) < len(levels):
        raise ValueError("a level is listed twice")
    codes, present = pd.factorize(key)
    return np.array([*(effects.get(level, other) for level in present), blank])[codes]


def effect_sum(*effects: Floats) -> Floats:
    return sum(effects[1:], effects[0])


def to_probability(log_odds: Floats) -> Floats:
    return 1 / (1 + np.exp(-log_odds.clip(-80, 80)))


def class_probability(own: Floats, *others: Floats) -> Floats:
    return 1 / (1 + np.exp((np.array(others) - own).clip(-80, 80)).sum(axis=0))


def likeliest_class(*labels_and_scores: Values) -> Values:
    labels, scores = np.array(labels_and_scores[::2]), np.array(labels_and_scores[1::2], float)
    best = labels[scores.argmax(axis=0), np.arange(scores.shape[1])]
    return np.where(np.isnan(scores).any(axis=0), np.array(None), best)


def decimal_year(date: Floats) -> Floats:
    return 1970 + date / YEAR


def _curve_sql(x: SqlInput, blank: SqlInput, *points: SqlInput) -> str:
    knots, effects = points[::2], points[1::2]
    whens = f"WHEN {x} IS NULL THEN {blank} WHEN {x} <= {knots[0]} THEN {effects[0]}"
    for start, end, first, last in zip(knots, knots[1:], effects, effects[1:], strict=False):
        share = f"({x} - {start}) / ({end} - {start})"
        whens += f" WHEN {x} < {end} THEN {first} + ({last} - {first}) * {share}"
    return f"CASE {whens} ELSE {effects[-1]} END"


def _table_sql(key: SqlInput, blank: SqlInput, other: SqlInput, *entries: SqlInput) -> str:
    alike: dict[str, list[str]] = {}
    for level, effect in zip(entries[::2], entries[1::2], strict=True):
        value = SqlInput.of(comparable(level.value, key.is_text))
        alike.setdefault(SqlInput.of(float(effect.value)), []).append(value)
    whens = (f" WHEN {key} IN ({', '.join(each)}) THEN {effect}" for effect, each in alike.items())
    return f"CASE WHEN {key} IS NULL THEN {blank}{''.join(whens)} ELSE {other} END"


def _sum_sql(*effects: str) -> str:
    return " + ".join(effects)


def _probability_sql(log_odds: str) -> str:
    return _class_probability_sql(log_odds, "0")


def _exp_sql(x: str) -> str:
    return f"EXP(CASE WHEN {x} < -80 THEN -80 WHEN {x} > 80 THEN 80 ELSE {x} END)"


def _class_probability_sql(own: str, *others: str) -> str:
    return f"1e0 / (1 + {' + '.join(_exp_sql(f'{other} - {own}') for other in others)})"


def _likeliest_sql(*labels_and_scores: SqlInput) -> str:
    labels, scores = labels_and_scores[::2], labels_and_scores[1::2]
    whens = (
        f"WHEN {' AND '.join(f'{score} >= {rest}' for rest in scores[at + 1 :])} THEN {labels[at]}"
        for at, score in enumerate(scores[:-1])
    )
    blank = f"WHEN {' + '.join(scores)} IS NULL THEN NULL"
    return f"CASE {blank} {' '.join(whens)} ELSE {labels[-1]} END"


OPERATORS = (
    _of_model(
        "effect_curve",
        effect_curve,
        inputs=(Slot.NUMBER, *[Slot.CONSTANT] * 3),
        repeats=2 * (MOST_POINTS - 1),
        sql=_curve_sql,
        wording="the effect of {0}, by a curve",
        label="{0}_effect",
    ),
    _of_model(
        "effect_table",
        effect_table,
        inputs=(Slot.KEY, Slot.CONSTANT, Slot.CONSTANT, Slot.LITERAL, Slot.LITERAL),
        repeats=2 * (MOST_LEVELS - 1),
        sql=_table_sql,
        wording="the effect of {0}, by a table",
        label="{0}_effect",
    ),
    _of_model(
        "effect_sum",
        effect_sum,
        inputs=(Slot.NUMBER, Slot.NUMBER),
        repeats=MOST_TERMS,
        sql=_sum_sql,
        wording="the sum of {rest}",
        label="score",
    ),
    _of_model(
        "to_probability",
        to_probability,
        sql=_probability_sql,
        wording="the probability whose log-odds are {0}",
        label="probability",
    ),
    _of_model(
        "class_probability",
        class_probability,
        inputs=(Slot.NUMBER, Slot.NUMBER),
        repeats=MOST_CLASSES,
        sql=_class_probability_sql,
        wording="the probability of the class whose score is {0}, against {rest}",
        label="probability",
    ),
    _of_model(
        "likeliest_class",
        likeliest_class,
        inputs=(Slot.ANY,) * 4,
        output=Kind.CATEGORY,
        repeats=2 * MOST_CLASSES,
        sql=_likeliest_sql,
        wording="the class with the highest score",
        label="likeliest_class",
    ),
    _of_model(
        "decimal_year",
        decimal_year,
        inputs=(Slot.DATE,),
        sql=f"1970 + EPOCH({{0}}) / {YEAR}e0",
        wording="{0}, in years",
        label="{0}_in_years",
    ),
    _of_model(
        "no_less_than",
        np.maximum,
        inputs=(Slot.NUMBER, Slot.CONSTANT),
        sql="CASE WHEN {0} < {1} THEN {1} ELSE {0} END",
        wording="{0}, but no less than {1}",
        label="{0}",
    ),
)
