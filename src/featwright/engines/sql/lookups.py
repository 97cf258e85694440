"""A fitted lookup as one expression. Unlike a join, that keeps the rows in their order."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

from featwright.engines.sql.spelling import Speller
from featwright.formulas import LARGEST, Lookup, SqlInput, sql_number

_FAN_OUT = 24
# A grid of every combination of keys may have this many places for each entry.
_SPARSEST = 4
# Up to this many levels, to compare a text with each is faster than to hash it.
_FEW = 64


def lookup_sql(lookup: Lookup, keys: Sequence[SqlInput], speller: Speller) -> str:
    default = _result(lookup.default)
    entries = {row: _result(value) for row, value in lookup.entries.items()}
    telling = {row: value for row, value in entries.items() if value != default}
    levels = [_blank_last(cells) for cells in zip(*telling, strict=True)]
    is_dense = math.prod(map(len, levels)) <= _SPARSEST * len(telling)
    is_faster = len(levels) > 1 or bool(levels and keys[0].is_text)
    if not (speller.dialect.item and is_faster and is_dense) or "NULL" in telling.values():
        return _Cases(speller, default).by_keys(telling, keys)
    values = ", ".join(telling.get(row, default) for row in product(*levels))
    place = _place_in_grid(levels, keys, speller)
    found = speller.dialect.item.format(values=values, x=place)
    return f"COALESCE({found}, {default})"


def _blank_last(cells: Sequence[Any]) -> list[Any]:
    return sorted(dict.fromkeys(cells), key=lambda level: level is None)


def _place_in_grid(levels: Sequence[list[Any]], keys: Sequence[SqlInput], speller: Speller) -> str:
    """Null for an unknown key. One search for each key is much faster than CASEs within CASEs."""
    terms = ["1"]
    for position, key in enumerate(keys):
        stride = math.prod(map(len, levels[position + 1 :]))
        terms.append(f"{stride} * {_place_among(levels[position], key, speller)}")
    return " + ".join(terms)


def _place_among(levels: list[Any], key: SqlInput, speller: Speller) -> str:
    """Counted from 0."""
    known = [level for level in levels if level is not None]
    if not (key.is_text and known):
        places = {(level,): str(place) for place, level in enumerate(levels)}
        return _Cases(speller, "NULL").by_keys(places, [key])
    search = speller.dialect.place if len(known) <= _FEW else speller.dialect.hashed_place
    place = search.format(x=key, levels=", ".join(map(speller.literal, known)))
    if None in levels:
        return f"CASE WHEN {key} IS NULL THEN {len(known)} ELSE {place} END"
    return place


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
