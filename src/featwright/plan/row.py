"""Applying a plan to one row, without the cost of building a table."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from featwright.errors import InputError
from featwright.formulas import LARGEST, Evaluator
from featwright.kinds import Kind, Values
from featwright.plan.feature import Output, result_kind
from featwright.plan.layout import Block, kept_columns, present_columns

if TYPE_CHECKING:
    from featwright.plan.plan import Plan


def transform_row(plan: "Plan", row: Mapping[str, Any], output: Output) -> dict[str, Any]:
    if not isinstance(row, Mapping | pd.Series):
        raise InputError(
            f"A row is a dictionary from column names to cells, not a {type(row).__name__}."
        )
    cells = {str(name): cell for name, cell in row.items()}
    values = plan.schema.row_values(cells, plan.inputs)
    evaluator = Evaluator(values, plan.states)
    values |= {
        feature.name: feature.clipped(evaluator(feature.formula)) for feature in plan.features
    }
    if output != "numeric":
        return _typed(plan, cells, values, output)
    values |= plan.schema.row_values(
        cells, [b.source for b in plan.blocks if b.source not in values]
    )
    result: dict[str, float] = {}
    for block in plan.blocks:
        result |= _encoded(block, values[block.source].item())
    return result


def _encoded(block: Block, value: Any) -> dict[str, float]:
    """What `Encoding` does to a column."""
    encoding = block.encoding
    if encoding.levels is None:
        number = encoding.fill if value != value else min(max(value, -LARGEST), LARGEST)
        return {block.source: number}
    if encoding.one_hot:
        pairs = zip(block.names, encoding.levels, strict=True)
        return {name: float(level == value) for name, level in pairs}
    return {block.source: block.codes.get(value, encoding.fill)}


def _typed(
    plan: "Plan", cells: dict[str, Any], values: dict[str, Values], output: Output
) -> dict[str, Any]:
    schema, result = plan.schema, {}
    for name in kept_columns(plan, output):
        if schema[name].kind.usable:
            read = values[name] if name in values else schema.row_values(cells, [name])[name]
            result[name] = _cell(read, schema[name].kind)
        elif present_columns(schema, cells, [name]):
            result[name] = cells[schema.locate(name, cells)]
    for feature in plan.features:
        result[feature.name] = _cell(values[feature.name], result_kind(feature.formula, schema))
    return result


def _cell(values: Values, kind: Kind) -> Any:
    value = values.item()
    if kind is not Kind.DATE:
        return value
    return pd.NaT if value != value else pd.Timestamp(round(value * 1e6), unit="us")
