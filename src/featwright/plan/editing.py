"""Reading the formulas that a user writes, and editing a plan's features."""

import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from featwright.data import Schema
from featwright.data.links import Links, with_windows
from featwright.errors import InputError, did_you_mean
from featwright.formulas import (
    Call,
    Column,
    Formula,
    Operator,
    Window,
    calls,
    describe,
    evaluate,
    inputs,
    kind_of,
    parse,
    suggest_name,
    unique_names,
    windows_in,
    with_own,
)
from featwright.formulas.operators.dates import in_local_time
from featwright.formulas.window import STATISTICS
from featwright.plan.encoding import Encoding
from featwright.plan.model import with_terms_as_features
from featwright.plan.training import Range
from featwright.plan.value import MODEL, Feature, P, PlanValue, Status, is_text

_One: TypeAlias = str | Mapping[str, str] | PlanValue
Given: TypeAlias = _One | Sequence[_One]

_NAMED = re.compile(r"\s*([^\W\d]\w*)\s*=(?!=)\s*(.*)", re.DOTALL)


class Written(NamedTuple):
    name: str | None
    text: str


def listed(given: Any) -> Iterator[Written | PlanValue]:
    """Flatten formulas and plans, however they were given.

    >>> list(listed(["a == b", "bmi = w / h ^ 2"]))
    [Written(name=None, text='a == b'), Written(name='bmi', text='w / h ^ 2')]
    """
    if isinstance(given, PlanValue):
        yield given
    elif isinstance(given, str):
        named = _NAMED.fullmatch(given)
        yield Written(named[1], named[2]) if named else Written(None, given)
    elif isinstance(given, Mapping):
        yield from (Written(name, text) for name, text in given.items())
    elif isinstance(given, Iterable) and not hasattr(given, "columns"):
        for item in given:
            yield from listed(item)
    elif given is not None:
        advice = " Pass its plan_." if hasattr(given, "plan_") else ""
        raise InputError(
            "Formulas are given as text, as a dictionary by name, as a Plan, or as a list of "
            f"those, and not as a {type(given).__name__}.{advice}"
        )


def with_terms_of_models(given: Any) -> Iterator[Written | PlanValue]:
    """As `listed`, but a readable model's plan stands for its terms, without their effects."""
    for each in listed(given):
        if not (isinstance(each, PlanValue) and each.recipe):
            yield each
            continue
        yield with_terms_as_features(each)
        terms = (term.feature.formula for term in each.recipe.terms)
        yield from (Written(None, term.name) for term in terms if type(term) is Column)


def read_formula(
    text: str,
    schema: Schema,
    links: Links | None,
    operators: Mapping[str, Operator],
    features: Iterable[Feature] = (),
) -> Formula:
    """Parse a formula over the columns and these features. Dates are read in their own zones."""
    names = {each.name: each.formula for each in features} | {n: Column(n) for n in schema.names}
    # A frame made from an array numbers its columns, and those answer to the array's names too.
    by_position: dict[str, Formula] = {f"x{n}": Column(n) for n in schema.names if n.isdecimal()}
    formula = parse(text, operators, by_position | names)
    kind_of(formula, with_windows(schema, [formula], links).kinds)
    if not isinstance(formula, Call | Window) or not inputs(formula):
        raise InputError(f"The formula {text!r} must apply an operator to at least one column.")
    formula = in_local_time(formula, {spec.name: spec.zone for spec in schema if spec.zone})
    try:
        parse(str(formula), operators, saved=True)
    except InputError as error:
        raise InputError(
            f"With the features that it names spelt out, {text!r} is too much to save. {error}"
        ) from None
    return formula


