"""The rows that windows count, by key and time, and where each main row falls among them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from featwright.data.keys import key_codes, pairs
from featwright.data.links import Key, Link, Links
from featwright.data.sources.base import FrameSource
from featwright.errors import InputError, warn_caller
from featwright.formulas.operators.dates import DAY
from featwright.formulas.operators.logic import comparable
from featwright.formulas.window import PAST, Condition, Field, Window
from featwright.kinds import Floats, Indices, Kind, Values


class Clock:
    """Gives each pair of a key and a time one whole number, so that one search finds both."""

    def __init__(self, times: Floats, asked: Floats, keys: Indices) -> None:
        self._moments = np.unique(times)
        self.asked, self._keys = asked, keys
        self._places: dict[tuple[float, bool], Indices] = {}

    def stamps(self, keys: Indices, times: Floats) -> Indices:
        return keys * (len(self._moments) + 1) + np.searchsorted(self._moments, times)

    def edge(self, back: float, *, inclusive: bool = False) -> Indices:
        """For each main row, the first stamp that is not before its time less `back`."""
        if (back, inclusive) not in self._places:
            places = np.searchsorted(
                self._moments, self.asked - back, "right" if inclusive else "left"
            )
            self._places[back, inclusive] = self._keys * (len(self._moments) + 1) + places
        return self._places[back, inclusive]


@dataclass(frozen=True)
class Timeline:
    """
    Attributes:
        stamps: The clock's, for each row in order.
        horizon: How long after its time a row is known. 0 is any time after.
    """

    clock: Clock
    stamps: Indices
    times: Floats
    horizon: float

    def only(self, kept: np.ndarray) -> "Timeline":
        return Timeline(self.clock, self.stamps[kept], self.times[kept], self.horizon)

    def range_of(self, window: Window) -> tuple[Indices, Indices]:
        """For each main row, where the rows that count for it start and end."""
        start, end = self._find(np.inf), self._find(self.horizon, self.horizon > 0)
        if window.within:
            start = self._find(window.within.length)
        if ago := window.ago:
            start = self._find(ago.length + ago.grain / 2)
            end = np.minimum(end, self._find(ago.length - ago.grain / 2))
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
    def _found(self) -> dict[tuple[float, bool], Indices]:
        return {}

    def _find(self, back: float, inclusive: bool = False) -> Indices:
        if (back, inclusive) not in self._found:
            edges = self.clock.edge(back, inclusive=inclusive)
            self._found[back, inclusive] = np.searchsorted(self.stamps, edges)
        return self._found[back, inclusive]


_COMPARE = {
    "==": np.equal,
    "!=": np.not_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "<": np.less,
    "<=": np.less_equal,
}


class Scope:
    """A row counts from the latest of its own time and those of the rows above it.

    Main rows are never paired with their rows: each only finds where its own begin and end.

    Attributes:
        asked: The main rows that have a time, where one is needed, in order of key and time.
        owners: For each row of the timeline, the code of its key.
    """

    def __init__(
        self,
        links: Links,
        path: Sequence[Link],
        keys: Sequence[Key],
        main: FrameSource,
        tables: Mapping[str, FrameSource],
    ) -> None:
        self._links, self._tables = links, tables
        mains, owners = matched(main, tables[path[0].name], keys, path[0])
        wanted = np.bincount(mains + 1, minlength=owners.max(initial=0) + 2) > 0
        self._rows = {path[0].name: np.flatnonzero((owners >= 0) & wanted[owners + 1])}
        for link in path[1:]:
            self._descend(link)
        owners, times = owners[self._rows[path[0].name]], self._times(path)
        cutoffs = np.ones(len(main))  # undated rows are all at time 0
        if links.time and any(link.time for link in path):
            cutoffs = main.values(links.time)
        dated = np.flatnonzero(~np.isnan(cutoffs))
        self.asked = dated[np.lexsort((cutoffs[dated], mains[dated]))]
        known = np.flatnonzero(~np.isnan(times))
        clock = Clock(times[known], cutoffs[self.asked], mains[self.asked])
        stamps = clock.stamps(owners[known], times[known])
        order = np.argsort(stamps, kind="stable")
        self._rows = {name: rows[known[order]] for name, rows in self._rows.items()}
        self.owners = owners[known[order]]
        horizon = links.timing.gap if path[0].name == PAST else 0.0
        self.timeline = Timeline(clock, stamps[order], times[known[order]], horizon)
        self.time_unit = DAY if links.time and links.time.kind is Kind.DATE else 1.0

    def values(self, field: Field) -> Values:
        spec = self._links.link(field.table).spec(field.column)
        return self._tables[field.table].values(spec)[self._rows[field.table]]

    def meets(self, condition: Condition) -> Floats:
        """1 or 0 for each row, and NaN where the column is blank."""
        values = self.values(condition.field)
        is_text = values.dtype == object
        met = _COMPARE[condition.sign](values, comparable(condition.value, is_text))
        return np.where(np.equal(values, None) if is_text else np.isnan(values), np.nan, met)  # type: ignore[call-overload]

    def _descend(self, link: Link) -> None:
        parent = str(link.parent)
        parents, children = matched(self._tables[parent], self._tables[link.name], link.keys, link)
        above, below = pairs(parents[self._rows[parent]], children)
        self._rows = {name: rows[above] for name, rows in self._rows.items()} | {link.name: below}

    def _times(self, path: Sequence[Link]) -> Floats:
        times = None
        for link in path:
            if link.time:
                table = self._tables[link.name]
                own = table.values(link.spec(link.time))
                if blanks := int(np.isnan(own).sum()):
                    warn_caller(
                        f"{table.label} has no time on {blanks:,} rows, which count for nothing."
                    )
                own = own[self._rows[link.name]]
                times = own if times is None else np.maximum(times, own)
        return np.zeros(len(self._rows[path[0].name])) if times is None else times


def matched(
    parent: FrameSource, table: FrameSource, keys: Sequence[Key], link: Link
) -> tuple[Indices, Indices]:
    """Their `key_codes`. A lookup's keys must still be unique, or a row would have two values."""
    ours = [table.column(key.ours) for key in keys]
    theirs, forms = [parent.column(key.theirs) for key in keys], [key.form for key in keys]
    parents, children = key_codes(theirs, ours, forms, (len(parent), len(table)))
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
