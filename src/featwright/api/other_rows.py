"""The past and the related tables of one fit."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from featwright.api.lazy import with_target
from featwright.api.settings import as_list
from featwright.data import ColumnSpec, Schema
from featwright.data.links import Links, kind_of_window
from featwright.data.names import find_name
from featwright.data.related import Past, Related, in_order, link_past, link_related
from featwright.data.sources.frame import MAIN, FrameSource
from featwright.engines.chunked import Table, finest_key, rows_under
from featwright.engines.dask import DaskSource, Lazy, values_anywhere
from featwright.engines.opening import open_table
from featwright.errors import InputError
from featwright.formulas import OPERATORS, Column, Formula, Target, Window
from featwright.formulas.window import PAST, STATISTICS, Field
from featwright.kinds import Indices, Kind, Values
from featwright.knowledge import Understanding, understand
from featwright.knowledge.mapping.dictionary import descriptions_of
from featwright.search.proposals.windows import Survey

_ROWS_TO_UNDERSTAND, _ROWS_TO_SURVEY = 1000, 10_000
# The graph's classes whose values cannot be added up, beyond those that its rules forbid.
_LEVELS = {"Rate", "Ratio", "Temperature", "UnitPrice", "Age", "Year", "Coordinate"}


class Sources(NamedTuple):
    """The user's settings that bear on other rows."""

    time: ColumnSpec | None
    past: Past | None
    related: Any
    knowledge: bool | list[str] = False


@dataclass
class OtherRows:
    """
    Attributes:
        at_hand: Each table in memory. Of one on disk or on Dask, the rows of some main rows.
        afterwards: The past's columns that no main row knows of itself, the target first.
    """

    links: Links
    main: FrameSource
    tables: dict[str, Table | DaskSource]
    at_hand: dict[str, FrameSource]
    entities: Sequence[tuple[str, ...]]
    afterwards: Sequence[str]
    knowledge: bool | list[str]
    _known: dict[str, Understanding] = field(default_factory=dict)
    _values: dict[str, Values] = field(default_factory=dict)

    def candidates(self, most: int) -> list[Formula]:
        about = self.entities, self.afterwards, self._is_flow
        return Survey(self.links, _some(self.main), self.at_hand, *about).candidates(most)

    def on_some_rows(self, windows: Sequence[Window], rows: Indices) -> dict[str, Values]:
        """For these main rows, but from the whole history."""
        return values_anywhere(windows, self.links, self.main.take(rows), self.tables)

    def on_all_rows(self, windows: Sequence[Window]) -> dict[str, Values]:
        new = [each for each in windows if each.name not in self._values]
        self._values |= values_anywhere(new, self.links, self.main, self.tables)
        return {each.name: self._values[each.name] for each in windows}

    def explained(self, understanding: Understanding, windows: Iterable[Window]) -> Understanding:
        """With each window's kind, and the unit and meaning that it keeps from its column."""
        for_each = {}
        for window in windows:
            keeps = window.column is not None and STATISTICS[window.statistic].keeps_unit
            source = (self._understood(window.table), Column(str(window.column))) if keeps else None
            for_each[window] = kind_of_window(window, self.links), source
        is_date = self.links.time is not None and self.links.time.kind is Kind.DATE
        return understanding.with_windows(for_each, "day" if is_date else None)

    def _is_flow(self, field: Field) -> bool:
        known, column = self._understood(field.table), Column(field.column)
        is_level = not _LEVELS.isdisjoint(known.concepts(column))
        return not is_level and bool(known.mask(OPERATORS["group_sum"], [column], [column])[0, 0])

    def _understood(self, table: str) -> Understanding:
        if table not in self._known:
            schema = Schema(self.links.link(table).columns)
            sample = self.at_hand[table].frame.iloc[:_ROWS_TO_UNDERSTAND]
            self._known[table] = understand(
                schema,
                schema.values(sample),
                knowledge=self.knowledge,
                descriptions=descriptions_of(sample),
            )
        return self._known[table]


def outcomes_of(past: Past | None, frame: pd.DataFrame) -> list[str]:
    return [find_name(name, list(frame.columns)) for name in past.outcome_names] if past else []


