"""From a task and the search's settings, to the problem that a strategy searches."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse
from typing import Any

import numpy as np

from featwright.api.fitting import given_features
from featwright.api.protection import (
    check_none_needed,
    check_none_reconstructs,
    protection_of,
    revealing_columns,
)
from featwright.api.raw_time import settle_raw_time
from featwright.api.settings import Settings, as_list
from featwright.api.stored_target import check_none_holds_target
from featwright.api.task import Task
from featwright.data import Schema
from featwright.data.names import fold
from featwright.data.related import LinkedTables
from featwright.data.timing import as_span
from featwright.errors import InputError, warn_caller
from featwright.formulas import (
    Formula,
    asked_for,
    canonical,
    choose,
    group_codes,
    inputs,
    parse,
    windows_in,
    with_own,
)
from featwright.formulas.corpus import Corpus
from featwright.formulas.window import Span
from featwright.kinds import Kind
from featwright.knowledge import understand
from featwright.knowledge.mapping.dictionary import descriptions_of
from featwright.plan.editing import Given, Written, listed, read_formula, with_terms_of_models
from featwright.plan.value import Feature
from featwright.search.leaks import Leak, find_leaks
from featwright.search.models.user_settings import UserSettings
from featwright.search.problem import EFFORTS, Findings, Problem, Space
from featwright.search.text_columns import list_columns, worded_columns
from featwright.search.windows.store import WindowStore
from featwright.search.windows.survey import Survey

# With windows, validation has this many times the rows that one search looks at.
_ROWS_WITH_WINDOWS = 3
_RAW_TIME = "it was not shown to help on later rows, though features may still read it"


@dataclass(frozen=True)
class Prepared:
    """A search that is ready to run.

    Attributes:
        kept: The features that the user said to keep.
        withheld: The columns that the model is not given, in the baseline or in the plan, each
            with a sentence that says why.
        corpora: The words of each text column. They stay cached for as long as these are held.
        named: The columns that `keep` names.
        leaks: The columns that neither the model nor any feature is given.
    """

    task: Task[Settings]
    problem: Problem
    kept: tuple[Feature, ...]
    withheld: Mapping[str, str]
    corpora: tuple[Corpus, ...]
    named: frozenset[str]
    leaks: tuple[Leak, ...]

    def with_windows_of(self, findings: Findings | None) -> "Prepared":
        """With the values of the windows that a search went on to find."""
        trials = (findings.chosen, *findings.trials) if findings else ()
        found = (each for trial in trials for each in trial.feature_set.features)
        return replace(self, problem=self.problem.with_windows(found))

    def with_raw_time(self) -> "Prepared":
        """With the time given back, for a plan that would otherwise give the model nothing."""
        withheld = {name: why for name, why in self.withheld.items() if why != _RAW_TIME}
        return replace(self, withheld=withheld)

    @property
    def confirmed(self) -> frozenset[str]:
        """The columns that `keep` names or reads, which the user says are no leaks."""
        return self.named.union(*map(inputs, self.problem.data.kept))

    @property
    def dropped(self) -> tuple[str, ...]:
        """The columns that every plan of the search drops."""
        return (*self.withheld, *(name for leak in self.leaks for name in leak.columns))


def prepare(
    settings: Settings, X: Any, y: Any, groups: Any = None, sample_weight: Any = None
) -> Prepared:
    task = Task(settings, X, y, groups, sample_weight)
    settings = task.settings
    check_none_needed(task)
    keep, named = _kept_formulas_and_columns(task)
    _check_none_ignored(task, keep)
    _check_timing_is_stated(task)
    model, metric, data = task.model, task.metric, task.data
    if task.linked and not task.origin:  # a database leaves such tables out
        check_none_holds_target(task.linked, task.table, task.y)
    space = _space_of(task)
    known, operators = space.understanding, as_list(settings.operators)
    kept = given_features(keep, task.schema, task.links, operators, lambda: known)
    written = frozenset([*space.formulas, *(each.formula for each in kept if each.as_written)])
    data = replace(data, kept=tuple(feature.formula for feature in kept), as_written=written)
    space = _within_constraints(space, data.kept, model.user_settings)
    space = replace(space, droppable=space.droppable - named)
    effort = EFFORTS[settings.effort]
    problem = Problem(data, space, model, metric, task.folds, effort, settings.n_jobs)
    confirmed = named.union(*map(inputs, data.kept))
    problem = replace(problem, protection=protection_of(task, problem))
    revealing = revealing_columns(task, problem, named)
    problem = _set_aside(problem, revealing)
    leaks = find_leaks(problem.data, task.folds, _never_leaks(task, confirmed))
    problem = _without_leaks(problem, leaks)
    problem, times = settle_raw_time(problem, has_windows=bool(task.linked))
    withheld = dict.fromkeys(times, _RAW_TIME) | revealing
    problem = _unseen(problem, withheld)
    if task.linked:
        problem = _with_windows(problem, task, task.linked)
    check_none_reconstructs(task, problem)
    problem = _without_proxies(problem)
    corpora = tuple(Corpus(task.columns[name]) for name in space.text_columns)
    return Prepared(task, problem, tuple(kept), withheld, corpora, named, tuple(leaks))


def without_leaks_in(search: Prepared, features: Sequence[Formula]) -> Prepared | None:
    """The search to run instead, if the features that this one found reveal a leak."""
    problem, staying = search.problem, _never_leaks(search.task, search.confirmed)
    leaks = find_leaks(problem.with_windows(features).data, problem.folds, staying, features)
    if not leaks:
        return None
    return replace(search, problem=_without_leaks(problem, leaks), leaks=(*search.leaks, *leaks))


def _never_leaks(task: Task[Settings], confirmed: frozenset[str]) -> frozenset[str]:
    """What the user vouched for, the time, and what the model's own settings cannot do without."""
    own = task.model.user_settings
    if own.by_position:
        return frozenset(task.schema.names)
    return confirmed.union(own.constrained, own.declared, [task.time.name] if task.time else [])


