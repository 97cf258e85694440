"""The formula language: its trees and their text, its operators and windows, and their values.

A `tree` is read from text by the `parser`, put in standard form by `canonical`, worded by `naming`
and computed by `evaluation`. Each step of a tree is an `operator` record from `operators/`, and
each leaf is a column, a constant or a `window`.
"""

from featwright.formulas.canonical import canonical
from featwright.formulas.evaluation import (
    LARGEST,
    Codes,
    Evaluator,
    Split,
    States,
    Target,
    cross_fit,
    evaluate,
    fit_states,
    take_rows,
)
from featwright.formulas.lookup import Lookup, group_codes
from featwright.formulas.naming import describe, suggest_name, titles, unique_names
from featwright.formulas.operator import Operator, Slot, SqlInput, sql_number
from featwright.formulas.operators import OPERATORS, Banned, asked_for, call, choose, with_own
from featwright.formulas.parser import parse
from featwright.formulas.tree import (
    Call,
    Column,
    Constant,
    Formula,
    abbreviated,
    calls,
    depth,
    inputs,
    kind_of,
    operator_names,
    size,
    uses_target,
    walk,
)
from featwright.formulas.window import Window, windows_in

__all__ = [
    "LARGEST",
    "OPERATORS",
    "Banned",
    "Call",
    "Codes",
    "Column",
    "Constant",
    "Evaluator",
    "Formula",
    "Lookup",
    "Operator",
    "Slot",
    "Split",
    "SqlInput",
    "States",
    "Target",
    "Window",
    "abbreviated",
    "asked_for",
    "call",
    "calls",
    "canonical",
    "choose",
    "cross_fit",
    "depth",
    "describe",
    "evaluate",
    "fit_states",
    "group_codes",
    "inputs",
    "kind_of",
    "operator_names",
    "parse",
    "size",
    "sql_number",
    "suggest_name",
    "take_rows",
    "titles",
    "unique_names",
    "uses_target",
    "walk",
    "windows_in",
    "with_own",
]
