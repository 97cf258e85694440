"""What a readable estimator asks for beyond a search's settings, and whether the rows allow it."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import pandas as pd

from featwright.api.preparation import Prepared
from featwright.api.readable.fixed_splits import FixedSplits
from featwright.api.target import TaskKind
from featwright.api.task import Task
from featwright.data import ColumnSpec
from featwright.errors import InputError, check_count
from featwright.formulas import Column
from featwright.formulas.operators.effects import MOST_CLASSES, MOST_LEVELS, MOST_TERMS
from featwright.formulas.operators.logic import comparable
from featwright.kinds import Kind, Values
from featwright.search.additive.loss import Loss
from featwright.search.dataset import Dataset
from featwright.search.terms.monotone import Monotone
from featwright.search.terms.search import TermOptions


@dataclass(frozen=True)
class Request:
    """An estimator's own settings, checked before any work is done.

    Attributes:
        powers: Tweedie's, for each loss of a regression that may be chosen.
        exposure: The name of what the target was divided by, if anything.
        splits: The user's own, if `cv` lists them.
    """

    task: TaskKind
    max_terms: int
    monotone: Any
    scoring: Any
    powers: tuple[float, ...] = (0.0,)
    exposure: str | None = None
    splits: FixedSplits | None = None

    def __post_init__(self) -> None:
        check_count("max_terms", self.max_terms, least=1)
        if self.max_terms > MOST_TERMS:
            raise InputError(f"max_terms may be {MOST_TERMS} at most, not {self.max_terms}.")
        signs = {} if self.monotone is None else self.monotone
        if not (isinstance(signs, Mapping) and all(map(_is_sign, signs.values()))):
            raise InputError(
                'monotone must look like {"income": -1, "debt": 1}, with 1 where the prediction '
                "rises with the column, and -1 where it falls."
            )

    @property
    def settings(self) -> dict[str, Any]:
        """Those of a search that the request decides."""
        settings = {
            "model": "additive",
            "task": self.task,
            "scoring": self.scoring,
            "strategy": "auto",
            "max_features": self.max_terms,
            "drop": True,
            "output": "new",
        }
        return settings | {"cv": None} if self.splits else settings


def term_options(search: Prepared, request: Request) -> TermOptions:
    data = search.problem.data
    monotone = monotone_of(search.task, data, request.monotone or {})
    kept = [*map(Column, sorted(search.named)), *data.kept]
    if len(kept) > request.max_terms:
        raise InputError(f"keep has {len(kept)} terms, but max_terms is {request.max_terms}.")
    for name in sorted(search.named):
        if not (kind := data.kinds[name]).usable:
            raise InputError(
                f"keep names {name!r}, but no curve or table can be fitted to a column of kind "
                f"{kind.value!r}. If that is the wrong kind, give the right one in columns=."
            )
    for formula in (*kept, *search.problem.space.formulas):
        if monotone.direction(formula) is None:
            raise InputError(
                f"No curve over {formula} could keep to the monotone constraints, since it does "
                "not always move one way with them. Remove the formula or the constraint."
            )
    return TermOptions(_losses(data, request.powers), request.max_terms, monotone, kept)


def _is_sign(value: Any) -> bool:
    return isinstance(value, Real) and value in (1, 0, -1)


def _losses(data: Dataset, powers: tuple[float, ...]) -> list[Loss]:
    """Those that suit the target. A log link needs it never negative, and gamma's never 0."""
    if data.class_count > MOST_CLASSES:
        raise InputError(
            f"The target has {data.class_count} classes, and a readable model takes {MOST_CLASSES} "
            "at most. Group the rare ones, or use ReadableRegressor if it is a quantity."
        )
    least = float(data.target.values.min())
    suited = [power for power in powers if not power or least > 0 or (least == 0 and power < 2)]
    if not suited:
        bound = "above 0" if powers[0] >= 2 else "of 0 or more"
        raise InputError(f"This loss and link need a target {bound}, and this one holds {least:g}.")
    return [Loss(data.class_count, power) for power in suited]


def monotone_of(task: Task[Any], data: Dataset, given: Mapping[Any, int]) -> Monotone:
    signs, orders = {}, {}
    for column, sign in given.items():
        if task.is_array and isinstance(column, Integral) and 0 <= int(column) < len(task.names):
            column = task.names[column]
        if not task.without_ignored([column]):
            continue
        spec = task.schema[str(column)]
        if sign:
            signs[spec.name] = int(sign)
        if sign and spec.kind in (Kind.CATEGORY, Kind.TEXT):
            orders[spec.name] = _order_of(spec, data.columns[spec.name])
    if signs and data.class_count > 2:
        raise InputError(
            f"monotone needs two classes or a number to predict, and the target has "
            f"{data.class_count} classes."
        )
    numbers = (name for name in data.columns if data.kinds[name] in (Kind.NUMBER, Kind.BOOLEAN))
    return Monotone.of(signs, data.only(numbers).columns, orders)


def _order_of(spec: ColumnSpec, values: Values) -> tuple[str | float, ...]:
    """A category's levels from the lowest. Among answers, no comes before yes."""
    levels = pd.Series(values).dropna().unique()
    answers = {level: spec.reading.boolean(level) for level in levels}
    if not spec.order and set(answers.values()) == {0, 1}:
        return tuple(sorted(answers, key=lambda level: answers[level] == 1))
    if not spec.order:
        raise InputError(
            f"{spec.name!r} holds categories with no order, so its effect cannot be monotone. "
            "Make it an ordered pandas Categorical."
        )
    order = tuple(comparable(level, values.dtype == object) for level in spec.order)
    if len(order) > MOST_LEVELS or not set(levels) <= set(order):
        raise InputError(
            f"{spec.name!r} has too many levels for a monotone table. Give them as numbers, or "
            "join them into bands."
        )
    return order
