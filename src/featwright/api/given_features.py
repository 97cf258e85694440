"""The features that a user gives, made ready to be fitted on a table."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from featwright.api.texts import without_strongest_words
from featwright.data import Schema
from featwright.data.links import Links, with_windows
from featwright.errors import InputError
from featwright.formulas import Call, Formula, Operator, calls, kind_of, with_own
from featwright.knowledge import Understanding
from featwright.knowledge.features.facts import fitted
from featwright.plan.editing import Written, check_name, listed, with_written
from featwright.plan.value import Feature, PlanValue


def plans_in(given: Any) -> list[PlanValue]:
    return [each for each in listed(given) if isinstance(each, PlanValue)]


def given_features(
    given: Any,
    schema: Schema,
    links: Links | None,
    operators: Iterable[str | Operator] | None,
    understanding: Callable[[], Understanding],
) -> list[Feature]:
    """Those of any plans, with nothing that they learnt, and then the written ones.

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

    return [replace(each, formula=_with_facts(each.formula, fresh, old)) for each in features]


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
        features[feature.formula] = replace(without_strongest_words(feature), bounds=None)
    return list(features.values())


def _with_facts(
    formula: Formula, fresh: Callable[[], Mapping[Call, Call]], old: Mapping[Call, Any]
) -> Formula:
    """No row teaches a fact. It comes from the graph, or failing that from the old plan."""
    if not isinstance(formula, Call):
        return formula
    args = tuple(_with_facts(arg, fresh, old) for arg in formula.args)
    if formula.operator.family == "fact":
        if formula in fresh():
            return fresh()[formula]
        if formula in old:
            return fitted(formula.operator.name, old[formula], *args)
    return Call(formula.operator, args)
