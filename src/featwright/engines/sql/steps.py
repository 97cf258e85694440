"""Formulas as steps: helper columns, each a short expression of earlier ones.

Written as one expression, a formula would double in length with each check for a null.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

from featwright.data import ColumnSpec, Schema
from featwright.data.cells.dates import UNIX_LIMIT, UNIX_SCALES
from featwright.engines.sql.categories import text_sql, trimmed_sql
from featwright.engines.sql.cells import NotatedNumber, float32_sql
from featwright.engines.sql.lookups import lookup_sql
from featwright.engines.sql.spelling import Speller
from featwright.engines.sql.texts import Texts
from featwright.errors import InputError
from featwright.formulas import (
    LARGEST,
    Call,
    Column,
    Constant,
    Formula,
    Lookup,
    SqlInput,
    States,
    Window,
    sql_number,
)
from featwright.kinds import Kind
from featwright.plan.value import Feature, is_text

_STEP = re.compile(r"_fw\d+")
_TRUE = "'1', '1.0', '1.00', 't', 'true', 'y', 'yes'"
_FALSE = "'0', '0.0', '0.00', 'f', 'false', 'n', 'no'"


class Steps:
    """`levels[n]` holds the steps that need those of level n - 1. Level 0 reads the table `t`."""

    def __init__(
        self,
        schema: Schema,
        speller: Speller,
        states: States | None = None,
        windows: Mapping[Window, str] | None = None,
    ) -> None:
        self.schema, self._states, self._windows = schema, states or {}, windows or {}
        self.speller = speller
        self.dialect = speller.dialect
        self.levels: dict[int, dict[str, str]] = defaultdict(dict)
        self._level_of: dict[str, int] = {}
        self._names: dict[str, str] = {}
        self._done: dict[Formula, SqlInput] = {}
        self._texts = Texts(speller, self.add)

    def feature(self, feature: Feature) -> str:
        x = self.value(feature.formula)
        return x if feature.bounds is None else _within(x, *feature.bounds)

    def untouched(self, name: str) -> str:
        return self.add(f"t.{self.speller.name(name)}")

    def clipped(self, column: Column) -> str:
        """A column as a model takes it. A number that is too large for a formula is no blank."""
        spec = self.schema[column.name]
        if spec.form != "number" or spec.kind is Kind.EMPTY:
            return self.value(column)
        x = self._number(f"t.{self.speller.name(spec.cells_from)}", spec, sys.float_info.max)
        return _within(x, -LARGEST, LARGEST)

    def add(self, sql: str) -> str:
        """Text that only looks like a step's name makes the step later, which does no harm."""
        if sql in self._level_of:
            return sql
        if sql not in self._names:
            needs = _STEP.findall(sql)
            name = self._names[sql] = f"_fw{len(self._names) + 1}"
            self._level_of[name] = 1 + max((self._level_of.get(n, -1) for n in needs), default=-1)
            self.levels[self._level_of[name]][name] = sql
        return self._names[sql]

    def value(self, formula: Formula) -> SqlInput:
        if isinstance(formula, Constant):
            return SqlInput.of(formula.value).among(self._texts)
        if formula not in self._done:
            name = self._call(formula) if isinstance(formula, Call) else self._column(formula)
            self._done[formula] = SqlInput(name, is_text(formula, self.schema)).among(self._texts)
        return self._done[formula]

    def _call(self, call: Call) -> str:
        args = [self.value(arg) for arg in call.args]
        state = self._states.get(call)
        if isinstance(state, Lookup):
            state = self._lookup(call, state)
        sql = self._expression(call, args, state)
        if sql == state:  # just a lookup, which is a step already
            return sql
        if call.operator.output is Kind.NUMBER and call.operator.family != "date":
            # The check repeats the expression, so all but a sign such as + gets a step first.
            sql = sql if call.operator.symbol else self.add(sql)
            sql = f"CASE WHEN ABS({sql}) <= {LARGEST} THEN {sql} END"
        if call.operator.output in (Kind.NUMBER, Kind.BOOLEAN):
            sql = self.as_float(sql)
        return self.add(sql)

    def _lookup(self, call: Call, lookup: Lookup) -> str:
        keys = [self.value(key) for key in call.keys]
        if len(keys) != len(lookup.keys) or any(isinstance(k, Constant) for k in call.keys):
            raise InputError(
                f"{call} cannot be written in SQL: the keys of its Lookup must be its inputs of "
                'the kind "category", and none a constant.'
            )
        return self.add(self.as_float(lookup_sql(lookup, keys, self.speller)))

    def _expression(self, call: Call, args: list[SqlInput], state: Any) -> str:
        operator, template = call.operator, call.operator.sql
        if template is None:
            raise InputError(
                f"Operator {operator.name!r} has no SQL, so {call} cannot be exported. Give it "
                "some, such as Operator(..., sql='{0} + {1}'), and load the plan with that."
            )
        try:
            if isinstance(template, str):
                return self.speller.translate(template.format(*args, lookup=state))
            return self.speller.translate(template(*([state] if operator.fit else []), *args))
        except Exception as error:  # a template may be the user's own function
            raise InputError(
                f"The SQL of operator {operator.name!r} cannot be written for "
                f"{self.dialect.name}, in {call}: {error}"
            ) from error

    def as_float(self, sql: str) -> str:
        return self.speller.cast(sql, "DOUBLE")

    def _column(self, column: Column) -> str:
        if isinstance(column, Window):
            return self.add(self._windows[column])
        spec = self.schema[column.name]
        if spec.kind is Kind.EMPTY:
            return self.add(self.as_float("NULL"))
        read: dict[str, Callable[[str, ColumnSpec], str]]
        read = {"number": self._number, "boolean": self._boolean, "date": self._date}
        x = f"t.{self.speller.name(spec.cells_from)}"
        return read[spec.form](x, spec) if spec.form in read else text_sql(self, x, spec)

    def _number(self, x: str, spec: ColumnSpec, largest: float = LARGEST) -> str:
        is_plain = spec.reading.notation in ("", "float32")
        raw = self._plain_number(x, spec) if is_plain else NotatedNumber(self, x, spec).read()
        codes = spec.reading.codes
        known = f" AND {raw} NOT IN ({self.speller.literals(codes)})" if codes else ""
        number = self.add(f"CASE WHEN ABS({raw}) <= {largest}{known} THEN {raw} END")
        return float32_sql(self, number) if spec.reading.notation == "float32" else number

    def _plain_number(self, x: str, spec: ColumnSpec) -> str:
        # Where the decimal mark was a comma, even text that casts is misread: 1.250 is 1250.
        refused = self.dialect.is_text if spec.reading.decimal == "," else self.dialect.not_number
        sql = self.dialect.number.format(x=x)
        if refused:
            failure = self.speller.failure(x, spec.cells_from, "numbers", "DOUBLE PRECISION")
            sql = f"CASE WHEN {refused.format(x=x)} THEN {failure} ELSE {sql} END"
        return self.add(sql)

    def _boolean(self, x: str, _: ColumnSpec) -> str:
        word = self.add(f"LOWER({trimmed_sql(self.dialect.text.format(x=x), self.speller)})")
        sql = f"CASE WHEN {word} IN ({_TRUE}) THEN 1 WHEN {word} IN ({_FALSE}) THEN 0 END"
        return self.add(self.as_float(sql))

    def _date(self, x: str, spec: ColumnSpec) -> str:
        return self.add(self._moment(x, spec))

    def time(self, spec: ColumnSpec) -> str:
        """A time as a number, in one expression of `t` that a join can use."""
        x = f"t.{self.speller.name(spec.name)}"
        if spec.kind is not Kind.DATE:
            return self.dialect.number.format(x=x)
        seconds = self.speller.translate("EPOCH(_fw_moment)")
        return self.as_float(seconds.replace("_fw_moment", f"({self._moment(x, spec)})"))

    def _moment(self, x: str, spec: ColumnSpec) -> str:
        """Only ISO order is taken: a database would guess at 03/04/2024, and say nothing."""
        text, notation = self.speller.cast(x, "TEXT"), spec.reading.notation
        wanted = "Unix times, dates or ISO text" if notation in UNIX_SCALES else "dates or ISO text"
        failure = self.speller.failure(x, spec.cells_from, wanted, self.dialect.timestamp)
        codes = spec.reading.missing
        blank = f"WHEN {text} IN ({self.speller.literals(codes)}) THEN NULL " if codes else ""
        # No database lets a column of numbers be cast to a date, even in a branch never taken.
        date = self.dialect.date.format(x=text if notation in UNIX_SCALES else x)
        # Some databases pass over a zone's name, or the PM after a time.
        is_wordless = self._has_only(f"REPLACE({text}, 'UTC', '')", "0123456789-:.+ TZ")
        is_iso = f"{text} LIKE '____-__-__%' AND {is_wordless}"
        unix = self._unix_time(text, spec, failure) if notation in UNIX_SCALES else ""
        is_moment = "" if unix else self.dialect.is_moment.format(x=x)
        typed = f"WHEN {is_moment} THEN CAST({x} AS TIMESTAMP) " if is_moment else ""
        return (
            f"CASE {blank}{typed}WHEN {is_iso} THEN COALESCE({date}, {failure}) "
            f"{unix}WHEN {text} <> '' THEN {failure} END"
        )

    def _unix_time(self, text: str, spec: ColumnSpec, failure: str) -> str:
        count, scale = self.dialect.number.format(x=text), UNIX_SCALES[spec.reading.notation]
        microseconds = f"CAST(ROUND(_fw_count / {sql_number(scale)} * 1e6) AS BIGINT)"
        moment = self.speller.translate(f"MAKE_TIMESTAMP({microseconds})")
        return (
            f"WHEN {text} <> '' AND {self._has_only(text, '0123456789.+-eE')} "
            f"THEN CASE WHEN ABS({count}) < {sql_number(UNIX_LIMIT * scale)} "
            f"THEN {moment.replace('_fw_count', count)} ELSE {failure} END "
        )

    def _has_only(self, text: str, characters: str) -> str:
        condition = self.speller.condition(f"LTRIM(_fw_text, '{characters}') = ''")
        return condition.replace("_fw_text", text)


def _within(x: str, least: float, most: float) -> str:
    low, high = sql_number(least), sql_number(most)
    return f"CASE WHEN {x} < {low} THEN {low} WHEN {x} > {high} THEN {high} ELSE {x} END"


def chained(steps: Steps, result: str, source: str | None) -> str:
    """Each level of steps selects from the last. With no source, `t` is the outer query's row."""
    carried, origin = ([steps.dialect.row], f"\n    FROM {source}") if source else ([], "")
    tables = []
    for depth, level in sorted(steps.levels.items()):
        columns = listed_lines(
            carried + [f"{sql} AS {name}" for name, sql in level.items()], " " * 6
        )
        tables.append(
            f"_fw_level{depth} AS (\n    SELECT{columns}{origin}{steps.dialect.fence}\n  )"
        )
        carried, origin = ["*"], f"\n    FROM _fw_level{depth}"
    return f"(\n  WITH {', '.join(tables)}\n  SELECT {result} {origin.strip()}\n)"


def listed_lines(items: list[str], margin: str) -> str:
    """Only an item's first line is indented: a later one may be inside a quoted name or value."""
    return ",".join(f"\n{margin}{item}" for item in items)
