"""Write formulas, the lookups that they learnt, and the model's input as SQL expressions."""

import json
import math
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from featwright.data import Schema
from featwright.data.cells.reading import EXACT_INTEGERS
from featwright.engines.sql.columns import read_column
from featwright.engines.sql.steps import Steps
from featwright.engines.sql.translator import Translator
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
    sql_number,
)
from featwright.kinds import Kind
from featwright.plan.encoding import UNSEEN, Encoding
from featwright.plan.value import Feature, is_text, result_kind

# The most branches of one CASE in a lookup.
_FAN_OUT = 24
# A grid of every combination of keys may have this many places for each entry.
_SPARSEST = 4
# Up to this many levels, to compare a text with each is faster than to hash it.
_FEW_LEVELS = 64


class Expressions:
    """Writes a query's outputs. Each method adds the `steps` that its expression needs.

    Args:
        schema: The columns, and then the windows.
        joined: The leaves that are read already, such as windows, in terms of `t` and its joins.
    """

    def __init__(
        self, translator: Translator, schema: Schema, states: States, joined: Mapping[Any, str]
    ) -> None:
        self.steps = Steps(translator)
        self._translator, self._as_float = translator, translator.as_float
        self._schema, self._states, self._joined = schema, states, joined
        self._written: dict[Formula, SqlInput] = {}

    def key(self, name: str) -> str:
        """Write a column of the table just as it is."""
        return self.steps.add(self._translator.column(name))

    def feature(self, feature: Feature) -> str:
        x = self.value(feature.formula)
        return x if feature.bounds is None else _clipped(x, *feature.bounds)

    def value(self, formula: Formula) -> SqlInput:
        if isinstance(formula, Constant):
            return SqlInput.of(formula.value).with_steps(self.steps)
        if formula not in self._written:
            if isinstance(formula, Call):
                name = self._call(formula)
            elif formula in self._joined:
                name = self.steps.add(self._joined[formula])
            else:
                name = read_column(self._schema[formula.name], self.steps)
            written = SqlInput(name, is_text(formula, self._schema))
            self._written[formula] = written.with_steps(self.steps)
        return self._written[formula]

    def name(self, formula: Formula, sql: str, label: str) -> None:
        """From now on, write this formula as a step that a reader can tell by its name."""
        step = SqlInput(self.steps.labelled(sql, label), is_text(formula, self._schema))
        self._written[formula] = step.with_steps(self.steps)

    def filled_number(self, source: Feature | Column, encoding: Encoding) -> str:
        """Write a number, a boolean or a date as a model takes it, with its blanks filled."""
        if isinstance(source, Feature):
            formula, x = source.formula, self.feature(source)
        else:
            formula, x = source, self._model_column(source)
        if result_kind(formula, self._schema) is Kind.DATE:
            x = self._translator.translate(f"EPOCH({x})")
        return self._as_float(f"COALESCE({self._as_float(x)}, {sql_number(encoding.fill)})")

    def one_hot(self, category: Formula, level: str) -> str:
        is_level = f"{self.value(category)} = {self._translator.literal(level)}"
        return self._as_float(f"CASE WHEN {is_level} THEN 1 ELSE 0 END")

    def code(self, category: Formula, encoding: Encoding) -> str:
        levels = encoding.levels or ()
        keys, codes = np.array([*levels, None], object), np.r_[: len(levels), encoding.fill]
        lookup = Lookup((keys,), codes, UNSEEN)
        return self._as_float(_lookup_sql(lookup, [self.value(category)], self.steps))

    def _model_column(self, column: Column) -> str:
        """Read a column for a model, which gets a huge number clipped and not as a blank."""
        spec = self._schema[column.name]
        if spec.form != "number" or spec.kind is Kind.EMPTY:
            return self.value(column)
        return _clipped(read_column(spec, self.steps, sys.float_info.max), -LARGEST, LARGEST)

    def _call(self, call: Call) -> str:
        args = [self.value(arg) for arg in call.args]
        state = self._states.get(call)
        if isinstance(state, Lookup):
            state = self._lookup(call, state)
        sql = self._operator_sql(call, args, state)
        if sql == state:  # just a lookup, which is a step already
            return sql
        if call.operator.output is Kind.NUMBER and call.operator.family != "date":
            # The check repeats the expression, so all but a sign such as + gets a step first.
            sql = sql if call.operator.symbol else self.steps.add(sql)
            sql = f"CASE WHEN ABS({sql}) <= {LARGEST} THEN {sql} END"
        if call.operator.output in (Kind.NUMBER, Kind.BOOLEAN):
            sql = self._as_float(sql)
        return self.steps.add(sql)

    def _lookup(self, call: Call, lookup: Lookup) -> str:
        keys = [self.value(key) for key in call.keys]
        if len(keys) != len(lookup.keys) or any(isinstance(k, Constant) for k in call.keys):
            raise InputError(
                f"{call} cannot be written in SQL: the keys of its Lookup must be its inputs of "
                'the kind "category", and none a constant.'
            )
        return self.steps.add(self._as_float(_lookup_sql(lookup, keys, self.steps)))

    def _operator_sql(self, call: Call, args: list[SqlInput], state: Any) -> str:
        operator, template = call.operator, call.operator.sql
        if template is None:
            raise InputError(
                f"Operator {operator.name!r} has no SQL, so {call} cannot be exported. Give it "
                "some, such as Operator(..., sql='{0} + {1}'), and load the plan with that."
            )
        try:
            if isinstance(template, str):
                sql = template.format(*args, lookup=state)
            else:
                sql = template(state, *args) if operator.fit else template(*args)
            return self._translator.translate(sql)
        except Exception as error:  # a template may be the user's own function
            raise InputError(
                f"The SQL of operator {operator.name!r} cannot be written for "
                f"{self._translator.dialect.name}, in {call}: {error}"
            ) from error


