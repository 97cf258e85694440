"""What a plan remembers of the database that it was fitted on: no address, and no row."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from featwright.data import ColumnSpec, Schema
from featwright.data.database import Database
from featwright.data.database.neighbours import Neighbours
from featwright.data.database.views import ForeignKey, Reference, View
from featwright.data.links import Link, Links
from featwright.data.sources import Source
from featwright.formulas import Formula
from featwright.formulas.window import PAST
from featwright.kinds import Kind

# The time of each row of a question.
AS_OF = ColumnSpec("as_of", Kind.DATE)


class Asked(NamedTuple):
    """A question in the user's own words, with their `corrections` to the database's guesses."""

    entity: str
    target: str
    among: str | None
    every: str | None
    corrections: dict[str, dict[str, Any]]
    last_cutoff: str


@dataclass(frozen=True)
class Entities:
    """Who gets a row at a cut-off.

    Attributes:
        view: Their own columns. If `is_listed`, its table has one row for each `key`.
        own: When an entity and each of its dates become known, and how `among` reads its columns.
        among: The condition that they must meet, whose windows follow `links`.
    """

    view: View
    key: str
    is_listed: bool
    own: Link
    among: Formula | None
    links: Links | None

    @property
    def schema(self) -> Schema:
        return Schema((AS_OF, *self.own.columns))


@dataclass(frozen=True)
class Lineage:
    """How a plan's related tables are read from a database, and any question that it answers.

    Attributes:
        dialect: The database's SQL.
        schema: The schema that its tables were in, unless that was the default.
        views: How each related table is read.
        keys: The links between them, as they matched at fit.
        asked: The question, if the rows came from one. `entities` then says who they are.
        drift: For each feature's formula, how far the latest cut-offs lay from all of them.
    """

    dialect: str
    schema: str | None
    views: tuple[View, ...]
    keys: tuple[ForeignKey, ...]
    asked: Asked | None = None
    entities: Entities | None = None
    drift: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, neighbours: Neighbours) -> "Lineage":
        connection, views = neighbours.database.catalog.connection, neighbours.views.values()
        return cls(connection.dialect, connection.schema, tuple(views), neighbours.keys)

    def after(self, old: "Lineage | None") -> "Lineage":
        """For a refit, which reads each table as its plan does, and keeps its question."""
        if old is None:
            return self
        views = {view.name: view for view in self.views}
        for view in old.views:
            columns = views.get(view.name, view).columns | view.columns
            views[view.name] = replace(view, columns=columns)
        return replace(self if self.asked else old, views=tuple(views.values()))

    def needed_by(self, links: Links | None) -> "Lineage":
        """Without the tables and columns that neither these links nor the entities read."""
        read: dict[str, list[str]] = defaultdict(list)
        for each in filter(None, [links, self.entities.links if self.entities else None]):
            for link in each.tables:
                read[link.name] += each.columns_of(link)
        views = tuple(v.only([v.time, *read[v.name]]) for v in self.views if v.name in read)
        tables = {name for view in views for name in view.tables}
        ends = tables | (
            {self.entities.view.table} if self.entities else {k.parent for k in self.keys}
        )
        keys = tuple(key for key in self.keys if ends.issuperset([key.table, key.parent]))
        return replace(self, views=views, keys=keys)


def view_of(link: Link, links: Links, lineage: Lineage | None) -> View:
    """How a linked table is read, with only the columns that these links need."""
    columns = links.columns_of(link)
    for view in lineage.views if lineage else ():
        if view.name == link.name:
            return view.only(columns)
    return View(link.name, link.name, {name: Reference(name) for name in columns}, link.time)


def by_name(tables: Any, links: Links | None, lineage: Lineage | None) -> Any:
    """Open the views that the links read, from a database or from its tables by name.

    Anything else that `tables=` may hold is left as it is.
    """
    if links is None:
        return None if isinstance(tables, Database) else tables
    if isinstance(tables, Database):
        tables = {link.name: tables for link in links.tables if link.name != PAST}
    if not isinstance(tables, Mapping):
        return tables
    opened = dict(tables)
    for link in links.tables:
        view, given = view_of(link, links, lineage), tables.get(link.name)
        is_raw = not isinstance(given, Source) and all(name in tables for name in view.tables)
        if isinstance(given, Database):
            opened[link.name] = given.catalog.open(view)
        elif is_raw and view.tables != [link.name]:
            parts = {name: tables[name] for name in view.tables}
            own = [each for each in parts.values() if isinstance(each, Database)]
            opened[link.name] = (own[0] if own else Database(parts)).catalog.open(view)
    return opened
