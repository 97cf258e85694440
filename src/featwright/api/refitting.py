"""Fitting given formulas on a table, with no search."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from numbers import Integral
from typing import Any

import pandas as pd

from featwright.api.columns import infer_schema, with_dates_of_index
from featwright.api.copies import with_copies_together
from featwright.api.fitting import cross_fitted, fit_plan
from featwright.api.given_features import given_features, plans_in
from featwright.api.inputs import cross_fitting, labelled_rows, name_of, seed_of, task_of
from featwright.api.labels import with_target_named
from featwright.api.later_rows import is_one_hot, tables_for, task_of_plan, time_column, times_in
from featwright.api.lazy import in_memory
from featwright.api.other_rows import Sources, other_rows, outcomes_of
from featwright.api.plan import Plan
from featwright.api.settings import as_list, check_columns, check_other_rows
from featwright.api.target import one_column, read_groups, read_target, read_weights
from featwright.api.texts import with_strongest_words
from featwright.data import ColumnSpec, Schema, as_frame
from featwright.data.frames import with_index
from featwright.data.links import Links
from featwright.data.related import Past
from featwright.data.sources.frame import MAIN, FrameSource
from featwright.engines.dask import values_anywhere
from featwright.engines.opening import check_names
from featwright.errors import InputError, check_choice
from featwright.formulas import Split, Target, inputs, uses_target, windows_in
from featwright.kinds import Columns
from featwright.knowledge import Understanding, understand
from featwright.plan.editing import check_name, trimmed
from featwright.plan.value import Feature, Output, PlanValue, checked_output
from featwright.search.dataset import Dataset
from featwright.search.folds import Folds
from featwright.search.models.model import wants_one_hot


@dataclass(frozen=True)
class Recipe:
    """The parameters of `Formulas`, which documents them."""

    formulas: Any
    model: Any = None
    task: Any = "auto"
    time: Any = None
    past: Past | None = None
    related: Any = None
    columns: Any = None
    operators: Any = None
    output: Output | None = None
    random_state: Any = 0

    def __post_init__(self) -> None:
        check_choice("task", self.task, ("auto", "classification", "regression"))
        checked_output(self.output or "numeric")
        check_other_rows(self.time, self.past, self.related)
        check_columns(self.columns)
        if self.columns and self.plans:
            raise InputError("A plan reads each column as it always has, so it takes no columns=.")

    @property
    def plans(self) -> list[PlanValue]:
        return plans_in(self.formulas)

    @property
    def plan(self) -> PlanValue | None:
        """The one that says how the columns are read, which are dropped, and what is output."""
        return next(iter(self.plans), None)


@dataclass(frozen=True)
class Refit:
    """
    Attributes:
        names: Of X's columns.
        tables: The other tables, opened.
        data: Every row, where a feature learns from the target.
    """

    plan: Plan
    names: list[str]
    tables: Mapping[str, Any]
    windows: Columns
    data: Dataset | None
    folds: Folds

    def training_table(self, X: Any, output: Output | None = None) -> Any:
        target = self.data.target if self.data else None
        return cross_fitted(self.plan, X, target, self._splits(), output, self.windows)

    def _splits(self) -> list[Split]:
        if self.data is None:
            return []
        rows = labelled_rows(self.data, "target means")
        data = self.data if len(rows) == len(self.data) else self.data.take(rows)
        return cross_fitting(
            self.folds, data if self.tables else with_copies_together(data)[0], rows
        )


@dataclass(frozen=True)
class _Table:
    """`lazy` is the Dask table and its target, where `frame` is only a sample of them."""

    frame: pd.DataFrame
    names: list[str]
    is_array: bool
    schema: Schema
    time: ColumnSpec | None
    y: Any
    target_name: str | None
    lazy: tuple[Any, Any] | None


def refit(
    recipe: Recipe,
    X: Any,
    y: Any,
    groups: Any = None,
    sample_weight: Any = None,
    tables: Any = None,
) -> Refit:
    seed, lazy = seed_of(recipe.random_state), (X, y)
    X, y, groups, sample_weight, sampled_from = in_memory(X, y, groups, sample_weight, seed)
    table = _read(recipe, X, y, lazy if sampled_from else None)
    frame, schema = table.frame, table.schema
    codes, weights = read_groups(groups, len(frame)), read_weights(sample_weight, len(frame))
    links, given = _links(recipe, table, tables)
    features = _features(recipe, table, links)

    windows = windows_in(feature.formula for feature in features)
    links = links.needed_by(windows) if links else None
    opened = given | tables_for(links, given, (frame, y), table.target_name, table.lazy)
    values = values_anywhere(windows, links, FrameSource(frame, MAIN), opened) if links else {}
    columns = schema.values(frame, _wanted(recipe, table, features))

    learners = [feature.name for feature in features if uses_target(feature.formula)]
    target = _needed_target(recipe, table, learners)
    target = target and replace(target, weights=weights)
    plan = _plan(recipe, table, {**columns, **values}, target, features, links)
    data = None
    if target and learners:
        unseen = frozenset(spec.name for spec in schema if spec.in_index)
        times = times_in(frame, table.time)
        data = Dataset(columns, schema.kinds, target, groups=codes, times=times, unseen=unseen)
    folds = Folds(None, seed, links.horizon if links else 0.0)
    return Refit(plan, table.names, opened, values, data, folds)


def _read(recipe: Recipe, X: Any, y: Any, lazy: tuple[Any, Any] | None) -> _Table:
    old, time, frame = recipe.plan, recipe.time, as_frame(X)
    names, is_array = list(frame.columns), not hasattr(X, "columns")
    if is_array and isinstance(time, Integral) and 0 <= int(time) < len(names):
        time = names[time]
    if old:
        frame, schema = with_index(frame, X), old.schema
    else:
        frame, indexed = with_dates_of_index(frame, X, time)
        outcomes = outcomes_of(recipe.past, frame)
        hints = {n: hint for n, hint in (recipe.columns or {}).items() if n not in outcomes}
        schema = infer_schema(frame.drop(columns=outcomes), hints, indexed)
    target_name = (old.target_name if old else None) or name_of(y)
    spec = time_column(time, old, schema, frame)
    return _Table(frame, names, is_array, schema, spec, y, target_name, lazy)


def _links(recipe: Recipe, table: _Table, tables: Any) -> tuple[Links | None, dict[str, Any]]:
    """Those of the plans and of the settings together, and the tables that were given for them."""
    labelled = None
    if recipe.past and table.y is not None:
        cells = one_column(table.y, len(table.frame), "y")
        labelled = table.target_name or "target", cells, _target(recipe, table)
    sources = Sources(table.time, recipe.past, recipe.related)
    others = other_rows(sources, table.frame, table.schema, labelled, table.lazy)
    each = [plan.links for plan in recipe.plans if plan.links] + ([others.links] if others else [])
    links = reduce(Links.joined_with, each) if each else None
    # A misspelt name would leave a table of the settings in force, and go unnoticed.
    check_names(tables, [link.name for link in links.tables] if links and others else tables or ())
    return links, {**(others.tables if others else {}), **(tables or {})}


def _features(recipe: Recipe, table: _Table, links: Links | None) -> list[Feature]:
    schema, frame = table.schema, table.frame

    def understanding() -> Understanding:
        there = Schema(tuple(schema[name] for name in schema.present(schema.names, frame.columns)))
        return understand(there, there.values(frame))

    operators = as_list(recipe.operators)
    try:
        features = given_features(recipe.formulas, schema, links, operators, understanding)
    except InputError as error:
        if not table.is_array:
            raise
        array = f"X is an array of {len(table.names)} feature(s), which are named from x0 on."
        raise InputError(f"{array} {error}") from None
    for feature in features:
        check_name(feature.name, [table.target_name or ""])
    return features


def _wanted(recipe: Recipe, table: _Table, features: Sequence[Feature]) -> list[str]:
    """A column that is dropped or set aside need not be there, unless a feature reads it."""
    schema, dropped = table.schema, recipe.plan.dropped if recipe.plan else ()
    read = {name for feature in features for name in inputs(feature.formula)}
    read.update(spec.name for spec in schema if spec.is_shown and spec.name not in dropped)
    read.update(schema.present((s.name for s in schema if s.kind.usable), table.frame.columns))
    return [name for name in schema.names if name in read]


def _target(recipe: Recipe, table: _Table) -> Target:
    task = recipe.task if recipe.task != "auto" else task_of_plan(recipe.plan)
    task = task if recipe.model is None else task_of(task, recipe.model)
    return read_target(table.y, len(table.frame), task, table.target_name)[0]


def _needed_target(recipe: Recipe, table: _Table, learners: Sequence[str]) -> Target | None:
    """Where no feature learns from it, it only helps to fill blanks, so any y will do."""
    if learners and table.y is None:
        raise InputError(f"{learners[0]!r} is learnt from the target, so fit needs y.")
    if learners:
        return _target(recipe, table)
    with suppress(InputError), warnings.catch_warnings(action="ignore"):
        return _target(recipe, table)
    return None


def _plan(
    recipe: Recipe,
    table: _Table,
    columns: Columns,
    target: Target | None,
    features: Sequence[Feature],
    links: Links | None,
) -> Plan:
    old, model, classes = recipe.plan, recipe.model, target.classes if target else ()
    training = old.training if old else None
    one_hot = wants_one_hot(model) if model is not None else bool(old and is_one_hot(old))
    plan = fit_plan(
        table.schema,
        columns,
        target,
        [with_target_named(f, table.schema.names, table.target_name, classes) for f in features],
        dropped=old.dropped if old else (),
        output=recipe.output or (old.output if old else "numeric"),
        one_hot=one_hot,
        bounded=one_hot,
        target_name=table.target_name,
        links=links,
        time=table.time.name if table.time else None,
        model=training.model if training and model is None else model,
        scoring=training.scoring if training else None,
    )
    return trimmed(with_strongest_words(plan), "refitted" if old else "not validated")
