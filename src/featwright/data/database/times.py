"""Find when each table's rows became known, and which of its columns are overwritten since.

A table holds either *events*, such as orders, or *lasting* things, such as customers, whose events
come long after them. Only an event can date the rows of another table, as an order does its lines.
"""

from collections.abc import Iterator, Mapping
from functools import cache, cached_property, partial

import numpy as np
import pandas as pd

from featwright.data.database.families import Family, fetch_family
from featwright.data.database.overwritten import signs_of, summaries_to_date
from featwright.data.database.tables import Table, Tables
from featwright.data.database.views import ForeignKey, Reference, View
from featwright.data.names import fold, words
from featwright.errors import InputError
from featwright.formulas.operators.dates import DAY
from featwright.kinds import Floats

_REWRITTEN = {"changed", "edited", "last", "latest", "modified", "recent", "update", "updated"}
_KNOWN_AHEAD = {
    *("birth", "birthdate", "birthday", "born", "dob", "deadline", "due", "estimated", "expected"),
    *("expires", "expiry", "planned", "required"),
}
# A date with one of these words never says when its row was added.
_OTHER_DATES = _REWRITTEN | _KNOWN_AHEAD | {"end", "ended", "next", "until"}
_RECORDED = {"added", "create", "created", "inserted", "logged", "recorded", "reported"}
_LASTING = {
    *("account", "client", "customer", "employee", "member", "patient", "product", "shop"),
    *("store", "user", "founded", "hire", "hired", "joined", "launched", "opened", "registered"),
    *("released", "signed", "signup", "since"),
}
# A date that is blank on more rows than this is filled in later.
_MOST_BLANK = 0.05
# A table is lasting if this share of its events come later than this share of the whole history.
_MANY_EVENTS, _LONG_AFTER = 0.25, 0.05
_FEWEST_KEYS = 10


