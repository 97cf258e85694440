"""The `Operator` record, and the types that its inputs and its SQL are written in."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Literal, Protocol, Self, TypeAlias

from featwright.errors import InputError
from featwright.kinds import Kind
from featwright.pickling import Public

# "same": the inputs share one unit and the result has it. "first": the unit of the first input.
# "power": the first input's unit raised to `Operator.exponent`, or else to the second input.
# "none": a pure number. The rest name the result's unit outright.
UnitRule: TypeAlias = Literal[
    "same", "first", "product", "quotient", "power", "none", "unknown", "day", "kilometre", "degree"
]


class Slot(StrEnum):
    """What one input of an operator accepts."""

    NUMBER = "number"
    CONDITION = "boolean"
    KEY = "category"
    DATE = "date"
    TEXT = "text"
    ANY = "any"
    CONSTANT = "constant"  # a number written into the formula
    LITERAL = "literal"  # a number or quoted text written into the formula

    @property
    def is_constant(self) -> bool:
        return self in (Slot.CONSTANT, Slot.LITERAL)

    def accepts(self, kind: Kind) -> bool:
        return self is Slot.ANY or kind is Kind.EMPTY or kind in _ACCEPTED.get(self, ())


_ACCEPTED = {
    Slot.NUMBER: (Kind.NUMBER, Kind.BOOLEAN, Kind.CONSTANT),
    Slot.CONDITION: (Kind.BOOLEAN,),
    Slot.KEY: (Kind.CATEGORY, Kind.BOOLEAN, Kind.NUMBER, Kind.ID, Kind.TEXT, Kind.CONSTANT),
    Slot.DATE: (Kind.DATE,),
    Slot.TEXT: (Kind.CATEGORY, Kind.TEXT, Kind.ID),
}


@dataclass(frozen=True, eq=False, repr=False)
class Operator(Public):
    """One way to make a feature. Two operators of one name are the same operator.

    Examples:
        >>> import numpy as np
        >>> Operator("hypot", np.hypot, inputs=("number", "number"), sql="SQRT({0}*{0} + {1}*{1})")
        Operator('hypot')

    Args:
        name: How a formula calls it.
        function: From one NumPy array for each input (a scalar for a constant) to one array, each
            row's value from that row alone. Text is an object array with None for a blank, and all
            else is floats with NaN. Whatever it returns that is infinite becomes a blank.
        inputs: What each input accepts: "number", "boolean", "category", "date" (seconds since
            1970), "text" or "any". A "constant" (a number) or a "literal" (a number or text) is
            written in the formula.
        output: The kind of the result: "number", "boolean", "date", or "category" for text.
        repeats: How many more times the last input may be given.
        fit: Learns from the training rows. It takes the inputs and returns any JSON value, or a
            `featwright.formulas.Lookup` with a number for each value of the "category" inputs.
            `function` then receives that first.
        uses_target: `fit` also takes `target=`, and the result is cross-fitted on training rows.
        sql: An expression in DuckDB's dialect with `{0}`, `{1}` ... for the inputs and `{lookup}`
            for a fitted `Lookup`, or a function that returns one from the inputs' SQL, after any
            fitted state. Guard against what a database refuses, as in `{0} / NULLIF({1}, 0)`.
        wording: A phrase for people, with `{0}`, `{1}` ... and `{rest}` for a repeated last input.
        label: The same, for a feature's name, or a function from the inputs' labels to it.
        unit: How the result's unit follows from the inputs'.
        exponent: For the unit rule "power".
        interpretability: From 0 to 1, how easily a reader follows it.
        concept: Its class in the ontology.
        family: Its group in `operators=`.
        commutative: The order of its inputs does not matter.
        symbol: Its sign, where it is written between or before its inputs.
        grows: Its `Lookup` grows in step with the training rows, as a count does.
    """

    name: str
    function: Callable[..., Any]
    inputs: tuple[Slot, ...] = (Slot.NUMBER,)
    output: Kind = Kind.NUMBER
    repeats: int = 0
    fit: Callable[..., Any] | None = None
    uses_target: bool = False
    sql: str | Callable[..., str] | None = None
    wording: str = ""
    label: str | Callable[..., str] = ""
    unit: UnitRule = "unknown"
    exponent: float | None = None
    interpretability: float = 0.7
    concept: str = "Function"
    family: str = "custom"
    commutative: bool = False
    symbol: str = ""
    grows: bool = False

    def __post_init__(self) -> None:
        if not self.name.isidentifier():
            raise InputError(f"An operator's name must be one word, and {self.name!r} is not.")
        if not 0 <= self.interpretability <= 1:
            raise InputError(f"The interpretability of {self.name!r} must be from 0 to 1.")
        try:
            object.__setattr__(self, "inputs", tuple(Slot(slot) for slot in self.inputs))
            object.__setattr__(self, "output", Kind(self.output))
        except ValueError as error:
            raise InputError(
                f"Operator {self.name!r}: {error}. Its inputs are a tuple of: {', '.join(Slot)}."
            ) from error

    def slots(self, count: int) -> tuple[Slot, ...]:
        """List what each of `count` inputs accepts."""
        return self.inputs + self.inputs[-1:] * (count - len(self.inputs))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"inputs": tuple(map(str, self.inputs)), "output": str(self.output)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Operator) and other.name == self.name

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f"Operator({self.name!r})"


class TextSteps(Protocol):
    """Adds helper columns to a query, for work on text that is long or that dialects differ on.

    Each method gives the name of its column, which an operator's SQL may use like an input.
    """

    def step(self, duckdb_sql: str) -> "SqlInput": ...

    def translated(self, text: str, old: str, new: str) -> "SqlInput":
        """Replace each character of `old` by that of `new`, or remove it where `new` has ended."""

    def distinct_words(self, text: str) -> "SqlInput":
        """Count the different parts that spaces divide a text into."""

    def weight_of_terms(self, text: str, weights: Mapping[str, float]) -> "SqlInput":
        """Add up the weights of the terms that occur in a text."""


class SqlInput(str):
    """One input, as SQL in DuckDB's dialect that is safe to repeat and needs no brackets.

    Attributes:
        is_text: Whether its values are text. A category of integer codes is not.
        value: What a constant holds.
        steps: Those of the query that it is part of.
    """

    is_text: bool
    value: float | str
    steps: TextSteps

    def __new__(cls, sql: str, is_text: bool, value: float | str = math.nan) -> Self:
        self = super().__new__(cls, sql)
        self.is_text, self.value = is_text, value
        return self

    @classmethod
    def of(cls, value: float | str) -> Self:
        """Write a constant.

        >>> print(SqlInput.of("it's"), SqlInput.of(-0.1))
        'it''s' (-0.1e0)
        """
        if isinstance(value, str):
            return cls("'" + value.replace("'", "''") + "'", True, value)
        return cls(f"({sql_number(value)})" if value < 0 else sql_number(value), False, value)

    def with_steps(self, steps: TextSteps) -> Self:
        self.steps = steps
        return self


def sql_number(value: float) -> str:
    """Write a float with an exponent. Without one, 0.1 is a decimal and integers can overflow."""
    if not math.isfinite(value):
        return "NULL"
    text = repr(float(value)).removesuffix(".0")
    return text if "e" in text else f"{text}e0"
