"""Write windows as joins. Each adds one row at most, and its times keep the future out."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from featwright.data.links import Link, Links
from featwright.engines.sql.calendar import SqlCalendar
from featwright.engines.sql.columns import is_single_sql, key_sql, read_column, time_sql
from featwright.engines.sql.dialects import Translator
from featwright.engines.sql.staleness import stale_guards
from featwright.engines.sql.steps import Steps, select_list
from featwright.errors import InputError
from featwright.formulas import Call, sql_number
from featwright.formulas.operators.dates import DAY
from featwright.formulas.operators.logic import comparable
from featwright.formulas.window import PAST, STATISTICS, Field, Span, Window
from featwright.kinds import Kind


def window_joins(
    links: Links,
    windows: Iterable[Window],
    main: str,
    tables: Mapping[str, str],
    translator: Translator,
) -> tuple[str, dict[Window, str]]:
    """Return the joins that follow the main table `t`, and each window's value in terms of them."""
    names = {link.name: link.name for link in links.tables} | {PAST: main, **tables}
    by_path = defaultdict(list)
    for window in windows:
        by_path[links.scope_of(window)].append(window)
    joins, values = stale_guards(links, main, names, translator), {}
    for number, alike in enumerate(by_path.values(), start=1):
        alias = f"_fw_w{number}"
        joins += _WindowJoin(links, alike, names, translator).sql(main, alias)
        for place, window in enumerate(alike):
            values[window] = _or_empty(f"{alias}.v{place}", window, links, translator)
    return joins, values


def _or_empty(value: str, window: Window, links: Links, translator: Translator) -> str:
    """Make a count or a total 0 where no row counts, unless the main row has no time."""
    statistic = STATISTICS[window.statistic]
    if statistic.gives == "cell":
        return value
    if statistic.empty == 0:
        value = f"COALESCE({value}, 0)"
        if links.time and links.is_dated(window):
            value = f"CASE WHEN {time_sql(links.time, translator)} IS NOT NULL THEN {value} END"
    return translator.as_float(value)