class TimeFinder:
    """Guesses each table's time and overwritten columns, unless the user has given them.

    Attributes:
        keys: The foreign keys that join two different tables, on at least some rows.
        given: The user's own word on some tables' times, where None means that one has none.
    """

    def __init__(
        self,
        tables: Tables,
        keys: list[ForeignKey],
        given: Mapping[str, str | None],
        overwritten: Mapping[str, bool | None],
    ) -> None:
        self._tables = tables
        self.keys = [key for key in keys if key.table != key.parent and key.matched]
        self.given = {
            tables[name].name: None if time is None else self._reference(tables[name], time)
            for name, time in given.items()
        }
        self._said = {tables.locate(name): is_so for name, is_so in overwritten.items()}
        if not all(column for _, column in self._said):
            raise InputError('overwritten takes columns, as in {"customers.status": True}.')
        self._overwritten: dict[str, dict[str, str]] = {}
        self._family = cache(partial(fetch_family, tables))

    @cached_property
    def times(self) -> dict[str, Reference]:
        """The time of each table that has one: its own, or that of the table which dates it."""
        times = {name: Reference(dates[0]) for name, dates in self._own.items() if len(dates) == 1}
        times |= {name: time for name, time in self.given.items() if time}
        undated = [n for n in self._tables if not self._own.get(n) and n not in self.given]
        while found := {
            name: time
            for name in undated
            if name not in times and (time := self._inherited(name, times))
        }:
            times |= found
        return {name: times[name] for name in self._tables if name in times}

    @cached_property
    def doubts(self) -> dict[str, list[str]]:
        """The tables with several dates of which any could be the time."""
        return {name: dates for name, dates in self._own.items() if len(dates) > 1}

    def choices(self, name: str, key: str) -> list[str]:
        """The dates to offer as the time of a table joined by `key`, the likeliest first."""
        table, time = self._tables[name], self.times.get(name)
        if time and time.path:
            return []
        likely = [time.column] if time else self.doubts.get(name, [])
        if table.is_unique(key):  # a row for each key is dated by nothing that follows later
            others = [
                each for each in table.dates if len(table.cells(each)) > len(table.spread) / 2
            ]
        else:
            others = [each for each in table.dates if not _dates_the_key(table, each, key)]
        return [each for each in dict.fromkeys([*likely, *others]) if each != key]

    def why_undated(self, table: str) -> str:
        """Say why a table has no time, and ask for it."""
        if dates := self.doubts.get(table):
            choices = " or ".join(map(repr, dates))
            return (
                f"It is not clear when a row of {table!r} becomes known: at its {choices}. Say "
                f"which, as in times={{{table!r}: {dates[0]!r}}} (--time-of {table}={dates[0]})."
            )
        return (
            f"No time was found for {table!r}, so any of its rows might lie in the future. Name "
            f"one, as in times={{{table!r}: 'column'}} (--time-of {table}=column), or say with "
            "None (none) that its rows have always been known."
        )

    def overwritten(self, name: str) -> dict[str, str]:
        """The columns of a table that later events have changed, each with the reason."""
        if name not in self._overwritten:
            said = {str(c): is_so for (table, c), is_so in self._said.items() if table.name == name}
            found = self._seemingly_overwritten(name) | dict.fromkeys(said, "you said so")
            self._overwritten[name] = {c: why for c, why in found.items() if said.get(c, True)}
        return self._overwritten[name]

    def _seemingly_overwritten(self, name: str) -> dict[str, str]:
        table, time = self._tables[name], self.times.get(name)
        keys = {key.column for key in self.keys if key.table == name}
        keys |= {key.parent_column for key in self.keys if key.parent == name}
        columns = [each for each in table.columns if each not in keys and Reference(each) != time]
        found = {
            each: "its name says that it changes"
            for each in table.dates
            if each in columns and not _REWRITTEN.isdisjoint(words(each))
        }
        # A customer's `last_order_id` moves on with each order, and so tells of the latest.
        children = {key.table for key in self._below(name)} - {name}
        found |= {
            key.column: f"it points at one of its own {key.parent}, which may be yet to come"
            for key in self._above(name)
            if key.parent in children and self._tables[key.parent].size > table.size
        }
        for path in self._paths_below(name) if columns else ():
            when = self.times.get(path[0].table)
            if when and (family := self._family(path, when)):
                born = (
                    self._own_times(table, family, time.column) if time and not time.path else None
                )
                found |= summaries_to_date(
                    table, columns, family, self._tables[path[0].table], born
                )
        for date in table.dates:
            if date in columns and _KNOWN_AHEAD.isdisjoint(words(date)):
                found = signs_of(table, date, columns, with_blanks=date in found) | found
        return found

    def _reference(self, table: Table, text: str) -> Reference:
        if fold(text) in map(fold, table.columns) or "." not in text:
            return Reference(table.column(text))
        parent, column = self._tables.locate(text)
        paths: list[tuple[ForeignKey, ...]] = [()]
        for path in paths:
            if (reached := path[-1].parent if path else table.name) == parent.name and column:
                return Reference(column, path)
            paths += [(*path, key) for key in self._above(reached) if key not in path]
        raise InputError(f"In times, no key of {table.name!r} leads to a column {text!r}.")

    def _above(self, name: str) -> list[ForeignKey]:
        return [key for key in self.keys if key.table == name]

    def _below(self, name: str) -> list[ForeignKey]:
        return [key for key in self.keys if key.parent == name]

    def _paths_below(self, name: str) -> Iterator[tuple[ForeignKey, ...]]:
        for key in self._below(name):
            yield (key,)
            yield from ((lower, key) for lower in self._below(key.table) if lower.table != name)

    # A table's own time

    @cached_property
    def _possible(self) -> dict[str, list[str]]:
        """The dates that could be each table's time, by its own rows alone."""
        given = {
            n: [time.column] if time and not time.path else [] for n, time in self.given.items()
        }
        guessed = (name for name in self._tables if name not in given)
        return given | {n: _possible_times(self._tables[n], self._above(n)) for n in guessed}

    @cached_property
    def _own(self) -> dict[str, list[str]]:
        """Narrow `_possible` down: a lasting thing's time is the first that no events precede."""
        own = {name: dates for name, dates in self._possible.items() if name not in self.given}
        for name, dates in own.items():
            if dates and name in self._lasting:
                # The day that a club was founded says nothing of when a member joined it.
                families = [
                    family
                    for when, family in self._event_families(name)
                    if not (when.path and when.path[-1].parent in self._lasting)
                ]
                table = self._tables[name]
                is_early = [
                    all(_precedes(self._own_times(table, f, date), f) for f in families)
                    for date in dates
                ]
                early = [date for date, holds in zip(dates, is_early, strict=True) if holds]
                own[name] = sorted(early, key=lambda date: _median_date(table, date))[:1]
        return own

    @cached_property
    def _lasting(self) -> set[str]:
        return {name for name in self._tables if self._below(name) and self._lasts(name)}

    def _lasts(self, name: str) -> bool:
        table, dates = self._tables[name], self._possible[name]
        said = [words(name)[-1:], *map(words, dates)]
        if any(word.removesuffix("s") in _LASTING for each in said for word in each):
            return True
        for when, family in self._event_families(name):
            # The dates of a child's other parents spread widely too, but come before this one's.
            is_borrowed = when.path and dates
            start = (
                self._own_times(table, family, dates[0]) if is_borrowed else family.first_times()
            )
            is_late = family.times - start[family.owners] > _LONG_AFTER * np.ptp(family.times)
            if is_late.mean() >= _MANY_EVENTS:
                return True
        return False

    def _event_families(self, name: str) -> Iterator[tuple[Reference, Family]]:
        """Sample a table's children, dated by their own time or else by each other parent's."""
        for key in self._below(name):
            times = [Reference(date) for date in self._possible[key.table][:1]] or [
                Reference(date, (other,))
                for other in self._above(key.table)
                for date in self._possible[other.parent][:1]
                if other.parent != name
            ]
            yield from ((when, each) for when in times if (each := self._family((key,), when)))

    def _inherited(self, name: str, times: Mapping[str, Reference]) -> Reference | None:
        """Borrow the latest of a table's parents' times, since no row is older than its parents."""
        table = self._tables[name]
        offers = [
            times[key.parent].through(key)
            for key in self._above(name)
            if key.parent in times
            and key.parent not in self._lasting
            and len(table.cells(key.column)) >= (1 - _MOST_BLANK) * len(table.spread)
        ]
        if not offers or name in self._lasting:
            return None
        if len(offers) == 1:
            return offers[0]
        columns = {f"t{place}": offer for place, offer in enumerate(offers)}
        rows = self._tables.source(View(name, name, columns, None)).sample
        times_of = {
            n: self._tables.times(name, offer, rows.column(n)) for n, offer in columns.items()
        }
        return columns[str(pd.DataFrame(times_of).mean().fillna(-np.inf).idxmax())]

    def _own_times(self, table: Table, family: Family, date: str) -> Floats:
        return self._tables.times(table.name, Reference(date), family.parents.column(date))


