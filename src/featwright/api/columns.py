"""The columns of one fit: the table's own, the dates in its index, and the parts of its places."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from featwright.data import Schema
from featwright.data.frames import holds_dates, index_levels, with_index
from featwright.data.names import fold, names_a_date
from featwright.data.places import with_places
from featwright.errors import warn_caller

_MAX_WARNINGS = 5


def with_dates_of_index(frame: pd.DataFrame, X: Any, time: Any) -> tuple[pd.DataFrame, list[str]]:
    """With the levels of the index that hold dates or that `time` names, and those names."""
    taken = set(map(fold, frame.columns))
    names = [
        name
        for name, level in index_levels(X).items()
        if fold(name) not in taken
        and (holds_dates(level) or fold(name) == fold(time) or _spells_dates(name, level))
    ]
    return (with_index(frame, X)[[*frame.columns, *names]] if names else frame), names


def _spells_dates(name: str, level: pd.Index) -> bool:
    if not names_a_date(name):
        return False
    return Schema.infer(pd.DataFrame({name: level[:1000]}))[name].form == "date"


def infer_schema(
    frame: pd.DataFrame,
    hints: Mapping[Any, Mapping[str, str]],
    indexed: Iterable[str],
    hidden: Iterable[str] = (),
) -> Schema:
    """No output holds the columns that came from the index, or those that are `hidden`."""
    kinds = {str(name): hint["kind"] for name, hint in hints.items() if "kind" in hint}
    unseen = dict.fromkeys(indexed, "the index") | dict.fromkeys(hidden, "ignored")
    schema = Schema.infer(frame, kinds)
    schema = with_places(schema, frame, [*unseen, *(schema[name].name for name in kinds)])
    doubts = [f"In column {spec.name!r}, {spec.doubt}." for spec in schema if spec.doubt]
    for doubt in doubts[:_MAX_WARNINGS]:
        warn_caller(doubt)
    if more := [spec.name for spec in schema if spec.doubt][_MAX_WARNINGS:]:
        warn_caller(f"The reading of these columns is in doubt too: {', '.join(map(repr, more))}.")
    return Schema(
        tuple(
            replace(spec, in_index=True, note="; ".join(filter(None, [spec.note, why])))
            if (why := unseen.get(spec.name))
            else spec
            for spec in schema
        )
    )


def with_parts(schema: Schema, names: Iterable[Any]) -> frozenset[str]:
    """These columns by their exact names, and any that are read from their cells."""
    exact = {schema[str(name)].name for name in names}
    return frozenset(spec.name for spec in schema if exact & {spec.name, spec.source})
