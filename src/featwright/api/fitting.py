"""Fit features on a task's rows, which makes a plan. A search and a refit both end here."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from featwright.api.plan import Plan
from featwright.api.splitting.value import Splitting
from featwright.api.task import Task
from featwright.data import Schema
from featwright.data.links import Links, with_windows
from featwright.data.sources import main_source, open_sources
from featwright.data.timing import NO_DELAY
from featwright.engines import engine_for
from featwright.engines.batch import Batch
from featwright.errors import InputError
from featwright.formulas import (
    Call,
    Evaluator,
    Formula,
    Operator,
    Split,
    Target,
    calls,
    cross_fit,
    describe,
    evaluate,
    inputs,
    kind_of,
    take_rows,
    uses_target,
    windows_in,
    with_own,
)
from featwright.formulas.operators.text import strongest_words
from featwright.kinds import Columns, Floats, Kind, Values
from featwright.knowledge import Understanding
from featwright.knowledge.features.facts import fitted
from featwright.plan.anonymity import blurred_range
from featwright.plan.editing import Written, check_name, listed, trimmed, with_names, with_written
from featwright.plan.encoding import Encoding
from featwright.plan.lineage import Lineage
from featwright.plan.training import Fingerprint, Histogram, Training, extent_of
from featwright.plan.value import Feature, Output, PlanValue, Status, check_features, checked_output

_SCORES, _WORDS_SHOWN = ("text_score", "class_score"), 5
_STRONGEST_WORDS = re.compile(" It (?:rises|falls) most with “")


def plan_for(
    task: Task[Any],
    features: Sequence[Feature],
    target: Target | None,
    splitting: Splitting | None,
    *,
    output: Output,
    one_hot: bool,
    status: Status,
) -> Plan:
    """The plan of these features, fitted on all of the task's rows.

    Args:
        splitting: For the plan to remember, where the rows were split at all.
    """
    formulas = [feature.formula for feature in features]
    columns = task.columns | _inputs_of(task, formulas)
    links = task.links_with_feeds(windows_in(formulas))
    timing = splitting.timing if splitting else task.timing
    plan = fit_plan(
        task.schema,
        columns,
        target,
        features,
        dropped=task.plan.dropped if task.plan else (),
        output=output,
        one_hot=one_hot,
        status=status,
        links=links and replace(links, timing=timing),
    )
    settings, before = task.settings, (task.plan or plan).training
    training = replace(
        plan.training,
        time=splitting.time if splitting else task.time.name if task.time else before.time,
        timing=timing,
        split=settings.split or "auto",
        owners=splitting.owners if splitting else before.owners,
        model=settings.model if isinstance(settings.model, str) else None,
        scoring=settings.scoring if isinstance(settings.scoring, str) else None,
        withheld=before.withheld,
    )
    plan = replace(plan, target_name=task.target_name, training=training)
    features = tuple(_with_strongest_words(feature, plan) for feature in plan.features)
    return replace(plan, features=features, lineage=_lineage_of(task, plan, columns))


def _lineage_of(task: Task[Any], plan: Plan, columns: Columns) -> Lineage | None:
    old = task.plan.lineage if task.plan else None
    lineage = task.origin.lineage.after(old) if task.origin else old
    if lineage and lineage.asked and task.times is not None:
        asked = lineage.asked._replace(
            last_cutoff=str(pd.Timestamp(np.nanmax(task.times), unit="s"))
        )
        lineage = replace(lineage, asked=asked, drift=_usual_drift(task, plan, columns, task.times))
    return lineage and lineage.needed_by(plan.links)


def _usual_drift(task: Task[Any], plan: Plan, columns: Columns, times: Floats) -> dict[str, float]:
    """The most that each feature drifts at the last quarter of the cut-offs, or just after them."""
    cutoffs = np.unique(times[~np.isnan(times)])
    values = Batch(plan, task.table, columns).values
    late = [
        take_rows(values, np.flatnonzero(times == each), plan.output_names("new"))
        for each in cutoffs[3 * len(cutoffs) // 4 :]
    ]
    if task.origin and task.origin.latest is not None and len(rows := task.origin.latest):
        engine = engine_for(open_sources(plan.links, task.tables), allow_stale=True)
        late.append(Batch(plan, rows, engine.windows_of(plan, main_source(rows))).values)
    histograms = plan.training.histograms
    return {
        str(each.formula): round(max(histograms[each.name].drift(v[each.name]) for v in late), 3)
        for each in plan.features
    }


def training_table(
    task: Task[Any],
    plan: Plan,
    output: Output | None = None,
    learnt: Mapping[str, Values] | None = None,
) -> Any:
    """What `plan.transform` gives for the task's rows, but with target means cross-fitted.

    Args:
        learnt: What `cross_fitted_features` gives, if that is at hand.
    """
    learnt = cross_fitted_features(task, plan) if learnt is None else learnt
    batch = Batch(plan, main_source(task.X).frame, task.columns | task.windows(plan.windows))
    batch.values |= {
        f.name: learnt[str(f.formula)] for f in plan.features if str(f.formula) in learnt
    }
    return batch.like(task.X, checked_output(output or plan.output))


def cross_fitted_features(task: Task[Any], plan: Plan) -> dict[str, Values]:
    """The task's values of each feature that learns from the target, by its formula."""
    formulas = [each.formula for each in plan.features if uses_target(each.formula)]
    if not formulas or plan.is_model:  # a model has one prediction for a row, on every route
        return {}
    return cross_fitted(plan, _inputs_of(task, formulas), task.target, task.cross_fitting())


