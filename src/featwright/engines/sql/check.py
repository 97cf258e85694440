"""Check a database against a plan before any label arrives: is it still as it was at fit?"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from featwright.data import ColumnSpec
from featwright.data.database import Database
from featwright.data.links import Link, Links
from featwright.data.sources.database import DatabaseSource
from featwright.engines.sql.database import DatabaseQuery, read_moment, run_plan, today
from featwright.engines.staleness import PATIENCE
from featwright.errors import InputError
from featwright.formulas.operators.dates import DAY
from featwright.formulas.window import PAST
from featwright.kinds import Values
from featwright.plan.training import Levels
from featwright.plan.value import Output, PlanValue, is_text, result_kind

# A population stability index above this is commonly taken for a large shift.
_DRIFT = 0.25
# The share of rows by which a key may match less, or by which unknown categories may grow.
_SLACK = 0.05
_ENTITIES, _RECENT_ROWS, _EXAMPLES = 50_000, 200_000, 3
_RECENT = 30 * DAY


class Finding(NamedTuple):
    """One measurement. `check` is "stale", "keys", "entities", "categories" or "drift"."""

    check: str
    subject: str
    ok: bool
    value: float
    limit: float
    message: str


class Checker:
    def __init__(self, plan: PlanValue, database: Database, as_of: object) -> None:
        if not (plan.lineage and plan.lineage.entities):
            raise InputError(
                "The plan was not fitted on a question, so it has no entities to check. For "
                "labelled rows, use evaluate."
            )
        self._plan, self._lineage, self._entities = plan, plan.lineage, plan.lineage.entities
        self._database, self._catalog = database, database.catalog
        self._as_of = read_moment(as_of or today())
        self._connection = database.catalog.connection
        parts = [each for each in (plan.links, self._entities.links) if each]
        self._links = parts[0].joined_with(parts[-1]) if parts else Links(())
        self._views = {view.name: view for view in plan.lineage.views}

    def findings(self) -> list[Finding]:
        found = []
        for link in (link for link in self._links.tables if link.name != PAST):
            recent = self._recent(link)
            found += [
                *self._staleness(link),
                *self._keys(link, recent),
                *self._levels(link, recent),
            ]
        # Two tables may share a link, which is then measured twice.
        unique = {each[:2]: each for each in sorted(found, key=lambda each: not each.ok)}
        return sorted([*unique.values(), *self._of_entities()], key=lambda each: each.ok)

    def _new_query(self) -> DatabaseQuery:
        return DatabaseQuery(self._lineage, self._connection.dialect, self._catalog.sql_name)

    def _time(self, link: Link) -> ColumnSpec | None:
        """How the time of the table's view is read. That time may be a parent's."""
        name = self._views[link.name].time
        dated = [each for each in self._links.path(link.name) if each.time]
        if not (name and dated):
            return None
        return replace(dated[-1].spec(str(dated[-1].time)), name=name)

    def _recent(self, link: Link) -> DatabaseSource:
        """The table's latest rows, so that old ones hide no fault. A lookup gives all its rows."""
        view = self._views[link.name]
        source = self._catalog.source(view.only([view.time, *self._links.columns_of(link)]))
        if link.is_lookup or not (time := self._time(link)):
            return source
        span, end = self._plan.training.timing.label_span, self._as_of.timestamp()
        chosen = self._new_query().between(
            time, end - min(span.length if span else _RECENT, _RECENT), end
        )
        rows = f"(SELECT * FROM {source.table} AS t WHERE {chosen})"
        return DatabaseSource(self._connection, rows, source.columns, source.label)

    def _staleness(self, link: Link) -> Iterator[Finding]:
        """Apply the rule of `engines/staleness.py`. A table dated by its parent has its limit."""
        dated = [each.name for each in self._links.path(link.name) if each.time][-1:]
        feed = next((each for each in self._links.feeds if each.stream.table in dated), None)
        if link.is_lookup or not (feed and (time := self._time(link))):
            return
        query = self._new_query()
        days = self._connection.query(query.select(query.days(self._views[link.name], time)))
        now = self._as_of.timestamp()
        end = days["last"][days["first"] < now].max() if len(days) else np.nan
        silence, allowed = max(now - end, 0) / DAY, PATIENCE * feed.silence / DAY
        said = "has no row" if np.isnan(end) else f"ends {silence:,.1f} days"
        message = f"It {said} before {self._as_of:%Y-%m-%d}. The limit is {allowed:,.1f} days."
        yield Finding("stale", link.name, bool(silence <= allowed), silence, allowed, message)

    def _keys(self, link: Link, recent: DatabaseSource) -> Iterator[Finding]:
        """Measure the key that joins the table, and those by which it borrows columns."""
        view, (theirs, ours) = self._views[link.name], link.pairs[0]
        above = self._views[link.parent].table if link.parent else self._entities.view.table
        borrowed = [each.path[0] for each in view.columns.values() if each.path]
        for key in self._lineage.keys:
            is_from_table = key[:2] == (view.table, ours)
            is_from_parent = key[:4] == (above, theirs, view.table, ours)
            if key in borrowed or (is_from_parent and not link.parent):
                rows = None  # all of them, since a row that does not match has no time
            elif is_from_table:
                rows = recent.table
            elif is_from_parent:
                rows = self._recent(self._links.link(str(link.parent))).table
            else:
                continue
            if not np.isnan(matched := self._catalog.matched(key, rows)):
                message = f"{matched:.1%} of the keys match, and {key.matched:.1%} did at fit."
                limit = key.matched - _SLACK
                yield Finding("keys", str(key), matched >= limit, matched, limit, message)

    def _levels(self, link: Link, recent: DatabaseSource) -> Iterator[Finding]:
        if specs := [spec for spec in link.columns if spec.levels]:
            rows = recent.rows(f"LIMIT {_RECENT_ROWS}", [spec.name for spec in specs])
            for spec in specs if len(rows) else ():
                subject = f"{link.name}.{spec.name}"
                yield _categories(subject, rows.values(spec), Levels(spec.levels))

    def _of_entities(self) -> Iterator[Finding]:
        plan, entities = self._plan, self._entities
        table, key = self._catalog[entities.view.table], self._connection.name(entities.key)
        count, filled = table.ask(f"COUNT(DISTINCT t.{key}), COUNT(t.{key})").iloc[0]
        if entities.is_listed and filled > count:
            message = f"{filled - count:,} rows repeat the {entities.key} of another."
            yield Finding("keys", table.name, False, filled - count, 0, message)
        share = min(_ENTITIES / max(count, 1), 1.0)
        rows = run_plan(
            plan, self._database, None, self._as_of, "table", allow_stale=True, share=share
        )
        which = "" if count <= _ENTITIES else f" in a sample of {_ENTITIES:,}"
        message = f"{len(rows):,} are eligible{which}."
        yield Finding("entities", table.name, len(rows) > 0, len(rows), 1, message)
        if rows.empty:
            return
        shown: Output = "new" if plan.is_model else "numeric"
        for name, extent in plan.extents.items():
            is_read = name in plan.inputs or name in plan.kept_columns(shown)
            if isinstance(extent, Levels) and is_read and name != entities.key:
                yield _categories(name, plan.schema.values(rows, [name])[name], extent)
        for feature in plan.features:
            if histogram := plan.training.histograms.get(feature.name):
                kind = result_kind(feature.formula, plan.leaves)
                numeric = not is_text(feature.formula, plan.leaves)
                spec = ColumnSpec(feature.name, kind, numeric=numeric)
                drift = histogram.drift(spec.values(rows[feature.name]))
                # A count of all orders so far grows for good, and did so in training.
                limit = _DRIFT + 2 * self._lineage.drift.get(str(feature.formula), 0.0)
                message = f"Its stability index is {drift:.2f}. The limit is {limit:.2f}."
                yield Finding("drift", feature.name, drift <= limit, drift, limit, message)


def _categories(subject: str, values: Values, levels: Levels) -> Finding:
    new = pd.Series(values[levels.excludes(values)], dtype=object)
    share, limit = len(new) / len(values), 1.5 * levels.rare + _SLACK
    examples = ", ".join(repr(each)[:40] for each in new.value_counts().index[:_EXAMPLES])
    message = f"{share:.1%} of the rows hold a new category{examples and f', such as {examples}'}."
    return Finding("categories", subject, share <= limit, share, limit, message)
