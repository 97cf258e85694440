"""The schema: each column of a table, with its kind and how its cells are read."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from featwright.data.column_spec import ColumnSpec
from featwright.data.kind_guessing import infer_column
from featwright.data.limits import check_width
from featwright.data.names import find_name
from featwright.data.provenance import origins_of
from featwright.errors import InputError, did_you_mean
from featwright.kinds import Kind, Values


@dataclass(frozen=True)
class Schema:
    """The columns of a table as they were at fit. Later rows are read against it.

    >>> schema = Schema.infer(pd.DataFrame({"engine": ["1248 CC", "998 CC", None]}))
    >>> schema["engine"].unit, schema.values(pd.DataFrame({"Engine ": ["1498 CC"]}))
    ('CC', {'engine': array([1498.])})
    """

    specs: tuple[ColumnSpec, ...]

    @classmethod
    def infer(cls, frame: pd.DataFrame, kinds: Mapping[str, str] | None = None) -> "Schema":
        """Guess the kind of each column, but for those in `kinds`."""
        names, known = list(frame.columns), origins_of(frame)
        chosen = {find_name(name, names): _kind(name, kind) for name, kind in (kinds or {}).items()}
        return cls(tuple(infer_column(frame[n], known.get(n), chosen.get(n)) for n in names))

    @cached_property
    def _by_name(self) -> dict[str, ColumnSpec]:
        return {spec.name: spec for spec in self.specs}

    @property
    def names(self) -> list[str]:
        return list(self._by_name)

    @property
    def given(self) -> list[str]:
        """The names of the table's own columns: no part of a cell, and no level of the index."""
        return [spec.name for spec in self.specs if not (spec.source or spec.in_index)]

    @property
    def kinds(self) -> dict[str, Kind]:
        return {spec.name: spec.kind for spec in self.specs}

    def __getitem__(self, name: str) -> ColumnSpec:
        return self._by_name.get(name) or self._by_name[find_name(name, self.names)]

    def __contains__(self, name: object) -> bool:
        return name in self._by_name

    def __iter__(self) -> Iterator[ColumnSpec]:
        return iter(self.specs)

    def values(self, frame: pd.DataFrame, names: Iterable[str] | None = None) -> dict[str, Values]:
        """The named columns (all by default) as arrays. No other column need be present."""
        return {spec.name: spec.values(column) for spec, column in self._pairs(frame, names)}

    def typed(self, frame: pd.DataFrame, names: Iterable[str] | None = None) -> pd.DataFrame:
        """The named columns as float64, datetime64 or text; those set aside pass through."""
        columns = {spec.name: spec.typed(column) for spec, column in self._pairs(frame, names)}
        typed = pd.DataFrame(columns, index=pd.RangeIndex(len(frame)))
        typed.index = frame.index
        return typed

    def locate(self, name: str, present: Iterable[Any]) -> Any:
        """What a later table calls a column. It is never the exact name of another column."""
        name = self._by_name[name].cells_from if name in self._by_name else name
        if name in present:
            return name
        return find_name(name, list(present), taken=self._by_name)

    def present(self, names: Iterable[str], columns: Iterable[Any]) -> list[str]:
        """Those of `names` that a table with these columns has."""
        found = []
        for name in names:
            with suppress(InputError):
                self.locate(name, columns)
                found.append(name)
        return found

    def to_json(self) -> dict[str, Any]:
        return {"columns": [spec.to_json() for spec in self.specs]}

    @classmethod
    def from_json(cls, data: Any) -> "Schema":
        if not isinstance(data, dict) or not isinstance(data.get("columns"), list):
            raise InputError("The description of the columns is damaged: it has no list of them.")
        check_width(len(data["columns"]))
        schema = cls(tuple(map(ColumnSpec.from_json, data["columns"])))
        if len(schema.names) < len(schema.specs):
            raise InputError("The description of the columns is damaged: a name is repeated.")
        if any(spec.cells_from not in schema for spec in schema):
            raise InputError("The description of the columns is damaged: see its field 'source'.")
        return schema

    def _pairs(
        self, frame: pd.DataFrame, names: Iterable[str] | None
    ) -> Iterator[tuple[ColumnSpec, pd.Series]]:
        origins = origins_of(frame)
        for spec in self.specs if names is None else (self[name] for name in names):
            name = self.locate(spec.name, frame.columns)
            origin = origins.get(name)
            yield spec, origin.checked(frame[name], spec) if origin else frame[name]


def _kind(name: str, kind: str) -> Kind:
    if kind not in list(Kind):
        raise InputError(
            f"Column {name!r} was given the unknown kind {kind!r}."
            f"{did_you_mean(str(kind), map(str, Kind))} The kinds are: {', '.join(Kind)}."
        )
    return Kind(kind)