def _inputs_of(task: Task[Any], formulas: Sequence[Formula]) -> dict[str, Values]:
    windows = task.windows(windows_in(formulas))
    names = (name for each in formulas for name in inputs(each) if name not in windows)
    return task.read(names) | windows


def fit_plan(
    schema: Schema,
    columns: Columns,
    target: Target | None,
    features: Sequence[Feature],
    *,
    dropped: Sequence[str] = (),
    output: Output = "numeric",
    one_hot: bool = False,
    status: Status = "not validated",
    links: Links | None = None,
) -> Plan:
    """Learn everything that applying the features needs.

    Args:
        columns: All training rows of the columns that are output, and of any other or any window
            that a feature reads.
        target: NaN on rows whose target is blank.
        one_hot: For a model that is not made of trees: give each level of a category an output
            of its own, and clip each numeric feature to its training range.
    """
    leaves = with_windows(schema, (feature.formula for feature in features), links)
    check_features(features, leaves)
    kinds, windows = leaves.kinds, windows_in(each.formula for each in features)
    usable = {
        spec.name: columns[spec.name]
        for spec in schema
        if spec.kind.usable and spec.name in columns
    }
    encodings = {
        name: Encoding.fit(values, one_hot=one_hot, target=target, order=schema[name].order)
        for name, values in usable.items()
    }
    states: dict[Call, Any] = {}
    # Where a written feature and a found one share a lookup, the written one's needs come first.
    for feature in sorted(features, key=lambda each: not each.as_written):
        states |= _states(feature, columns, target, states)
    final, histograms = [], {}
    earlier: dict[Formula, Values] = {}
    counted = target.weights > 0 if target and target.weights is not None else slice(None)
    for feature in features:
        earlier[feature.formula] = Evaluator(columns, states, known=earlier)(feature.formula)
        values = feature.clipped(earlier[feature.formula])
        encodings[feature.name] = Encoding.fit(values, one_hot=one_hot, target=target)
        histograms[feature.name] = Histogram.of(values)
        # A target mean's range would carry later targets back to the cross-fitted earlier rows.
        is_number = kind_of(feature.formula, kinds) is Kind.NUMBER
        if one_hot and is_number and not uses_target(feature.formula):
            feature = _within_range(feature, values[counted])
        final.append(feature)
    extents = {name: extent_of(values, kinds[name]) for name, values in usable.items()}
    own = {n: values for n, values in columns.items() if n in schema and not schema[n].in_index}
    shown = {name: values for name, values in usable.items() if name in own}
    fingerprint = Fingerprint.of(shown or own) if own else None
    return Plan(
        schema=schema,
        features=tuple(final),
        dropped=tuple(dropped),
        output=checked_output(output),
        status=status,
        target_name=None,
        summary={},
        states=states,
        encodings=encodings,
        extents={name: extent for name, extent in extents.items() if extent},
        links=links and links.needed_by(windows),
        training=Training(
            classes=target.classes if target else None,
            timing=links.timing if links else NO_DELAY,
            one_hot=one_hot,
            fingerprint=fingerprint,
            histograms=histograms,
        ),
    )


def select_features(
    plan: Plan, names: Sequence[str], dropped: Sequence[str], status: Status
) -> Plan:
    """The same plan with only the named features, and other dropped columns. Nothing is refitted.

    The summary described the whole plan, so it stays only where nothing changes.
    """
    unchanged = {*names} == {*plan.output_names("new")} and {*dropped} == {*plan.dropped}
    selected = trimmed(with_names(plan, {name: name for name in names}), status)
    return replace(
        selected,
        dropped=tuple(dropped),
        summary=plan.summary if unchanged else {},
        lineage=plan.lineage and plan.lineage.needed_by(selected.links),
    )


def cross_fitted(
    plan: Plan, columns: Columns, target: Target, splits: Sequence[Split]
) -> dict[str, Values]:
    """The features that learn from the target, by formula. No row's value has seen its own.

    A row with a blank target is in no split, and has nothing to leak.
    """
    blank, result = np.flatnonzero(np.isnan(target.values)), {}
    for feature in plan.features:
        if uses_target(formula := feature.formula):
            values = cross_fit(formula, columns, target, splits, pools_rare=not feature.as_written)
            if len(blank):
                unlabelled = take_rows(columns, blank, inputs(formula))
                values[blank] = evaluate(formula, unlabelled, plan.states)
            result[str(formula)] = feature.clipped(values)
    return result