def with_written(
    features: Sequence[Feature],
    written: Iterable[Written],
    schema: Schema,
    links: Links | None,
    operators: Mapping[str, Operator],
) -> list[Feature]:
    """These features and then the written ones, each of which may name those before it."""
    written, result = list(written), list(features)
    own = {call.operator.name: call.operator for f in features for call in calls(f.formula)}
    known = {name: each for name, each in own.items() if each.family != "fact"} | dict(operators)
    for name, text in written:
        formula = read_formula(text, schema, links, known, result)
        if twin := next((each for each in result if each.formula == formula), None):
            raise InputError(f"The formula {text!r} is there already, as {twin.name!r}.")
        taken = [*schema.names, *(each.name for each in result)]
        if name is None:
            reserved = [each.name for each in written if isinstance(each.name, str)]
            (name,) = unique_names([suggest_name(formula, schema.names)], [*taken, *reserved])
        check_name(name, taken)
        readability = math.prod(call.operator.interpretability for call in calls(formula))
        sentence = describe(formula, schema.names)
        result.append(Feature(name, formula, sentence, None, readability, "user", as_written=True))
    return result


def check_name(name: Any, taken: Collection[str]) -> None:
    """Refuse a name that is taken, in any case: most databases take Price and price for one."""
    if not (isinstance(name, str) and name.strip()):
        raise InputError(f"A feature's name must be some text, and {name!r} is not.")
    if clash := next((each for each in taken if each.casefold() == name.casefold()), None):
        raise InputError(f"A feature cannot be called {name!r}: the name {clash!r} is in use.")


def edited(
    plan: P, remove: Any, rename: Any, add: Any, restore: Any, operators: Iterable[Operator] | None
) -> P:
    gone, back = _names(remove), [plan.schema[name].name for name in _names(restore)]
    if not isinstance(rename, Mapping | None):
        raise InputError('rename takes a dictionary, such as {"old_name": "new_name"}.')
    written = list(listed(add))
    if not (gone or rename or written or back):
        return plan
    _check_known(plan, [*gone, *(rename or ())])
    if parts := [f.name for f in plan.features if f.name in gone and f.source == MODEL]:
        raise InputError(
            f"{parts[0]!r} is part of a readable model, whose other effects would be wrong without "
            "it. Fit the model again, and ignore or exclude the columns that you do not want."
        )
    if back and plan.is_model:
        raise InputError("A readable model reads only its terms, so no column can be restored.")
    if both := [name for name in gone if name in (rename or ())]:
        raise InputError(f"The feature {both[0]!r} cannot be both removed and renamed.")
    names = {f.name: (rename or {}).get(f.name, f.name) for f in plan.features}
    staying = {old: new for old, new in names.items() if old not in gone}
    if there := [name for name in back if name not in plan.dropped]:
        raise InputError(f"The plan does not drop {there[0]!r}, so it cannot be restored.")
    changed = _added(with_names(plan, staying), written, operators)
    # A column that was dropped in favour of a removed feature returns, unless it is unfit itself.
    unfit = {plan.training.time, *plan.training.withheld}
    no_longer_read = set(plan.inputs) - set(changed.inputs) - unfit
    dropped = tuple(name for name in plan.dropped if name not in {*back, *no_longer_read})
    changed = replace(changed, dropped=dropped)
    if plan.is_model:  # its predictions are as they were, and so its validation holds
        return replace(trimmed(changed, plan.status), summary=plan.summary)
    return trimmed(changed, "edited")


def with_names(plan: P, names: Mapping[str, str]) -> P:
    """Only the features that `names` has, in its order, each under its new name."""
    taken = [*plan.schema.names, *filter(None, [plan.target_name])]
    taken += [new for old, new in names.items() if new == old]
    for old, new in names.items():
        if new != old:
            check_name(new, taken)
            taken.append(new)
    by_name = {feature.name: feature for feature in plan.features}

    def rekeyed(mapping: Mapping[str, Any]) -> dict[str, Any]:
        staying = (name for name in mapping if name in names or name not in by_name)
        return {names.get(name, name): mapping[name] for name in staying}

    training = plan.training
    return replace(
        plan,
        features=tuple(replace(by_name[old], name=new) for old, new in names.items()),
        encodings=rekeyed(plan.encodings),
        training=replace(training, histograms=rekeyed(training.histograms)),
    )


