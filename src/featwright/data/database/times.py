"""Find when each table's rows became known, and which of its columns are overwritten since.

A table holds either *events*, such as orders, or *lasting* things, such as customers, whose events
come long after them. Only an event can date the rows of another table, as an order does its lines.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from featwright.data.database.tables import Table, Tables
from featwright.data.database.views import ForeignKey, Reference, View
from featwright.data.keys import key_codes
from featwright.data.names import fold, words
from featwright.data.sources import FrameSource
from featwright.errors import InputError
from featwright.formulas.operators.dates import DAY
from featwright.kinds import Floats, Indices, Kind

_REWRITTEN = {"changed", "edited", "last", "latest", "modified", "recent", "update", "updated"}
# A date with one of these words never says when its row was added.
_OTHER_DATES = {
    *("birth", "birthdate", "birthday", "born", "dob", "deadline", "due", "end", "ended"),
    *("estimated", "expected", "expires", "expiry", "next", "planned", "required", "until"),
}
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
# The rows of a parent that are fetched with their events, and the most events.
_PARENTS, _FEWEST_PARENTS, _EVENTS = 2_000, 20, 200_000
# A column is overwritten if a summary of all events orders the rows as it does but for this share
# of pairs, and the earlier events alone do so this much worse. A fixed trait gives at most 1.5.
_DISCORD, _TIMES_WORSE = 0.1, 2.5
_PAIRS, _MOST_LEVELS, _FEWEST_UNUSUAL = 20_000, 10, 10
_WHEN, _OWNER = "_fw_when", "_fw_owner"


@dataclass(frozen=True)
class Family:
    """Some rows of a parent table, and all of their dated rows in another.

    Attributes:
        owners: For each of the `events`, the position of its parent.
    """

    parents: FrameSource
    events: FrameSource
    owners: Indices
    times: Floats

    def first_times(self) -> Floats:
        first = np.full(len(self.parents), np.nan)
        np.fmin.at(first, self.owners, self.times)
        return first


class TimeFinder:
    """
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
        self._families: dict[tuple[tuple[ForeignKey, ...], Reference], Family | None] = {}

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
        for path in self._paths_below(name) if columns else ():
            when = self.times.get(path[0].table)
            if when and (family := self._family(path, when)):
                born = (
                    self._values(table, family.parents, time.column)
                    if time and not time.path
                    else None
                )
                found |= _following(table, columns, family, self._tables[path[0].table], born)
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
        return {
            name: [time.column] if (time := self.given.get(name)) and not time.path
            else [] if name in self.given else _possible_times(table, self._above(name))
            for name, table in self._tables.items()
        }  # fmt: skip

    @cached_property
    def _own(self) -> dict[str, list[str]]:
        """The same, where a lasting thing's time is the first that its events do not precede."""
        own = {name: dates for name, dates in self._possible.items() if name not in self.given}
        for name, dates in own.items():
            if dates and name in self._lasting:
                table, families = self._tables[name], list(self._event_families(name))
                is_early = [
                    all(_precedes(self._values(table, f.parents, date), f) for _, f in families)
                    for date in dates
                ]
                early = [date for date, holds in zip(dates, is_early, strict=True) if holds]
                own[name] = sorted(early, key=lambda date: _usual(table, date))[:1]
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
                self._values(table, family.parents, dates[0])
                if is_borrowed
                else family.first_times()
            )
            is_late = family.times - start[family.owners] > _LONG_AFTER * np.ptp(family.times)
            if is_late.mean() >= _MANY_EVENTS:
                return True
        return False

    def _event_families(self, name: str) -> Iterator[tuple[Reference, Family]]:
        """Its children by their own time, or for want of one by that of each other parent."""
        for key in self._below(name):
            times = [Reference(date) for date in self._possible[key.table][:1]] or [
                Reference(date, (other,))
                for other in self._above(key.table)
                for date in self._possible[other.parent][:1]
                if other.parent != name
            ]
            yield from ((when, each) for when in times if (each := self._family((key,), when)))

    def _inherited(self, name: str, times: Mapping[str, Reference]) -> Reference | None:
        """A row is no older than any of its parents, so the latest of them dates it."""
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
        times_of = {n: self._times_in(name, rows, n, offer) for n, offer in columns.items()}
        return columns[str(pd.DataFrame(times_of).mean().fillna(-np.inf).idxmax())]

    # Samples of whole families

    def _family(self, path: tuple[ForeignKey, ...], when: Reference) -> Family | None:
        """`path` leads up from the table of events. None if it has no rows, or too many a key."""
        if (path, when) not in self._families:
            self._families[path, when] = self._fetch_family(path, when)
        return self._families[path, when]

    def _fetch_family(self, path: tuple[ForeignKey, ...], when: Reference) -> Family | None:
        child, parent = self._tables[path[0].table], self._tables[path[-1].parent]
        rows = len(parent.spread)
        count = min(rows, _PARENTS, _EVENTS * parent.size // max(child.size, 1))
        if not child.size or count < min(max(rows, 1), _FEWEST_PARENTS):
            return None
        parents = parent.spread.take(np.linspace(0, rows - 1, count).astype(np.intp))
        columns = {each: Reference(each) for each in child.columns}
        columns |= {_WHEN: when, _OWNER: Reference(path[-1].column, path[:-1])}
        keys = parents.column(path[-1].parent_column)
        events = self._tables.source(View(child.name, child.name, columns, _WHEN)).matching(
            _OWNER, keys
        )
        theirs, ours = key_codes([keys], [events.column(_OWNER)], ["digits"], (count, len(events)))
        places = pd.Series(np.arange(count), theirs).groupby(level=0).first()
        owners = places.drop(-1, errors="ignore").reindex(ours, fill_value=-1).to_numpy()
        times = self._times_in(child.name, events, _WHEN, when)
        kept = np.flatnonzero((owners >= 0) & ~np.isnan(times))
        kept = kept[np.argsort(times[kept], kind="stable")]
        return Family(parents, events.take(kept), owners[kept], times[kept]) if len(kept) else None

    def _times_in(self, table: str, rows: FrameSource, column: str, time: Reference) -> Floats:
        spec = self._tables[time.path[-1].parent if time.path else table].schema[time.column]
        return spec.reading.column(rows.column(column), spec.form if spec.numeric else "date")[0]

    def _values(self, table: Table, rows: FrameSource, date: str) -> Floats:
        return self._times_in(table.name, rows, date, Reference(date))


def _dates(table: Table, column: str) -> Floats:
    return table.schema[column].reading.column(table.spread.column(column), "date")[0]


def _usual(table: Table, column: str) -> float:
    return float(np.nanmedian(_dates(table, column)))


def _possible_times(table: Table, keys: list[ForeignKey]) -> list[str]:
    """Each test in turn narrows the dates down, unless it would leave none."""
    dates = [
        name
        for name in table.dates
        if (_REWRITTEN | _OTHER_DATES).isdisjoint(words(name))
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
    return len(counts) >= _FEWEST_UNUSUAL and bool((counts <= 1).mean() > 1 - _MOST_BLANK)


def _precedes(dates: Floats, family: Family) -> bool:
    first = family.first_times()
    return bool(np.mean((dates > first + DAY)[~np.isnan(first)]) < _MANY_EVENTS)


# The test for overwritten columns


def _following(
    table: Table, columns: list[str], family: Family, child: Table, born: Floats | None
) -> dict[str, str]:
    """The columns that agree with all of their row's events, and far less with the earlier half.

    A fixed trait, such as a customer's income, also goes with the events, but only loosely, and
    with either half of them about as well.
    """
    ages = family.times - (family.first_times() if born is None else born)[family.owners]
    is_early = ~(ages > np.nanmedian(ages)) if not np.isnan(ages).all() else ages != 0
    if is_early.all() or len(family.parents) < _FEWEST_PARENTS:
        return {}
    events = _event_columns(family, child)
    whole, early = (
        _summaries(events[rows], family.owners[rows], len(family.parents), child.name)
        for rows in (slice(None), is_early)
    )
    found = {}
    for spec in (table.schema[name] for name in columns if table.schema[name].kind.usable):
        cells = pd.Series(spec.reading.column(family.parents.column(spec.name), spec.form)[0])
        if spec.kind is Kind.DATE and _is_latest(cells.to_numpy(), family):
            found[spec.name] = f"it follows the latest time of {child.name} up to today"
            continue
        is_category = spec.kind is Kind.CATEGORY
        unusual = len(cells) - cells.value_counts(dropna=False).max()
        if unusual < _FEWEST_UNUSUAL or (is_category and cells.nunique() > _MOST_LEVELS):
            continue
        discords = {name: _discord(cells, whole[name], is_category) for name in whole}
        best = min(discords, key=discords.__getitem__)
        before = min(_discord(cells, early[name], is_category) for name in early)
        if discords[best] <= _DISCORD and before > _TIMES_WORSE * discords[best] + 0.01:
            found[spec.name] = f"it follows {best} up to today"
    return found


def _is_latest(dates: Floats, family: Family) -> bool:
    """Whether it is the day of the latest event, for those who have had events on several days."""
    first, last = family.first_times(), np.full(len(dates), np.nan)
    np.fmax.at(last, family.owners, family.times)
    is_same = (np.abs(dates - last) < DAY)[last - first > 2 * DAY]
    return len(is_same) >= _FEWEST_UNUSUAL and bool(is_same.mean() > 0.5)


def _event_columns(family: Family, child: Table) -> pd.DataFrame:
    """The time and each column as numbers, and the products of a few, as of price and quantity."""
    columns, numbers = {"time": family.times}, []
    for spec in (each for each in child.schema if each.kind.usable):
        values = spec.reading.column(family.events.column(spec.name), spec.form)[0]
        columns[spec.name] = values if spec.numeric else pd.factorize(values)[0].astype(float)
        numbers += [spec.name] if spec.kind is Kind.NUMBER else []
    products = {f"{a} × {b}": columns[a] * columns[b] for a, b in combinations(numbers[:6], 2)}
    return pd.DataFrame(columns | products)


def _summaries(events: pd.DataFrame, owners: Indices, count: int, table: str) -> dict[str, Floats]:
    """For each parent, with the lowest of values where it has no event."""
    groups = events.groupby(owners)
    found = {f"the number of {table}": groups.size().reindex(range(count), fill_value=0)}
    for word, statistic in (("latest", "last"), ("total", "sum"), ("mean", "mean"), ("top", "max")):
        values = groups.agg(statistic).reindex(range(count))
        values = values.fillna(0 if statistic == "sum" else -np.inf)
        found |= {f"the {word} {name} of {table}": values[name] for name in values}
    return {name: values.rank().to_numpy() for name, values in found.items()}


def _discord(cells: pd.Series, ranks: Floats, is_category: bool) -> float:
    """Of the pairs of rows that a column tells apart, the share that the ranks order otherwise."""
    if is_category:
        cells = pd.Series(ranks).groupby(pd.factorize(cells)[0]).transform("mean")
    values = cells.to_numpy()
    first, second = np.random.default_rng(0).integers(len(values), size=(2, _PAIRS))
    ours = np.sign(values[first] - values[second])
    agreement = (ours * np.sign(ranks[first] - ranks[second]))[np.abs(ours) == 1]
    return (1 - abs(float(agreement.mean()))) / 2 if len(agreement) else 0.5
