"""A question about a database, from which the training rows and the search's settings follow."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np
import pandas as pd

from featwright.api.cutoffs import History, cutoffs_in, later_by
from featwright.data import ColumnSpec, Schema
from featwright.data.database import Database
from featwright.data.database.population import Population
from featwright.data.links import Links, kind_of_window, with_windows
from featwright.data.related import LinkedTables, link_tables
from featwright.data.sources import FrameSource
from featwright.data.sources.database import without_zones
from featwright.data.timing import NO_DELAY, Duration, read_duration
from featwright.engines.sql.database import TARGET, DatabaseQuery, in_order, read_moment
from featwright.engines.staleness import measure_feed
from featwright.errors import InputError, did_you_mean, warn_caller
from featwright.formulas import (
    Formula,
    Window,
    call,
    calls,
    evaluate,
    inputs,
    kind_of,
    parse,
    windows_in,
)
from featwright.formulas.window import STATISTICS, Field
from featwright.kinds import Kind
from featwright.pickling import Public
from featwright.plan.anonymity import without_rare_cells
from featwright.plan.lineage import AS_OF, Asked, Entities, Lineage

# A search takes whole entities, up to about this many rows, and this many of any other table's.
_SAMPLE_ROWS, _SAMPLE_EVENTS, _FEWEST_ENTITIES = 200_000, 2_000_000, 30
_EXAMPLE = 'count_of(orders, next="30D") == 0'


class Question(Public):
    """What to predict about a database's entities. A search takes it in place of X and y.

    Each training row is one entity at one *cut-off*. Its features see what was known before that
    moment, and its target is computed from what came after.

    Args:
        database: A `Database`, or anything that one opens.
        entity: A table with a row for each, or a key such as "invoices.customer".
        target: A formula of windows with `next=`, such as `count_of(invoices, next="60D") == 0`.
            A row whose target is blank, as a mean of no rows is, is left out.
        among: A condition that an entity must meet at a cut-off, to have a row there.
        every: The time between cut-offs, such as "14D". By default it is the span of `next`, or
            down to a quarter of that in a short history.
        at: The cut-offs themselves, in place of `every`.

    Attributes:
        label_span: How long after its cut-off a target is known.
    """

    def __init__(
        self,
        database: Any,
        entity: str,
        target: str,
        *,
        among: str | None = None,
        every: Duration | None = None,
        at: Iterable[Any] | None = None,
    ) -> None:
        self.database = Database.of(database)
        self.entity, self.target, self.among, self.every = entity, target, among, every
        self.at = None if at is None else _moments(at)
        self._every = read_duration(every, "every")
        if every is not None and (self.at or not (self._every and self._every.unit)):
            raise InputError('Give either every, as a length of time such as "14D", or at.')
        self._target = parse(target, ahead=True)
        self._among = None if among is None else parse(among)
        self._ahead = [window for window in windows_in([self._target]) if window.next]
        self._spans = list(dict.fromkeys(w.next for w in self._ahead if w.next))
        self._check_formulas()
        self.label_span = max(self._spans, key=lambda span: span.length)
        self.population = Population(self.database, str(entity), reserved=(AS_OF.name, TARGET))
        self.neighbours = self.population.neighbours(preferred=self._named_tables)
        self._check_columns()
        self._check_kinds()
        self._check_values()

    @cached_property
    def cutoffs(self) -> pd.DatetimeIndex:
        """The moments of the training rows. All their targets are finished."""
        history = min(map(self._history, self._ahead), key=lambda each: each.end)
        return cutoffs_in(history, self.label_span, self._every, self.at)

    def training_rows(self) -> tuple[pd.DataFrame, pd.Series]:
        """X, with the key, `as_of` and the entity's own columns; and y. They are in time order."""
        return self._split(self._labelled(share=1.0))

    def rows_at(self, as_of: Any) -> pd.DataFrame:
        """The entities that are eligible at `as_of`, one moment or several, with X's columns."""
        return self.sampled_rows_at(as_of, share=1.0)

    # What a task asks of it

    def sampled_rows(self) -> tuple[pd.DataFrame, pd.Series, float]:
        """The training rows of as many entities as a search needs, and the share that those are."""
        steps, tables = self.neighbours.routes.steps.values(), self.database.catalog
        events = max((tables[step.table].size for step in steps if not step.is_up), default=1)
        fewest = _FEWEST_ENTITIES / self.population.size
        most = min(max(_SAMPLE_EVENTS / max(events, 1), fewest), 1.0)
        share = min(max(_SAMPLE_ROWS / self.population.size / len(self.cutoffs), fewest), most)
        rows = self._labelled(share)
        # Few of them may be eligible, and then there is room for more.
        room = min(share * _SAMPLE_ROWS / max(len(rows), 1), most)
        if room > 2 * share or room == 1 > share:
            share, rows = room, self._labelled(room)
        return *self._split(rows), share

    def sampled_rows_at(self, as_of: Any, share: float) -> pd.DataFrame:
        query = self._query(share)
        rows = query.rows(self._entities, query.cutoffs({AS_OF.name: _moments(as_of)}))
        return self._in_order(self._run(query.select(rows, self._columns)))

    @property
    def is_condition(self) -> bool:
        return self._kind(self._target) is Kind.BOOLEAN

    @property
    def header(self) -> pd.DataFrame:
        """The columns of X and y, with no rows."""
        return pd.DataFrame(columns=[*self._columns, TARGET])

    @property
    def past_targets(self) -> Iterator[Window]:
        """What each window of the target was last time. The search tries other spans itself."""
        for window in self._ahead:
            with suppress(InputError):  # no feature takes codes as numbers
                kind_of_window(window, self._linked.links)
                yield replace(window, next=None, within=window.next)

    def lineage(self) -> Lineage:
        """What a plan remembers of it, with the gaps after which `among`'s tables are stale."""
        entities, asked = self._entities, self.cutoffs.as_unit("s").asi8.astype(float)
        if entities.links and self._among:
            streams = entities.links.streams_of(windows_in([self._among]))
            samples, links = self._linked.samples, entities.links
            feeds = (measure_feed(each, links, samples[each.table], asked) for each in streams)
            entities = replace(entities, links=replace(links, feeds=tuple(filter(None, feeds))))
        every = str(self._every).strip('"') if self._every else None
        corrections, last = self.database.corrections, str(self.cutoffs[-1])
        words = Asked(str(self.entity), self.target, self.among, every, corrections, last)
        return replace(self._lineage, asked=words, entities=entities)

    def notes(self) -> Iterator[str]:
        """Say which cut-offs there are and what is left out, and warn of what is in doubt."""
        first, last = (str(each).removesuffix(" 00:00:00") for each in self.cutoffs[[0, -1]])
        several = f"There are {len(self.cutoffs):,} cut-offs, from {first} to {last}."
        yield several if first != last else f"The only cut-off is {first}."
        if self._needs_events and not self.among:
            yield (
                "Only entities with events after a cut-off have a target there, yet a query for "
                "today has all of them. To keep to those that are active, give among= (--among)."
            )
        own = self.population
        yield from self.neighbours.notes(own.table.name if own.is_listed else None)
        self.neighbours.warn_of_mixed_zones()

    # Who has a row

    @property
    def _columns(self) -> list[str]:
        key, *own = self.population.view.columns
        return [key, AS_OF.name, *own]

    @cached_property
    def _schema(self) -> Schema:
        return Schema((AS_OF, *self.population.schema))

    @cached_property
    def _entities(self) -> Entities:
        population = self.population
        own = population.as_link([name for each in self._formulas for name in inputs(each)])
        specs = (without_rare_cells(spec, population.sample[spec.name]) for spec in own.columns)
        conditions = [each for each in (self._has_appeared, self._among) if each]
        return Entities(
            view=population.view,
            key=population.key,
            is_listed=population.is_listed,
            own=replace(own, columns=tuple(specs)),
            among=_joined("and", conditions),
            links=self._links.needed_by(windows_in(conditions)),
        )

    @cached_property
    def _has_appeared(self) -> Formula | None:
        """The condition that an entity with no time of its own has had an event, if one is needed.

        Before that, merely to be listed would tell that an event is coming.
        """
        if self.population.view.time or self.population.is_timeless:
            return None
        if self._among and _with_no_rows(self._among) == 0:
            return None
        views, steps = self.neighbours.views, self.neighbours.routes.steps
        seen = [
            call("above", Window("count_of", name), 0.0)
            for name, step in steps.items()
            if not (step.after or step.is_up) and views[name].time
        ]
        return _joined("or", seen)

    # The formulas and their tables

    @property
    def _formulas(self) -> list[Formula]:
        return [self._target, *([self._among] if self._among else [])]

    @property
    def _needs_events(self) -> bool:
        """Whether the target is blank for an entity with no events."""
        return math.isnan(_with_no_rows(self._target, otherwise=0.0))

    @cached_property
    def _named_tables(self) -> list[str]:
        windows = windows_in(self._formulas)
        return list(
            dict.fromkeys(n for w in windows for n in (w.table, *(f.table for f in w.fields)))
        )

    @cached_property
    def _linked(self) -> LinkedTables:
        for name in self._named_tables:
            self._check_route(name)
        seen = [window.table for window in windows_in(filter(None, [self._has_appeared]))]
        related = self.neighbours.related([*self._named_tables, *seen], in_utc=True)
        main = FrameSource(self.population.sample.assign(**{AS_OF.name: pd.Timestamp(0)}))
        return link_tables(main, self._schema, AS_OF, NO_DELAY, None, related)

    @cached_property
    def _links(self) -> Links:
        """Whole numbers that were guessed to be codes are numbers, if a formula takes them so."""
        links, windows = self._linked.links, windows_in(self._formulas)
        read = {f for w in windows if STATISTICS[w.statistic].takes == "number" for f in w.operands}

        def as_read(spec: ColumnSpec, table: str) -> ColumnSpec:
            is_code = spec.numeric and spec.kind in (Kind.CATEGORY, Kind.ID)
            is_number = is_code and Field(table, spec.name) in read
            return replace(spec, kind=Kind.NUMBER) if is_number else spec

        tables = (
            replace(link, columns=tuple(as_read(spec, link.name) for spec in link.columns))
            for link in links.tables
        )
        return replace(links, tables=tuple(tables))

    def _check_route(self, name: str) -> None:
        routes, database = self.neighbours.routes, self.database
        if name in routes.undated and any(window.table == name for window in self._ahead):
            raise InputError(database.dating.why_undated(name))
        if name in routes.steps:
            return
        if hint := name not in database.tables and did_you_mean(name, routes.steps):
            raise InputError(f"There is no table {name!r}.{hint}")
        table = database.catalog[name].name
        if ways := routes.to(table):
            raise InputError(
                f"Table {table!r} leads to {self.entity} in {len(ways)} ways. Name the one you "
                f"mean, {' or '.join(ways)}, or remove the other links with links=."
            )
        if table in routes.undated:
            raise InputError(database.dating.why_undated(table))
        if reasons := database.key_finder.unfollowed(table, database.keys):
            raise InputError(f"No link leads from {table!r} to {self.entity}. {reasons[0]}")
        parent = self.population.table.name
        raise InputError(
            f"No link leads from {table!r} to {self.entity}. `Database.links` and `featwright "
            f'inspect` show those that were found. Add one, as in links={{"{table}.column": '
            f'"{parent}"}} (--link {table}.column={parent}).'
        )

    def _check_formulas(self) -> None:
        if not self._spans or not all(span.unit for span in self._spans):
            raise InputError(f"The target must look some time ahead with next=, as in {_EXAMPLE}.")
        if since := [w for w in self._ahead if w.statistic in ("since_first", "since_last")]:
            raise InputError(f"In {since[0]}: {since[0].statistic} looks back, and takes no next=.")
        if learnt := [each for f in self._formulas for each in calls(f) if each.operator.fit]:
            raise InputError(f"{learnt[0]} is learnt from rows, so a question cannot use it.")

    def _check_columns(self) -> None:
        views = self.neighbours.views
        fields = (field for window in windows_in(self._formulas) for field in window.fields)
        read = [
            (views[field.table].table, field.column) for field in fields if field.table in views
        ]
        read += (
            (self.population.table.name, name) for each in self._formulas for name in inputs(each)
        )
        for table, column in read:
            if why := self.database.dating.overwritten(table).get(column):
                raise InputError(
                    f"Column {column!r} of {table!r} is overwritten, and so holds the future: "
                    f'{why}. If it does not, say overwritten={{"{table}.{column}": False}}.'
                )

    def _check_kinds(self) -> None:
        if self._kind(self._target) not in (Kind.NUMBER, Kind.BOOLEAN):
            raise InputError(f"The target must be a number or a condition, such as {_EXAMPLE}.")
        if self._among and self._kind(self._among) is not Kind.BOOLEAN:
            raise InputError(f"among must be a condition, such as {self.among} > 0.")

    def _check_values(self) -> None:
        """Warn of a condition on a misspelt category, which would give wrong labels."""
        for field, _, value in (each for w in windows_in(self._formulas) for each in w.where):
            spec = self._links.link(field.table).spec(field.column)
            if spec.levels and isinstance(value, str):
                is_absent = value not in self._linked.samples[field.table].values(spec)
                if is_absent and (hint := did_you_mean(value, spec.levels)):
                    warn_caller(f"No row that was looked at has {field} == {value!r}.{hint}")

    def _kind(self, formula: Formula) -> Kind:
        return kind_of(formula, with_windows(self._schema, [formula], self._links).kinds)

    # The queries

    @cached_property
    def _lineage(self) -> Lineage:
        return Lineage.of(self.neighbours)

    def _query(self, share: float = 1.0) -> DatabaseQuery:
        connection = self.database.catalog.connection
        return DatabaseQuery(self._lineage, connection.dialect, connection.table, share=share)

    def _run(self, sql: str) -> pd.DataFrame:
        return self.database.catalog.connection.query(sql)

    def _history(self, window: Window) -> History:
        links, views = self._links, self.neighbours.views
        path = [link.name for link in links.path_of(window)]
        events = [name for name in path if not self.neighbours.routes.steps[name].is_up]
        view = next(views[n] for n in [*reversed(events), *reversed(path)] if views[n].time)
        spec = self.database.catalog.spec(view.table, view.columns[str(view.time)])
        time = replace(spec, name=str(view.time), kind=Kind.DATE, numeric=True)
        query = self._query()
        return History.of(view.table, self._run(query.select(query.days(view, time))))

    def _labelled(self, share: float) -> pd.DataFrame:
        entities = self._entities
        # Only those who have events are labelled anyway, so none is given away by being listed.
        if self._needs_events:
            entities = replace(entities, among=self._among)
        # Months differ in length, and the cut-offs of each length have a query of their own.
        alike = defaultdict(list)
        for cutoff in self.cutoffs:
            lengths = ((later_by(cutoff, span) - cutoff).total_seconds() for span in self._spans)
            alike[tuple(lengths)].append(cutoff)
        parts = []
        for each, cutoffs in alike.items():
            query, seconds = self._query(share), dict(zip(self._spans, each, strict=True))
            rows = query.labelled(entities, self._target, self._links, cutoffs, seconds)
            sql = query.select(rows, [*self._columns, TARGET])
            parts.append(self._run(f'{sql} WHERE "{TARGET}" IS NOT NULL'))
        return self._in_order(pd.concat(list(filter(len, parts)) or parts[:1]))

    def _in_order(self, rows: pd.DataFrame) -> pd.DataFrame:
        return in_order(without_zones(rows), self.population.key, AS_OF.name)

    def _split(self, rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
        y = rows.pop(TARGET).astype(np.int64 if self.is_condition else float)
        if y.empty:
            condition = f", and meets {self.among}" if self.among else ""
            raise InputError(f"At no cut-off is there an entity that has a target{condition}.")
        if y.nunique() == 1:
            value = str(bool(y[0])).lower() if self.is_condition else f"{y[0]:g}"
            raise InputError(
                f"The target {self.target} is {value} on all {len(y):,} rows. It is constant, so "
                "there is nothing to learn. Check its conditions, or try another span for next=."
            )
        return rows, y

    def __repr__(self) -> str:
        given = {name: getattr(self, name) for name in ("entity", "target", "among", "every")}
        settings = "".join(f", {name}={value!r}" for name, value in given.items() if value)
        return f"Question({self.database!r}{settings}{', at=[...]' if self.at else ''})"

    def __getstate__(self) -> dict[str, Any]:
        names = ("database", "entity", "target", "among", "every", "at")
        return {name: getattr(self, name) for name in names}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Question.__init__(self, **state)


def _moments(given: Any) -> Sequence[pd.Timestamp]:
    is_many = isinstance(given, Iterable) and not isinstance(given, str)
    if not (moments := sorted(set(map(read_moment, given if is_many else [given])))):
        raise InputError("The list of dates is empty.")
    return moments


def _joined(operator: str, conditions: Sequence[Formula]) -> Formula | None:
    return reduce(partial(call, operator), conditions) if conditions else None


def _with_no_rows(formula: Formula, otherwise: float = math.nan) -> float:
    """A formula's value for an entity with no events, if that follows from its windows alone."""
    windows = windows_in([formula])
    if len(windows) < len(inputs(formula)) or any(w.statistic == "value_of" for w in windows):
        return otherwise
    empty = {each.name: np.array([STATISTICS[each.statistic].empty]) for each in windows}
    return float(evaluate(formula, empty, {})[0])
