"""Windows as joins. Each joins one row at most, and its condition on time keeps the future out."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from featwright.data import Schema
from featwright.data.links import Key, Link, Links
from featwright.engines.sql.categories import tidied_sql, trimmed_sql
from featwright.engines.sql.spelling import Speller
from featwright.engines.sql.steps import Steps, chained, listed_lines
from featwright.errors import InputError
from featwright.formulas import Column, SqlInput, sql_number
from featwright.formulas.operators.dates import DAY
from featwright.formulas.operators.logic import comparable
from featwright.formulas.window import PAST, STATISTICS, Field, Window
from featwright.kinds import Kind
from featwright.plan.value import PlanValue


class Aggregate(NamedTuple):
    """`value` is null on a row that does not count. `unit` is a day, or 1 for plain numbers."""

    window: Window
    value: str
    unit: float


class Joins:
    """`sql` follows the main table `t`, and `values` are the windows as seen from there."""

    def __init__(
        self, plan: PlanValue, speller: Speller, main: str, tables: Mapping[str, str]
    ) -> None:
        if not (isinstance(tables, Mapping) and all(isinstance(n, str) for n in tables.values())):
            raise InputError('For SQL, tables takes their names, as in {"orders": "shop.orders"}.')
        self.sql = ""
        self.values: dict[Window, str] = {}
        if links := plan.links:
            scopes = defaultdict(list)
            for window in plan.windows:
                scopes[links.path_of(window)[-1].name, links.keys_of(window)].append(window)
            names = {link.name: link.name for link in links.tables} | {PAST: main, **tables}
            for number, windows in enumerate(scopes.values(), start=1):
                self.sql += _Scope(links, windows, speller, names).join(main, f"_fw_w{number}")
                for place, window in enumerate(windows):
                    value = f"_fw_w{number}.v{place}"
                    self.values[window] = _with_empty(value, window, links, speller)


def _with_empty(value: str, window: Window, links: Links, speller: Speller) -> str:
    """Where no row counts, a count is 0. A main row with no time gets a blank."""
    if window.statistic == "value_of":
        return value
    if STATISTICS[window.statistic].empty == 0:
        value = f"COALESCE({value}, 0)"
        if links.time and links.is_dated(window):
            time = Steps(Schema(()), speller).time(links.time)
            value = f"CASE WHEN {time} IS NOT NULL THEN {value} END"
    return speller.cast(value, "DOUBLE")


class _Scope:
    """The windows over one path of tables."""

    def __init__(
        self, links: Links, windows: Sequence[Window], speller: Speller, names: Mapping[str, str]
    ) -> None:
        self._links, self._windows, self._speller, self._names = links, windows, speller, names
        self._path, self._keys = links.path_of(windows[0]), links.keys_of(windows[0])
        fields = dict.fromkeys(field for window in windows for field in window.fields)
        self._fields = {field: f"c{place}" for place, field in enumerate(fields)}

    def join(self, main: str, alias: str) -> str:
        asked = {f"k{place}": self._key(key.theirs, key) for place, key in enumerate(self._keys)}
        conditions = [f"r0.{name} = m.{name}" for name in asked]
        dated = [f"r{depth}.known" for depth, link in enumerate(self._path) if link.time]
        if dated and self._links.time:
            asked["cutoff"] = Steps(Schema(()), self._speller).time(self._links.time)
        horizon = self._links.horizon if self._path[0].name == PAST else 0
        before = f"<= m.cutoff - {sql_number(horizon)}" if horizon else "< m.cutoff"
        rows = self._rows()
        pairs = (
            f"(SELECT DISTINCT {_named(asked)} FROM {self._speller.table(main)} AS t) AS m\n"
            f"JOIN {rows[0]} ON {' AND '.join(conditions) or '1 = 1'}\n{''.join(rows[1:])}"
        )
        where = " AND ".join(f"{known} {before}" for known in dated)
        known = (
            self._speller.translate(f"GREATEST({', '.join(dated)})")
            if dated[1:]
            else "".join(dated)
        )
        summary = aggregated(
            [self._aggregate(window, known) for window in self._windows],
            list(asked),
            known,
            f"{pairs}WHERE {where}" if where else pairs,
            self._speller.dialect.partition,
        )
        on = " AND ".join(f"{alias}.{name} = {sql}" for name, sql in asked.items())
        return f"\nLEFT JOIN (\n{summary}\n) AS {alias} ON {on}"

    def _rows(self) -> list[str]:
        """The first table of the path, and the join of each later one."""
        tables = [
            f"{self._table(depth, link)} AS r{depth}" for depth, link in enumerate(self._path)
        ]
        for depth, link in list(enumerate(self._path))[1:]:
            on = (f"r{depth}.k{place} = r{depth - 1}.d{place}" for place in range(len(link.keys)))
            tables[depth] = f"JOIN {tables[depth]} ON {' AND '.join(on)}\n"
        return tables

    def _table(self, depth: int, link: Link) -> str:
        """Its keys upwards and downwards, when each row became known, and the columns read."""
        steps = Steps(Schema(link.columns), self._speller)
        own, below = link.keys if depth else self._keys, self._path[depth + 1 :][:1]
        keys = {f"k{n}": steps.add(self._key(key.ours, key)) for n, key in enumerate(own)}
        rest = {
            f"d{place}": steps.add(self._key(key.theirs, key))
            for child in below
            for place, key in enumerate(child.keys)
        }
        if link.time:
            rest["known"] = steps.add(steps.time(link.spec(link.time)))
        for field, name in self._fields.items():
            if field.table == link.name:
                rest[name] = steps.value(Column(field.column))
        source = f"{self._speller.table(self._names[link.name])} AS t"
        table = chained(steps, _named(keys | rest), source)
        if not link.is_lookup:
            return table
        # Should a key ever repeat here, it still must not multiply the rows above it.
        single = [*keys, *(f"MAX({name}) AS {name}" for name in rest)]
        return f"(SELECT {', '.join(single)} FROM {table} AS u GROUP BY {', '.join(keys)})"

    def _key(self, column: str, key: Key) -> str:
        x, speller = f"t.{self._speller.name(column)}", self._speller
        if key.form == "number":
            return x
        trimmed = trimmed_sql(speller.dialect.text.format(x=x), speller)
        text = f"NULLIF({tidied_sql(trimmed, column, speller)}, '')"
        if key.form == "text":
            return text
        bare = "COALESCE(NULLIF(LTRIM(_fw_key, '0'), ''), '0')"
        digits = f"CASE WHEN LTRIM(_fw_key, '0123456789') = '' THEN {bare} ELSE _fw_key END"
        return speller.translate(digits).replace("_fw_key", text)

    def _field(self, field: Field) -> str:
        depth = [link.name for link in self._path].index(field.table)
        return f"r{depth}.{self._fields[field]}"

    def _aggregate(self, window: Window, known: str) -> Aggregate:
        value = "1" if window.column is None else self._field(Field(window.table, window.column))
        limits = []
        if where := window.where:
            is_text = not self._links.link(where.field.table).spec(where.field.column).numeric
            other = self._speller.literal(comparable(where.value, is_text))
            x, sign = self._field(where.field), {"==": "=", "!=": "<>"}.get(where.sign, where.sign)
            met = f"{x} {sign} {other}"
            if other == "NULL":  # text that is no number, which no number equals
                met = f"{x} IS NOT NULL AND 1 {sign} 0"
            if window.statistic == "share_of":
                value = f"CASE WHEN {met} THEN 1e0 WHEN {x} IS NOT NULL THEN 0e0 END"
                value = self._speller.cast(value, "DOUBLE")
            else:
                limits.append(met)
        if window.within:
            limits.append(f"{known} >= m.cutoff - {sql_number(window.within.length)}")
        if ago := window.ago:
            limits.append(f"{known} >= m.cutoff - {sql_number(ago.length + ago.grain / 2)}")
            limits.append(f"{known} < m.cutoff - {SqlInput.of(ago.length - ago.grain / 2)}")
        counted = f"CASE WHEN {' AND '.join(limits)} THEN {value} END" if limits else value
        is_date = self._links.time is not None and self._links.time.kind is Kind.DATE
        return Aggregate(window, counted, DAY if is_date else 1.0)


def _named(columns: Mapping[str, str]) -> str:
    return ", ".join(f"{sql} AS {name}" for name, sql in columns.items())


# `{x}` is the value where a row counts. `{dx}` and `{dt}` are it and its time less their means,
# since a sum of squares less a squared sum would lose small differences between large values.
_RESULTS = {
    "value_of": "MAX({x})",
    "count_of": "COUNT({x})",
    "distinct_of": "COUNT(DISTINCT {x})",
    "sum_of": "SUM({x})",
    "min_of": "MIN({x})",
    "max_of": "MAX({x})",
    **dict.fromkeys(("mean_of", "share_of", "last_of"), "AVG({x})"),
    "spread_of": "SQRT(AVG({dx} * {dx}))",
    "trend_of": "CASE WHEN MAX({t}) > MIN({t}) "
    "THEN {unit} * SUM({dx} * {dt}) / SUM({dt} * {dt}) END",
    "since_first": "(cutoff - MIN({t})) / {unit}",
    "since_last": "(cutoff - MAX({t})) / {unit}",
}


def aggregated(
    aggregates: Sequence[Aggregate], keys: Sequence[str], known: str, pairs: str, partition: str
) -> str:
    """One row for each distinct value of `keys`, with the windows as v0, v1 and so on."""
    own, alike = ", ".join(keys), ", ".join(partition.format(x=key) for key in keys)
    first = [*(f"m.{key}" for key in keys), *([f"{known} AS known"] if known else [])]
    first += (f"{each.value} AS x{place}" for place, each in enumerate(aggregates))
    ranked: list[str] = []
    centred: list[str] = []
    results = []
    for place, (window, _, unit) in enumerate(aggregates):
        x = f"x{place}"
        if count := (1 if window.statistic == "last_of" else window.last):
            ranked.append(f"{_ranked(x, alike, 'DESC', count)} AS y{place}")
            x = f"y{place}"
        result, beside = _result(window, x, alike, place)
        centred += beside
        results.append(f"{result.replace('{unit}', sql_number(unit))} AS v{place}")
    rows = f"SELECT{listed_lines(first, '    ')}\nFROM {pairs}"
    for columns in filter(None, [ranked, centred]):
        rows = f"SELECT{listed_lines(['p.*', *columns], '    ')}\nFROM (\n{rows}\n) AS p"
    return f"SELECT{listed_lines([own, *results], '    ')}\nFROM (\n{rows}\n) AS p\nGROUP BY {own}"


def _ranked(x: str, alike: str, direction: str, count: int) -> str:
    """The value on this many rows from one end, and on those that tie with them."""
    counts = f"CASE WHEN {x} IS NULL THEN 0 ELSE 1 END"
    rank = f"RANK() OVER (PARTITION BY {alike}, {counts} ORDER BY known {direction})"
    return f"CASE WHEN {rank} <= {count} THEN {x} END"


def _result(window: Window, x: str, alike: str, place: int) -> tuple[str, list[str]]:
    """The aggregate, and the columns that it needs beside each row."""
    t, over = f"CASE WHEN {x} IS NOT NULL THEN known END", f"OVER (PARTITION BY {alike})"
    if window.half_life:
        age = f"(MAX({t}) {over} - {t}) / {sql_number(window.half_life.length)}"
        # PostgreSQL refuses a number that is too small to hold.
        weight = f"CASE WHEN w{place} < 200 THEN EXP(-0.6931471805599453e0 * w{place}) END"
        return f"SUM({weight} * {x}) / SUM({weight})", [f"{age} AS w{place}"]
    if window.statistic == "first_of":
        return f"AVG(f{place})", [f"{_ranked(x, alike, 'ASC', 1)} AS f{place}"]
    template = _RESULTS[window.statistic]
    beside = [
        f"{value} - AVG({value}) {over} AS {name}{place}"
        for name, value in (("dx", x), ("dt", t))
        if f"{{{name}}}" in template
    ]
    return template.format(x=x, t=t, dx=f"dx{place}", dt=f"dt{place}", unit="{unit}"), beside
