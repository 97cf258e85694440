"""Formulas that a user gives: as text, by name, or as the features of a plan."""

import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from featwright.errors import InputError
from featwright.formulas import (
    Call,
    Column,
    Formula,
    Operator,
    Window,
    calls,
    describe,
    inputs,
    kind_of,
    parse,
    suggest_name,
    unique_names,
)
from featwright.formulas.local_time import in_local_time
from featwright.plan.feature import Feature
from featwright.plan.value import PlanValue
from featwright.relations import Links
from featwright.relations.checking import with_windows
from featwright.tables import Schema

_One: TypeAlias = str | Mapping[str, str] | PlanValue
Given: TypeAlias = _One | Sequence[_One]

_NAMED = re.compile(r"\s*([^\W\d]\w*)\s*=(?!=)\s*(.*)", re.DOTALL)


class Written(NamedTuple):
    name: str | None
    text: str


def listed(given: Any) -> Iterator[Written | PlanValue]:
    """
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


def read_formula(
    text: str,
    schema: Schema,
    links: Links | None,
    operators: Mapping[str, Operator],
    features: Iterable[Feature] = (),
) -> Formula:
    """It may name the columns, and these features. A date's parts are those in its own zone."""
    names = {each.name: each.formula for each in features} | {n: Column(n) for n in schema.names}
    # A frame made from an array numbers its columns, and those answer to the array's names too.
    by_position: dict[str, Formula] = {f"x{n}": Column(n) for n in schema.names if n.isdecimal()}
    formula = parse(text, operators, by_position | names)
    kind_of(formula, with_windows(schema, [formula], links).kinds)
    if not isinstance(formula, Call | Window) or not inputs(formula):
        raise InputError(f"The formula {text!r} must apply an operator to at least one column.")
    return in_local_time(formula, {spec.name: spec.zone for spec in schema if spec.zone})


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
        result.append(Feature(name, formula, sentence, None, readability, "user"))
    return result


def check_name(name: Any, taken: Collection[str]) -> None:
    """Most databases take Price and price for one name."""
    if not (isinstance(name, str) and name.strip()):
        raise InputError(f"A feature's name must be some text, and {name!r} is not.")
    if clash := next((each for each in taken if each.casefold() == name.casefold()), None):
        raise InputError(f"A feature cannot be called {name!r}: the name {clash!r} is in use.")
