"""How a plan's tables link, as plain values. No row is kept here."""

from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from featwright.data import ColumnSpec, Schema
from featwright.data.timing import NO_DELAY, Timing
from featwright.errors import InputError, did_you_mean
from featwright.formulas import Formula, windows_in
from featwright.formulas.window import PAST, STATISTICS, Field, Window, grouped
from featwright.kinds import Kind

KEY_FORMS = ("number", "text", "digits")
# The column in which each main row has the key that `via=` led it to.
FOLLOWED = "featwright_via"


class Key(NamedTuple):
    """A column of the parent that equals one of the table.

    Attributes:
        form: "number" where both held numbers. Otherwise they are compared as "text", or as
            "digits", where 007 is 7.
    """

    theirs: str
    ours: str
    form: str


class Wait(NamedTuple):
    """A column that is blank until a date in the same row has passed. It may be that date."""

    column: str
    date: str


class DateOnly(NamedTuple):
    """A column in which midnight means some time that day, so it is known when the day is over.

    Attributes:
        zone: Whose midnight that is.
        on_every_row: Whether no row has a time of day.
    """

    column: str
    zone: str
    on_every_row: bool


@dataclass(frozen=True)
class Link:
    """One other table.

    Attributes:
        parent: None for the main table.
        keys: All that join it to its parent. Of the past's, each window says which it goes by.
        time: The column that says when a row became known.
        is_lookup: Whether it had one row for each key.
        columns: How its time, and the columns that windows may use, are read.
        afterwards: The past's columns that are known only when the target is. If the time is one,
            so is the whole row.
    """

    name: str
    parent: str | None
    keys: tuple[Key, ...]
    time: str | None
    is_lookup: bool
    columns: tuple[ColumnSpec, ...]
    afterwards: tuple[str, ...] = ()
    waits: tuple[Wait, ...] = ()
    date_only: tuple[DateOnly, ...] = ()

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """Each column of the key, in the parent and here."""
        return [(key.theirs, key.ours) for key in self.keys]

    def spec(self, column: str) -> ColumnSpec:
        specs = {spec.name: spec for spec in self.columns}
        if column not in specs:
            hint = did_you_mean(column, specs)
            raise InputError(f"Table {self.name!r} has no column {column!r}.{hint}")
        return specs[column]

    def with_only(self, columns: Collection[str]) -> "Link":
        """Keep only its time and these columns."""
        kept = {self.time, *columns}
        return replace(
            self,
            columns=tuple(spec for spec in self.columns if spec.name in kept),
            afterwards=tuple(name for name in self.afterwards if name in kept),
            waits=tuple(wait for wait in self.waits if kept.issuperset(wait)),
            date_only=tuple(each for each in self.date_only if each.column in kept),
        )


class Stream(NamedTuple):
    """The rows of a table that have a value in `column`, which go by the key `by`."""

    table: str
    by: tuple[str, ...]
    column: str


class Feed(NamedTuple):
    """How steadily a stream's rows came at fit, which says when its table is stale.

    Attributes:
        silence: The longest time with no row.
        keys: How many keys it had. Fewer keys may be silent for longer. It is 1 for a regular
            past, in which any one key is as steady as all.
        fewest_keys: A table with fewer is never stale, since those few may just have gone quiet.
    """

    stream: Stream
    silence: float
    keys: int
    fewest_keys: int


