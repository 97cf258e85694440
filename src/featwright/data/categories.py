"""Keeping a column's categories apart, spelt in one way, and in their order."""

import math
import re
from collections.abc import Collection
from dataclasses import replace
from datetime import date
from itertools import pairwise

import numpy as np
import pandas as pd

from featwright.data import names
from featwright.data.cells.reading import EXACT_INTEGERS, distinct, spell
from featwright.data.column_spec import ColumnSpec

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


MOST_BANDS = 100
# Beside the bands there may be a few answers such as "Unknown".
_MOST_OTHERS = 2
_NUMBER = r"(-?inf|-?\d+(?:\.\d+)?(?:e[-+]\d+)?)([km]\b)?"
_WORDS = r"[^\d<>]*"
_RANGE = re.compile(rf"[^\d-]*?{_NUMBER}{_WORDS}?(?:[-–—,]|to|and)\s*<?\s*{_NUMBER}{_WORDS}")
_SINGLE = re.compile(rf"([^\d-]*?){_NUMBER}(\D*)")
_BELOW = re.compile(r"[<≤]|\b(?:under|below|less|fewer|younger|up to|at most)\b")
_ABOVE = re.compile(r"[>≥+]|\b(?:over|above|more|greater|older|plus|and up|at least)\b")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
_MULTIPLES = {"k": 1e3, "m": 1e6, "": 1.0}
_PERIOD = re.compile(r"min|hour|day|week|month|year")
_DAYS = {"min": 1 / 1440, "hour": 1 / 24, "day": 1, "week": 7, "month": 365 / 12, "year": 365}


def band_order(levels: Collection[str]) -> tuple[str, ...]:
    """The bands from low to high, or nothing where the categories are no bands.

    >>> band_order(["10+", "2-10", "Unknown", "<2"]), band_order(["1-0", "2-1", "0-3"])
    (('<2', '2-10', '10+'), ())
    """
    bands = {level: edges for level in levels if (edges := _edges(level))}
    others = [level for level in levels if level not in bands]
    if len(bands) < 2 or len(others) > _MOST_OTHERS or any(map(re.compile(r"\d").search, others)):
        return ()
    ordered = sorted(bands, key=lambda level: bands[level])
    edges_in_order = [bands[level] for level in ordered]
    are_apart = all(one[1] <= next_one[0] for one, next_one in pairwise(edges_in_order))
    are_ranges = all(low <= high for low, high in edges_in_order) and any(
        low < high for low, high in edges_in_order
    )
    return tuple(ordered) if are_apart and are_ranges else ()


def _edges(level: str) -> tuple[float, float] | None:
    if len(level) > 60:
        return None
    text = re.sub(r"[$€£¥₹]", "", level.casefold())
    text = text if text[:1] in "([" and text.count(",") == 1 else _THOUSANDS.sub("", text)
    periods = [_DAYS[period] for period in _PERIOD.findall(text)] or [1.0]
    if match := _RANGE.fullmatch(text):
        low, first, high, last = match.groups("")
        # In 10-20k the k is for both.
        first = first or (last if float(low) <= float(high) else "")
        return (
            float(low) * _MULTIPLES[first] * periods[0],
            float(high) * _MULTIPLES[last] * periods[-1],
        )
    if not (match := _SINGLE.fullmatch(text)):
        return None
    before, number, multiple, after = match.groups("")
    value, said = float(number) * _MULTIPLES[multiple] * periods[0], f"{before} {after}"
    if _BELOW.search(said):
        return -math.inf, value
    if _ABOVE.search(said):
        return value, math.inf
    return None if before.strip() or math.isinf(value) else (value, value)
