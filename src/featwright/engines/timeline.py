"""The rows that windows count, by key and time, and where each main row falls among them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
import pandas as pd

from featwright.data.calendar import late_if_date_only, midnight
from featwright.data.cells.checks import check_keys_are_exact
from featwright.data.keys import check_some_match, check_spelling, key_codes, pairs, spelt_keys
from featwright.data.levels import check_level
from featwright.data.links import FOLLOWED, Key, Link, Links
from featwright.data.sources.base import FrameSource
from featwright.engines.ranges import changes_within
from featwright.errors import InputError, warn_caller
from featwright.formulas.operators.dates import DAY
from featwright.formulas.operators.logic import comparable
from featwright.formulas.window import PAST, Condition, Field, Span, Window
from featwright.kinds import Floats, Indices, Kind, Values


class Edge(NamedTuple):
    """A moment that follows from each main row's time.

    Attributes:
        moments: Takes those times, and then the `arguments`.
        inclusive: Whether a row of that very moment is before the edge.
    """

    moments: Callable[..., Floats]
    arguments: tuple[Span | float, ...] = ()
    inclusive: bool = False


class Clock:
    """Gives each pair of a key and a time one whole number, so that one search finds both."""

    def __init__(self, times: Floats, asked: Floats, keys: Indices) -> None:
        self._moments = np.unique(times)
        self.asked, self._keys = asked, keys
        self._places: dict[Edge, Indices] = {}

    def stamps(self, keys: Indices, times: Floats) -> Indices:
        return keys * (len(self._moments) + 1) + np.searchsorted(self._moments, times)

    def stamps_at(self, edge: Edge) -> Indices:
        """For each main row, the first stamp that is not before the edge."""
        if edge not in self._places:
            moments = edge.moments(self.asked, *edge.arguments)
            places = np.searchsorted(self._moments, moments, "right" if edge.inclusive else "left")
            self._places[edge] = self._keys * (len(self._moments) + 1) + places
        return self._places[edge]


class Limits:
    """The edges of the windows of one scope. `example` is any of them."""

    def __init__(self, links: Links, example: Window) -> None:
        self._links, self._timing = links, links.timing
        self._is_cut = example.table != PAST and links.is_dated(example)
        self._zone_of_days = links.zone_of_days(example)

    def start(self, window: Window) -> Edge:
        if ago := window.ago:
            return Edge(self._timing.before, (ago, self._timing.reach(ago)))
        if window.within and window.before:
            return Edge(self._before_both, (window.before, window.within))
        if window.within:
            return Edge(self._timing.before, (window.within,))
        return Edge(np.subtract, (np.inf,))

    def ends(self, window: Window) -> list[Edge]:
        """The edges that a row must be before, to count for the window."""
        if self._links.awaits_target(window):
            ends = [Edge(self._timing.latest_target, inclusive=True)]
        else:
            ends = [Edge(self._first_unknown)]
        if ago := window.ago:
            ends.append(Edge(self._timing.before, (ago, -self._timing.reach(ago))))
        if window.before:
            ends.append(Edge(self._timing.before, (window.before,)))
        return ends

    def days(self, times: Floats) -> Floats:
        """The start of each row's day."""
        return midnight(
            times, self._timing.zone if self._zone_of_days is None else self._zone_of_days
        )

    def _before_both(self, times: Floats, first: Span, second: Span) -> Floats:
        return self._timing.before(self._timing.before(times, first), second)

    def _first_unknown(self, times: Floats) -> Floats:
        cut = self._timing.predicted_at(times) if self._is_cut else times
        return cut if self._zone_of_days is None else midnight(cut, self._zone_of_days)


@dataclass(frozen=True)
class Timeline:
    """The rows of a scope, in order of key and time.

    Attributes:
        stamps: The number that the clock gives each row.
    """

    clock: Clock
    limits: Limits
    stamps: Indices
    times: Floats

    def only(self, kept: np.ndarray) -> "Timeline":
        return Timeline(self.clock, self.limits, self.stamps[kept], self.times[kept])

    def range_of(self, window: Window) -> tuple[Indices, Indices]:
        """For each main row, where the rows that count for it start and end."""
        start = self._find(self.limits.start(window))
        end = reduce(np.minimum, map(self._find, self.limits.ends(window)))
        end = np.maximum(start, end)
        if not len(self.stamps):
            return start, end
        if count := window.latest_rows:
            earliest = np.maximum(end - count, start).clip(max=len(self.stamps) - 1)
            start = np.where(start < end, self._ties[0][earliest], start)
        if window.statistic == "first_of":
            end = np.where(start < end, self._ties[1][start.clip(max=len(self.stamps) - 1)], end)
        return start, end

    @cached_property
    def _ties(self) -> tuple[Indices, Indices]:
        """For each row, where those of its key and moment start and end."""
        is_first = np.diff(self.stamps, prepend=-1) != 0
        edges, run = np.append(np.flatnonzero(is_first), len(is_first)), np.cumsum(is_first)
        return edges[run - 1], edges[run]

    @cached_property
    def _found(self) -> dict[Edge, Indices]:
        return {}

    def _find(self, edge: Edge) -> Indices:
        if edge not in self._found:
            self._found[edge] = np.searchsorted(self.stamps, self.clock.stamps_at(edge))
        return self._found[edge]


