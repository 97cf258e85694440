"""Read the rows that some windows count in SQL, as `Scope` does in `engines/timeline.py`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from featwright.data import ColumnSpec, Schema
from featwright.data.links import Link, Links
from featwright.engines.sql.calendar import SqlCalendar
from featwright.engines.sql.columns import is_single_sql, key_sql, read_column, time_sql
from featwright.engines.sql.expressions import Expressions
from featwright.engines.sql.stages import Stages, aliased, of, select
from featwright.engines.sql.steps import Steps
from featwright.formulas import LARGEST
from featwright.formulas.operators.logic import comparable
from featwright.formulas.window import PAST, Condition, Field, Window

# The column with the main row's time.
CUTOFF = "cutoff"


class Asked(NamedTuple):
    """A stage with each distinct key and time of the main table.

    Attributes:
        on: The columns that tell its rows apart, each with how it is read from the main table `t`.
        keys: The columns that the rows of a window must match.
        followed: For `via=`, the stage that has those keys beside the columns `on`.
    """

    table: str
    on: Mapping[str, str]
    keys: Sequence[str]
    followed: str = ""

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.on, *self.keys]))


def asked_of(links: Links, window: Window, main: str, stages: Stages) -> Asked:
    translator = stages.translator
    keys = links.keys_of(window)
    on = {f"k{place}": key_sql(key.theirs, key, translator) for place, key in enumerate(keys)}
    names = list(on)
    if links.time and links.is_dated(window):
        on[CUTOFF] = time_sql(links.time, translator)
    sql = select(aliased(on), f"{translator.table(main)} AS t")
    return Asked(stages.add("asked", sql.replace("SELECT", "SELECT DISTINCT", 1)), on, names)


def is_finite(x: str) -> str:
    return f"ABS({x}) <= {LARGEST}"


class SqlScope:
    """The rows of windows that share one path of tables, one key and the same dates.

    Args:
        names: What the database calls each table.
        is_lead: Whether the window is the first pass of `via=`, and takes its column as a key.

    Attributes:
        rows: The stage with the rows of the asked keys. It has those keys, the time `known` from
            which each row counts, its `day_start` if a window counts days, and the columns `x`.
        x: For each window, the column of its values. That is null on a row that does not count.
    """

    def __init__(
        self,
        links: Links,
        windows: Sequence[Window],
        asked: Asked,
        names: Mapping[str, str],
        stages: Stages,
        *,
        is_lead: bool = False,
    ) -> None:
        self.links, self.windows, self.asked, self.stages = links, windows, asked, stages
        self.is_lead = is_lead
        self._names, self._translator, first = names, stages.translator, windows[0]
        self._path, self._zone_of_days = links.path_of(first), links.zone_of_days(first)
        read = [f for w in windows for f in (*w.operands, *(each.field for each in w.where))]
        labels = [Field(w.table, w.per) for w in windows if w.per]
        self._cells = _numbered("c", [] if is_lead else read)
        self._labels = _numbered("p", read if is_lead else labels)
        self._dates = _numbered("t", links.dates_of(first))
        self.x: dict[Window, str] = {}
        self.rows = self._values(self._joined())

    def start(self, window: Window, calendar: SqlCalendar) -> str | None:
        """Add the steps to the earliest time that counts, if there is one."""
        if ago := window.ago:
            return calendar.before(CUTOFF, ago, self.links.timing.reach(ago))
        if window.within:
            return calendar.before(calendar.before(CUTOFF, window.before), window.within)
        return None

    def ends(self, window: Window, calendar: SqlCalendar) -> list[str]:
        """Add the steps to the times that a row must be before. A target may equal the first."""
        if self.links.awaits_target(window):
            end = calendar.latest_target(CUTOFF)
        else:
            end = CUTOFF if window.table == PAST else calendar.predicted_at(CUTOFF)
            if self._zone_of_days is not None:
                end = calendar.midnight(end, self._zone_of_days)
        if ago := window.ago:
            return [end, calendar.before(CUTOFF, ago, -self.links.timing.reach(ago))]
        return [end, calendar.before(CUTOFF, window.before)] if window.before else [end]

    def _joined(self) -> str:
        """Join the tables of the path, as `r0`, `r1` and so on, to the asked keys `m`."""
        keys, tables, on, above = self.asked.keys, {}, [], []
        # With via=, to narrow the rows to the asked keys would repeat the whole first pass.
        if keys and not self.asked.followed:
            distinct = f"SELECT DISTINCT {', '.join(keys)} FROM {self.asked.table}"
            tables["m"] = self.stages.add("keys", distinct)
            above = of("m", keys)
        # The asked side gives the keys, which are then of one type wherever they are compared.
        columns = list(above) or [f"r0.u{place} AS {key}" for place, key in enumerate(keys)]
        for depth, link in enumerate(self._path):
            table, own = self._table(depth, link)
            if tables:
                on.append(" AND ".join(f"r{depth}.u{n} = {key}" for n, key in enumerate(above)))
            tables[f"r{depth}"] = table
            columns += [f"r{depth}.{name}" for name in own if name[0] != "d"]
            above = [f"r{depth}.{name}" for name in own if name[0] == "d"]
        dated = list(map(is_finite, self._dates.values()))
        return self.stages.joined("joined", columns, tables, on, dated)

    def _table(self, depth: int, link: Link) -> tuple[str, list[str]]:
        """Read a table's keys upwards (u), and list the rest: keys downwards (d), and columns."""
        translator, steps = self._translator, Steps(self._translator)
        keys, rest = {}, {}
        for place, key in enumerate(link.keys if depth else self.links.keys_of(self.windows[0])):
            keys[f"u{place}"] = steps.add(key_sql(key.ours, key, translator))
        if depth + 1 < len(self._path):
            for place, key in enumerate(self._path[depth + 1].keys):
                rest[f"d{place}"] = steps.add(key_sql(key.theirs, key, translator))
        for date, name in _of_table(self._dates, link):
            rest[name] = steps.add(time_sql(link.spec(date.column), translator))
            if (days := self.links.date_only(date)) and self._zone_of_days is None:
                calendar = SqlCalendar(self.links.timing, steps)
                rest[name] = calendar.late_if_date_only(rest[name], days.zone)
        for field, name in _of_table(self._cells, link):
            rest[name] = read_column(link.spec(field.column), steps)
        for field, name in _of_table(self._labels, link):
            cell = read_column(link.spec(field.column), steps)
            label = steps.add(key_sql(field.column, self.links.label_key(field), translator))
            rest[name] = steps.add(f"CASE WHEN {cell} IS NOT NULL THEN {label} END")
        source = f"{translator.table(self._names[link.name])} AS t"
        listed = ", ".join(aliased(keys | rest))
        table = self.stages.add("table", steps.select(listed, source, translator.dialect.row))
        if link.is_lookup:
            single = [*keys, *(f"MAX({name}) AS {name}" for name in rest)]
            check = is_single_sql(link, list(keys), translator)
            sql = f"{select(single, table, group=list(keys))}\n  HAVING {check}"
            table = self.stages.add("lookup", sql)
        return table, list(rest)

    def _values(self, joined: str) -> str:
        specs = (replace(self._spec(field), name=field.name) for field in self._cells)
        expressions = Expressions(self._translator, Schema(tuple(specs)), {}, self._cells)
        labels = [self._labels[Field(w.table, w.per)] for w in self.windows if w.per]
        steps, columns = expressions.steps, {name: name for name in (*self.asked.keys, *labels)}
        if times := list(self._dates.values()):  # none is null by now
            latest = self._translator.translate(f"GREATEST({', '.join(times)})")
            columns["known"] = steps.add(latest) if times[1:] else times[0]
        if any(window.statistic == "days_of" for window in self.windows):
            timing, zone = self.links.timing, self._zone_of_days
            day = SqlCalendar(timing, steps).midnight
            columns["day_start"] = day(columns["known"], timing.zone if zone is None else zone)
        names: dict[object, str] = {}
        for window in self.windows:
            name = self.x[window] = names.setdefault(window.series, f"x{len(names)}")
            columns[name] = self._value(window, expressions)
        return self._with_totals(self.stages.after(steps, "rows", columns, joined), list(columns))

    def _value(self, window: Window, expressions: Expressions) -> str:
        as_float, value = self._translator.as_float, window.value
        cells = [self._cells[each.field] for each in window.where]
        met = " AND ".join(map(self._condition, window.where, cells))
        if window.statistic == "share_of":
            filled = " AND ".join(f"{cell} IS NOT NULL" for cell in dict.fromkeys(cells))
            return as_float(f"CASE WHEN {met} THEN 1 WHEN {filled} THEN 0 END")
        if isinstance(value, Field):
            x = (self._labels if self.is_lead else self._cells)[value]
        else:
            x = as_float("1") if value is None else expressions.value(value)
        return f"CASE WHEN {met} THEN {x} END" if met else x

    def _condition(self, where: Condition, x: str) -> str:
        other = self._translator.literal(
            comparable(where.value, not self._spec(where.field).numeric)
        )
        sign = {"==": "=", "!=": "<>"}.get(where.sign, where.sign)
        if other == "NULL":  # text that is no number, which no number equals
            return f"{x} IS NOT NULL AND 1 {sign} 0"
        return f"{x} {sign} {other}"

    def _with_totals(self, rows: str, columns: Sequence[str]) -> str:
        """Apply `per=`, and put numbers for texts and dates whose ranges are to be counted."""
        keys, over, changed = self.asked.keys, self.stages.over, {}
        for window, x in self.x.items():
            if window.per:
                label = self._labels[Field(window.table, window.per)]
                alike = [*keys, *(["known"] if self._dates else []), label]
                is_first = f"{label} IS NOT NULL AND ROW_NUMBER() {over(alike, label)} = 1"
                changed[x] = f"CASE WHEN {is_first} THEN SUM({x}) {over(alike)} END"
            elif self._dates and window.statistic == "distinct_of" and not self._is_float(window):
                rank = self._translator.as_float(f"DENSE_RANK() {over(keys, x)}")
                changed[x] = f"CASE WHEN {x} IS NOT NULL THEN {rank} END"
        listed = aliased({name: changed.get(name, name) for name in columns})
        return self.stages.add("rows", select(listed, rows)) if changed else rows

    def _is_float(self, window: Window) -> bool:
        return all(self._spec(field).form in ("number", "boolean") for field in window.operands)

    def _spec(self, field: Field) -> ColumnSpec:
        return self.links.link(field.table).spec(field.column)


def _numbered(letter: str, fields: Sequence[Field]) -> dict[Field, str]:
    return {field: f"{letter}{place}" for place, field in enumerate(dict.fromkeys(fields))}


def _of_table(names: Mapping[Field, str], link: Link) -> list[tuple[Field, str]]:
    return [(field, name) for field, name in names.items() if field.table == link.name]