def _dates(table: Table, column: str) -> Floats:
    return table.schema[column].unchecked_values(table.spread.column(column))


def _median_date(table: Table, column: str) -> float:
    return float(np.nanmedian(_dates(table, column)))


def _possible_times(table: Table, keys: list[ForeignKey]) -> list[str]:
    """List the dates that could be a table's time. A test that would leave none is skipped."""
    dates = [
        name
        for name in table.dates
        if _OTHER_DATES.isdisjoint(words(name))
        and np.isnan(_dates(table, name)).mean() <= _MOST_BLANK
    ]
    noun = fold(table.name).removesuffix("s")
    tests = (
        lambda name: not any(_dates_the_key(table, name, key.column) for key in keys),
        lambda name: _LASTING.isdisjoint(words(name)),
        lambda name: not _RECORDED.isdisjoint(words(name)),
        lambda name: not np.isnan(_dates(table, name)).any(),
        lambda name: fold(name).startswith(noun.removesuffix("e")),
    )
    for holds in tests:
        dates = list(filter(holds, dates)) or dates
    return dates


def _dates_the_key(table: Table, date: str, key: str) -> bool:
    """Whether all rows of a key have the same date, as they have their customer's first day."""
    rows = table.spread.frame
    counts = rows[rows.duplicated(key, keep=False)].groupby(key)[date].nunique()
    return len(counts) >= _FEWEST_KEYS and bool((counts <= 1).mean() > 1 - _MOST_BLANK)


def _precedes(dates: Floats, family: Family) -> bool:
    """Whether most parents' dates come no later than their first events."""
    first = family.first_times()
    return bool(np.mean((dates > first + DAY)[~np.isnan(first)]) < _MANY_EVENTS)
