"""Making a plan from training rows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from featwright.encoding import Encoding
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
from featwright.plan.batch import Batch, frame_of
from featwright.plan.extents import Range, extent_of
from featwright.plan.feature import Feature, Output, Status, check_features
from featwright.plan.fingerprint import Fingerprint
from featwright.plan.plan import Plan
from featwright.plan.value import checked_output
from featwright.relations import Links
from featwright.relations.checking import with_windows
from featwright.tables import Schema, like_input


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
) -> Plan:
    """Learn everything that applying the features needs.

    Args:
        columns: All training rows of the usable columns, and of any other or any window that a
            feature reads.
        target: NaN on rows whose target is blank.
        one_hot: Encode categories as one output for each level, and not as codes.
        bounded: Clip each numeric feature to its training range.
        summary: The validation's figures, as JSON values.
    """
    leaves = with_windows(schema, (feature.formula for feature in features), links)
    check_features(features, leaves)
    kinds = leaves.kinds
    usable = {spec.name: columns[spec.name] for spec in schema if spec.kind.usable}
    encodings = {
        name: Encoding.fit(values, one_hot=one_hot, target=target, order=schema[name].order)
        for name, values in usable.items()
    }
    states: dict[Call, Any] = {}
    fitted = []
    for feature in features:
        states |= _states(feature.formula, columns, target, states)
        values = feature.clipped(evaluate(feature.formula, columns, states))
        encodings[feature.name] = Encoding.fit(values, one_hot=one_hot, target=target)
        # A target mean's range would carry later targets back to the cross-fitted earlier rows.
        wild = kind_of(feature.formula, kinds) is Kind.NUMBER and not uses_target(feature.formula)
        fitted.append(_within_range(feature, values) if bounded and wild else feature)
    extents = {name: extent_of(values, kinds[name]) for name, values in usable.items()}
    own = {n: values for n, values in columns.items() if n in schema and not schema[n].in_index}
    shown = {name: values for name, values in usable.items() if name in own}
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
        fingerprint=Fingerprint.of(shown or own) if _any_uses_target(features) else None,
        links=_needed(links, features),
    )


def select_features(
    plan: Plan, names: Sequence[str], dropped: Sequence[str], status: Status
) -> Plan:
    """The same plan with only the named features, and other dropped columns. Nothing is refitted.

    The summary described the whole plan, so it stays only where nothing changes.
    """
    by_name = {feature.name: feature for feature in plan.features}
    features = tuple(by_name[name] for name in names)
    needed = {call for feature in features for call in calls(feature.formula)}
    unchanged = set(names) == set(by_name) and set(dropped) == set(plan.dropped)
    selected = replace(
        plan,
        features=features,
        dropped=tuple(dropped),
        status=status,
        summary=plan.summary if unchanged else {},
        states={call: state for call, state in plan.states.items() if call in needed},
        encodings={n: e for n, e in plan.encodings.items() if n in names or n not in by_name},
        fingerprint=plan.fingerprint if _any_uses_target(features) else None,
        links=_needed(plan.links, features),
    )
    return _without_unread_index(selected)


def _without_unread_index(plan: Plan) -> Plan:
    needed = {*plan.inputs, plan.links and plan.links.time and plan.links.time.name}
    unread = {spec.name for spec in plan.schema if spec.in_index} - needed
    return replace(
        plan,
        schema=Schema(tuple(spec for spec in plan.schema if spec.name not in unread)),
        encodings={name: each for name, each in plan.encodings.items() if name not in unread},
        extents={name: each for name, each in plan.extents.items() if name not in unread},
    )


def cross_fitted(
    plan: Plan,
    X: Any,
    target: Target,
    splits: Iterable[Split],
    output: Output | None = None,
    windows: Columns | None = None,
) -> Any:
    """`plan.transform` for the training table: no row's features have seen its own target.

    `splits` are row positions in X. A row with a blank target is in none, and has nothing to leak.
    """
    batch, folds, blank = (
        Batch(plan, frame_of(X), windows or {}),
        list(splits),
        np.isnan(target.values),
    )
    for feature in plan.features:
        if uses_target(feature.formula):
            columns = batch.read(inputs(feature.formula))
            values = feature.clipped(cross_fit(feature.formula, columns, target, folds))
            batch.values[feature.name] = np.where(blank, batch.values[feature.name], values)
    return like_input(batch.result(checked_output(output or plan.output)), X)


def _needed(links: Links | None, features: Iterable[Feature]) -> Links | None:
    return links and links.needed_by(windows_in(feature.formula for feature in features))


def _any_uses_target(features: Iterable[Feature]) -> bool:
    return any(uses_target(feature.formula) for feature in features)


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
