"""From what the user passed to `fit`, to a problem that a strategy can search."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import TimeSeriesSplit
from sklearn.utils import check_random_state

from featwright.errors import InputError, warn_caller
from featwright.fit.columns import infer_schema, with_dates_of_index, with_parts
from featwright.fit.copies import with_copies_together
from featwright.fit.lazy import in_memory
from featwright.fit.other_rows import OtherRows, other_rows, outcomes_of
from featwright.fit.settings import Settings, as_list
from featwright.fit.texts import list_columns, worded_columns
from featwright.formulas import (
    Call,
    Formula,
    Split,
    Target,
    Window,
    asked_for,
    canonical,
    choose,
    inputs,
    kind_of,
    parse,
    uses_target,
    windows_in,
    with_own,
)
from featwright.formulas.corpus import Corpus
from featwright.formulas.window import PAST
from featwright.kinds import Columns, Floats, Indices, Kind
from featwright.knowledge import understand
from featwright.knowledge.mapping.dictionary import descriptions_of
from featwright.plan import Output, Plan, cross_fitted
from featwright.relations import Links
from featwright.relations.checking import kind_of_window, with_windows
from featwright.scoring.dataset import Dataset
from featwright.scoring.folds import Folds
from featwright.scoring.metrics import power_of_scoring, resolve_metric, task_of_scoring
from featwright.scoring.models import resolve_model, task_of_model
from featwright.scoring.own_settings import OwnSettings
from featwright.scoring.target import one_column, read_groups, read_target, read_weights
from featwright.search.problem import EFFORTS, Problem, Space
from featwright.tables import Schema, as_frame

# With windows, validation has this many times the rows that one search looks at.
_ROWS_WITH_WINDOWS = 3


@dataclass(frozen=True)
class Setup:
    """`columns` and `target` have every row, and `labelled` only `rows`, those fit to search."""

    settings: Settings
    schema: Schema
    columns: Columns
    target: Target
    target_name: str | None
    rows: Indices
    labelled: Dataset
    problem: Problem
    sampled_from: int | None = None  # the rows of a Dask table, where `columns` has only some
    copies: int = 0  # the rows that repeat an earlier one
    grouped: bool = False  # whether the user gave groups
    others: OtherRows | None = None
    corpora: tuple[Corpus, ...] = ()  # while these live, no text is divided into words twice

    def training_table(self, plan: Plan, X: Any, output: Output | None = None) -> Any:
        """What `plan.transform` gives for the training rows, but with target means cross-fitted."""
        is_leaky = any(uses_target(feature.formula) for feature in plan.features)
        windows = self.others.on_all_rows(plan.windows) if self.others else {}
        splits = self.cross_fitting() if is_leaky else ()
        return cross_fitted(plan, X, self.target, splits, output, windows)

    def cross_fitting(self) -> Iterator[Split]:
        """The splits that cross-fit target means, as positions among all rows."""
        for fit, test in self.problem.folds.cross_fitting(self.labelled):
            yield self.rows[fit], self.rows[test]


def prepare(settings: Settings, X: Any, y: Any, groups: Any, sample_weight: Any) -> Setup:
    seed, given = _seed(settings.random_state), (X, y)
    X, y, groups, sample_weight, sampled_from = in_memory(X, y, groups, sample_weight, seed)
    frame = as_frame(X)
    if not hasattr(X, "columns"):
        settings = settings.with_positions_named(list(frame.columns))
    frame, indexed = with_dates_of_index(frame, X, settings.time)
    target, labels = read_target(y, len(frame), _task(settings), _name_of(y))
    target = replace(target, weights=read_weights(sample_weight, len(frame)))
    hints = {str(name): hint for name, hint in (settings.columns or {}).items()}
    descriptions = _descriptions(settings, frame)
    whole, outcomes = frame, outcomes_of(settings.past, frame)
    frame, hints = (
        frame.drop(columns=outcomes),
        {n: h for n, h in hints.items() if n not in outcomes},
    )
    kinds = {name: hint["kind"] for name, hint in hints.items() if "kind" in hint}
    schema = infer_schema(frame, kinds, indexed)
    columns = schema.values(frame)
    times, codes = _times(settings, schema, columns), read_groups(groups, len(frame))
    data = Dataset(columns, schema.kinds, target, labels, codes, times, stands_for=len(frame))
    data = replace(data, unseen=frozenset(indexed))
    rows = _searchable_rows(data)
    data = data if len(rows) == len(data) else data.take(rows)
    labelled = _name_of(y) or "target", one_column(y, len(frame), "target"), target
    whole_cells = Schema(tuple(spec for spec in schema if not spec.source))
    others = other_rows(settings, whole, whole_cells, labelled, given if sampled_from else None)
    # Rows that look alike differ in what other rows say about them.
    data, copies = (data, 0) if others else with_copies_together(data)
    # A model's own settings may give a value for each column, and count only the table's own.
    own = replace(data.only(schema.given), kinds={name: data.kinds[name] for name in schema.given})
    model = resolve_model(settings.model, own, seed, power_of_scoring(settings.scoring))
    if target.weights is not None and not model.takes_weights:
        warn_caller(f"{model.name} takes no sample weights, so they weigh only the scores.")
    metric = resolve_metric(settings.scoring, data, probabilities=model.gives_probabilities)
    hints = {schema[name].name: hint for name, hint in hints.items()}
    space = _space(settings, schema, columns, hints, descriptions, others)
    space = _within_settings(space, model.own)
    folds = Folds(settings.cv, seed, others.links.horizon if others else 0.0)
    problem = Problem(data, space, model, metric, folds, EFFORTS[settings.effort], settings.n_jobs)
    return Setup(
        *(settings, schema, columns, target, _name_of(y), rows, data.only(())),
        problem=_with_windows(problem, others, rows) if others else problem,
        sampled_from=sampled_from,
        copies=copies,
        grouped=groups is not None,
        others=others,
        corpora=tuple(Corpus(columns[name]) for name in space.worded),
    )


def _with_windows(problem: Problem, others: OtherRows, rows: Indices) -> Problem:
    """On a sample of the rows, each with the values of every window that the search may try."""
    data, space, effort = problem.data, problem.space, problem.effort
    some = problem.folds.some(len(data), _ROWS_WITH_WINDOWS * effort.rows)

    def is_allowed(formula: Formula) -> bool:
        own = (f.column for w in windows_in([formula]) for f in w.fields if f.table == PAST)
        return space.may_use(formula) and space.excluded.isdisjoint(own)

    offered = tuple(filter(is_allowed, others.candidates(effort.windows)))
    windows = windows_in([*offered, *space.formulas])
    values, data = others.on_some_rows(windows, rows[some]), data.take(some)
    data = replace(
        data,
        columns={**data.columns, **values},
        kinds={**data.kinds, **{w.name: kind_of_window(w, others.links) for w in windows}},
        windows={window.name: window for window in windows},
    )
    understanding = others.explained(space.understanding, windows)
    space = replace(space, understanding=understanding, windows=offered)
    return replace(problem, data=data, space=space)


def _descriptions(settings: Settings, frame: Any) -> dict[str, str]:
    if settings.dictionary is not None and settings.ontologies is False:
        warn_caller("The dictionary is not used, since knowledge is off.")
    return descriptions_of(frame, settings.dictionary)


def _name_of(y: Any) -> str | None:
    name = y.columns[0] if hasattr(y, "columns") else getattr(y, "name", None)
    return None if name is None else str(name)


def _task(settings: Settings) -> Any:
    of_model = task_of_model(settings.model)
    if settings.task == "auto":
        return of_model or task_of_scoring(settings.scoring) or "auto"
    if of_model not in (None, settings.task):
        raise InputError(f"task is {settings.task!r}, but the model is one for {of_model}.")
    return settings.task


def _seed(random_state: Any) -> int:
    if isinstance(random_state, Integral) and 0 <= int(random_state) < 2**31:
        return int(random_state)
    try:
        return int(check_random_state(random_state).randint(2**31 - 1))
    except ValueError as error:
        raise InputError(f"random_state={random_state!r} cannot seed a search: {error}") from error


def _times(settings: Settings, schema: Schema, columns: Columns) -> Floats | None:
    if settings.time is None:
        in_order = isinstance(settings.cv, TimeSeriesSplit)
        return np.arange(float(len(next(iter(columns.values()))))) if in_order else None
    spec = schema[str(settings.time)]
    if not spec.numeric or spec.kind in (Kind.EMPTY, Kind.CONSTANT):
        raise InputError(
            f"time needs dates or numbers that order the rows, but {spec.name!r} is {spec.kind}."
        )
    return columns[spec.name]


def _searchable_rows(data: Dataset) -> Indices:
    usable = np.ones(len(data), dtype=bool)
    for what, values in (("target", data.target.values), ("time", data.times)):
        if values is not None and (blank := np.isnan(values)).any():
            warn_caller(
                f"{blank.sum():,} rows have a blank {what}, and are left out of the search."
                if blank.sum() > 1
                else f"1 row has a blank {what}, and is left out of the search."
            )
            usable &= ~blank
    if data.target.weights is not None:
        usable &= data.target.weights > 0
    if not usable.any():
        raise InputError("No row is left to search: each has a blank target or time, or no weight.")
    if not np.ptp(data.target.values[usable]):
        raise InputError(
            "The target has one class or value only on the rows that have a weight and a time: "
            "there is nothing to learn."
        )
    return np.flatnonzero(usable)


def _space(
    settings: Settings,
    schema: Schema,
    columns: Columns,
    hints: dict[str, Any],
    descriptions: dict[str, str],
    others: OtherRows | None,
) -> Space:
    excluded = with_parts(schema, as_list(settings.exclude))
    if isinstance(settings.drop, bool | np.bool_):
        droppable = frozenset(schema.names if settings.drop else ()) - excluded
    else:
        droppable = with_parts(schema, as_list(settings.drop))
    understanding = understand(
        schema,
        columns,
        knowledge=settings.ontologies,
        overrides=hints,
        descriptions=descriptions,
        rules=settings.interpretability > 0,
        reasoner=settings.reasoner,
    )
    links = others.links if others else None
    formulas = [
        understanding.localised(_formula(text, settings, schema, excluded, links))
        for text in as_list(settings.formulas)
    ]
    choices = ["all"] if settings.operators is None else as_list(settings.operators)
    # Whoever allows the hour of a date means its local hour.
    implied = choose(["in_zone"] if understanding.zones else [])
    unread = excluded | {name for name, hint in hints.items() if hint.get("kind") == Kind.ID}
    return Space(
        understanding,
        operators=choose(choices) | implied,
        asked=asked_for(choices),
        excluded=excluded,
        droppable=droppable,
        formulas=tuple(dict.fromkeys(formulas)),
        worded=worded_columns(columns, schema.kinds, unread),
        lists=list_columns(columns, unread),
        max_features=settings.max_features,
        max_order=settings.max_order,
        interpretability=settings.interpretability,
    )


def _within_settings(space: Space, own: OwnSettings) -> Space:
    """Through a feature of a constrained column, the model could turn against its constraint."""
    for formula in space.formulas:
        if constrained := own.constrained.intersection(inputs(formula)):
            raise InputError(
                f"The formula {str(formula)!r} uses {min(constrained)!r}, and could undo the "
                "model's monotone constraint on it. Remove one of the two."
            )
    droppable = frozenset() if own.by_position else space.droppable - own.constrained - own.declared
    return replace(space, excluded=space.excluded | own.constrained, droppable=droppable)


def _formula(
    text: str, settings: Settings, schema: Schema, excluded: frozenset[str], links: Links | None
) -> Formula:
    formula = parse(text, with_own(as_list(settings.operators)))
    kind_of(formula, with_windows(schema, [formula], links).kinds)
    if not isinstance(formula, Call | Window) or not inputs(formula):
        raise InputError(f"The formula {text!r} must apply an operator to at least one column.")
    if banned := excluded.intersection(inputs(formula)):
        raise InputError(f"The formula {text!r} uses {min(banned)!r}, which is excluded.")
    return canonical(formula)
