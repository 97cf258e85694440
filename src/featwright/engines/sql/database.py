"""Write the queries that start from a database's own tables: a question's rows, and their labels.

Each is a chain of named stages, and leaves its windows to `SqlEngine`.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import pandas as pd

from featwright.data import ColumnSpec, Schema
from featwright.data.database import Database
from featwright.data.database.views import View
from featwright.data.links import Links
from featwright.data.sources.database import thinned
from featwright.data.sources.duckdb import quoted
from featwright.engines.sql import SqlEngine, SqlTable
from featwright.engines.sql.columns import key_sql, time_sql
from featwright.engines.sql.dialects import find_dialect
from featwright.engines.sql.translator import Translator
from featwright.errors import InputError
from featwright.formulas import Column, Formula, Window, abbreviated, sql_number, windows_in
from featwright.formulas.operators.dates import DAY
from featwright.formulas.window import PAST, Span
from featwright.kinds import Kind
from featwright.plan.lineage import AS_OF, Entities, Lineage, view_of
from featwright.plan.value import Output, PlanValue

TARGET = "target"
_OF_A_DAY = {"rows": "COUNT(*)", "first": "MIN(x)", "last": "MAX(x)"}
# How a query reports a stale table, in whatever words the database wraps that.
_STALE = re.compile(r"Table (.+?) is stale\..* is (-?[\d.]+(?:e\+?\d+)?)")


class DatabaseQuery:
    """One query. Each method adds stages, and returns the name of its last.

    Args:
        table_name: What the database calls a table, with any schema before a dot.
        share: The share of the entities to take, and so of the other tables' rows to read.
    """

    def __init__(
        self,
        lineage: Lineage | None,
        dialect: str,
        table_name: Callable[[str], str],
        *,
        allow_stale: bool = False,
        share: float = 1.0,
    ) -> None:
        self._lineage, self._table_name = lineage, table_name
        self._allow_stale, self._share = allow_stale, share
        self._translator = Translator(find_dialect(dialect))
        self._name = self._translator.name
        self._stages: dict[str, str] = {}
        self._sampled: str | None = None

    def select(self, stage: str, columns: Iterable[str] = ()) -> str:
        """Finish the query, with these columns of a stage or else all."""
        stages = ",\n".join(f"{self._name(n)} AS (\n{sql}\n)" for n, sql in self._stages.items())
        listed = ", ".join(map(self._name, columns)) or "*"
        return f"WITH {stages}\nSELECT {listed} FROM {self._name(stage)}"

    def of_plan(
        self,
        plan: PlanValue,
        table: str | None,
        as_of: str | None,
        output: Output,
        keys: Sequence[str] = (),
        given: Mapping[str, str] | None = None,
    ) -> str:
        """Write the whole query that applies a plan: to a table, or else to its question's rows.

        Args:
            as_of: The cut-off, as a text literal in SQL. None is the day that the query runs.
            given: The user's own names for tables, such as the past.
        """
        if table is None:
            if not (plan.lineage and (entities := plan.lineage.entities)):
                raise InputError(
                    "The plan was not fitted on a question, so it needs the name of a table of "
                    "rows (--table)."
                )
            moment = self._timestamp(as_of or "CURRENT_DATE")
            table = self.rows(entities, f"SELECT {moment} AS {self._name(AS_OF.name)}")
            keys = [entities.key, AS_OF.name, *keys]
        elif as_of:
            raise InputError("The rows of a table have their own times, so they take no as_of.")
        engine = self._engine(plan.links, plan.windows, given)
        query = engine.transform(plan, SqlTable(table, plan.schema, keys), output)
        return self.select(self._add("features", query)) if self._stages else query

    def cutoffs(self, times: Mapping[str, Sequence[pd.Timestamp]]) -> str:
        """Write a query with these columns of times."""
        rows = zip(*times.values(), strict=True)
        values = (", ".join(self._timestamp(f"'{each}'") for each in row) for row in rows)
        listed = f"VALUES ({'), ('.join(values)})"
        return f"WITH c({', '.join(map(self._name, times))}) AS ({listed}) SELECT * FROM c"

    def entities(self, entities: Entities) -> str:
        """A row for each entity, whether or not it is known by any cut-off."""
        translator, key = self._translator, self._translator.column(entities.key)
        columns = ", ".join(map(translator.column, entities.view.columns))
        distinct = "" if entities.is_listed else "DISTINCT "
        own = self._view_sql(entities.view)
        rows = f"SELECT {distinct}{columns}\nFROM ({own}) AS t WHERE {key} IS NOT NULL"
        if self._share == 1:
            return self._add("entities", rows)
        some = thinned(f"({rows}) AS t", columns, self._share, order=key)
        self._sampled = self._add("entities", f"SELECT {columns} FROM {some} AS t")
        return self._sampled

    def rows(self, entities: Entities, cutoffs: str, extra: Sequence[str] = ()) -> str:
        """Each entity at each cut-off at which it is eligible, with what was known of it by then.

        Args:
            cutoffs: A query with the column `as_of`, and the `extra` ones.
        """
        own, column = entities.own, self._translator.column
        dates = {date.column for date in own.date_only}

        def has_passed(date: str) -> str:
            time, cutoff = (time_sql(spec, self._translator) for spec in (own.spec(date), AS_OF))
            return f"{time} + {DAY:.0f} <= {cutoff}" if date in dates else f"{time} < {cutoff}"

        def as_known(name: str) -> str:
            passed = " AND ".join(has_passed(date) for waits, date in own.waits if waits == name)
            return f"CASE WHEN {passed} THEN {column(name)} END" if passed else column(name)

        names = list(dict.fromkeys([entities.key, AS_OF.name, *entities.view.columns, *extra]))
        everyone, times = (
            self._name(n) for n in (self.entities(entities), self._add("cutoffs", cutoffs))
        )
        known = ", ".join(f"{as_known(name)} AS {self._name(name)}" for name in names)
        pairs = f"(SELECT e.*, c.* FROM {everyone} AS e CROSS JOIN {times} AS c)"
        exists = f"\nWHERE {has_passed(own.time)}" if own.time else ""
        rows = self._add("known", f"SELECT {known}\nFROM {pairs} AS t{exists}")
        if entities.among is None:
            return rows
        flag = "featwright_among"
        judged = self._with_formulas({flag: entities.among}, rows, entities.schema, entities.links)
        chosen = f"SELECT {', '.join(map(column, names))} FROM {self._name(judged)} AS t"
        # With "= 1", PostgreSQL expects almost no rows, and repeats all later work for each.
        return self._add("rows", f"{chosen} WHERE {column(flag)} <> 0")

    def labelled(
        self,
        entities: Entities,
        target: Formula,
        links: Links,
        cutoffs: Sequence[pd.Timestamp],
        seconds: Mapping[Span, float],
    ) -> str:
        """The rows at these cut-offs, each with its `target`.

        A window of the next 60 days is the same as one of the last 60 days, asked 60 days later.

        Args:
            seconds: How long each `next` of the target is, from every one of these cut-offs.
        """
        ends = {span: f"featwright_end_{place}" for place, span in enumerate(seconds)}
        times = {AS_OF.name: list(cutoffs)} | {
            ends[span]: [each + pd.Timedelta(seconds=length) for each in cutoffs]
            for span, length in seconds.items()
        }
        rows = self.rows(entities, self.cutoffs(times), list(ends.values()))
        ahead = [window for window in windows_in([target]) if window.next]
        names: dict[Formula, str] = {w: f"featwright_next_{place}" for place, w in enumerate(ahead)}
        for span, end in ends.items():
            length, time = Span(seconds[span], "s"), replace(AS_OF, name=end)
            back = {names[w]: replace(w, next=None, within=length) for w in ahead if w.next == span}
            later = replace(_by_end_of_day(links), time=time)
            rows = self._with_formulas(back, rows, Schema((time,)), later)
        label = Column(names[target]) if target in names else abbreviated(target, names)
        numbers = (ColumnSpec(name, Kind.NUMBER) for name in names.values())
        schema = Schema((*entities.schema, *numbers))
        return self._with_formulas({TARGET: label}, rows, schema, links)

    def days(self, view: View, time: ColumnSpec) -> str:
        """For each day with rows, their number, and the `first` and `last` of their Unix times."""
        rows = self._view_sql(view.only([time.name]))
        times = f"(SELECT {time_sql(time, self._translator)} AS x FROM ({rows}) AS t) AS u"
        results = (f"{sql} AS {self._name(n)}" for n, sql in _OF_A_DAY.items())
        grouped = f"WHERE x IS NOT NULL GROUP BY FLOOR(x / {sql_number(DAY)})"
        return self._add("days", f"SELECT {', '.join(results)} FROM {times} {grouped}")

    def between(self, time: ColumnSpec, start: float, end: float) -> str:
        """Write a condition on `t`, for the rows from one Unix time up to another."""
        x = time_sql(time, self._translator)
        return f"{x} >= {sql_number(start)} AND {x} < {sql_number(end)}"

    def _with_formulas(
        self, formulas: Mapping[str, Formula], rows: str, schema: Schema, links: Links | None
    ) -> str:
        """A stage with each of these formulas as one more column."""
        windows = windows_in(formulas.values())
        links = links and links.needed_by(windows)
        query = self._engine(links, windows).formulas(formulas, links, SqlTable(rows, schema))
        return self._add("with", query)

    def _engine(
        self, links: Links | None, windows: Sequence[Window], given: Mapping[str, str] | None = None
    ) -> SqlEngine:
        """An engine that reads each linked table through its view."""
        # A window with via= reads the rows of other entities too.
        names, is_narrowed = dict(given or {}), self._sampled and not any(w.via for w in windows)
        for link in links.tables if links else ():
            if links is None or link.name == PAST:
                continue
            view = view_of(link, links, self._lineage)
            if not (view.borrows or is_narrowed):
                names[link.name] = self._table_name(view.table)
                continue
            rows = self._view_sql(view)
            if is_narrowed:
                above = self._name(str(names[link.parent] if link.parent else self._sampled))
                key, sql = link.keys[0], partial(key_sql, translator=self._translator)
                wanted = f"SELECT {sql(key.theirs, key)} FROM {above} AS t"
                rows = f"SELECT * FROM ({rows}) AS t WHERE {sql(key.ours, key)} IN ({wanted})"
            names[link.name] = self._add("table", rows)
        return SqlEngine(names, self._translator.dialect.name, allow_stale=self._allow_stale)

    def _view_sql(self, view: View) -> str:
        translator = self._translator
        return view.select(translator, lambda name: translator.table(self._table_name(name)))

    def _add(self, kind: str, sql: str) -> str:
        name = next((name for name, own in self._stages.items() if own == sql), None)
        name = name or f"_fw_{kind}_{len(self._stages) + 1}"
        self._stages[name] = sql
        return name

    def _timestamp(self, text: str) -> str:
        return self._translator.dialect.moment.format(
            x=text, type=self._translator.dialect.timestamp
        )


def _by_end_of_day(links: Links) -> Links:
    """A row with only a date counts for a label when its day is over, as it does for a feature."""
    tables = (
        replace(link, date_only=tuple(each._replace(on_every_row=False) for each in link.date_only))
        for link in links.tables
    )
    return replace(links, tables=tuple(tables))


def check_table_names(table: object, tables: object = None) -> None:
    """Refuse the frames that `transform` takes, where a query needs the names of tables."""
    if not isinstance(table, str | None):
        raise InputError(
            'For SQL, table takes the name of a table in the database, such as "shop.customers", '
            f"not a {type(table).__name__}."
        )
    are_names = isinstance(tables, Mapping) and all(isinstance(n, str) for n in tables.values())
    if not (tables is None or are_names):
        raise InputError('For SQL, tables takes their names, as in {"orders": "shop.orders"}.')


def plan_query(
    plan: PlanValue,
    table: str | None,
    dialect: str,
    tables: Mapping[str, str] | None,
    output: Output,
    keys: Sequence[str],
    as_of: object,
    allow_stale: bool,
) -> str:
    """`Plan.to_sql` explains the arguments."""
    check_table_names(table, tables)
    names, lineage = tables or {}, plan.lineage

    def table_name(name: str) -> str:
        if name in names or not lineage:
            return names.get(name, name)
        parts = filter(None, [lineage.schema, name])
        return ".".join(quoted(part) if "." in part or '"' in part else part for part in parts)

    query = DatabaseQuery(lineage, dialect, table_name, allow_stale=allow_stale)
    moment = None if as_of is None else f"'{read_moment(as_of)}'"
    return query.of_plan(plan, table, moment, output, keys, names)


def run_plan(
    plan: PlanValue,
    database: Database,
    table: str | None,
    as_of: object,
    output: Output,
    allow_stale: bool,
    share: float = 1.0,
) -> pd.DataFrame:
    """`Plan.apply` explains the arguments."""
    check_table_names(table)
    tables, connection = database.catalog, database.catalog.connection
    moment = None if table and as_of is None else f"'{read_moment(as_of or today())}'"
    query = DatabaseQuery(
        plan.lineage, connection.dialect, tables.sql_name, allow_stale=allow_stale, share=share
    )
    past = {PAST: tables.sql_name(PAST)} if PAST in tables else {}
    sql = query.of_plan(plan, table and tables.sql_name(table), moment, output, given=past)
    try:
        rows = connection.query(sql, parallel=True)
    except InputError as error:
        if not (table is None and (stale := _STALE.search(str(error)))):
            raise
        end = pd.Timestamp(float(stale[2]), unit="s").floor("s")
        raise InputError(
            f"Table {stale[1]!r} is stale: it ends at {end}, and the cut-off is {moment}. Bring it "
            "up to date, give an earlier as_of (--as-of), or pass allow_stale=True (--allow-stale)."
        ) from None
    if table is None:
        return in_order(rows, *rows.columns[:2])
    return rows


def in_order(rows: pd.DataFrame, key: str, as_of: str) -> pd.DataFrame:
    """Sort a question's rows, and give their key and cut-off one type on every database."""
    rows = rows.assign(**{as_of: pd.to_datetime(rows[as_of]).dt.as_unit("us")})
    if rows[key].dtype.kind == "f" and not (rows[key] % 1).any():
        rows[key] = rows[key].astype("int64")
    return rows.sort_values([as_of, key], ignore_index=True)


def today() -> pd.Timestamp:
    return pd.Timestamp.now("UTC").normalize()


def read_moment(given: object) -> pd.Timestamp:
    """Read a cut-off. One with a zone is taken in UTC, as the database's times with a zone are."""
    try:
        is_text = isinstance(given, str)
        moment = pd.to_datetime(given, format="ISO8601") if is_text else pd.Timestamp(given)
    except (TypeError, ValueError):
        moment = pd.NaT
    if moment is pd.NaT or isinstance(given, int | float):
        raise InputError(f"{given!r} is no date. Write one as 2024-03-31, or as 2024-03-31 18:00.")
    return (moment.tz_convert(None) if moment.tz else moment).as_unit("us")
