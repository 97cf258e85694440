"""From what the user passed to `fit`, to a problem that a strategy can search."""

from dataclasses import dataclass, replace
from typing import Any

from featwright.api.columns import infer_schema, with_dates_of_index
from featwright.api.copies import with_copies_together
from featwright.api.fitting import cross_fitted
from featwright.api.given_features import given_features
from featwright.api.ignoring import Ignored
from featwright.api.inputs import (
    as_times,
    cross_fitting,
    judges_of,
    labelled_rows,
    name_of,
    seed_of,
    task_of,
    times_by_position,
)
from featwright.api.lazy import in_memory
from featwright.api.other_rows import OtherRows, Sources, other_rows, outcomes_of
from featwright.api.plan import Plan
from featwright.api.settings import Settings, as_list
from featwright.api.space import space_of, within_settings
from featwright.api.target import one_column, read_groups, read_target, read_weights
from featwright.data import Schema, as_frame
from featwright.data.links import kind_of_window
from featwright.errors import warn_caller
from featwright.formulas import Formula, Target, uses_target, windows_in
from featwright.formulas.corpus import Corpus
from featwright.formulas.window import PAST
from featwright.kinds import Columns, Indices
from featwright.knowledge.mapping.dictionary import descriptions_of
from featwright.plan.value import Feature, Output
from featwright.search.dataset import Dataset
from featwright.search.folds import Folds
from featwright.search.problem import EFFORTS, Problem

# With windows, validation has this many times the rows that one search looks at.
_ROWS_WITH_WINDOWS = 3


@dataclass(frozen=True)
class Setup:
    """`columns` and `target` have every row, and `labelled` only `rows`, those fit to search."""

    settings: Settings
    names: list[str]  # of X's columns, even those that the plan will not know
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
    kept: tuple[Feature, ...] = ()

    def training_table(self, plan: Plan, X: Any, output: Output | None = None) -> Any:
        """What `plan.transform` gives for the training rows, but with target means cross-fitted."""
        is_leaky = any(uses_target(feature.formula) for feature in plan.features)
        windows = self.others.on_all_rows(plan.windows) if self.others else {}
        splits = cross_fitting(self.problem.folds, self.labelled, self.rows) if is_leaky else ()
        return cross_fitted(plan, X, self.target, splits, output, windows)


def prepare(settings: Settings, X: Any, y: Any, groups: Any, sample_weight: Any) -> Setup:
    seed, given = seed_of(settings.random_state), (X, y)
    X, y, groups, sample_weight, sampled_from = in_memory(X, y, groups, sample_weight, seed)
    frame = as_frame(X)
    names = list(frame.columns)
    if not hasattr(X, "columns"):
        settings = settings.with_positions_named(names)
    frame, indexed = with_dates_of_index(frame, X, settings.time)
    task = task_of(settings.task, settings.model, settings.scoring)
    target, labels = read_target(y, len(frame), task, name_of(y))
    target = replace(target, weights=read_weights(sample_weight, len(frame)))
    descriptions, ignored = _descriptions(settings, frame), Ignored.of(settings, frame)
    settings, outcomes = ignored.applied_to(settings), outcomes_of(settings.past, frame)
    whole = frame.drop(columns=[name for name in ignored.gone if name not in outcomes])
    frame = whole.drop(columns=outcomes)
    hints = {str(n): hint for n, hint in (settings.columns or {}).items() if n not in outcomes}
    schema = infer_schema(frame, hints, indexed, ignored.hidden)
    columns = schema.values(frame)
    time = None if settings.time is None else schema[str(settings.time)]
    times = (
        as_times(time, columns[time.name]) if time else times_by_position(settings.cv, len(frame))
    )
    codes = read_groups(groups, len(frame))
    data = Dataset(columns, schema.kinds, target, labels, codes, times, stands_for=len(frame))
    data = replace(data, unseen=frozenset([*indexed, *ignored.hidden]))
    rows = labelled_rows(data, "search")
    data = data if len(rows) == len(data) else data.take(rows)
    labelled = name_of(y) or "target", one_column(y, len(frame), "target"), target
    sources = Sources(time, settings.past, settings.related, settings.ontologies)
    others = other_rows(sources, whole, schema, labelled, given if sampled_from else None)
    links = others.links if others else None
    # Rows that look alike differ in what other rows say about them.
    data, copies = (data, 0) if others else with_copies_together(data)
    model, metric = judges_of(data, schema, settings.model, settings.scoring, seed)
    hints = {schema[name].name: hint for name, hint in hints.items()}
    space = space_of(settings, schema, columns, hints, descriptions, links)
    known = space.understanding
    kept = given_features(settings.keep, schema, links, as_list(settings.operators), lambda: known)
    data = replace(data, kept=tuple(feature.formula for feature in kept))
    space = within_settings(space, data.kept, model.user_settings)
    folds = Folds(settings.cv, seed, links.horizon if links else 0.0)
    problem = Problem(data, space, model, metric, folds, EFFORTS[settings.effort], settings.n_jobs)
    return Setup(
        *(settings, names, schema, columns, target, name_of(y), rows, data.only(())),
        problem=_with_windows(problem, others, rows) if others else problem,
        sampled_from=sampled_from,
        copies=copies,
        grouped=groups is not None,
        others=others,
        corpora=tuple(Corpus(columns[name]) for name in space.text_columns),
        kept=tuple(kept),
    )


def _with_windows(problem: Problem, others: OtherRows, rows: Indices) -> Problem:
    """On a sample of the rows, each with the values of every window that the search may try."""
    data, space, effort = problem.data, problem.space, problem.effort
    some = problem.folds.some(len(data), _ROWS_WITH_WINDOWS * effort.rows)

    def is_allowed(formula: Formula) -> bool:
        own = (f.column for w in windows_in([formula]) for f in w.fields if f.table == PAST)
        return space.may_use(formula) and space.excluded.isdisjoint(own)

    offered = tuple(filter(is_allowed, others.candidates(effort.windows)))
    windows = windows_in([*offered, *space.formulas, *data.kept])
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