@dataclass(frozen=True)
class Links:
    """All the other tables, each after its parent.

    Attributes:
        time: How the main table's time is read.
        timing: Which of their rows a main row may know.
    """

    tables: tuple[Link, ...]
    time: ColumnSpec | None = None
    timing: Timing = NO_DELAY
    feeds: tuple[Feed, ...] = ()

    @property
    def has_past(self) -> bool:
        return any(link.name == PAST for link in self.tables)

    def link(self, name: str) -> Link:
        links = {link.name: link for link in self.tables}
        if name not in links:
            hint = did_you_mean(name, links) or " Name it in past= or related=."
            raise InputError(f"There is no table {name!r}.{hint}")
        return links[name]

    def path(self, name: str) -> list[Link]:
        """From the table that links to the main one, down to this."""
        link = self.link(name)
        return [*(self.path(link.parent) if link.parent else []), link]

    def is_looked_up(self, name: str) -> bool:
        """Whether a main row has at most one row of this table."""
        return all(link.is_lookup for link in self.path(name))

    def has_time(self, name: str) -> bool:
        """Whether this table has a time of its own, or takes one from a table above it."""
        return any(link.time for link in self.path(name))

    def path_of(self, window: Window) -> list[Link]:
        """List the tables from the main one's child down to the deepest that a window reads."""
        tables = [window.table, *(field.table for field in window.fields)]
        return max(map(self.path, tables), key=len)

    def keys_of(self, window: Window) -> tuple[Key, ...]:
        """Find the keys that join the main table to the first table of a window's path."""
        keys = self.path(window.table)[0].keys
        return tuple(key for key in keys if window.table != PAST or key.ours in window.by)

    def keys_to_children(self, name: str) -> list[str]:
        """The columns of this table that other tables hang on."""
        return [key.theirs for link in self.tables if link.parent == name for key in link.keys]

    def columns_of(self, link: Link) -> list[str]:
        """List all the columns that are read from a table."""
        own = [*(key.ours for key in link.keys), *(spec.name for spec in link.columns)]
        return [*own, *self.keys_to_children(link.name)]

    def branches(self, windows: Iterable[Window]) -> list[tuple["Links", list[Window]]]:
        """The windows that reach the main table by the same key, with only what those read."""
        result = []
        for some in grouped(windows, lambda w: (self.path_of(w)[0].name, self.keys_of(w), w.via)):
            keys = self.keys_of(some[0])
            top, *below = (self.needed_by(some) or self).tables
            result.append((replace(self, tables=(replace(top, keys=keys), *below)), some))
        return result

    def label_key(self, label: Field) -> Key:
        """How the column of `per=` or `via=` is compared: as a key, so a long id stays exact."""
        is_number = self.link(label.table).spec(label.column).form == "number"
        return Key(FOLLOWED, label.column, "number" if is_number else "text")

    def must_follow(self, window: Window) -> bool:
        """Whether it has `via=`, and these links still reach its table by that table's own key."""
        return bool(window.via) and self.keys_of(window)[0].theirs != FOLLOWED

    def had_several_keys(self, name: str) -> bool:
        """Whether this table is known to have had more than one key at fit."""
        feeds = (feed for feed in self.feeds if feed.stream.table == name)
        return self.link(name).is_lookup or any(feed.keys > 1 for feed in feeds)

    def followed(self, window: Window) -> "Links":
        """Make the window's `via=` the key of its table."""
        key = self.label_key(Field(window.table, str(window.via)))
        tables = (
            replace(link, keys=(key,), is_lookup=False) if link.name == window.table else link
            for link in self.tables
        )
        return replace(self, tables=tuple(tables))

    def fields_of(self, window: Window) -> list[Field]:
        """The columns that it reads, with the keys that lead down its path."""
        below = self.path_of(window)[1:]
        keys = (Field(str(link.parent), key.theirs) for link in below for key in link.keys)
        return [*window.fields, *keys]

    def dates_of(self, window: Window) -> tuple[Field, ...]:
        """The times and dates that must all have passed for a row to count."""
        read, dates = self.fields_of(window), []
        for link in self.path_of(window):
            awaited = (date for column, date in link.waits if Field(link.name, column) in read)
            dates += [Field(link.name, name) for name in (link.time, *awaited) if name]
        return tuple(dict.fromkeys(dates))

    def is_dated(self, window: Window) -> bool:
        return bool(self.dates_of(window))

    def date_only(self, date: Field) -> DateOnly | None:
        found = (each for each in self.link(date.table).date_only if each.column == date.column)
        return next(found, None)

    def zone_of_days(self, window: Window) -> str | None:
        """If none of its rows has a time of day, the zone in which their days end.

        Such rows keep their dates, and count once the day is over. Among rows that do have times,
        one with only a date is moved to the end of its day instead.
        """
        days = map(self.date_only, self.dates_of(window))
        zones = {each.zone if each and each.on_every_row else None for each in days}
        return zones.pop() if len(zones) == 1 else None

    def reads_afterwards(self, window: Window) -> bool:
        """Whether it reads the past's target, or a column that is known only with that."""
        link = self.link(window.table)
        read = {link.time, *(field.column for field in window.fields)}
        return not read.isdisjoint(link.afterwards)

    def awaits_target(self, window: Window) -> bool:
        """Whether it must leave out the latest rows of the past, whose target is not yet known."""
        return bool(self.timing.gap) and self.reads_afterwards(window)

    def streams_of(self, windows: Iterable[Window]) -> list[Stream]:
        """List the streams that must be up to date for these windows. A lookup need not be."""
        streams = []
        for window in windows:
            for link in self.path_of(window):
                keys = link.keys if link.parent else self.keys_of(window)
                late = [f.column for f in window.fields if f.column in link.afterwards]
                if link.time and not link.is_lookup:
                    by = tuple(key.ours for key in keys)
                    streams += [Stream(link.name, by, name) for name in late or [link.time]]
        return list(dict.fromkeys(streams))

    def scope_of(self, window: Window) -> Hashable:
        """What two windows must share to be computed from one join."""
        return (
            self.path_of(window)[-1].name,
            self.keys_of(window),
            self.dates_of(window),
            window.via,
        )

    def main_columns(self, window: Window) -> list[str]:
        """List the main table's columns that a window reads."""
        times = [self.time.name] if self.time and self.is_dated(window) else []
        return [*(key.theirs for key in self.keys_of(window)), *times]

    def joined_with(self, other: "Links") -> "Links":
        """Add the tables, columns and keys that only the other links have."""
        tables = {link.name: link for link in self.tables}
        for link in other.tables:
            own = tables.setdefault(link.name, link)
            specs = {spec.name: spec for spec in (*link.columns, *own.columns)}
            keys = {key.ours: key for key in (*link.keys, *own.keys)}
            tables[link.name] = replace(
                own,
                columns=tuple(specs.values()),
                keys=tuple(keys.values()) if link.name == PAST else own.keys,
                afterwards=tuple(dict.fromkeys([*own.afterwards, *link.afterwards])),
                waits=tuple(dict.fromkeys([*own.waits, *link.waits])),
                date_only=tuple({e.column: e for e in (*link.date_only, *own.date_only)}.values()),
            )
        feeds = tuple({feed.stream: feed for feed in (*other.feeds, *self.feeds)}.values())
        return Links(tuple(tables.values()), self.time or other.time, self.timing, feeds)

    def needed_by(self, windows: Iterable[Window]) -> "Links | None":
        """Keep only the tables and columns that these windows read; None if they read none."""
        windows = list(windows)
        used = {link.name for window in windows for link in self.path_of(window)}
        read = {field for window in windows for field in (*window.fields, *self.dates_of(window))}
        # A key that waits for a date keeps its column, which is what says so.
        keys = {field for window in windows for field in self.fields_of(window)}
        read |= {f for f in keys if any(f.column == w.column for w in self.link(f.table).waits)}
        tables = tuple(
            link.with_only([field.column for field in read if field.table == link.name])
            for link in self.tables
            if link.name in used
        )
        streams = self.streams_of(windows)
        feeds = tuple(feed for feed in self.feeds if feed.stream in streams)
        return replace(self, tables=tables, feeds=feeds) if tables else None


