"""Compute formulas with NumPy, and fit the state that some of them need."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NoReturn, TypeAlias

import numpy as np

from featwright.errors import FeatwrightError, InputError
from featwright.formulas.lookup import FEWEST_ROWS, Lookup, without_rare_keys
from featwright.formulas.tree import Call, Column, Constant, Formula, calls, inputs
from featwright.kinds import Columns, Floats, Indices, Kind, Values

# Many models compute in 32 bits, where anything much larger is infinite.
LARGEST = 1e38

States: TypeAlias = Mapping[Call, Any]
Split: TypeAlias = tuple[Indices, Indices]


@dataclass(frozen=True)
class Target:
    """What is predicted: numbers, or positions in `classes`."""

    values: Floats
    weights: Floats | None = None
    classes: tuple[str, ...] = ()

    def take(self, rows: Indices) -> "Target":
        weights = None if self.weights is None else self.weights[rows]
        return Target(self.values[rows], weights, self.classes)


class Codes(Column):
    """A column of whole numbers that stand for keys, and that only a grouping reads."""


class Evaluator:
    """Computes formulas on one table, each shared part once.

    Args:
        stands_for: How many rows these were taken from. Counts and totals are scaled up to that
            many, so that a formula means on some rows what it will mean on all.
        pools_rare: Whether a lookup leaves out the keys that fewer than five of those rows have.
        census: More of those rows than these, on which to count each key.
        known: The values of some formulas on this table, which are not computed again.
    """

    def __init__(
        self,
        columns: Columns,
        states: States | None = None,
        stands_for: int | None = None,
        *,
        pools_rare: bool = False,
        census: Columns | None = None,
        known: Mapping[Formula, Values] | None = None,
    ) -> None:
        self.columns, self._census = columns, census
        self._stands_for, self._pools_rare = stands_for, pools_rare
        self.states: dict[Call, Any] = dict(states or {})
        self._computed: dict[Formula, Values] = dict(known or {})

    def __call__(self, formula: Formula) -> Values:
        with np.errstate(all="ignore"):
            return self._values(formula)

    def fit(self, formula: Formula, target: Target | None = None) -> None:
        """Learn from this table whatever state the formula still lacks."""
        with np.errstate(all="ignore"):
            for call in calls(formula):
                fit = call.operator.fit
                if fit is not None and call not in self.states:
                    extra = {"target": target} if call.operator.uses_target else {}
                    arguments = self._arguments(call)
                    try:
                        state = fit(*arguments, **extra)
                    except Exception as error:
                        blame(call, error)
                    if self._pools_rare:
                        state = self._pooled(state, call)
                    if call.operator.grows and self._stands_for:
                        state = replace(state, values=state.values * self._stands_for / self._rows)
                    self.states[call] = state

    def _pooled(self, state: Any, call: Call) -> Any:
        if not (isinstance(state, Lookup) and len(state.keys) == len(call.keys)):
            return state
        counted = Evaluator(self._census, self.states) if self._census else self
        share = counted._rows / (self._stands_for or counted._rows)
        if FEWEST_ROWS * share <= 1:
            return state
        return without_rare_keys(state, list(map(counted._values, call.keys)), share)

    @cached_property
    def _rows(self) -> int:
        return len(next(iter(self.columns.values())))

    def _values(self, formula: Formula) -> Values:
        if isinstance(formula, Constant):
            dtype = object if isinstance(formula.value, str) else np.float64
            return np.full(self._rows, formula.value, dtype=dtype)
        if formula not in self._computed:
            values = self._apply(formula) if isinstance(formula, Call) else self._column(formula)
            self._computed[formula] = values
        return self._computed[formula]

    def _column(self, column: Column) -> Values:
        values = self.columns[column.name]
        return values if values.dtype == object or isinstance(column, Codes) else finite(values)

    def _arguments(self, call: Call) -> list[Any]:
        return [
            arg.value if isinstance(arg, Constant) and slot.is_constant else self._values(arg)
            for arg, slot in zip(call.args, call.operator.slots(len(call.args)), strict=True)
        ]

    def _apply(self, call: Call) -> Values:
        operator = call.operator
        state = [self.states[call]] if operator.fit else []
        arguments, is_text = self._arguments(call), operator.output is Kind.CATEGORY
        try:
            result = operator.function(*state, *arguments)
            values = np.asarray(result, object) if is_text else finite(result)
        except Exception as error:
            blame(call, error)
        if values.shape != (self._rows,):
            raise InputError(
                f"Operator {operator.name!r} must return one value for each row, and in {call} it "
                "does not."
            )
        return values


def blame(call: Call, error: Exception) -> NoReturn:
    """Raise an error that says in which call an operator failed."""
    if isinstance(error, FeatwrightError | MemoryError):
        raise error
    raise InputError(
        f"Operator {call.operator.name!r} failed in {call}. {type(error).__name__}: {error}"
    ) from error


def finite(values: Any) -> Floats:
    """Convert to floats, with a blank for any that is infinite or too large."""
    numbers = np.asarray(values, dtype=np.float64)
    too_large = np.abs(numbers) > LARGEST
    return np.where(too_large, np.nan, numbers) if np.count_nonzero(too_large) else numbers


def evaluate(formula: Formula, columns: Columns, states: States | None = None) -> Values:
    """Compute a formula. Undefined results, such as x / 0, are missing."""
    return Evaluator(columns, states)(formula)


def fit_states(
    formulas: Iterable[Formula],
    columns: Columns,
    target: Target | None = None,
    stands_for: int | None = None,
    *,
    pools_rare: bool = False,
) -> dict[Call, Any]:
    """Learn from these rows the state of every call that needs one."""
    evaluator = Evaluator(columns, stands_for=stands_for, pools_rare=pools_rare)
    for formula in formulas:
        evaluator.fit(formula, target)
    return evaluator.states


def take_rows(columns: Columns, rows: Indices, names: Iterable[str] | None = None) -> Columns:
    return {name: columns[name][rows] for name in (columns if names is None else names)}


def cross_fit(
    formula: Formula,
    columns: Columns,
    target: Target,
    splits: Iterable[Split],
    stands_for: int | None = None,
    *,
    pools_rare: bool = False,
) -> Values:
    """Compute a formula on training rows, each from state fitted without that row's target.

    A row that no split holds out, such as the earliest in time order, is missing.
    """
    names = inputs(formula)
    is_text = isinstance(formula, Call) and formula.operator.output is Kind.CATEGORY
    result = np.full(len(target.values), None if is_text else np.nan)
    for fitted_on, held_out in splits:
        training = take_rows(columns, fitted_on, names)
        states = fit_states(
            [formula],
            training,
            target.take(fitted_on),
            stands_for or len(result),
            pools_rare=pools_rare,
        )
        result[held_out] = evaluate(formula, take_rows(columns, held_out, names), states)
    return result