def _clipped(x: str, least: float, most: float) -> str:
    low, high = sql_number(least), sql_number(most)
    return f"CASE WHEN {x} < {low} THEN {low} WHEN {x} > {high} THEN {high} ELSE {x} END"


def _lookup_sql(lookup: Lookup, keys: Sequence[SqlInput], steps: Steps) -> str:
    """Write a lookup as one expression. Unlike a join, that keeps the rows in their order."""
    translator, dialect = steps.translator, steps.dialect
    default = _finite_sql(lookup.default)
    entries = {row: _finite_sql(value) for row, value in lookup.entries.items()}
    entries = {row: value for row, value in entries.items() if value != default}
    levels = [_blank_last(cells) for cells in zip(*entries, strict=True)]
    size = math.prod(map(len, levels))
    is_dense = size <= _SPARSEST * len(entries)
    if dialect.compiles:
        is_listed = len(entries) > _FAN_OUT and size < EXACT_INTEGERS
    else:
        is_faster = len(levels) > 1 or bool(levels and keys[0].is_text)
        is_listed = bool(dialect.item) and is_faster and is_dense
    if not is_listed:
        return _nested_cases(entries, keys, default, translator)
    # To index a grid by one search for each key is much faster than CASEs within CASEs.
    strides = [math.prod(map(len, levels[after + 1 :])) for after in range(len(keys))]
    place = " + ".join(
        f"CAST({stride} AS BIGINT) * {_place_among(own, key, translator)}"
        for stride, own, key in zip(strides, levels, keys, strict=True)
    )
    if is_dense:
        values = [entries.get(row, default) for row in product(*levels)]
    else:  # only the filled places of the grid are listed, and a second search finds among those
        offsets = [
            {level: stride * at for at, level in enumerate(own)}
            for stride, own in zip(strides, levels, strict=True)
        ]
        filled = {
            sum(offset[level] for offset, level in zip(offsets, row, strict=True)): value
            for row, value in entries.items()
        }
        in_grid = SqlInput(steps.add(translator.as_float(place)), is_text=False)
        place = _place_among(sorted(filled), in_grid, translator)
        values = [filled[at] for at in sorted(filled)]
    listed = ", ".join([*values, default])
    return dialect.item.format(values=listed, x=f"1 + COALESCE({place}, {len(values)})")


