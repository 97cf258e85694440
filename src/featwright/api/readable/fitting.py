"""The way of one fit of a readable model, from a prepared search to its result."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from featwright.api.conclusion import column_table, described, notes_on
from featwright.api.preparation import Prepared, without_leaks_in
from featwright.api.readable.planning import model_plan
from featwright.api.readable.price import HeldOut, calibration_of, hold_out
from featwright.api.readable.request import Request, term_options
from featwright.api.task import MIN_ROWS
from featwright.errors import InputError, warn_caller
from featwright.formulas import Call, Column, Formula, evaluate, unique_names, windows_in
from featwright.global_state import one_blas_thread, thread_warnings
from featwright.plan.anonymity import blurred
from featwright.plan.value import Feature, ModelTerm, PlanValue, Recipe
from featwright.results import BASE, BLANK, OTHER, PROXY_COLUMNS, ModelResult
from featwright.search import thresholds
from featwright.search.dataset import Dataset
from featwright.search.leaks import MAX_ROWS, doubtful_laws, telltale_words
from featwright.search.monitor import Monitor
from featwright.search.terms.model import FittedEffect, TermModel
from featwright.search.terms.search import Choice, TermOptions
from featwright.search.terms.training import Trained, fit_choice, train

# The standard errors that a 90% band reaches to each side.
_BAND = 1.645


def fit_model(
    search: Prepared, request: Request, show: Callable[[str, float], None], started: float
) -> ModelResult:
    task, problem = search.task, search.problem
    monitor = Monitor(started + (task.settings.time_limit or math.inf), show, started)
    options, held_out = term_options(search, request), None
    _check_splits(search, request)
    if is_too_small := _different_rows(problem.data) < MIN_ROWS:
        warn_caller(f"A model needs {MIN_ROWS} different rows, so this one has no term.")
    with one_blas_thread, thread_warnings("ignore"):
        if is_too_small:
            trained = fit_choice(Choice(options.losses[0], {}), problem.data, problem, options)
        else:
            with monitor.reserving(thresholds.TIME_TO_PRICE if task.settings.validate else 0.0):
                search, trained = _trained_without_leaks(search, options, monitor)
            trained = _on_all_rows(search, trained, options)
            if task.settings.validate:
                held_out = hold_out(search, request, options, monitor)
    recipe = Recipe(
        terms=(),
        link=trained.model.loss.link,
        power=trained.model.loss.power,
        monotone=options.monotone.signs,
        protected=tuple(task.protected),
        exposure=request.exposure,
    )
    problem = search.problem.with_windows(trained.model.formulas)
    return _result(replace(search, problem=problem), trained, held_out, monitor, recipe)


def _check_splits(search: Prepared, request: Request) -> None:
    if not request.splits:
        return
    if search.task.linked or search.task.sampled_from:
        raise InputError(
            "With past=, related=, a Question or a Dask table, cv must be a number of folds or a "
            "splitter, and not a fixed list of splits."
        )
    request.splits.check_within(len(search.task.table))


def _different_rows(data: Dataset) -> int:
    """Copies count as one. Rows of a few coarse columns are equal without being copies."""
    return len(data if data.copies is None else np.unique(data.copies))


def _trained_without_leaks(
    search: Prepared, options: TermOptions, monitor: Monitor
) -> tuple[Prepared, Trained]:
    """Start again whenever the formulas that were found show a column to be a leak."""
    while True:
        trained = train(search.problem, options, monitor)
        found = [each.formula for each in trained.model.terms if type(each.formula) is not Column]
        if not (found and (cleaner := without_leaks_in(search, found))):
            return search, trained
        search = cleaner


def _on_all_rows(search: Prepared, trained: Trained, options: TermOptions) -> Trained:
    """A search of windows has only a sample of the rows, so its terms are fitted again."""
    task, problem = search.task, search.problem
    if len(problem.data) == len(task.data):
        return trained
    windows = task.windows(windows_in(each.formula for each in trained.stability))
    columns = {**task.data.columns, **{name: each[task.rows] for name, each in windows.items()}}
    data = replace(task.data, columns=columns, as_written=problem.data.as_written)
    return fit_choice(Choice(trained.model.loss, trained.stability), data, problem, options)


def _result(
    search: Prepared, trained: Trained, held_out: HeldOut | None, monitor: Monitor, recipe: Recipe
) -> ModelResult:
    task, problem, model = search.task, search.problem, trained.model
    features = _term_features(search, [each.formula for each in model.terms])
    price = held_out.price() if held_out else None
    plan, outputs = model_plan(search, model, features, price)
    terms = pd.DataFrame(
        {
            "name": pd.Series([each.name for each in features], dtype=object),
            "formula": pd.Series([str(each.formula) for each in features], dtype=object),
            "description": pd.Series([each.description for each in features], dtype=object),
            "importance": model.importance,
            "stability": np.array([trained.stability[each] for each in model.terms]),
        }
    )
    listed = map(ModelTerm, features, terms["importance"].tolist(), terms["stability"].tolist())
    plan = replace(plan, recipe=replace(recipe, terms=tuple(listed)))
    sample, classes = problem.folds.sample(problem.data, MAX_ROWS), task.target.classes
    asked = plan.lineage and plan.lineage.asked
    made = [each.formula for each in features if isinstance(each.formula, Call)]
    protection, named = problem.protection, {each.name: each.formula for each in features}
    return ModelResult(
        plan=plan,
        target=asked.target if asked else task.target_name or "target",
        classes=classes,
        link=model.loss.link,
        outputs=outputs,
        terms=terms,
        effects=_effect_table(features, model, classes),
        whole=tuple(f.name for f, e in zip(features, model.effects, strict=True) if e.is_whole),
        quantiles=_quantiles(features, model, sample, plan),
        price=price,
        calibration=held_out.calibration() if held_out else calibration_of(problem.data, []),
        proxies=protection.table(named) if protection else pd.DataFrame(columns=PROXY_COLUMNS),
        columns=column_table(search),
        rows=len(task.rows),
        seconds=time.time() - monitor.started,
        leaks=(
            *(leak.sentence for leak in search.leaks),
            *doubtful_laws(sample, made, search.confirmed),
            *telltale_words(sample, problem.space.text_columns),
        ),
        notes=tuple(notes_on(search, min(len(task.rows), problem.effort.rows), monitor.cut_short)),
        split=held_out.split if held_out else task.splitting.sentence,
    )


def _term_features(search: Prepared, formulas: list[Formula]) -> list[Feature]:
    """A name and a sentence for each term. A column goes by its own name."""
    kept = {each.formula for each in search.kept}
    made = [each for each in formulas if type(each) is not Column and each not in kept]
    known, understanding = described(search, made, made), search.problem.space.understanding
    for column in (each for each in formulas if each not in known):
        assert isinstance(column, Column)
        sentence, unit = f"The column {column.name}.", understanding.unit(column)
        known[column] = Feature(column.name, column, sentence, unit, 1.0, "search")
    features = [known[each] for each in formulas]
    # The base has a column of its own in `explain`, and a row in the scorecard.
    (spare,) = unique_names([BASE], [*search.task.names, *(each.name for each in features)])
    return [replace(each, name=spare) if each.name == BASE else each for each in features]


def _quantiles(
    features: list[Feature], model: TermModel, sample: Dataset, plan: PlanValue
) -> dict[str, tuple[float, ...]]:
    found = {}
    for feature, term, formula in zip(features, model.terms, model.formulas, strict=True):
        values = evaluate(formula, sample.columns, plan.states)
        if not term.is_table and not np.isnan(values).all():
            points = np.nanquantile(values, np.linspace(0.0025, 0.9975, 200), method="nearest")
            found[feature.name] = tuple(blurred(points, values).tolist())
    return found


def _effect_table(
    features: list[Feature], model: TermModel, classes: tuple[str, ...]
) -> pd.DataFrame:
    labels = classes if len(classes) > 2 else [None]
    rows = [
        (feature.name, label, *row)
        for feature, effect in zip(features, model.effects, strict=True)
        for output, label in enumerate(labels)
        for row in _rows_of(effect, output)
    ]
    names = ["term", "class", "kind", "value", "effect", "low", "high", "rows"]
    table = pd.DataFrame(rows, columns=names, dtype=object)
    table = table.astype(dict.fromkeys(names[4:7], float) | {"rows": int})
    return table if len(classes) > 2 else table.drop(columns="class")


def _rows_of(effect: FittedEffect, output: int) -> Iterator[tuple[Any, ...]]:
    nodes = [("level" if effect.is_table else "point", node) for node in effect.nodes.tolist()]
    for at, (kind, node) in enumerate([*nodes, (OTHER, None), (BLANK, None)]):
        if kind == OTHER and nodes and not effect.is_table:
            continue  # a curve has a value everywhere
        value = effect.values[at, output]
        margin = _BAND * effect.errors[at, output]
        if margin < 1e-9 * effect.errors[:, output].max():  # the origin, but for rounding
            margin = 0.0
        yield kind, node, value, value - margin, value + margin, round(effect.rows[at])