_COMPARE = {
    "==": np.equal,
    "!=": np.not_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "<": np.less,
    "<=": np.less_equal,
}


class Scope:
    """The rows that a window reads. It also serves any other with the same `Links.scope_of`.

    A row counts from the latest of its own time, the times of its parent rows, and any awaited
    date. A main row is never paired with its rows: it only finds where they begin and end.

    Attributes:
        asked: The main rows that have a time, where one is needed, in order of key and time.
        owners: For each row of the timeline, the code of its key.
    """

    def __init__(
        self, links: Links, example: Window, main: FrameSource, tables: Mapping[str, FrameSource]
    ) -> None:
        if links.must_follow(example):
            [keys_led_to] = latest_keys([example.lead], links, main, tables).values()
            links, main = links.followed(example), with_followed(links, main, keys_led_to)
        self._links, self._tables = links, tables
        self._labels: dict[Field, Indices] = {}
        path, keys = links.path_of(example), links.keys_of(example)
        mains, owners = _matched(main, tables[path[0].name], keys, path[0])
        wanted = np.bincount(mains + 1, minlength=owners.max(initial=0) + 2) > 0
        self._rows = {path[0].name: np.flatnonzero((owners >= 0) & wanted[owners + 1])}
        for link in path[1:]:
            self._descend(link)
        owners, times = owners[self._rows[path[0].name]], self._times(example)
        cutoffs = np.ones(len(main))  # undated rows are all at time 0
        if links.time and links.is_dated(example):
            cutoffs = main.values(links.time)
        dated = np.flatnonzero(~np.isnan(cutoffs))
        self.asked = dated[np.lexsort((cutoffs[dated], mains[dated]))]
        known = np.flatnonzero(~np.isnan(times))
        clock = Clock(times[known], cutoffs[self.asked], mains[self.asked])
        stamps = clock.stamps(owners[known], times[known])
        order = np.argsort(stamps, kind="stable")
        self._rows = {name: rows[known[order]] for name, rows in self._rows.items()}
        self.owners = owners[known[order]]
        self.timeline = Timeline(clock, Limits(links, example), stamps[order], times[known[order]])
        self.time_unit = DAY if links.time and links.time.kind is Kind.DATE else 1.0

    def values(self, field: Field) -> Values:
        spec = self._links.link(field.table).spec(field.column)
        return self._tables[field.table].values(spec)[self._rows[field.table]]

    def labels(self, field: Field) -> Indices:
        """A code for each row's value of `per=` or `via=`, which is -1 for a blank."""
        if field not in self._labels:
            cells, form = self._cells(field), self._links.label_key(field).form
            _, codes = key_codes([cells[:0]], [cells], [form], (0, len(cells)))
            blank = pd.isna(self.values(field))
            self._labels[field] = np.where(blank, -1, codes[self._rows[field.table]])
        return self._labels[field]

    def spelt(self, field: Field, rows: Indices) -> Values:
        """The labels of some of its rows as text, which is the same in any part of the table."""
        cells = self._cells(field).iloc[self._rows[field.table][rows]]
        positions, texts = spelt_keys(cells, self._links.label_key(field).form)
        return texts[positions]

    def meets(self, condition: Condition) -> Floats:
        """1 or 0 for each row, and NaN where the column is blank."""
        values = self.values(condition.field)
        is_text = values.dtype == object
        if is_text and isinstance(condition.value, str):
            table = self._tables[condition.field.table]
            spec = self._links.link(condition.field.table).spec(condition.field.column)
            check_level(table.label, spec, table.values(spec), condition.value)
        met = _COMPARE[condition.sign](values, comparable(condition.value, is_text))
        return np.where(np.equal(values, None) if is_text else np.isnan(values), np.nan, met)  # type: ignore[call-overload]

    def _cells(self, label: Field) -> pd.Series:
        cells = self._tables[label.table].column(label.column)
        check_keys_are_exact(label.column, cells)
        return cells

    def _descend(self, link: Link) -> None:
        parent = str(link.parent)
        parents, children = _matched(self._tables[parent], self._tables[link.name], link.keys, link)
        above, below = pairs(parents[self._rows[parent]], children)
        self._rows = {name: rows[above] for name, rows in self._rows.items()} | {link.name: below}

    def _times(self, example: Window) -> Floats:
        links, parts = self._links, []
        for date in links.dates_of(example):
            link, table = links.link(date.table), self._tables[date.table]
            own = table.values(link.spec(date.column))
            if date.column == link.time and (blanks := int(np.isnan(own).sum())):
                warn_caller(
                    f"{table.label} has no time on {blanks:,} rows, which count for nothing."
                )
            own = own[self._rows[link.name]]
            if (days := links.date_only(date)) and links.zone_of_days(example) is None:
                own = late_if_date_only(own, days.zone)
            parts.append(own)
        return reduce(np.maximum, parts) if parts else np.zeros(len(self._rows[example.table]))


