"""Candidates that are computed by their NumPy functions, and so are proposed sparingly."""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice, product

import numpy as np
import pandas as pd

from featwright.formulas import OPERATORS, Column, Formula, Operator, Slot, call
from featwright.kinds import Floats, Kind
from featwright.search.screening.keys import Key, text_parts
from featwright.search.screening.pool import Pool
from featwright.search.screening.sums import rounded
from featwright.search.screening.workbench import Workbench

_DATE_PARTS = (
    *("year", "month", "day", "day_of_year", "weekday", "hour", "time_of_day"),
    *("is_weekend", "is_rush_hour"),
)
_PERIODS = (7, 12, 24, 52, 360, 365)
_MAX_DATES = 8
_MAX_SHAPED = 30
_MAX_PER_OWN_OPERATOR = 600


def _columns(bench: Workbench, *kinds: Kind) -> list[Column]:
    return [Column(name) for name in bench.data.columns if bench.data.kinds[name] in kinds]


def from_columns(bench: Workbench) -> Iterator[Formula]:
    """What dates, text, categories and blanks hold that a model cannot see."""
    dates = _columns(bench, Kind.DATE)[:_MAX_DATES]
    yield from (call(part, date) for date in dates for part in _DATE_PARTS)
    for pair in combinations(dates, 2):
        backwards = np.nansum(np.sign(bench.values(pair[1]) - bench.values(pair[0]))) < 0
        yield call("days_between", *pair[:: -1 if backwards else 1])
    for column in _columns(bench, Kind.CATEGORY, Kind.TEXT):
        if bench.values(column).dtype == object:
            yield from text_parts(bench, column)
    model = bench.problem.model
    if not model.takes_blanks:
        numbers = _columns(bench, Kind.NUMBER, Kind.DATE)
        blank = [column for column in numbers if np.isnan(bench.values(column)).any()]
        yield from (call("is_missing", column) for column in blank[:50])


def conditions(bench: Workbench) -> Iterator[Formula]:
    """The commonest values of each category, one-hot."""
    for column in _columns(bench, Kind.CATEGORY)[:20]:
        counts = pd.Series(bench.values(column)).value_counts(normalize=True)
        common = counts[counts > 0.05].index[: 1 if len(counts) == 2 else 4]
        yield from (call("one_hot", column, value) for value in common)


def from_keys(bench: Workbench, keys: Sequence[Key], count: int) -> Iterator[Formula]:
    """Target means, counts and crosses of the keys that leave most unexplained."""
    strong = sorted(keys, key=lambda key: -key.unexplained)[:count]
    many_valued = [key for key in keys if len(key.parts) == 1 and key.levels > 12]
    many_valued = sorted(many_valued, key=lambda key: -max(key.strength))[:count]
    for key in dict.fromkeys(strong + many_valued):
        yield call("count", *key.parts)
        if max(key.strength) > 2:
            yield from _target_means(bench, key)
        if len(key.parts) == 2 and key.levels <= 30:
            yield call("cross", *key.parts)


def _target_means(bench: Workbench, key: Key) -> list[Formula]:
    classes = bench.data.target.classes
    if len(classes) <= 2:
        return [call("target_mean", *key.parts)]
    commonest = np.argsort(-bench.data.truth.sum(axis=0), kind="stable")[:3]
    return [call("class_rate", classes[code], *key.parts) for code in commonest]


def shapes(bench: Workbench, pool: Pool) -> Iterator[Formula]:
    """Functions of one number. Trees gain only from those that fold it over."""
    trees = bench.problem.model.family == "trees"
    for formula in pool.formulas[:_MAX_SHAPED]:
        values = bench.values(formula)
        values = values[~np.isnan(values)]
        if bench.kind(formula) is not Kind.NUMBER or not len(values):
            continue
        if values.min() < 0 < values.max():
            yield call("abs", formula)
        if not trees:
            yield from _curves(formula, values)


def _curves(formula: Formula, values: Floats) -> Iterator[Formula]:
    lowest, highest = values.min(), values.max()
    if lowest > 0:
        yield from (call("log", formula), call("inverse", formula))
    elif lowest == 0:
        yield from (call("log", call("add", formula, 1)), call("above", formula, 0))
    if lowest >= 0:
        yield call("sqrt", formula)
    yield from (call("square", formula), call("cube", formula))
    knots = np.quantile(values, [0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97], method="nearest")
    for knot in sorted({rounded(knot, 3) for knot in knots}):
        if lowest < knot < highest:
            yield call("hinge", formula, knot)
    for period in _PERIODS:
        if lowest in (0, 1) and period - 1 <= highest <= period + 1:
            for cycle in (period, period / 2):
                yield from (call("cycle_sin", formula, cycle), call("cycle_cos", formula, cycle))


def landmarks(bench: Workbench, residual: Floats) -> Iterator[Formula]:
    """Distances to where the residual is extreme, and to places spread over the rows."""
    order = np.argsort(residual, kind="stable")
    spread = np.random.default_rng(bench.problem.seed).permutation(bench.rows)
    for place in bench.space.understanding.places[:3]:
        latitude, longitude = (bench.data.columns[name] for name in place)
        for row in np.concatenate([order[:8], order[-16:], spread[:16]]):
            point = round(float(latitude[row]), 2), round(float(longitude[row]), 2)
            if not np.isnan(point).any():
                yield call("haversine", *map(Column, place), *point)


def from_own_operators(bench: Workbench, pool: Pool, keys: Sequence[Key]) -> Iterator[Formula]:
    """The user's operators on the strongest inputs that fit."""
    for operator in bench.space.operators.values():
        if operator.name not in OPERATORS:
            yield from islice(applications(operator, bench, pool, keys), _MAX_PER_OWN_OPERATOR)


def applications(
    operator: Operator, bench: Workbench, pool: Pool, keys: Sequence[Key]
) -> Iterator[Formula]:
    """An operator on distinct inputs, the strongest first. None where it needs a constant."""
    singles = [key.parts[0] for key in keys if len(key.parts) == 1]
    anything = [*pool.formulas, *map(Column, bench.data.columns)]
    most = int(20_000 ** (1 / len(operator.inputs)))
    choices = [
        list(
            dict.fromkeys(
                f
                for f in (singles if slot is Slot.KEY else anything)
                if slot.accepts(bench.kind(f))
            )
        )[:most]
        for slot in operator.inputs
    ]
    for places in sorted(product(*(range(len(choice)) for choice in choices)), key=max):
        args = [choice[place] for choice, place in zip(choices, places, strict=True)]
        if len(set(args)) == len(args):
            yield call(operator, *args)
