"""Carry a column's direction through a formula, so that a term can be held to it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from featwright.formulas import Call, Column, Constant, Formula, call, inputs
from featwright.formulas.canonical import rounded
from featwright.kinds import Columns, Kind

# How the result moves with each input. The last stands for any further ones.
_SLOPES: Mapping[str, tuple[int, ...]] = {
    **dict.fromkeys(("add", "min", "max", "mean", "and", "or"), (1,)),
    **dict.fromkeys(("cube", "hinge", "bin", "fill", "decimal_year", "year"), (1,)),
    **dict.fromkeys(("subtract", "above", "at_least"), (1, -1)),
    **dict.fromkeys(("below", "at_most", "days_between"), (-1, 1)),
    "not": (-1,),
}
# Those whose direction holds only while their inputs keep their sign.
_OF_POSITIVES = ("multiply", "divide", "square", "sqrt", "log", "inverse", "power")


@dataclass(frozen=True)
class Monotone:
    """The user's constraints.

    Attributes:
        signs: For some columns, 1 if the prediction must not fall as they rise, and -1 if it must
            not rise.
        floors: For each numeric column that is never negative, a round number at its lowest.
        orders: The levels of each constrained category, from the lowest.
    """

    signs: Mapping[str, int]
    floors: Mapping[str, float]
    orders: Mapping[str, tuple[str, ...]]

    @classmethod
    def of(
        cls, signs: Mapping[str, int], columns: Columns, orders: Mapping[str, tuple[str, ...]]
    ) -> "Monotone":
        numbers = {n: v for n, v in columns.items() if signs and v.dtype != object}
        lowest = {name: float(np.fmin.reduce(values)) for name, values in numbers.items()}
        return cls(signs, {n: _just_below(low) for n, low in lowest.items() if low >= 0}, orders)

    def direction(self, formula: Formula) -> int | None:
        """Which way a term over it must run: 0 if it is free, and None if no way would do."""
        slopes = [
            _times(self._slope(formula, name), self.signs[name])
            for name in inputs(formula)
            if name in self.signs
        ]
        return _joined(slopes)

    def guarded(self, formula: Formula, is_needed: bool = False) -> Formula:
        """The same on the training rows, but with no input low enough to turn its direction."""
        if isinstance(formula, Column) and is_needed and formula.name in self.floors:
            return call("no_less_than", formula, self.floors[formula.name])
        if not isinstance(formula, Call) or formula.operator.name not in (*_SLOPES, *_OF_POSITIVES):
            return formula
        if formula.operator.output is Kind.BOOLEAN and is_needed:
            return self.guarded(formula)
        is_constrained = any(name in self.signs for name in inputs(formula))
        is_needed |= is_constrained and formula.operator.name in _OF_POSITIVES
        is_needed &= formula.operator.family != "date" and formula.operator.name != "decimal_year"
        return Call(formula.operator, tuple(self.guarded(arg, is_needed) for arg in formula.args))

    def _slope(self, formula: Formula, name: str) -> int | None:
        if name not in inputs(formula):
            return 0
        if not isinstance(formula, Call):
            return 1
        operator, args = formula.operator.name, formula.args
        if operator in _SLOPES:
            ways = _SLOPES[operator] + _SLOPES[operator][-1:] * len(args)
        elif not (ways := self._ways_of_positives(formula)):
            return None
        return _joined([_times(self._slope(a, name), w) for a, w in zip(args, ways, strict=False)])

    def _ways_of_positives(self, formula: Call) -> tuple[int, ...]:
        operator, (first, *rest) = formula.operator.name, formula.args
        least = [self._least(each) for each in formula.args]
        if operator == "multiply" and isinstance(first, Constant):
            return 0, int(np.sign(least[0]))
        if operator in ("multiply", "square", "sqrt") and min(least) >= 0:
            return 1, 1
        if operator == "divide" and least[0] >= 0 and least[1] > 0:
            return 1, -1
        if operator in ("log", "inverse", "power") and least[0] > 0:
            return (-1 if operator == "inverse" or (rest and least[1] < 0) else 1), 0
        return ()

    def _least(self, formula: Formula) -> float:
        """A number with the sign that a guarded formula always has: above 0, 0, or negative."""
        if isinstance(formula, Constant):
            return -math.inf if isinstance(formula.value, str) else formula.value
        if isinstance(formula, Column):
            return self.floors.get(formula.name, -math.inf)
        operator, least = formula.operator.name, list(map(self._least, formula.args))
        if formula.operator.output is Kind.BOOLEAN:
            return 0.0
        if operator in ("add", "multiply", "divide") and min(least) >= 0:
            return max(least) if operator == "add" else min(least)
        is_power = operator in ("square", "cube", "sqrt", "inverse", "power")
        return least[0] if is_power and least[0] >= 0 else -math.inf


def _just_below(value: float) -> float:
    near = rounded(value, 2)
    return near if near <= value else rounded(near - 10 ** (math.floor(math.log10(value)) - 1), 2)


def _times(slope: int | None, way: int) -> int | None:
    return None if slope is None else slope * way


def _joined(slopes: list[int | None]) -> int | None:
    moving = set(slopes) - {0}
    return None if len(moving) > 1 else next(iter(moving), 0)