def _finite_sql(value: float) -> str:
    return sql_number(value) if abs(value) <= LARGEST else "NULL"


def _blank_last(cells: Sequence[Any]) -> list[Any]:
    """List the distinct cells in order, with any blank at the end."""
    levels = set(cells)
    return sorted(levels - {None}) + ([None] if None in levels else [])


def _place_among(levels: list[Any], key: SqlInput, translator: Translator) -> str:
    """Find a key's place among the levels, counted from 0. It is null for an unknown key."""
    known = [level for level in levels if level is not None]
    if not (known and (key.is_text or translator.dialect.compiles)):
        places = {(level,): str(place) for place, level in enumerate(levels)}
        return _nested_cases(places, [key], "NULL", translator)
    place = _search(known, key, translator)
    if None in levels:
        return f"CASE WHEN {key} IS NULL THEN {len(known)} ELSE {place} END"
    return place


def _search(levels: list[Any], key: SqlInput, translator: Translator) -> str:
    """Find a key's place among levels that are in order, in the dialect's fastest way."""
    dialect, literals = translator.dialect, translator.literals
    if dialect.number_place and not key.is_text:
        return dialect.number_place.format(x=key, levels=literals(levels))
    if len(levels) <= _FEW_LEVELS:
        return dialect.place.format(x=key, levels=literals(levels))
    if dialect.hashed_place:
        places = json.dumps({level: at for at, level in enumerate(levels)}, ensure_ascii=False)
        return dialect.hashed_place.format(
            x=key, levels=literals(levels), places=translator.literal(places)
        )
    # A list is read from its start, so a long one is divided into ranges.
    size, ranges = max(_FEW_LEVELS, 4 * math.isqrt(len(levels))), ""
    for start in range(0, len(levels), size):
        part = levels[start : start + size]
        place = dialect.place.format(x=key, levels=literals(part))
        ranges += f"\n      WHEN {key} <= {translator.literal(part[-1])} THEN {start} + {place}"
    return f"CASE{ranges} END"


def _nested_cases(
    entries: Mapping[tuple[Any, ...], str],
    keys: Sequence[SqlInput],
    default: str,
    translator: Translator,
) -> str:
    """Write a CASE on the first key, whose results are CASEs on the next."""
    if not keys or not entries:
        return entries.get((), default)
    groups: dict[Any, dict[tuple[Any, ...], str]] = defaultdict(dict)
    for row, value in entries.items():
        groups[row[0]][row[1:]] = value
    results = {
        level: _nested_cases(group, keys[1:], default, translator)
        for level, group in groups.items()
    }
    blank = results.pop(None, None)
    known = _case_tree(sorted(results.items()), keys[0], default, translator)
    return f"CASE WHEN {keys[0]} IS NULL THEN {blank} ELSE {known} END" if blank else known


def _case_tree(
    results: list[tuple[Any, str]], key: SqlInput, default: str, translator: Translator
) -> str:
    """Write a tree of ranges, so that a row meets a few dozen comparisons however long the list."""
    literal = translator.literal
    if len(results) <= _FAN_OUT:
        whens = " ".join(f"WHEN {literal(level)} THEN {result}" for level, result in results)
        return f"CASE {key} {whens} ELSE {default} END" if results else default
    ordered = translator.dialect.byte_order.format(x=key) if key.is_text else key
    size = max(_FAN_OUT, math.ceil(len(results) / _FAN_OUT))
    parts = (results[start : start + size] for start in range(0, len(results), size))
    ranges = "".join(
        f"\n      WHEN {ordered} <= {literal(part[-1][0])} "
        f"THEN {_case_tree(part, key, default, translator)}"
        for part in parts
    )
    return f"CASE{ranges} ELSE {default} END"
