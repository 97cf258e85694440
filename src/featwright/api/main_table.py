"""The main table of a task: which of its columns count, and how each is read."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from typing import Any, Generic, TypeVar

import numpy as np
import pandas as pd

from featwright.api.settings import TaskSettings, as_list
from featwright.data import Schema, as_frame
from featwright.data.frames import holds_dates, index_levels, with_index
from featwright.data.names import find_name, fold, names_a_date
from featwright.data.notation_guessing import are_months
from featwright.data.places import with_places
from featwright.data.sources import FrameSource
from featwright.errors import InputError, warn_caller
from featwright.kinds import Kind, Values
from featwright.plan.anonymity import without_rare_cells
from featwright.plan.value import PlanValue

S = TypeVar("S", bound=TaskSettings)

_MAX_DOUBTS = 5
# A number this large spells a date, as 20240131 and Unix times do.
_LEAST_DATE = 19_000_000


class MainTable(Generic[S]):
    """X in memory, read as the settings say, or as a plan does if there is one.

    Attributes:
        settings: With a name for each column that was given by its position.
        names: All of X's columns.
        table: X, with the levels of its index that matter as columns.
    """

    def __init__(self, settings: S, X: Any, plan: PlanValue | None) -> None:
        frame = as_frame(X)
        self.names: list[str] = list(frame.columns)
        self.is_array, self.plan = not hasattr(X, "columns"), plan
        self.settings = settings.renamed(self._named_by_position) if self.is_array else settings
        self.table = (
            with_index(frame, X) if plan else _with_dated_index(frame, X, self.settings.time)
        )
        self._columns: dict[str, Values] = {}

    def _named_by_position(self, column: Any) -> Any:
        is_position = isinstance(column, Integral) and 0 <= int(column) < len(self.names)
        return self.names[column] if is_position else column

    @cached_property
    def ignored(self) -> list[str]:
        """The columns that neither the features nor the model may see, the protected ones too."""
        given = map(self._column, as_list(self.settings.ignore))
        names = list(dict.fromkeys([*given, *self.protected]))
        if len(names) == len(self.table.columns):
            setting = "ignore, with protected," if self.protected else "ignore"
            raise InputError(f"{setting} names every column, so nothing is left to search.")
        return names

    @cached_property
    def protected(self) -> list[str]:
        """The ignored columns that nothing may reconstruct either."""
        return list(dict.fromkeys(map(self._column, as_list(self.settings.protected))))

    @cached_property
    def hidden(self) -> list[str]:
        """The ignored columns that stay out of sight, as the time or as a key to other rows."""
        settings = self.settings
        needed = [name for each in settings.past.entities for name in each] if settings.past else []
        for related in as_list(settings.related):
            needed += (theirs for theirs, _ in related.keys if related.parent is None)
        if settings.time is not None:
            needed.append(settings.time)
        return [name for name in self.ignored if fold(name) in map(fold, needed)]

    @cached_property
    def outcomes(self) -> list[str]:
        """The columns that, like the target, are known only afterwards."""
        past = self.settings.past
        return list(map(self._column, past.outcome_names)) if past else []

    @cached_property
    def source(self) -> FrameSource:
        """The main table, without the ignored columns that nothing needs."""
        gone = set(self.ignored).difference(self.hidden, self.outcomes)
        return FrameSource(self.table.drop(columns=list(gone)))

    def without_ignored(self, names: Iterable[Any]) -> list[Any]:
        """Leave out the ignored columns, which other settings may still name."""
        gone = {fold(name) for name in self.ignored if name not in self.hidden}
        return [name for name in names if fold(name) not in gone]

    @cached_property
    def hints(self) -> dict[str, Mapping[str, str]]:
        """What the user says of the columns that the schema has."""
        given = self.settings.columns or {}
        return {str(n): given[n] for n in self.without_ignored(given) if n not in self.outcomes}

    @cached_property
    def schema(self) -> Schema:
        if self.plan:
            return self.plan.schema
        indexed = [name for name in self.table.columns if name not in self.names]
        unseen = dict.fromkeys(indexed, "the index") | dict.fromkeys(self.hidden, "ignored")
        frame, hints = self.source.frame.drop(columns=self.outcomes), self.hints
        if self.settings.time is not None and (time := self._column(self.settings.time)) in frame:
            is_said = any("kind" in hint and fold(n) == fold(time) for n, hint in hints.items())
            if not is_said and (kind := _kind_of_time(frame[[time]])):
                hints = {**hints, time: {"kind": kind}}
        specs = _infer_schema(frame, hints, unseen)
        return Schema(tuple(without_rare_cells(spec, frame[spec.cells_from]) for spec in specs))

    @cached_property
    def columns(self) -> dict[str, Values]:
        """The values of each column of the schema that X has. The model's own must be there."""
        schema, dropped = self.schema, self.plan.dropped if self.plan else ()
        present = set(schema.present(schema.names, self.table.columns))
        return self.read(
            spec.name
            for spec in schema
            if spec.name in present or (spec.is_shown and spec.name not in dropped)
        )

    def read(self, names: Iterable[str]) -> dict[str, Values]:
        wanted = list(names)
        unread = [name for name in wanted if name not in self._columns]
        self._columns |= self.schema.values(self.source.frame, unread)
        return {name: self._columns[name] for name in wanted}

    def _column(self, name: Any) -> str:
        return find_name(str(name), list(self.table.columns))

    @property
    def unknown_to_plan(self) -> list[str]:
        """X's columns that the plan does not read. One that its search ignored may be an id."""
        if not self.plan:
            return []
        schema, columns = self.schema, self.table.columns
        known = {schema.locate(name, columns) for name in schema.present(schema.names, columns)}
        return [name for name in columns if name not in known]