def other_rows(
    settings: Sources,
    frame: pd.DataFrame,
    schema: Schema,
    labelled: tuple[str, pd.Series, Target] | None,
    lazy: tuple[Lazy, Any] | None = None,
) -> OtherRows | None:
    """
    Args:
        frame: With the outcomes too.
        labelled: The target's name, cells and values.
        lazy: The Dask table and its target, where `frame` is only a sample of them.
    """
    past, related = settings.past, in_order(as_list(settings.related))
    if not past and not related:
        return None
    main, time = FrameSource(frame, MAIN), settings.time
    tables = {each.name: open_table(each.name, each.table) for each in related}
    at_hand = _at_hand(related, main, tables)
    links = Links((), time, past.gap.length if past and past.gap else 0.0)
    entities, afterwards = [], []
    if past:
        if labelled is None:
            raise InputError("past= needs y, since the earlier rows hold their target.")
        name, cells, target = labelled
        afterwards = [name, *outcomes_of(past, frame)]
        rows = own_past(frame, name, cells)
        later = Schema.infer(rows.frame[afterwards], {name: _kind_of_target(cells, target)})
        whole_cells = [spec for spec in schema if not spec.source]
        links = replace(links, tables=(link_past(past, rows, [*whole_cells, *later], time),))
        entities = [
            tuple(find_name(n, list(frame.columns)) for n in each) for each in past.entities
        ]
        tables[PAST] = at_hand[PAST] = rows
        if lazy:
            tables[PAST] = history = DaskSource(with_target(*lazy, name), rows.label)
            at_hand[PAST] = _whole_entities(history, rows, entities)
    for each in related:
        links = replace(links, tables=(*links.tables, link_related(each, main, at_hand, links)))
    return OtherRows(links, main, tables, at_hand, entities, afterwards, settings.knowledge)


def own_past(frame: pd.DataFrame, name: str, cells: pd.Series) -> FrameSource:
    """The table with its target as one more column."""
    if name in frame.columns:
        raise InputError(f"The past holds the target as {name!r}, but X has a column of that name.")
    return FrameSource(frame.assign(**{name: cells.to_numpy()}), f"Table {PAST!r}")


def _some(main: FrameSource) -> FrameSource:
    """Enough main rows to learn the tables' kinds and rhythm from."""
    rows = np.random.default_rng(0).permutation(len(main))[:_ROWS_TO_SURVEY]
    return main.take(np.sort(rows))


def _at_hand(
    related: Sequence[Related], main: FrameSource, tables: dict[str, Table | DaskSource]
) -> dict[str, FrameSource]:
    at_hand: dict[str, FrameSource] = {}
    near: dict[str | None, FrameSource] = {None: _some(main)}
    all_loaded = all(isinstance(table, FrameSource) for table in tables.values())
    for each in related:
        table = tables[each.name]
        if isinstance(table, DaskSource):
            near[each.name] = table.under(near[each.parent], each.keys)
        elif not all_loaded:
            near[each.name] = rows_under(near[each.parent], each.keys, table)
        # With no row in common, the first rows at least show what its keys look like.
        at_hand[each.name] = (
            table if isinstance(table, FrameSource) else near[each.name] or table.head
        )
    return at_hand


def _whole_entities(
    history: DaskSource, sample: FrameSource, entities: Sequence[tuple[str, ...]]
) -> FrameSource:
    """A sample of rows has gaps that the history lacks, so the rhythm is learnt from these."""
    if not entities:
        return history.head
    name, _ = finest_key(sample, [(name, name) for entity in entities for name in entity])
    owners = sample.column(name).drop_duplicates()
    some = owners.sample(len(owners) // history.frame.npartitions + 1, replace=True, random_state=0)
    return history.under(FrameSource(some.to_frame(), MAIN), [(name, name)])


def _kind_of_target(cells: pd.Series, target: Target) -> str:
    is_flag = cells.dtype.kind in "biuf" and cells.dropna().isin([0, 1]).all()
    return "boolean" if is_flag else "category" if target.classes else "number"