def _without_leaks(problem: Problem, leaks: Sequence[Leak]) -> Problem:
    return _set_aside(problem, (name for leak in leaks for name in leak.columns))


def _set_aside(problem: Problem, columns: Iterable[str]) -> Problem:
    """Keep these columns from the model and from the features."""
    space, names = problem.space, frozenset(columns)
    space = replace(
        space,
        excluded=space.excluded | names,
        droppable=space.droppable - names,
        formulas=tuple(each for each in space.formulas if names.isdisjoint(inputs(each))),
        text_columns=tuple(name for name in space.text_columns if name not in names),
    )
    return _unseen(replace(problem, space=space), names)


def _without_proxies(problem: Problem) -> Problem:
    """Without the windows, and the formulas of a question, that reconstruct a protected column."""
    if not problem.protection:
        return problem
    space = problem.space
    formulas = tuple(filterfalse(problem.reconstructs, space.formulas))
    windows = tuple(filterfalse(problem.reconstructs, space.windows))
    return replace(problem, space=replace(space, formulas=formulas, windows=windows))


def _unseen(problem: Problem, names: Iterable[str]) -> Problem:
    return replace(problem, data=replace(problem.data, unseen=problem.data.unseen.union(names)))


def _kept_formulas_and_columns(task: Task[Settings]) -> tuple[list[Given], frozenset[str]]:
    """Divide `keep` into its formulas and plans, and the columns that it merely names."""
    formulas: list[Given] = []
    columns = set()
    for given in with_terms_of_models(task.settings.keep):
        if not isinstance(given, Written):
            formulas.append(given)
        elif given.name is not None:
            formulas.append({given.name: given.text})
        elif (name := given.text.strip().strip("`")) in task.schema and name not in task.ignored:
            columns.add(name)
        else:
            formulas.append(given.text)
    return formulas, frozenset(columns)


def _check_timing_is_stated(task: Task[Settings]) -> None:
    """Refuse a search of the past with no stated timing, since a wrong guess would leak."""
    if not task.settings.past or task.settings.states_timing or not task.linked:
        return
    step = _usual_step(task)
    usual = f"Your rows are usually {step.phrase} apart. " if step else ""
    example = step or '"7D"'
    raise InputError(
        f"A search of the past must know when a row's target becomes known. {usual}If it is known "
        f"by the next row, pass label_span={example} (--label-span); if it covers the next 30 "
        'days, "30D"; if it is known at once, 0. To predict each row some time ahead, pass '
        "horizon= (--horizon)."
    )


def _usual_step(task: Task[Settings]) -> Span | None:
    """The median gap between one entity's rows."""
    assert task.linked and task.time and task.times is not None
    keys = [task.table[name].to_numpy() for name in next(iter(task.linked.entities), ())]
    owners = group_codes(keys) if keys else np.zeros(len(task.times), np.intp)
    order = np.lexsort((task.times, owners))
    gaps = np.diff(task.times[order])[np.diff(owners[order]) == 0]
    if not (gaps > 0).any():
        return None
    usual = np.quantile(gaps[gaps > 0], 0.5, method="lower")
    return as_span(float(usual), is_date=task.time.kind is Kind.DATE)