def _with_dated_index(frame: pd.DataFrame, X: Any, time: Any) -> pd.DataFrame:
    """With the levels of X's index that hold dates, or that `time` names, as columns."""
    taken = set(map(fold, frame.columns))
    names = [
        name
        for name, level in index_levels(X).items()
        if fold(name) not in taken
        and (holds_dates(level) or fold(name) == fold(time) or _spells_dates(name, level))
    ]
    return with_index(frame, X)[[*frame.columns, *names]] if names else frame


def _kind_of_time(column: pd.DataFrame) -> str | None:
    """The kind of a column that the user calls the time, where a guess would miss it."""
    (spec,) = Schema.infer(column)
    cells = column[spec.name]
    if spec.kind in (Kind.NUMBER, Kind.CONSTANT):
        numbers = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
        if cells.dtype.kind != "M" and are_months(numbers, spec.name):
            return "date"
    if spec.kind is Kind.CONSTANT:  # one cut-off for all rows, and later rows will have another
        return "number" if cells.dtype.kind in "iuf" and cells.max() < _LEAST_DATE else "date"
    return None


def _spells_dates(name: str, level: pd.Index) -> bool:
    if not names_a_date(name):
        return False
    return Schema.infer(pd.DataFrame({name: level[:1000]}))[name].form == "date"


def _infer_schema(
    frame: pd.DataFrame, hints: Mapping[str, Mapping[str, str]], unseen: Mapping[str, str]
) -> Schema:
    """`unseen` has the columns that no output holds, each with the reason."""
    kinds = {name: hint["kind"] for name, hint in hints.items() if "kind" in hint}
    schema = Schema.infer(frame, kinds)
    schema = with_places(schema, frame, [*unseen, *(schema[name].name for name in kinds)])
    doubts = [f"In column {spec.name!r}, {spec.doubt}." for spec in schema if spec.doubt]
    for doubt in doubts[:_MAX_DOUBTS]:
        warn_caller(doubt)
    if more := [spec.name for spec in schema if spec.doubt][_MAX_DOUBTS:]:
        warn_caller(f"The reading of these columns is in doubt too: {', '.join(map(repr, more))}.")
    return Schema(
        tuple(
            replace(spec, in_index=True, note="; ".join(filter(None, [spec.note, why])))
            if (why := unseen.get(spec.name))
            else spec
            for spec in schema
        )
    )
