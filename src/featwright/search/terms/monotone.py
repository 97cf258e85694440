"""Carry a column's direction through a formula, so that a term can be held to it.

A *slope* says how a formula moves as one column rises: 1 if it never falls, -1 if it never rises,
0 if it does not move, and None if it may go either way.
"""

import math
from collections.abc import Iterable, Mapping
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
# The operators whose slopes hang on the signs of their inputs.
_BY_SIGN = ("multiply", "divide", "square", "sqrt", "log", "inverse", "power")
# Those whose result has the sign of their inputs, where none of those is negative.
_KEEP_SIGN = ("add", "multiply", "divide", "square", "cube", "sqrt", "inverse", "power")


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
    orders: Mapping[str, tuple[str | float, ...]]

    @classmethod
    def of(
        cls,
        signs: Mapping[str, int],
        columns: Columns,
        orders: Mapping[str, tuple[str | float, ...]],
    ) -> "Monotone":
        """Take the floors from `columns`, which must be numbers."""
        if not signs:
            return cls({}, {}, {})
        lowest = {name: float(np.fmin.reduce(values)) for name, values in columns.items()}
        return cls(signs, {n: _just_below(low) for n, low in lowest.items() if low >= 0}, orders)

    def direction(self, formula: Formula) -> int | None:
        """Which way a term over it must run: 0 if it is free, and None if no way would do."""
        return _joined(
            _times(self._slope(formula, name), self.signs[name])
            for name in self.constrained_in(formula)
        )

    def constrained_in(self, formula: Formula) -> list[str]:
        return [name for name in inputs(formula) if name in self.signs]

    def scale(self, formula: Formula) -> tuple[str | float, ...]:
        """The levels of a constrained table, from the lowest: a category's, or a condition's."""
        order = self.orders.get(formula.name) if isinstance(formula, Column) else None
        return order or (0.0, 1.0)

    def guarded(self, formula: Formula) -> Formula:
        """The same on the training rows, but with no input low enough to turn its direction."""
        if not (isinstance(formula, Call) and self.constrained_in(formula)):
            return formula
        guard = self._floored if self._hangs_on_signs(formula) else self.guarded
        return Call(formula.operator, tuple(map(guard, formula.args)))

    def _floored(self, formula: Formula) -> Formula:
        """Hold the columns of a formula at their floors, so that it keeps the sign of `_least`."""
        if isinstance(formula, Column) and formula.name in self.floors:
            return call("no_less_than", formula, self.floors[formula.name])
        if isinstance(formula, Call) and formula.operator.name in _KEEP_SIGN:
            return Call(formula.operator, tuple(map(self._floored, formula.args)))
        return self.guarded(formula)

    def _hangs_on_signs(self, formula: Call) -> bool:
        return formula.operator.name in _BY_SIGN and _constant_factor(formula) is None

    def _slope(self, formula: Formula, name: str) -> int | None:
        if name not in inputs(formula):
            return 0
        if not isinstance(formula, Call):
            return 1
        return _joined(
            _times(self._slope(arg, name), self._slope_in(formula, place))
            for place, arg in enumerate(formula.args)
            if name in inputs(arg)
        )

    def _slope_in(self, formula: Call, place: int) -> int | None:
        """How a guarded formula moves with one of its arguments."""
        operator = formula.operator.name
        if slopes := _SLOPES.get(operator):
            return slopes[min(place, len(slopes) - 1)]
        if (factor := _constant_factor(formula)) is not None:
            return int(np.sign(factor))
        least = [self._least(each) for each in formula.args]
        if operator == "multiply" or (operator == "divide" and place == 0):
            return 1 if least[1 - place] >= 0 else None
        if operator == "divide":  # at 0 it would be blank, which has no place in the order
            return -1 if least[0] >= 0 and least[1] > 0 else None
        if operator in ("square", "sqrt"):
            return 1 if least[0] >= 0 else None
        if operator in ("log", "inverse", "power") and least[0] > 0:
            return -1 if operator == "inverse" or least[-1] < 0 else 1
        return None

    def _least(self, formula: Formula) -> float:
        """Above 0 if a floored formula always is, 0 if it is never negative, and else below 0."""
        if isinstance(formula, Constant):
            return -math.inf if isinstance(formula.value, str) else formula.value
        if isinstance(formula, Column):
            return self.floors.get(formula.name, -math.inf)
        operator = formula.operator
        if operator.output is Kind.BOOLEAN:
            return 0.0
        operands = formula.args[:1] if operator.name == "power" else formula.args
        least = [self._least(each) for each in operands]
        if operator.name not in _KEEP_SIGN or min(least) < 0:
            return -math.inf
        return max(least) if operator.name == "add" else min(least)


def _constant_factor(formula: Call) -> float | None:
    """The number that a product or a quotient scales its other argument by, if it does."""
    places = {"multiply": (0, 1), "divide": (1,)}.get(formula.operator.name, ())
    constants = (arg for place in places if isinstance(arg := formula.args[place], Constant))
    return next((float(each.value) for each in constants), None)


def _just_below(value: float) -> float:
    """The nearest number of two digits that is not above it."""
    near = rounded(value, 2)
    return near if near <= value else rounded(near - 10 ** (math.floor(math.log10(value)) - 1), 2)


def _times(first: int | None, second: int | None) -> int | None:
    return None if first is None or second is None else first * second


def _joined(slopes: Iterable[int | None]) -> int | None:
    """The slope of something that moves with all of these."""
    moving = set(slopes) - {0}
    return None if len(moving) > 1 else next(iter(moving), 0)