def _check_none_ignored(task: Task[Settings], keep: Sequence[Given]) -> None:
    settings, ignored = task.settings, task.ignored
    if not ignored:
        return
    operators = with_own(as_list(settings.operators))
    formulas = [parse(text, operators) for text in as_list(settings.formulas)]
    for given in listed(keep):
        if isinstance(given, Written):
            formulas.append(parse(given.text, operators))
        else:
            formulas += (feature.formula for feature in given.features)
    for formula in formulas:
        fields = (field.column for each in windows_in([formula]) for field in each.fields)
        keys = (name for each in windows_in([formula]) for name in each.by)
        read = set(map(fold, [*inputs(formula), *fields, *keys]))
        if used := [name for name in task.protected if fold(name) in read]:
            raise InputError(f"The formula {str(formula)!r} uses {used[0]!r}, which is protected.")
        if used := [name for name in inputs(formula) if name in ignored]:
            raise InputError(f"The formula {str(formula)!r} uses {used[0]!r}, which is ignored.")


def _space_of(task: Task[Settings]) -> Space:
    settings, schema, columns = task.settings, task.schema, task.columns
    hints = {schema[name].name: hint for name, hint in task.hints.items()}
    excluded = _with_parts(schema, [*task.without_ignored(as_list(settings.exclude)), *task.hidden])
    if isinstance(settings.drop, bool | np.bool_):
        droppable = frozenset(schema.names if settings.drop else ()) - excluded
    else:
        droppable = _with_parts(schema, task.without_ignored(as_list(settings.drop)))
    if settings.dictionary is not None and settings.ontologies is False:
        warn_caller("The dictionary is not used, since knowledge is off.")
    understanding = understand(
        schema,
        columns,
        knowledge=settings.ontologies,
        overrides=hints,
        descriptions=descriptions_of(task.table, settings.dictionary),
        rules=settings.interpretability > 0,
        reasoner=settings.reasoner,
    )
    operators = with_own(as_list(settings.operators))
    formulas = [
        canonical(read_formula(text, schema, task.links, operators))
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
        text_columns=worded_columns(columns, schema.kinds, unread),
        lists=list_columns(columns, unread),
        max_features=settings.max_features,
        max_order=settings.max_order,
        interpretability=settings.interpretability,
    )


def _with_parts(schema: Schema, names: Iterable[Any]) -> frozenset[str]:
    """These columns by their exact names, and any that are read from their cells."""
    exact = {schema[str(name)].name for name in names}
    return frozenset(spec.name for spec in schema if exact & {spec.name, spec.source})


def _within_constraints(space: Space, kept: Sequence[Formula], own: UserSettings) -> Space:
    """Keep features off a column with a monotone constraint, which they could undo."""
    for formula in (*kept, *space.formulas):
        if banned := space.excluded.intersection(inputs(formula)):
            raise InputError(
                f"The formula {str(formula)!r} uses {min(banned)!r}, which is excluded."
            )
        if constrained := own.constrained.intersection(inputs(formula)):
            raise InputError(
                f"The formula {str(formula)!r} uses {min(constrained)!r}, and could undo the "
                "model's monotone constraint on it. Remove one of the two."
            )
    droppable = frozenset() if own.by_position else space.droppable - own.constrained - own.declared
    there = set(map(canonical, kept))
    return replace(
        space,
        excluded=space.excluded | own.constrained,
        droppable=droppable,
        formulas=tuple(formula for formula in space.formulas if formula not in there),
    )


def _with_windows(problem: Problem, task: Task[Settings], linked: LinkedTables) -> Problem:
    """On a sample of the rows, with the values of the windows that a search starts from."""
    data, space, effort = problem.data, problem.space, problem.effort
    some, sample = problem.sample(data, _ROWS_WITH_WINDOWS * effort.rows)
    numbers = [name for name in data.usable if data.kinds[name] in (Kind.NUMBER, Kind.BOOLEAN)]
    survey = Survey(linked, task.settings.ontologies, numbers)
    compute, is_quick = task.windows_on(task.rows[some])
    store = WindowStore(survey, space.understanding.window_patterns, compute, is_quick=is_quick)
    space = replace(space, windows=tuple(filter(space.may_use, store.seeds(effort.windows))))
    data = replace(sample, places=np.arange(len(some)))
    problem = replace(problem, data=data, space=space, windows=store)
    problem = replace(problem, protection=protection_of(task, problem, some))
    return problem.with_windows([*space.windows, *space.formulas, *data.kept])
