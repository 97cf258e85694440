"""Look at the linked tables: what each column is good for in a window, and what that then means."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from featwright.data import ColumnSpec, Schema
from featwright.data.links import Link, kind_of_window
from featwright.data.names import names_a_key
from featwright.data.related import LinkedTables
from featwright.engines.timeline import Scope
from featwright.formulas import Call, Column, Formula, call, group_codes, operator_names, size
from featwright.formulas.window import ARITHMETIC, PAST, STATISTICS, Condition, Field, Window
from featwright.kinds import Indices, Kind
from featwright.knowledge import Understanding, understand
from featwright.knowledge.mapping.dictionary import descriptions_of
from featwright.search.windows.rhythm import Rhythm, rhythm_of

# A category's commonest values get a condition each, if they are on this share of the rows.
_MOST_LEVELS, _COMMON = 4, 0.02
# Arithmetic inside a window must be short, to be read at a glance.
_MOST_PRODUCTS, _LONGEST_PRODUCT = 3, 5
_ROWS_TO_UNDERSTAND, _ROWS_TO_COUNT = 1000, 50_000
# The rows that are counted come in this many runs, from all over the table.
_RUNS = 25
# The graph's classes whose values cannot be added up, beyond those that its rules forbid.
_LEVELS = {"Rate", "Ratio", "Temperature", "UnitPrice", "Age", "Year", "Coordinate"}
# A column moves if it changes between this share of one key's rows, and is steady below the second.
_MOVING, _STEADY = 0.05, 0.3


@dataclass(frozen=True)
class Measure:
    """A number that each row has: a column, arithmetic on columns, or whether a condition holds.

    Attributes:
        mean: Its mean, or its share, over all of a key's rows.
        is_flow: Whether its total means anything.
        is_flag: Whether it is only ever 0 or 1.
        own: The main row's own value of it, where that is known.
    """

    mean: Window
    rhythm: Rhythm
    is_flow: bool = False
    is_flag: bool = False
    own: Column | None = None


@dataclass(frozen=True)
class Events:
    """The rows that one key of the main table has in one table.

    Attributes:
        count: How many they are, which other windows are made from.
        measures: For the past, the target's come first.
        labels: The columns whose values can only be told apart, and so counted.
        conditions: Those on this table, and then those on the tables above it.
        parents: The columns that the rows of one moment share, as an invoice's lines do.
        teams: The columns that name something which a key stays with, and shares with others.
        are_counted: Whether their number and times say anything. Those of a regular series do not.
        above: The count of the parent table's rows, where a key has many.
    """

    count: Window
    rhythm: Rhythm
    measures: Sequence[Measure]
    labels: Sequence[str]
    conditions: Sequence[Condition]
    parents: Sequence[str] = ()
    teams: Sequence[str] = ()
    are_counted: bool = True
    above: Window | None = None

    def measure_of(self, window: Window) -> Measure | None:
        def is_read(mean: Window) -> bool:
            return mean.column == window.column and set(mean.where) <= set(window.where)

        return next((each for each in self.measures if is_read(each.mean)), None)


@dataclass
class Survey:
    """Lists what the linked tables offer to a search of windows.

    Attributes:
        main_numbers: The main table's columns that a window may be set against.
    """

    linked: LinkedTables
    knowledge: bool | list[str]
    main_numbers: Sequence[str]
    _known: dict[str, Understanding] = field(default_factory=dict)

    def lookups(self) -> Iterator[Window]:
        """The columns of the tables that have one row for each main row."""
        links = self.linked.links
        for link in (each for each in links.tables if links.is_looked_up(each.name)):
            for spec in self._columns(link):
                if spec.kind.usable and not self._is_key(link, spec):
                    yield Window("value_of", link.name, spec.name)
            if link.time:
                yield Window("since_last", link.name)

    def events(self) -> Iterator[Events]:
        for link in self.linked.links.tables:
            if link.name == PAST:
                yield from (self._of_past(link, each) for each in self.linked.entities or [()])
            elif not self.linked.links.is_looked_up(link.name):
                yield self._of_related(link)

    def explained(self, understanding: Understanding, windows: Iterable[Window]) -> Understanding:
        """With each window's kind, and the unit and meaning that it keeps from its column."""
        links, for_each = self.linked.links, {}
        for window in windows:
            keeps = isinstance(window.column, str) and STATISTICS[window.statistic].keeps_unit
            source = (self._understood(window.table), Column(str(window.column))) if keeps else None
            for_each[window] = kind_of_window(window, links), source
        is_date = links.time is not None and links.time.kind is Kind.DATE
        return understanding.with_windows(for_each, "day" if is_date else None)

    def _of_past(self, link: Link, entity: tuple[str, ...]) -> Events:
        count, afterwards = Window("count_of", PAST, by=entity), self.linked.afterwards
        scope = self._scope(count)
        apart = {*afterwards, link.time, *(key.ours for key in link.keys)}
        known = [spec for spec in link.columns if spec.name not in apart]
        moving = [
            spec for spec in known if spec.kind.usable and _changes(scope, link, spec) > _MOVING
        ]
        numbers = [spec for spec in moving if self._is_number(link, spec)]
        measures = [
            measure
            for spec in (*map(link.spec, afterwards), *numbers)
            for measure in self._measures(count, spec, scope)
        ]
        rhythm = self._rhythm(count, scope)
        conditions = [each for spec in moving for each in _conditions(scope, link, spec)]
        are_counted = not rhythm.step or len(rhythm.spans) < 3
        return Events(count, rhythm, measures, (), conditions, are_counted=are_counted)

    def _of_related(self, link: Link) -> Events:
        count, specs = Window("count_of", link.name), self._columns(link)
        scope = self._scope(count)
        rhythm = self._rhythm(count, scope)
        labels = [
            spec
            for spec in specs
            if spec.kind in (Kind.CATEGORY, Kind.ID) or self._is_key(link, spec)
        ]
        measured = [s for s in specs if self._is_number(link, s) or s.kind is Kind.CATEGORY]
        measures = [each for spec in measured for each in self._measures(count, spec, scope)]
        measures += self._products(count, rhythm, measures)
        conditions = [
            condition
            for above in reversed(self.linked.links.path(link.name))
            for spec in self._columns(above)
            for condition in _conditions(scope, above, spec)
        ]
        parent = self.linked.links.link(link.parent) if link.parent else None
        upwards = [link.spec(key.ours) for key in link.keys if link.parent and len(link.keys) == 1]
        can_follow = (
            link.time and not link.parent and self.linked.sources[link.name].place == "memory"
        )
        return Events(
            count,
            rhythm,
            measures,
            [spec.name for spec in labels if _repeats(scope, link, spec)],
            conditions,
            parents=[s.name for s in (*upwards, *labels) if _is_parent(scope, link, s)][:1],
            teams=[s.name for s in labels if can_follow and _is_team(scope, link, s)],
            are_counted=not link.is_lookup,
            above=Window("count_of", parent.name) if parent and not parent.is_lookup else None,
        )

    def _measures(self, count: Window, spec: ColumnSpec, scope: Scope) -> list[Measure]:
        """A number, or each common value of a category."""
        mean = replace(count, statistic="mean_of", column=spec.name)
        rhythm = self._rhythm(mean, scope)
        if spec.kind not in (Kind.NUMBER, Kind.BOOLEAN):
            conditions = _conditions(scope, self.linked.links.link(count.table), spec)
            shares = (replace(count, statistic="share_of", where=(each,)) for each in conditions)
            return [Measure(share, rhythm, is_flow=True, is_flag=True) for share in shares]
        own = Column(spec.name) if spec.name in self.main_numbers else None
        is_flow = self._is_flow(count.table, Column(spec.name))
        return [Measure(mean, rhythm, is_flow, spec.kind is Kind.BOOLEAN, own)]

    def _products(self, count: Window, rhythm: Rhythm, plain: Sequence[Measure]) -> list[Measure]:
        """What the graph computes from a row's numbers, such as a quantity times its price."""
        table, numbers = count.table, {each.mean.column for each in plain}

        def of_fields(part: Formula) -> Formula:
            if isinstance(part, Call):
                return Call(part.operator, tuple(map(of_fields, part.args)))
            return Field(table, part.name) if isinstance(part, Column) else part

        found = []
        for formula in (each.formula for each in self._understood(table).inferred):
            if (
                isinstance(value := of_fields(formula), Call)
                and operator_names([value]) <= ARITHMETIC
            ):
                mean = replace(count, statistic="mean_of", column=value)
                is_short = size(value) <= _LONGEST_PRODUCT
                if is_short and numbers.issuperset(each.column for each in mean.operands):
                    found.append(Measure(mean, rhythm, self._is_flow(table, formula)))
        return found[:_MOST_PRODUCTS]

    def _columns(self, link: Link) -> list[ColumnSpec]:
        keys = {link.time, *(key.ours for key in link.keys)}
        return [spec for spec in link.columns if spec.name not in keys]

    def _is_number(self, link: Link, spec: ColumnSpec) -> bool:
        return spec.kind in (Kind.NUMBER, Kind.BOOLEAN) and not self._is_key(link, spec)

    def _is_key(self, link: Link, spec: ColumnSpec) -> bool:
        """Whether a column of numbers names things."""
        if spec.kind is not Kind.NUMBER:
            return False
        links = self.linked.links
        if spec.name in links.keys_to_children(link.name):
            return True
        values = self.linked.samples[link.name].values(spec)
        values = values[_runs(len(values))]
        linking = {name for each in links.tables for pair in each.pairs for name in pair}
        is_named = spec.name in linking or names_a_key(spec.name)
        is_code = "Code" in self._understood(link.name).concepts(Column(spec.name))
        return (is_named or is_code) and not (values % 1 > 0).any()

    def _is_flow(self, table: str, value: Formula) -> bool:
        """Whether its total means anything, as that of sales does and that of prices does not."""
        known = self._understood(table)
        is_level = not _LEVELS.isdisjoint(known.concepts(value))
        # The graph's rules judge whole formulas, so the total needs a key. None objects to a flag.
        total = call("group_sum", value, call("is_missing", value))
        return not is_level and known.permits(total)

    def _understood(self, table: str) -> Understanding:
        if table not in self._known:
            schema = Schema(self.linked.links.link(table).columns)
            rows = self.linked.samples[table].frame
            sample = rows.sample(min(len(rows), _ROWS_TO_UNDERSTAND), random_state=0).sort_index()
            self._known[table] = understand(
                schema,
                schema.values(sample),
                knowledge=self.knowledge,
                descriptions=descriptions_of(sample),
            )
        return self._known[table]

    def _scope(self, window: Window) -> Scope:
        return Scope(self.linked.links, window, self.linked.main, self.linked.samples)

    def _rhythm(self, window: Window, scope: Scope) -> Rhythm:
        """Its spans reach back beyond the latest rows, which this window may not see."""
        links, times = self.linked.links, scope.timeline.times
        if not (links.time and links.is_dated(window) and len(times)):
            return Rhythm()
        hidden = links.timing.gap if links.awaits_target(window) else 0.0
        if window.table != PAST and links.timing.horizon:
            hidden = links.timing.horizon.length
        gaps = np.diff(times)[np.diff(scope.owners) == 0]
        history, is_date = float(np.ptp(times)), links.time.kind is Kind.DATE
        return rhythm_of(gaps[gaps > 0], history, hidden, is_date=is_date)