def with_windows(schema: Schema, formulas: Iterable[Formula], links: Links | None) -> Schema:
    """The schema of all that these formulas can read, with each window as one more column."""
    kinds = {window.name: kind_of_window(window, links) for window in windows_in(formulas)}
    if taken := next((name for name in kinds if name in schema), None):
        raise InputError(f"The column {taken!r} is named like a window. Rename it.")
    specs = (ColumnSpec(n, kind, numeric=kind is not Kind.CATEGORY) for n, kind in kinds.items())
    return Schema((*schema, *specs)) if kinds else schema


def kind_of_window(window: Window, links: Links | None) -> Kind:
    """Find the kind of a window's values. One that the tables cannot give is an error."""
    if links is None:
        raise InputError(f"{window} draws on other rows. Name their table in past= or related=.")
    try:
        _check_tables(window, links)
        _check_columns(window, links)
        _check_time(window, links)
    except InputError as error:
        raise InputError(f"In {window}: {error}") from None
    if window.statistic != "value_of":
        return Kind.NUMBER
    spec = links.link(window.table).spec(str(window.column))
    if not spec.numeric:
        return Kind.CATEGORY
    return spec.kind if spec.kind in (Kind.BOOLEAN, Kind.DATE) else Kind.NUMBER


def _check_tables(window: Window, links: Links) -> None:
    path = links.path_of(window)
    names = [link.name for link in path]
    if any(table not in names for table in (window.table, *(f.table for f in window.fields))):
        raise InputError("Its columns must be of one table, or of those above or below that.")
    if window.by and window.table != PAST:
        raise InputError("by= is for the past. A related table has its own key.")
    if window.via and (window.table == PAST or path[0].name != window.table or not path[0].time):
        raise InputError("via= is for a table that has a time, and links to the main table itself.")
    entities = [key.ours for key in path[0].keys]
    if stranger := next((name for name in window.by if name not in entities), None):
        raise InputError(f"{stranger!r} is not among the columns in Past's by, {entities}.")
    if window.statistic == "value_of" and not all(link.is_lookup for link in path):
        raise InputError("value_of needs one row for each key. Use last_of or mean_of.")


