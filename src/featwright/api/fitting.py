"""Making a plan from training rows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from featwright.api.plan import Plan
from featwright.data import Schema
from featwright.data.links import Links, with_windows
from featwright.engines.numpy import Batch, frame_of
from featwright.formulas import (
    Call,
    Evaluator,
    Formula,
    Split,
    Target,
    calls,
    cross_fit,
    evaluate,
    inputs,
    kind_of,
    take_rows,
    uses_target,
    windows_in,
)
from featwright.kinds import Columns, Kind, Values
from featwright.plan.editing import trimmed, with_names
from featwright.plan.encoding import Encoding
from featwright.plan.training import Fingerprint, Histogram, Range, Training, extent_of
from featwright.plan.value import Feature, Output, Status, check_features, checked_output


def fit_plan(
    schema: Schema,
    columns: Columns,
    target: Target | None,
    features: Sequence[Feature],
    *,
    dropped: Sequence[str] = (),
    output: Output = "numeric",
    one_hot: bool = False,
    bounded: bool = False,
    status: Status = "not validated",
    target_name: str | None = None,
    summary: Mapping[str, Any] | None = None,
    links: Links | None = None,
    time: str | None = None,
    model: Any = None,
    scoring: Any = None,
) -> Plan:
    """Learn everything that applying the features needs.

    Args:
        columns: All training rows of the columns that are output, and of any other or any window
            that a feature reads.
        target: NaN on rows whose target is blank.
        one_hot: Encode categories as one output for each level, and not as codes.
        bounded: Clip each numeric feature to its training range.
        summary: The validation's figures, as JSON values.
        time: The column that orders the rows.
        model: What judged the features. Like `scoring`, it is remembered only if it is a name.
    """
    leaves = with_windows(schema, (feature.formula for feature in features), links)
    check_features(features, leaves)
    kinds = leaves.kinds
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
    fitted, histograms = [], {}
    counted = target.weights > 0 if target and target.weights is not None else slice(None)
    for feature in features:
        states |= _states(feature.formula, columns, target, states)
        values = feature.clipped(evaluate(feature.formula, columns, states))
        encodings[feature.name] = Encoding.fit(values, one_hot=one_hot, target=target)
        histograms[feature.name] = Histogram.of(values)
        # A target mean's range would carry later targets back to the cross-fitted earlier rows.
        may_bound = kind_of(feature.formula, kinds) is Kind.NUMBER and not uses_target(
            feature.formula
        )
        fitted.append(_within_range(feature, values[counted]) if bounded and may_bound else feature)
    extents = {name: extent_of(values, kinds[name]) for name, values in usable.items()}
    own = {n: values for n, values in columns.items() if n in schema and not schema[n].in_index}
    shown = {name: values for name, values in usable.items() if name in own}
    fingerprint = Fingerprint.of(shown or own) if own else None
    return Plan(
        schema=schema,
        features=tuple(fitted),
        dropped=tuple(dropped),
        output=checked_output(output),
        status=status,
        target_name=target_name,
        summary=dict(summary or {}),
        states=states,
        encodings=encodings,
        extents={name: extent for name, extent in extents.items() if extent},
        fingerprint=fingerprint if any(uses_target(each.formula) for each in features) else None,
        links=links and links.needed_by(windows_in(each.formula for each in features)),
        training=Training(
            classes=target.classes if target else None,
            time=time,
            model=model if isinstance(model, str) else None,
            scoring=scoring if isinstance(scoring, str) else None,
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
    return replace(selected, dropped=tuple(dropped), summary=plan.summary if unchanged else {})


def cross_fitted(
    plan: Plan,
    X: Any,
    target: Target | None,
    splits: Iterable[Split],
    output: Output | None = None,
    windows: Columns | None = None,
) -> Any:
    """`plan.transform` for the training table: no row's features have seen its own target.

    `splits` are row positions in X. A row with a blank target is in none, and has nothing to leak.
    """
    batch, folds = Batch(plan, frame_of(X), windows or {}), list(splits)
    for feature in plan.features:
        if target and uses_target(feature.formula):
            blank = np.isnan(target.values)
            columns = batch.read(inputs(feature.formula))
            values = feature.clipped(cross_fit(feature.formula, columns, target, folds))
            batch.values[feature.name] = np.where(blank, batch.values[feature.name], values)
    return batch.like(X, checked_output(output or plan.output))


def _states(
    formula: Formula, columns: Columns, target: Target | None, known: Mapping[Call, Any]
) -> dict[Call, Any]:
    """State comes from every row, or where it uses the target, from every row that has one."""
    everywhere = Evaluator(columns, known)
    for call in calls(formula):
        if call.operator.uses_target and target is not None:
            rows = np.flatnonzero(~np.isnan(target.values))
            labelled = Evaluator(take_rows(columns, rows, inputs(call)), everywhere.states)
            labelled.fit(call, target.take(rows))
            everywhere.states |= labelled.states
        else:
            everywhere.fit(call)
    return everywhere.states


def _within_range(feature: Feature, values: Values) -> Feature:
    extent = extent_of(values, Kind.NUMBER)
    if not isinstance(extent, Range):
        return feature
    return replace(feature, bounds=(extent.low, extent.high))