class _WindowJoin:
    """The join for the windows that share one path of tables, one key and the same dates.

    In its SQL, `m` has each distinct key and cut-off of the main table, with the edges of the
    windows as `e0`, `e1` and so on. `r0`, `r1` and so on are the tables of the path. The windows
    come out as `v0`, `v1` and so on.
    """

    def __init__(
        self,
        links: Links,
        windows: Sequence[Window],
        names: Mapping[str, str],
        translator: Translator,
    ) -> None:
        self._links, self._windows = links, windows
        self._names, self._translator = names, translator
        self._path, self._keys = links.path_of(windows[0]), links.keys_of(windows[0])
        fields = dict.fromkeys(field for window in windows for field in window.fields)
        self._fields = {field: f"c{place}" for place, field in enumerate(fields)}
        self._dates = {date: f"t{place}" for place, date in enumerate(links.dates_of(windows[0]))}
        self._times = [f"r{self._depth(date)}.{name}" for date, name in self._dates.items()]
        self._zone_of_days = links.zone_of_days(windows[0])
        self._steps = Steps(translator)
        self._calendar = SqlCalendar(links.timing, self._steps)
        self._edges: dict[str, str] = {}
        # A row of the path is known once all of its parts are.
        self._known = "".join(self._times)
        if len(self._times) > 1:
            self._known = translator.translate(f"GREATEST({', '.join(self._times)})")

    def sql(self, main: str, alias: str) -> str:
        asked = {
            f"k{place}": key_sql(key.theirs, key, self._translator)
            for place, key in enumerate(self._keys)
        }
        if self._times and self._links.time:
            asked["cutoff"] = time_sql(self._links.time, self._translator)
        distinct = f"SELECT DISTINCT {_aliased(asked)} FROM {self._translator.table(main)} AS t"
        summary = self._summary(list(asked), f"({distinct})")
        on = " AND ".join(f"{alias}.{name} = {sql}" for name, sql in asked.items())
        return f"\nLEFT JOIN (\n{summary}\n) AS {alias} ON {on}"

    def _earlier_rows(self) -> str:
        """Join each table of the path to `m`, and keep the rows known before the cut-off."""
        sql = ""
        for depth, link in enumerate(self._path):
            above, keys = (f"r{depth - 1}.d", link.keys) if depth else ("m.k", self._keys)
            on = " AND ".join(f"r{depth}.k{place} = {above}{place}" for place in range(len(keys)))
            sql += f"JOIN {self._table(depth, link)} AS r{depth} ON {on or '1 = 1'}\n"
        if not self._times:
            return sql
        end = self._end(awaits_target=all(map(self._links.awaits_target, self._windows)))
        return f"{sql}WHERE " + " AND ".join(f"{time} {end}" for time in self._times)

    def _end(self, *, awaits_target: bool) -> str:
        """Write the comparison that a row's time must pass for it to be known."""
        end = self._steps.add("t.cutoff")
        if awaits_target:
            return f"<= {self._edge(self._calendar.latest_target(end))}"
        if self._path[0].name != PAST:
            end = self._calendar.predicted_at(end)
        if self._zone_of_days is not None:
            end = self._calendar.midnight(end, self._zone_of_days)
        return f"< {self._edge(end)}"

    def _before(self, span: Span, further: float = 0.0) -> str:
        return self._edge(self._calendar.before(self._steps.add("t.cutoff"), span, further))

    def _edge(self, step: str) -> str:
        return "m." + self._edges.setdefault(step, f"e{len(self._edges)}")

    def _with_edges(self, keys: Sequence[str], asked: str) -> str:
        """Add to the keys and cut-offs every edge that has been asked for."""
        if not self._edges:
            return asked
        columns = {key: self._steps.add(f"t.{key}") for key in keys}
        columns |= {name: step for step, name in self._edges.items()}
        return self._steps.subquery(_aliased(columns), f"{asked} AS t")

    def _table(self, depth: int, link: Link) -> str:
        """Select a table's keys upwards (k) and downwards (d), its dates, and the columns read."""
        translator, steps = self._translator, Steps(self._translator)
        keys, rest = {}, {}
        for place, key in enumerate(link.keys if depth else self._keys):
            keys[f"k{place}"] = steps.add(key_sql(key.ours, key, translator))
        if depth + 1 < len(self._path):
            for place, key in enumerate(self._path[depth + 1].keys):
                rest[f"d{place}"] = steps.add(key_sql(key.theirs, key, translator))
        for date, name in self._dates.items():
            if date.table == link.name:
                rest[name] = steps.add(time_sql(link.spec(date.column), translator))
                if (days := self._links.date_only(date)) and self._zone_of_days is None:
                    calendar = SqlCalendar(self._links.timing, steps)
                    rest[name] = calendar.late_if_date_only(rest[name], days.zone)
        for field, name in self._fields.items():
            if field.table == link.name:
                rest[name] = read_column(link.spec(field.column), steps)
        source = f"{translator.table(self._names[link.name])} AS t"
        table = steps.subquery(_aliased(keys | rest), source)
        if not link.is_lookup:
            return table
        single = [*keys, *(f"MAX({name}) AS {name}" for name in rest)]
        return (
            f"(SELECT {', '.join(single)} FROM {table} AS u GROUP BY {', '.join(keys)} "
            f"HAVING {is_single_sql(link, list(keys), translator)})"
        )

    def _summary(self, keys: Sequence[str], asked: str) -> str:
        """Aggregate the joined rows, to one for each distinct value of `keys`."""
        partition = ", ".join(self._translator.dialect.partition.format(x=key) for key in keys)
        is_date = self._links.time is not None and self._links.time.kind is Kind.DATE
        counted = [f"m.{key}" for key in keys]
        if self._known:
            counted.append(f"{self._known} AS known")
        latest, helpers, results = [], [], []
        for place, window in enumerate(self._windows):
            x = f"x{place}"
            counted.append(f"{self._counted_value(window)} AS {x}")
            if count := window.latest_rows:
                latest.append(f"{_from_one_end(x, partition, 'DESC', count)} AS y{place}")
                x = f"y{place}"
            result, needs = _aggregate(window, x, partition, place, DAY if is_date else 1.0)
            helpers += needs
            results.append(f"{result} AS v{place}")
        joins = self._earlier_rows()
        source = f"{self._with_edges(keys, asked)} AS m\n{joins}"
        rows = f"SELECT{select_list(counted, indent=4)}\nFROM {source}"
        for columns in filter(None, [latest, helpers]):
            rows = _select(["p.*", *columns], rows)
        group = ", ".join(keys)
        return f"{_select([group, *results], rows)}\nGROUP BY {group}"

    def _counted_value(self, window: Window) -> str:
        """Write a joined row's value, which is null unless the row counts for the window."""
        is_new = window.per or window.via or window.before or len(window.where) > 1
        if is_new or isinstance(window.value, Call) or not STATISTICS[window.statistic].sql:
            raise InputError(f"{window} has no SQL.")
        value = "1" if window.value is None else self._field(window.value)
        limits, known = [], self._known
        for where in window.where:
            is_text = not self._links.link(where.field.table).spec(where.field.column).numeric
            other = self._translator.literal(comparable(where.value, is_text))
            x, sign = self._field(where.field), {"==": "=", "!=": "<>"}.get(where.sign, where.sign)
            met = f"{x} {sign} {other}"
            if other == "NULL":  # text that is no number, which no number equals
                met = f"{x} IS NOT NULL AND 1 {sign} 0"
            if STATISTICS[window.statistic].takes == "condition":
                value = f"CASE WHEN {met} THEN 1e0 WHEN {x} IS NOT NULL THEN 0e0 END"
                value = self._translator.as_float(value)
            else:
                limits.append(met)
        if self._links.awaits_target(window):
            limits.append(f"{known} {self._end(awaits_target=True)}")
        if window.within:
            limits.append(f"{known} >= {self._before(window.within)}")
        if ago := window.ago:
            reach = self._links.timing.reach(ago)
            limits.append(f"{known} >= {self._before(ago, reach)}")
            limits.append(f"{known} < {self._before(ago, -reach)}")
        return f"CASE WHEN {' AND '.join(limits)} THEN {value} END" if limits else value

    def _field(self, field: Field) -> str:
        return f"r{self._depth(field)}.{self._fields[field]}"

    def _depth(self, field: Field) -> int:
        return [link.name for link in self._path].index(field.table)


