"""Formulas as expression trees: their nodes, their text, and questions about their shape."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TypeAlias

from featwright.errors import InputError, did_you_mean
from featwright.formulas.operator import Operator, Slot
from featwright.kinds import Kind

KEYWORDS = frozenset({"and", "or", "not"})
PRECEDENCE = {
    "or": 1,
    "and": 2,
    "not": 3,
    **dict.fromkeys(("==", "!=", "<", "<=", ">", ">="), 4),
    **dict.fromkeys(("+", "-"), 5),
    **dict.fromkeys(("*", "/"), 6),
}
TIGHTEST = 7


@dataclass(frozen=True)
class Column:
    """A leaf that reads one column of the table."""

    name: str

    def __str__(self) -> str:
        return _quoted(self.name)


@lru_cache(maxsize=4096)
def _quoted(name: str) -> str:
    plain = all(c == "_" or c.isalnum() for c in name) and name.isidentifier()
    return name if plain and name not in KEYWORDS else "`" + name.replace("`", "``") + "`"


@dataclass(frozen=True)
class Constant:
    """A number or a text that is written into a formula."""

    value: float | str

    def __post_init__(self) -> None:
        if not isinstance(self.value, str):
            object.__setattr__(self, "value", float(self.value) + 0.0)  # no int, and no -0

    def __str__(self) -> str:
        if isinstance(self.value, str):
            return json.dumps(self.value, ensure_ascii=False)
        return repr(self.value).removesuffix(".0")


@dataclass(frozen=True, eq=False, repr=False)
class Call:
    """An operator applied to its inputs. Calls with the same text are equal."""

    operator: Operator
    args: tuple["Formula", ...]

    @cached_property
    def text(self) -> str:
        symbol = self.operator.symbol
        if not symbol:
            return f"{self.operator.name}({', '.join(map(str, self.args))})"
        level = PRECEDENCE[symbol]
        if len(self.args) == 1:
            return f"{symbol} {_bracketed(self.args[0], level)}"
        left, right = self.args
        return f"{_bracketed(left, level)} {symbol} {_bracketed(right, level + 1)}"

    @cached_property
    def below(self) -> tuple["Formula", ...]:
        """Every part but itself. A search asks this of each candidate many times."""
        return tuple(part for arg in self.args for part in walk(arg))

    @property
    def keys(self) -> list["Formula"]:
        """The inputs that a fitted `Lookup` is indexed by: those taken as categories."""
        if Slot.KEY not in self.operator.inputs:
            return []
        slots = self.operator.slots(len(self.args))
        return [arg for arg, slot in zip(self.args, slots, strict=True) if slot is Slot.KEY]

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"Call({self.text!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Call) and other.text == self.text

    def __hash__(self) -> int:
        return hash(self.text)


Formula: TypeAlias = Column | Constant | Call


def precedence(formula: Formula) -> int:
    if isinstance(formula, Call) and formula.operator.symbol:
        return PRECEDENCE[formula.operator.symbol]
    return TIGHTEST


def _bracketed(formula: Formula, level: int) -> str:
    return f"({formula})" if precedence(formula) < level else str(formula)


def walk(formula: Formula) -> tuple[Formula, ...]:
    """List every part of a formula, with inputs before the call that takes them."""
    return (*formula.below, formula) if isinstance(formula, Call) else (formula,)


def is_arithmetic(formula: Formula) -> bool:
    """Whether it only computes with each row's own numbers."""
    return all(call.operator.family in ("arithmetic", "across", "unary") for call in calls(formula))


def is_call_to(formula: Formula, *operators: str) -> bool:
    return isinstance(formula, Call) and formula.operator.name in operators


def calls(formula: Formula) -> list[Call]:
    return [part for part in walk(formula) if isinstance(part, Call)]


def operator_names(formulas: Iterable[Formula]) -> set[str]:
    return {call.operator.name for formula in formulas for call in calls(formula)}


def inputs(formula: Formula) -> list[str]:
    """List the columns that a formula reads, each once, in order of appearance."""
    return list(dict.fromkeys(part.name for part in walk(formula) if isinstance(part, Column)))


def abbreviated(formula: Formula, names: Mapping[Formula, str]) -> Formula:
    """Replace each inner part that has a name by a column of that name, for naming and wording."""
    if not isinstance(formula, Call):
        return formula
    args = (Column(names[arg]) if arg in names else abbreviated(arg, names) for arg in formula.args)
    return Call(formula.operator, tuple(args))


def depth(formula: Formula) -> int:
    return 1 + max(map(depth, formula.args)) if isinstance(formula, Call) else 0


def size(formula: Formula) -> int:
    """Count a formula's columns, constants and operators."""
    return len(formula.below) + 1 if isinstance(formula, Call) else 1


def uses_target(formula: Formula) -> bool:
    return any(call.operator.uses_target for call in calls(formula))


def kind_of(formula: Formula, kinds: Mapping[str, Kind]) -> Kind:
    """Find the kind of a formula's values. An absent column or a wrong kind is an error."""
    match formula:
        case Constant(value):
            return Kind.CATEGORY if isinstance(value, str) else Kind.NUMBER
        case Column(name):
            if name not in kinds:
                raise InputError(f"There is no column {name!r}.{did_you_mean(name, kinds)}")
            return kinds[name]
    for arg, slot in zip(formula.args, formula.operator.slots(len(formula.args)), strict=True):
        if not _fits(arg, slot, kinds):
            raise InputError(
                f"In {formula}, {formula.operator.name} needs a {slot} "
                f"where it has {arg}, which is a {kind_of(arg, kinds)}."
            )
    return formula.operator.output


def _fits(arg: Formula, slot: Slot, kinds: Mapping[str, Kind]) -> bool:
    if not slot.is_constant:
        return slot.accepts(kind_of(arg, kinds))
    return isinstance(arg, Constant) and (slot is Slot.LITERAL or not isinstance(arg.value, str))