def _check_columns(window: Window, links: Links) -> None:
    specs = {field: links.link(field.table).spec(field.column) for field in window.fields}
    numbers = (Kind.NUMBER, Kind.BOOLEAN, Kind.CONSTANT, Kind.EMPTY)
    takes_number = STATISTICS[window.statistic].takes == "number"
    for spec in (specs[field] for field in window.operands if takes_number):
        if not (spec.numeric and spec.kind in numbers):
            raise InputError(
                f"{window.statistic} needs a number, and {spec.name!r} is a {spec.kind}. For a "
                "category, use share_of with a condition, or distinct_of."
            )
    via = specs[Field(window.table, window.via)] if window.via else None
    if via and via.kind in (Kind.DATE, Kind.BOOLEAN):
        raise InputError(f"via= needs an id or a category, and {via.name!r} is a {via.kind}.")
    for where in window.where:
        spec = specs[where.field]
        is_ordered = spec.numeric and not isinstance(where.value, str)
        if spec.kind is Kind.DATE or not (is_ordered or where.sign in ("==", "!=")):
            raise InputError(
                "A condition compares a number with a number, or a category by == or !=."
            )


def _check_time(window: Window, links: Links) -> None:
    needs_time = STATISTICS[window.statistic].needs_time or window.spans or window.last
    if needs_time and not links.is_dated(window):
        raise InputError(f"This needs a time, and table {window.table!r} has none.")
    is_date = links.time is not None and links.time.kind is Kind.DATE
    if window.statistic == "days_of" and not is_date:
        raise InputError("Time is a number here, so it has no days.")
    if any(bool(span.unit) != is_date for span in window.spans):
        raise InputError(
            'Time is a date here, so a span needs a unit, as in "30D".'
            if is_date
            else "Time is a number here, so a span is a plain number too."
        )
