"""What an operator's SQL is written from."""

import math
from collections.abc import Mapping
from typing import Protocol, Self


class TextSteps(Protocol):
    """Helper columns, for work on text that one expression would repeat or that dialects differ on.

    Each gives the name of its column, which an operator's SQL may then use like an input.
    """

    def step(self, duckdb_sql: str) -> "SqlInput": ...

    def translated(self, text: str, old: str, new: str) -> "SqlInput":
        """Each character of `old` becomes that of `new`, or goes where `new` has ended."""

    def distinct_words(self, text: str) -> "SqlInput":
        """How many different parts its spaces divide it into."""

    def weight_of_terms(self, text: str, weights: Mapping[str, float]) -> "SqlInput":
        """The total weight of those terms that occur in it."""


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
        """
        >>> print(SqlInput.of("it's"), SqlInput.of(-0.1))
        'it''s' (-0.1e0)
        """
        if isinstance(value, str):
            return cls("'" + value.replace("'", "''") + "'", True, value)
        return cls(f"({sql_number(value)})" if value < 0 else sql_number(value), False, value)

    def among(self, steps: TextSteps) -> Self:
        self.steps = steps
        return self


def sql_number(value: float) -> str:
    """With an exponent, since 0.1 alone is a decimal and 100000 * 100000 overflows an integer."""
    if not math.isfinite(value):
        return "NULL"
    text = repr(float(value)).removesuffix(".0")
    return text if "e" in text else f"{text}e0"
