"""The engine for one row. Overhead is the whole cost there, so each plan is compiled once."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from featwright.data import ColumnSpec
from featwright.data.cells.reading import DATE_TYPES
from featwright.data.sources import FrameSource, Source
from featwright.engines import engine_for
from featwright.engines.base import Engine
from featwright.engines.batch import (
    categorical_column,
    holiday_calls,
    warn_of_unknown_years,
)
from featwright.errors import InputError
from featwright.formulas import LARGEST, Call, Column, Constant, Formula
from featwright.formulas.evaluation import blame
from featwright.kinds import Kind, Values
from featwright.plan.encoding import UNSEEN
from featwright.plan.value import Output, PlanValue, result_kind

_PLAIN = (float, int, np.float64, np.int64)


class RowEngine(Engine[Source]):
    """The main table is one row: a dictionary of cells, or a row of a pandas frame."""

    def transform(self, plan: PlanValue, main: Mapping[str, Any], output: Output) -> dict[str, Any]:
        if _Program not in plan.compiled:
            plan.compiled[_Program] = _Program(plan)
        program: _Program = plan.compiled[_Program]
        cells = program.cells_of(main)
        return program.run(cells, self._windows(plan, cells) if plan.links else {}, output)

    def _windows(self, plan: PlanValue, cells: Mapping[str, Any]) -> dict[str, Any]:
        engine = engine_for(self.tables, allow_stale=self.allow_stale)
        values = engine.windows_of(plan, FrameSource(pd.DataFrame([cells])))
        return {each.name: values[each.name].item() for each in plan.windows}


class _Instruction(NamedTuple):
    function: Callable[..., Any]
    arguments: tuple[int, ...]
    result: int
    is_text: bool
    call: Call


class _Program:
    """The features as a flat list of steps, which read and write numbered places."""

    def __init__(self, plan: PlanValue) -> None:
        self._plan = plan
        self._readers = {spec.name: _reader(spec) for spec in plan.schema}
        self._indexed = [spec.name for spec in plan.schema if spec.in_index]
        leaves = [*map(Column, plan.read_columns), *plan.windows]
        self._start: list[Any] = [None] * len(leaves)
        self._places: dict[Formula, int] = {leaf: place for place, leaf in enumerate(leaves)}
        self._steps: list[_Instruction] = []
        self._results = [self._place(feature.formula) for feature in plan.features]
        self._with_holidays = [f for f in plan.features if holiday_calls(f)]

    def cells_of(self, row: Mapping[str, Any]) -> dict[str, Any]:
        if not isinstance(row, Mapping | pd.Series):
            raise InputError(
                f"A row is a dictionary from column names to cells, not a {type(row).__name__}."
            )
        cells = {str(name): cell for name, cell in row.items()}
        if len(self._indexed) == 1 and isinstance(row, pd.Series) and row.name is not None:
            cells.setdefault(self._indexed[0], _date_in_label(row.name))
        return cells

    def run(self, cells: dict[str, Any], windows: dict[str, Any], output: Output) -> dict[str, Any]:
        values = {name: self._read(cells, name) for name in self._plan.read_columns} | windows
        values |= self._features(list(values.values()))
        for feature in self._with_holidays:
            if pd.isna(values[feature.name]):
                columns = {name: _as_values(values[name]) for name in self._plan.read_columns}
                warn_of_unknown_years(feature, columns, self._plan.states)
        if output == "numeric":
            return self._numeric(cells, values)
        if output == "categorical":
            return {n: self._categorical(cells, values, n) for n in self._plan.output_names(output)}
        return self._typed(cells, values, output)

    def _place(self, formula: Formula) -> int:
        if isinstance(formula, Constant):
            return self._hold(_as_values(formula.value))
        if isinstance(formula, Call) and formula not in self._places:
            operator = formula.operator
            state = [self._hold(self._plan.states[formula])] if operator.fit else []
            arguments = [
                self._hold(arg.value)
                if isinstance(arg, Constant) and slot.is_constant
                else self._place(arg)
                for arg, slot in zip(formula.args, operator.slots(len(formula.args)), strict=True)
            ]
            result = self._places[formula] = self._hold(None)
            is_text = operator.output is Kind.CATEGORY
            step = _Instruction(operator.function, (*state, *arguments), result, is_text, formula)
            self._steps.append(step)
        return self._places[formula]

    def _hold(self, value: Any) -> int:
        self._start.append(value)
        return len(self._start) - 1

    def _read(self, cells: dict[str, Any], name: str) -> Any:
        return self._readers[name](cells[self._plan.schema.locate(name, cells)])

    @np.errstate(all="ignore")
    def _features(self, inputs: list[Any]) -> dict[str, Any]:
        places = [*map(_as_values, inputs), *self._start[len(inputs) :]]
        for function, arguments, result, is_text, call in self._steps:
            try:
                computed = function(*[places[place] for place in arguments])
                values = np.asarray(computed, object if is_text else np.float64)
                in_range = is_text or abs(values.item()) <= LARGEST
            except Exception as error:
                blame(call, error)
            places[result] = values if in_range else np.array([np.nan])
        return {
            feature.name: _clipped(places[place].item(), feature.bounds)
            for feature, place in zip(self._plan.features, self._results, strict=True)
        }

    def _numeric(self, cells: dict[str, Any], values: dict[str, Any]) -> dict[str, float]:
        """What `Encoding` does to a column, done to one value."""
        result = {}
        for block in self._plan.blocks:
            name, encoding = block.source, block.encoding
            value = values[name] if name in values else self._read(cells, name)
            if encoding.levels is None:
                in_range = value if abs(value) <= LARGEST else math.copysign(LARGEST, value)
                result[name] = encoding.fill if math.isnan(value) else in_range
            elif encoding.one_hot:
                for output, level in zip(block.names, encoding.levels, strict=True):
                    result[output] = float(level == value)
            else:
                result[name] = encoding.fill if value is None else block.codes.get(value, UNSEEN)
        return result

    def _categorical(self, cells: dict[str, Any], values: dict[str, Any], name: str) -> Any:
        value = values[name] if name in values else self._read(cells, name)
        column = np.array([value], np.float64 if isinstance(value, float) else object)
        return categorical_column(self._plan, name, column).item()

    def _typed(
        self, cells: dict[str, Any], values: dict[str, Any], output: Output
    ) -> dict[str, Any]:
        schema, result = self._plan.schema, {}
        for name in self._plan.kept_columns(output):
            if schema[name].kind.usable:
                value = values[name] if name in values else self._read(cells, name)
                result[name] = _cell(value, schema[name].kind)
            elif schema.present([name], cells):
                result[name] = cells[schema.locate(name, cells)]
        for feature in self._plan.features:
            result[feature.name] = _cell(
                values[feature.name], result_kind(feature.formula, self._plan.leaves)
            )
        return result


def _date_in_label(label: Any) -> Any:
    """A row that is taken from a table has its place in the index as its name."""
    levels = label if isinstance(label, tuple) else (label,)
    return next((level for level in levels if isinstance(level, DATE_TYPES)), levels[-1])


def _reader(spec: ColumnSpec) -> Callable[[Any], Any]:
    is_plain = spec.kind is Kind.NUMBER and not (spec.reading.missing or spec.reading.notation)
    return partial(_read_number if is_plain else _read_cell, spec)


def _read_cell(spec: ColumnSpec, cell: Any) -> Any:
    return spec.cell_values(cell).item()


def _read_number(spec: ColumnSpec, cell: Any) -> float:
    return float(cell) if type(cell) in _PLAIN and abs(cell) < LARGEST else _read_cell(spec, cell)


def _as_values(value: float | str | None) -> Values:
    if isinstance(value, float):
        return np.array([value if abs(value) <= LARGEST else np.nan])
    return np.array([value], dtype=object)


def _clipped(value: Any, bounds: tuple[float, float] | None) -> Any:
    return value if bounds is None or math.isnan(value) else min(max(value, bounds[0]), bounds[1])


def _cell(value: Any, kind: Kind) -> Any:
    if kind is not Kind.DATE:
        return value
    return pd.NaT if math.isnan(value) else pd.Timestamp(round(value * 1e6), unit="us")