def _conditions(scope: Scope, link: Link, spec: ColumnSpec) -> list[Condition]:
    """The common values of a category or a flag. Of two values, one says all."""
    if spec.kind not in (Kind.CATEGORY, Kind.BOOLEAN):
        return []
    values = scope.values(column := Field(link.name, spec.name))
    shares = pd.Series(values[:: len(values) // _ROWS_TO_COUNT + 1]).value_counts(normalize=True)
    levels = shares[shares > _COMMON].index[: 1 if len(shares) == 2 else _MOST_LEVELS]
    return [Condition(column, "==", level) for level in levels.tolist()]


def _runs(rows: int) -> Indices:
    """The positions of evenly spaced runs of rows, in which a key's rows are still neighbours."""
    if rows <= _ROWS_TO_COUNT:
        return np.arange(rows)
    length = _ROWS_TO_COUNT // _RUNS
    return np.add.outer(np.linspace(0, rows - length, _RUNS, dtype=np.intp), range(length)).ravel()


def _some_rows(scope: Scope, link: Link, spec: ColumnSpec) -> tuple[Indices, Indices]:
    """The codes of a column's values and of their keys, on runs of the timeline's rows."""
    rows = _runs(len(scope.owners))
    return group_codes([scope.values(Field(link.name, spec.name))[rows]]), scope.owners[rows]


def _changes(scope: Scope, link: Link, spec: ColumnSpec) -> float:
    """The share of one key's neighbouring rows between which a column changes."""
    codes, owners = _some_rows(scope, link, spec)
    changes = np.diff(codes)[np.diff(owners) == 0] != 0
    return float(changes.mean()) if len(changes) else 0.0


def _repeats(scope: Scope, link: Link, spec: ColumnSpec) -> bool:
    """Whether a key has the same value twice. If not, its values are as many as its rows."""
    codes, owners = _some_rows(scope, link, spec)
    return bool(group_codes([codes, owners]).max(initial=0) < 0.95 * len(codes))


def _is_parent(scope: Scope, link: Link, spec: ColumnSpec) -> bool:
    """Whether each value has several rows, nearly always of one moment."""
    codes, _ = _some_rows(scope, link, spec)
    moments = group_codes([codes, scope.timeline.stamps[_runs(len(scope.owners))]])
    count = moments.max(initial=0) + 1
    return bool(0.9 * count <= codes.max(initial=0) + 1 and 1.5 * count < len(codes))


def _is_team(scope: Scope, link: Link, spec: ColumnSpec) -> bool:
    """Whether several keys share each value, and a key changes its value only now and then."""
    codes, owners = _some_rows(scope, link, spec)
    count, members = codes.max(initial=0) + 1, group_codes([codes, owners]).max(initial=0) + 1
    is_shared = count > 2 * _MOST_LEVELS and members > 1.5 * count
    return bool(is_shared and 0 < _changes(scope, link, spec) < _STEADY)