def _aggregate(
    window: Window, x: str, partition: str, place: int, unit: float
) -> tuple[str, list[str]]:
    """Fill in a statistic's SQL, and list the helper columns that it needs beside each row."""
    t, over = f"CASE WHEN {x} IS NOT NULL THEN known END", f"OVER (PARTITION BY {partition})"
    if window.half_life:
        age = f"(MAX({t}) {over} - {t}) / {sql_number(window.half_life.length)}"
        # PostgreSQL refuses a number that is too small to hold.
        weight = f"CASE WHEN w{place} < 200 THEN EXP(-0.6931471805599453e0 * w{place}) END"
        return f"SUM({weight} * {x}) / SUM({weight})", [f"{age} AS w{place}"]
    template = STATISTICS[window.statistic].sql
    helpers = {
        "f": _from_one_end(x, partition, "ASC", 1),
        "dx": f"{x} - AVG({x}) {over}",
        "dt": f"{t} - AVG({t}) {over}",
    }
    names = {name: f"{name}{place}" for name in helpers if f"{{{name}}}" in template}
    result = template.format(x=x, t=t, unit=sql_number(unit), **names)
    return result, [f"{helpers[name]} AS {alias}" for name, alias in names.items()]


def _from_one_end(x: str, partition: str, direction: str, count: int) -> str:
    """Keep the value on this many of the earliest or latest rows, and on any that tie with them."""
    counts = f"CASE WHEN {x} IS NULL THEN 0 ELSE 1 END"
    rank = f"RANK() OVER (PARTITION BY {partition}, {counts} ORDER BY known {direction})"
    return f"CASE WHEN {rank} <= {count} THEN {x} END"


def _select(columns: list[str], rows: str) -> str:
    return f"SELECT{select_list(columns, indent=4)}\nFROM (\n{rows}\n) AS p"


def _aliased(columns: Mapping[str, str]) -> str:
    return ", ".join(f"{sql} AS {name}" for name, sql in columns.items())