def _states(
    feature: Feature, columns: Columns, target: Target | None, known: Mapping[Call, Any]
) -> dict[Call, Any]:
    """State comes from every row, or where it uses the target, from every row that has one."""
    pools = not feature.as_written
    everywhere = Evaluator(columns, known, pools_rare=pools)
    for call in calls(feature.formula):
        if call.operator.uses_target and target is not None:
            rows = np.flatnonzero(~np.isnan(target.values))
            labelled = Evaluator(
                take_rows(columns, rows, inputs(call)), everywhere.states, pools_rare=pools
            )
            labelled.fit(call, target.take(rows))
            everywhere.states |= labelled.states
        else:
            everywhere.fit(call)
    return everywhere.states


def _within_range(feature: Feature, values: Values) -> Feature:
    low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    if np.isnan(low):
        return feature
    return replace(
        feature, bounds=(low, high) if feature.as_written else blurred_range(values, steps=40)
    )


def _with_strongest_words(feature: Feature, plan: Plan) -> Feature:
    """Add to a text score's sentence the words that move it most."""
    formula = feature.formula
    if not (isinstance(formula, Call) and formula.operator.name in _SCORES):
        return feature
    sides = strongest_words(plan.states[formula], _WORDS_SHOWN)
    said = [
        f" It {verb} most with {', '.join(f'“{word}”' for word in words)}."
        for verb, words in zip(("rises", "falls"), sides, strict=True)
        if words
    ]
    return replace(feature, description=feature.description + "".join(said))


def sentence_of(formula: Formula, task: Task[Any], classes: Sequence[str]) -> str:
    """Describe a formula, calling the target by its name."""
    sentence = describe(formula, task.schema.names)
    if not (isinstance(formula, Call) and formula.operator.name in ("target_mean", "text_score")):
        return sentence
    name = task.target_name or "target"
    if formula.operator.name == "text_score":
        suggested = f"chance of {name} = {classes[1]}" if len(classes) == 2 else name
        return sentence.replace("target", suggested, 1)
    usual = f"share with {name} = {classes[1]}" if len(classes) == 2 else f"usual {name}"
    return sentence.replace("usual target", usual, 1)


def with_target_named(feature: Feature, task: Task[Any], classes: Sequence[str]) -> Feature:
    """Put the target's name into a feature's sentence, if that is still the default one."""
    if feature.description != describe(feature.formula, task.schema.names):
        return feature
    return replace(feature, description=sentence_of(feature.formula, task, classes))


def plans_in(given: Any) -> list[PlanValue]:
    return [each for each in listed(given) if isinstance(each, PlanValue)]


def given_features(
    given: Any,
    schema: Schema,
    links: Links | None,
    operators: Iterable[str | Operator] | None,
    understanding: Callable[[], Understanding],
) -> list[Feature]:
    """List the features of the given plans, unfitted, and then the written ones.

    Args:
        understanding: What the graph knows of the table. Only a fact or a holiday asks for it.
    """
    plans = plans_in(given)
    written = [each for each in listed(given) if isinstance(each, Written)]
    planned = _of_plans(plans, schema, links)
    features = with_written(planned, written, schema, links, with_own(operators))
    old = {call: state for plan in plans for call, state in plan.states.items()}

    @cache
    def fresh() -> dict[Call, Call]:
        return {call: call for each in understanding().inferred for call in calls(each.formula)}

    return [replace(each, formula=with_facts(each.formula, old, fresh)) for each in features]


def _of_plans(plans: Sequence[PlanValue], schema: Schema, links: Links | None) -> list[Feature]:
    features: dict[Formula, Feature] = {}
    for feature in (each for plan in plans for each in plan.features):
        if feature.formula in features:
            continue
        check_name(feature.name, [*schema.names, *(each.name for each in features.values())])
        try:
            kind_of(feature.formula, with_windows(schema, [feature.formula], links).kinds)
        except InputError as error:
            raise InputError(f"The feature {feature.name!r} cannot be made. {error}") from None
        sentence = _STRONGEST_WORDS.split(feature.description)[0]
        features[feature.formula] = replace(feature, description=sentence, bounds=None)
    return list(features.values())


def with_facts(
    formula: Formula, old: Mapping[Call, Any], fresh: Callable[[], Mapping[Call, Call]] = dict
) -> Formula:
    """Bind each fact to its values, which are not learnt from rows.

    Args:
        old: The states of a plan.
        fresh: Gives the facts that the graph has for this table, which are preferred.
    """
    if not isinstance(formula, Call):
        return formula
    args = tuple(with_facts(arg, old, fresh) for arg in formula.args)
    if formula.operator.family == "fact":
        if formula in fresh():
            return fresh()[formula]
        if formula in old:
            return fitted(formula.operator.name, old[formula], *args)
    return Call(formula.operator, args)
