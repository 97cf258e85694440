"""A fitted lookup as a CASE expression. Unlike a join, that keeps the rows in their order."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from featwright.formulas import LARGEST, Lookup, SqlInput, sql_number
from featwright.plan.sql.spelling import Speller

_FAN_OUT = 24


def lookup_sql(lookup: Lookup, keys: Sequence[SqlInput], speller: Speller) -> str:
    default = _result(lookup.default)
    entries = {row: _result(value) for row, value in lookup.entries.items()}
    telling = {row: value for row, value in entries.items() if value != default}
    return _Cases(speller, default).by_keys(telling, keys)


def _result(value: float) -> str:
    return sql_number(value) if abs(value) <= LARGEST else "NULL"


class _Cases:
    def __init__(self, speller: Speller, default: str) -> None:
        self.speller = speller
        self.default = default

    def by_keys(self, entries: Mapping[tuple[Any, ...], str], keys: Sequence[SqlInput]) -> str:
        """A CASE on the first key, whose results are CASEs on the next."""
        if not keys or not entries:
            return entries.get((), self.default)
        groups: dict[Any, dict[tuple[Any, ...], str]] = defaultdict(dict)
        for row, value in entries.items():
            groups[row[0]][row[1:]] = value
        results = {level: self.by_keys(group, keys[1:]) for level, group in groups.items()}
        blank = results.pop(None, None)
        known = self._search(keys[0], sorted(results.items()))
        return f"CASE WHEN {keys[0]} IS NULL THEN {blank} ELSE {known} END" if blank else known

    def _search(self, key: SqlInput, results: list[tuple[Any, str]]) -> str:
        """A tree of ranges, so that a row meets a few dozen comparisons however long the list."""
        literal = self.speller.literal
        if len(results) <= _FAN_OUT:
            whens = " ".join(f"WHEN {literal(level)} THEN {result}" for level, result in results)
            return f"CASE {key} {whens} ELSE {self.default} END" if results else self.default
        ordered = self.speller.dialect.byte_order.format(x=key) if key.is_text else key
        size = max(_FAN_OUT, math.ceil(len(results) / _FAN_OUT))
        parts = (results[start : start + size] for start in range(0, len(results), size))
        ranges = "".join(
            f"\n      WHEN {ordered} <= {literal(part[-1][0])} THEN {self._search(key, part)}"
            for part in parts
        )
        return f"CASE{ranges} ELSE {self.default} END"
