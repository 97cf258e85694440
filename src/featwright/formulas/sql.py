"""What an operator's SQL is written from."""

import math
from typing import Self


class SqlInput(str):
    """One input, as SQL in DuckDB's dialect that is safe to repeat and needs no brackets.

    Attributes:
        is_text: Whether its values are text. A category of integer codes is not.
        value: What a constant holds.
    """

    is_text: bool
    value: float | str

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


def sql_number(value: float) -> str:
    """With an exponent, since 0.1 alone is a decimal and 100000 * 100000 overflows an integer."""
    if not math.isfinite(value):
        return "NULL"
    text = repr(float(value)).removesuffix(".0")
    return text if "e" in text else f"{text}e0"
