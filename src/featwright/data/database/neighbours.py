"""The tables of a database that features may draw on, as related tables of one main table."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import pandas as pd

from featwright.data.database import Database
from featwright.data.database.routes import Routes, Step
from featwright.data.database.tables import Table
from featwright.data.database.views import ForeignKey, Reference, View
from featwright.data.names import numbered_repeats
from featwright.data.related import Joined
from featwright.data.sources.database import has_zone
from featwright.errors import InputError, warn_caller


@dataclass(frozen=True)
class Neighbours:
    """The tables around some main rows.

    A parent that several tables share is joined to a `preferred` one, if it can be.

    Attributes:
        copies: The tables that are left out since they hold the main rows' target.
    """

    database: Database
    routes: Routes
    copies: tuple[str, ...] = ()

    @classmethod
    def of_table(cls, database: Database, table: str, preferred: Collection[str]) -> Self:
        """For main rows that have this table's columns."""
        unread = database.dating.overwritten(table)
        first = [Step.down(None, key) for key in database.keys if key.parent == table]
        first += (
            Step.up(None, k) for k in database.keys if k.table == table and k.column not in unread
        )
        return cls(database, Routes.starting(first, database.dating, [table], preferred))

    @classmethod
    def of_key(
        cls, database: Database, table: str, column: str, preferred: Collection[str]
    ) -> Self:
        """For main rows that have only this column, by which its own table is then joined."""
        key = next((key for key in database.keys if key[:2] == (table, column)), None)
        others = _first_steps(database, column, database.catalog[table].cells(column), key)
        first = [Step(None, table, column, Reference(column), key)]
        first += (step for step in others if step.table != table)
        return cls(database, Routes.starting(first, database.dating, [], preferred))

    @classmethod
    def of_frame(
        cls,
        database: Database,
        X: pd.DataFrame,
        find_copies: Callable[[list[Table], list[Step]], list[str]],
    ) -> Self:
        """For a user's own main table, by whichever of its columns are keys.

        Args:
            find_copies: Given the tables in reach and the joins from X, it names those that would
                give the target away.
        """
        first = [step for name in X.columns for step in _first_steps(database, name, X[name])]
        if not first:
            raise InputError(
                f"No column of the table is a key of {database.catalog.connection.label}. Name it "
                "as the database does, or link each table with Related."
            )
        routes = Routes.starting(first, database.dating, [], ())
        near = dict.fromkeys([*(step.table for step in routes.steps.values()), *routes.undated])
        copies = find_copies([database.catalog[name] for name in near], first)
        return cls(database, Routes.starting(first, database.dating, copies, ()), tuple(copies))

    @cached_property
    def views(self) -> dict[str, View]:
        return {name: self._view(name, step) for name, step in self.routes.steps.items()}

    @property
    def keys(self) -> tuple[ForeignKey, ...]:
        """The foreign keys by which a view is joined, or borrows a column."""
        joined = (step.key for step in self.routes.steps.values() if step.key)
        paths = (each.path for view in self.views.values() for each in view.columns.values())
        return tuple(dict.fromkeys([*joined, *(key for path in paths for key in path)]))

    def related(
        self, names: Collection[str] | None = None, *, in_utc: bool = False
    ) -> list[Joined]:
        """Open them all, or these and those on the way to them.

        Args:
            in_utc: Whether times lose their zones, for a main table whose own time has none.
        """
        steps = self.routes.steps
        wanted = set(steps if names is None else names)
        for name, step in reversed(steps.items()):
            if name in wanted and step.after:
                wanted.add(step.after)
        return [self._joined(name, steps[name], in_utc) for name in steps if name in wanted]

    def notes(self, main: str | None = None) -> Iterator[str]:
        """Say which tables and columns are left out, and warn of any time that is in doubt."""
        dating = self.database.dating
        for name in self.copies:
            yield (
                f"Table {name!r} is left out, since it seems to hold the training rows with their "
                "target. If it does not, give y a name of its own, or link the table with Related."
            )
        for name in self.routes.undated:
            message = f"The rows of {name!r} are not counted. {dating.why_undated(name)}"
            if name in dating.doubts:
                warn_caller(message)
            yield message
        for name in self.database.catalog:
            yield from self.database.key_finder.unfollowed(name, self.database.keys)
        tables = filter(None, [main, *(step.table for step in self.routes.steps.values())])
        for table in dict.fromkeys(tables):
            for column, why in dating.overwritten(table).items():
                yield f"Column {column!r} of {table!r} is left out as overwritten: {why}."

    def warn_of_mixed_zones(self) -> None:
        """Warn if only some of the tables' times have a zone, where all are read `in_utc`."""
        zoned = {
            has_zone(self.database.catalog[view.table].cells(time.column)): view.table
            for view in self.views.values()
            if view.time and not (time := view.columns[view.time]).path
        }
        if len(zoned) > 1:
            warn_caller(
                f"The times of {zoned[True]!r} have a zone, and those of {zoned[False]!r} have "
                "none, so they are taken as UTC. If they are local times, a row can count some "
                "hours too early: convert them in a view."
            )

    def _view(self, name: str, step: Step) -> View:
        dating, table = self.database.dating, self.database.catalog[step.table]
        time = dating.times.get(step.table)
        onward = (each.theirs for each in self.routes.steps.values() if each.after == name)
        needed = [step.ours, *map(Reference, onward), *([time] if time else [])]
        unread = {*dating.overwritten(step.table), self.database.key_finder.identity(table)}
        own = (r for r in map(Reference, table.columns) if r in needed or r.column not in unread)
        references = list(dict.fromkeys([*own, *needed]))
        names = numbered_repeats(each.name for each in references)
        columns = dict(zip(names, references, strict=True))
        return View(name, step.table, columns, _name_of(time, columns), step.table in dating.given)

    def _joined(self, name: str, step: Step, in_utc: bool) -> Joined:
        times, view = self.database.dating.times, self.views[name]
        table, is_undated = self.database.catalog[step.table], view.time is None
        above = times.get(self.routes.steps[step.after].table) if step.after else None
        if view.time and above and step.key and view.columns[view.time] == above.through(step.key):
            view = view.only(view.columns.keys() - {view.time})  # it takes its parent's anyway
        # A child with no time is here only because the user said that it has always been known.
        is_timeless = is_undated and not step.is_up
        is_single = is_timeless and not step.ours.path and table.is_unique(step.ours.column)
        return Joined(
            name,
            self.database.catalog.open(view, in_utc=in_utc),
            on={step.theirs: str(_name_of(step.ours, view.columns))},
            time=view.time,
            parent=step.after,
            planned=[date for date in table.dates if is_timeless and date in view.columns],
            is_lookup=step.is_up or is_single,
        )


def _first_steps(
    database: Database, name: str, cells: pd.Series, key: ForeignKey | None = None
) -> list[Step]:
    """From a main column to the table that lists its values, and to that table's children."""
    found = None if key else database.key_finder.parent_of(name, cells)
    if parent := key[2:4] if key else found and (found.table.name, found.column):
        below = (Step.down(None, each, name) for each in database.keys if each[2:4] == parent)
        return [Step(None, parent[0], name, Reference(parent[1]), key, is_up=True), *below]
    namesakes = database.key_finder.namesakes(name, cells)
    return [Step(None, table.name, name, Reference(its), None) for table, its in namesakes]


def _name_of(wanted: Reference | None, columns: Mapping[str, Reference]) -> str | None:
    return next((name for name, each in columns.items() if each == wanted), None)
