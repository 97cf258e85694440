"""The registry of built-in operators, and the choice among them that `operators=` makes.

To add an operator, add one `Operator` record to `OPERATORS` in the module for its kind of input.
Parsing, naming, SQL and exported Python all follow from the record.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import TypeAlias

from featwright.errors import InputError, did_you_mean
from featwright.formulas.operator import Operator
from featwright.formulas.operators import (
    arithmetic,
    categories,
    dates,
    effects,
    facts,
    logic,
    places,
    text,
)
from featwright.formulas.tree import Call, Constant, Formula

_MODULES = (arithmetic, logic, categories, dates, places, facts, text, effects)
OPERATORS: Mapping[str, Operator] = MappingProxyType(
    {operator.name: operator for module in _MODULES for operator in module.OPERATORS}
)


def call(operator: str | Operator, *args: Formula | float | str) -> Call:
    """Apply an operator; plain numbers and text become constants."""
    record = OPERATORS[operator] if isinstance(operator, str) else operator
    parts = (Constant(arg) if isinstance(arg, int | float | str) else arg for arg in args)
    return Call(record, tuple(parts))


def with_own(operators: Iterable[str | Operator] | None) -> dict[str, Operator]:
    """Return the built-in operators and the user's own, by name."""
    known = dict(OPERATORS)
    for operator in operators or ():
        if isinstance(operator, Operator):
            if operator.name in OPERATORS and operator.family == "custom":
                raise InputError(f"{operator.name!r} is built in: give yours another name.")
            known.setdefault(operator.name, operator)
    return known


@dataclass(frozen=True)
class Banned:
    """An item of `operators=` that takes some away from the rest, as --ban does."""

    choice: str | Operator


Choice: TypeAlias = str | Operator | Banned


def choose(choices: Sequence[Choice]) -> dict[str, Operator]:
    """Find the operators that `operators=` allows, by names, signs, families, "all" or records."""
    known = with_own(each for each in choices if not isinstance(each, Banned))
    allowed = {name for each in choices if not isinstance(each, Banned) for name in _names(each)}
    banned = {name for each in choices if isinstance(each, Banned) for name in _names(each.choice)}
    return {name: operator for name, operator in known.items() if name in allowed - banned}


def asked_for(choices: Sequence[Choice]) -> dict[str, frozenset[str]]:
    """Map each operator or family that the choices single out to its allowed operators.

    >>> asked_for(["all", "/", "target", Banned("class_rate")])
    {'/': frozenset({'divide'}), 'target': frozenset({'target_mean'})}
    """
    allowed = frozenset(choose(choices))
    named = [each for each in choices if not isinstance(each, Banned) and each != "all"]
    asked = {getattr(each, "name", str(each)): allowed & set(_names(each)) for each in named}
    return {label: names for label, names in asked.items() if names}


def _names(choice: str | Operator) -> list[str]:
    if isinstance(choice, Operator):
        return [choice.name]
    searched = [each for each in OPERATORS.values() if each.family != effects.FAMILY]
    names = [o.name for o in searched if choice in (o.name, o.symbol, o.family, "all")]
    if not names or not choice:
        families = sorted({operator.family for operator in searched})
        hint = did_you_mean(str(choice), [operator.name for operator in searched])
        raise InputError(
            f"There is no operator {choice!r}.{hint} "
            f"Families are allowed too: {', '.join(families)}."
        )
    # The table decides which of the two forms a holiday takes, so one name stands for both.
    return [*names, "is_local_holiday"] if choice == "is_holiday" else names
