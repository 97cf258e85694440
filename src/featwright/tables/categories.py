"""Keeping a column's categories apart, spelt in one way, and in their order."""

import re
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd

from featwright.tables import names
from featwright.tables.bands import MOST_BANDS, band_order
from featwright.tables.cells.reading import EXACT_INTEGERS, distinct, spell
from featwright.tables.column_spec import ColumnSpec

_INTERVAL = re.compile(r"[(\[][-+.\w]+, [-+.\w]+[)\]]")


def has_long_keys(name: str, column: pd.Series) -> bool:
    """Whether it holds whole numbers that label things, and that no float holds exactly."""
    if column.dtype.kind not in "iu" and pd.api.types.infer_dtype(column) != "integer":
        return False
    filled = column.dropna()
    if filled.empty or max(int(filled.max()), -int(filled.min())) < EXACT_INTEGERS:
        return False
    keys = filled.unique().tolist()
    are_merged = len({float(str(key)) for key in keys}) < len(keys)
    is_named = names.names_an_id(name) or names.names_a_code(name)
    return is_named or are_merged or 2 * len(keys) <= len(filled)


def holds_lists(column: pd.Series) -> bool:
    some = column.dropna().iloc[:20] if column.dtype.kind == "O" else ()
    return any(isinstance(cell, list | tuple | set | frozenset | np.ndarray) for cell in some)


def may_be_float32_keys(column: pd.Series) -> bool:
    """Rows are grouped by values that repeat, and 1.2 from a file is not the float32 1.2."""
    if not _is_float32(column.dtype):
        return False
    levels = np.asarray(column.dropna().unique(), np.float32)
    return 2 * len(levels) <= len(column) and any(
        float(str(each)) != float(each) for each in levels
    )


def _is_float32(dtype: object) -> bool:
    return str(dtype).casefold() in ("float32", "float[pyarrow]")


def with_one_spelling(spec: ColumnSpec, column: pd.Series) -> ColumnSpec:
    """For the categories that pandas spells otherwise in another batch, or in a file."""
    is_declared = isinstance(column.dtype, pd.CategoricalDtype)
    if _is_float32(column.cat.categories.dtype if is_declared else column.dtype):
        return replace(spec, reading=replace(spec.reading, notation="float32"))
    some = column.dropna().iloc[:20]
    if len(some) and all(_INTERVAL.fullmatch(spell(cell)) for cell in some):
        return replace(spec, reading=replace(spec.reading, notation="interval"))
    if len(some) and all(isinstance(cell, date) for cell in some):
        return replace(spec, reading=replace(spec.reading, notation="date"))
    return spec


def with_order(spec: ColumnSpec, column: pd.Series) -> ColumnSpec:
    is_declared = isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered
    cells = column.cat.categories.tolist() if is_declared else distinct(column)[1]
    if not is_declared and len(cells) > MOST_BANDS:
        return spec
    levels = tuple(dict.fromkeys(filter(None, map(spec.reading.text, cells))))
    order = levels if is_declared else band_order(levels)
    return replace(spec, order=order) if len(order) > 1 else spec
