"""The entities that a question is about: a table's rows, or the different values of a key."""

from collections.abc import Collection
from functools import cached_property

import pandas as pd

from featwright.data import Schema
from featwright.data.database import Database
from featwright.data.database.neighbours import Neighbours
from featwright.data.database.views import Reference, View
from featwright.data.dating import find_date_only, find_waits
from featwright.data.links import Link
from featwright.errors import InputError
from featwright.formulas.lookup import FEWEST_ROWS
from featwright.kinds import Kind

# So few categories are groups, even if each has only a handful of entities.
_FEW_CATEGORIES = 20


class Population:
    """The entities of a question, and the columns that describe them.

    Args:
        entity: "table" or "table.key".
        reserved: Names that no column of theirs may have.

    Attributes:
        is_listed: Whether the table has one row for each entity, whose columns are then its own.
    """

    def __init__(self, database: Database, entity: str, reserved: Collection[str]) -> None:
        self._database, self._reserved = database, reserved
        self.table, named = database.catalog.locate(entity)
        name, identity = self.table.name, database.key_finder.identity(self.table)
        linked = (key.parent_column for key in database.keys if key.parent == name)
        if not self.table.size:
            raise InputError(f"Table {name!r} has no rows.")
        if not (key := named or identity or next(linked, None)):
            raise InputError(
                f"No column tells the rows of {name!r} apart, since each has repeats or blanks. An "
                "entity needs a key of one column: remove any repeated rows in a view, or name "
                f'the column whose values are the entities, as in "{name}.customer".'
            )
        self.key, self.is_listed = key, named in (None, identity)
        if self.is_listed and name in database.dating.doubts:
            raise InputError(database.dating.why_undated(name))

    def neighbours(self, preferred: Collection[str]) -> Neighbours:
        if self.is_listed:
            return Neighbours.of_table(self._database, self.table.name, preferred)
        return Neighbours.of_key(self._database, self.table.name, self.key, preferred)

    @cached_property
    def view(self) -> View:
        """The key, and then their own columns but for those that are overwritten."""
        name, dating = self.table.name, self._database.dating
        if not self.is_listed:
            return View(name, name, {self.key: Reference(self.key)}, None)
        own = (Reference(n) for n in self.table.columns if n not in dating.overwritten(name))
        time = dating.times.get(name)
        names = {
            each: f"{name}_{each.name}" if each.name.lower() in self._reserved else each.name
            for each in (Reference(self.key), *own, *([time] if time else []))
        }
        columns = {name: each for each, name in names.items()}
        return View(name, name, columns, time and names[time], name in dating.given)

    @property
    def is_timeless(self) -> bool:
        """Whether the user said that all of them have always been known."""
        return self.is_listed and self._database.dating.given.get(self.table.name, "") is None

    @cached_property
    def size(self) -> int:
        if self.is_listed:
            return self.table.size
        key = self.table.connection.name(self.key)
        return max(int(self.table.ask(f"COUNT(DISTINCT t.{key})").iat[0, 0]), 1)

    @cached_property
    def sample(self) -> pd.DataFrame:
        """One row for each of a sample of the entities."""
        rows = self._database.catalog.source(self.view, in_utc=True).spread.frame
        return rows.dropna(subset=self.key).drop_duplicates(self.key, ignore_index=True)

    @cached_property
    def schema(self) -> Schema:
        return Schema.infer(self.sample, {self.view.time: "date"} if self.view.time else None)

    @property
    def personal(self) -> list[str]:
        """The columns that all but name an entity, though each cell repeats at every cut-off."""

        def names_them(name: str) -> bool:
            counts = self.sample[name].value_counts()
            is_varied = len(counts) > min(_FEW_CATEGORIES, counts.sum() / 2)
            return is_varied and counts[counts < FEWEST_ROWS].sum() > counts.sum() / 2

        labels = (s.name for s in self.schema if s.kind in (Kind.CATEGORY, Kind.ID, Kind.TEXT))
        return list(dict.fromkeys([self.key, *filter(names_them, labels)]))

    def as_link(self, read: Collection[str]) -> Link:
        """When an entity and each of its dates become known, and how some columns are read."""
        rows, schema, time = self.sample, self.schema, self.view.time
        waits = tuple(find_waits(rows, schema.specs, {time, self.key}))
        dates = [name for name in dict.fromkeys([time, *(wait.date for wait in waits)]) if name]
        days = tuple(filter(None, (find_date_only(rows, schema[name], "") for name in dates)))
        columns = tuple(spec for spec in schema if spec.name in (*dates, *read))
        return Link(self.view.name, None, (), time, True, columns, waits=waits, date_only=days)