def trimmed(plan: P, status: Status) -> P:
    """Give the plan a new status, and remove its old figures and whatever no feature needs."""
    formulas = [feature.formula for feature in plan.features]
    needed = {call for formula in formulas for call in calls(formula)}
    plan = replace(
        plan,
        status=status,
        summary={},
        states={call: state for call, state in plan.states.items() if call in needed},
        links=plan.links and plan.links.needed_by(windows_in(formulas)),
    )
    read = {*plan.inputs, plan.links and plan.links.time and plan.links.time.name}
    unread = {spec.name for spec in plan.schema if spec.in_index} - read
    return replace(
        plan,
        schema=Schema(tuple(spec for spec in plan.schema if spec.name not in unread)),
        encodings={name: each for name, each in plan.encodings.items() if name not in unread},
        extents={name: each for name, each in plan.extents.items() if name not in unread},
    )


def _names(given: Any) -> list[str]:
    return [given] if isinstance(given, str) else list(given or ())


def _check_known(plan: PlanValue, names: Iterable[Any]) -> None:
    known = [feature.name for feature in plan.features]
    for name in names:
        if name not in known:
            hint = did_you_mean(str(name), known) or f" It has: {', '.join(known) or 'none'}."
            raise InputError(f"The plan has no feature {name!r}.{hint}")


def _added(plan: P, given: list[Any], operators: Iterable[Operator] | None) -> P:
    if not all(isinstance(each, Written) for each in given):
        raise InputError("To join two plans, fit them on rows: Formulas([one, other]).fit(X, y).")
    features = with_written(plan.features, given, plan.schema, plan.links, with_own(operators))
    new = features[len(plan.features) :]
    for feature in new:
        check_name(feature.name, [plan.target_name or ""])
        _check_needs_no_rows(feature, plan)
    encodings = {**plan.encodings, **{each.name: Encoding(_usual(each, plan)) for each in new}}
    return replace(plan, features=tuple(features), encodings=encodings)


def _usual(feature: Feature, plan: PlanValue) -> float:
    """What a blank becomes, with no rows to learn from: the value for the usual row."""
    windows = windows_in([feature.formula])
    row = {each.name: np.array([STATISTICS[each.statistic].empty]) for each in windows}
    for name in inputs(feature.formula):
        encoding, extent = plan.encodings.get(name, Encoding(np.nan)), plan.extents.get(name)
        if name in row:
            continue
        if not plan.schema[name].numeric:
            row[name] = np.array([next(iter(encoding.levels or ()), "")], dtype=object)
        elif isinstance(extent, Range) and extent.excludes(np.array(encoding.fill)):
            row[name] = np.array([(extent.low + extent.high) / 2])  # its fill marks the blanks
        else:
            row[name] = np.array([encoding.fill])
    value = float(evaluate(feature.formula, row, plan.states)[0])
    if math.isnan(value) and plan.output == "numeric":
        raise InputError(
            f"What a blank in {feature.formula} becomes must be learnt from rows, so add it in a "
            f"refit: Formulas([plan, {str(feature.formula)!r}]).fit(X, y), or "
            "`featwright refit --add`."
        )
    return 0.0 if math.isnan(value) else value


def _check_needs_no_rows(feature: Feature, plan: PlanValue) -> None:
    formula = feature.formula
    learns = any(call.operator.fit and call not in plan.states for call in calls(formula))
    if learns or is_text(formula, with_windows(plan.schema, [formula], plan.links)):
        raise InputError(
            f"{formula} must be learnt from rows, so add it in a refit: "
            f"Formulas([plan, {str(formula)!r}]).fit(X, y), or `featwright refit --add`."
        )