def latest_keys(
    leads: Sequence[Window], links: Links, main: FrameSource, tables: Mapping[str, FrameSource]
) -> dict[str, Values]:
    """The first pass of `via=`: the label on which each main row's latest rows agree, or None."""
    [lead] = leads
    scope, via = Scope(links, lead, main, tables), Field(lead.table, str(lead.column))
    labels = scope.labels(via)
    start, end = scope.timeline.only(labels >= 0).range_of(lead)
    rows = np.flatnonzero(labels >= 0)
    agree = (start < end) & (changes_within(labels[rows].astype(float), start, end) == 0)
    keys = np.full(len(main), None)
    keys[scope.asked[agree]] = scope.spelt(via, rows[start[agree]])
    return {lead.name: keys}


def with_followed(links: Links, main: FrameSource, keys: Values) -> FrameSource:
    """The main rows as the second pass of `via=` takes them: each with its time and its new key."""
    assert links.time
    time = links.time.name
    columns = {FOLLOWED: pd.Series(keys, dtype=object), time: main.column(time).array}
    return FrameSource(pd.DataFrame(columns), main.label)


def check_has_other_keys(links: Links, window: Window, parts: Iterable[FrameSource]) -> None:
    """Refuse the rows of one key alone, which are enough for any other window of that key.

    Args:
        parts: Rows of the window's table. They are read only until a second key is seen.
    """
    if not links.had_several_keys(window.table):
        return
    link = links.link(window.table)
    seen: set[tuple[object, ...]] = set()
    for part in parts:
        seen.update(first_keys(link, part).frame.itertuples(index=False, name=None))
        if len(seen) > 1:
            return
    if seen:
        owner = " and ".join(key.ours for key in link.keys)
        raise InputError(
            f"{part.label} has the rows of only one {owner}, and {window} reads those of every "
            f"{owner} with the same {window.via}. Give the whole table."
        )


def first_keys(link: Link, rows: FrameSource) -> FrameSource:
    """Up to two different keys of some rows, which tell whether there are several."""
    keys = pd.DataFrame({key.ours: rows.column(key.ours) for key in link.keys})
    return FrameSource(keys.dropna().drop_duplicates()[:2].reset_index(drop=True), rows.label)


def _matched(
    parent: FrameSource, table: FrameSource, keys: Sequence[Key], link: Link
) -> tuple[Indices, Indices]:
    """Code the keys of a parent and of its table alike, and refuse keys that cannot be joined."""
    ours = [table.column(key.ours) for key in keys]
    theirs, forms = [parent.column(key.theirs) for key in keys], [key.form for key in keys]
    parents, children = key_codes(theirs, ours, forms, (len(parent), len(table)))
    check_spelling(table.label, theirs, ours, (parents, children))
    if link.name != PAST:  # in which all of a batch's entities may well be new
        check_some_match(table.label, theirs, ours, (parents, children))
    if link.is_lookup and (repeated := np.flatnonzero(np.bincount(children + 1)[1:] > 1)).size:
        row = int(np.argmax(children == repeated[0]))
        shown = ", ".join(
            f"{key.ours} = {each.iloc[row]}" for key, each in zip(keys, ours, strict=True)
        )
        raise InputError(
            f"{table.label} had one row for each key when the plan was fitted, and now has several "
            f"with {shown}. Remove the repeats, or fit again."
        )
    return parents, children
