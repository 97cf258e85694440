"""The columns, parts of columns and combinations that rows can be grouped by."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from featwright.formulas import Column, Formula, call, group_codes
from featwright.kinds import Indices, Kind, Singles
from featwright.search import thresholds
from featwright.search.screening.views import ADDITIVE, MODEL
from featwright.search.screening.workbench import Workbench

_MAX_SINGLES = 24
_MAX_NUMBER_LEVELS, _MAX_SETTINGS = 100, 24
# Only in a code, such as C85 or 4B, does the first character mean something.
_CODE = re.compile(r"[^\W\d_]{0,4}[-_./]?\d")


@dataclass(frozen=True, eq=False)
class Key:
    """`strength` is how far the groups' residuals differ, in standard errors, for each view."""

    parts: tuple[Formula, ...]
    codes: Indices
    strength: tuple[float, ...]

    @cached_property
    def levels(self) -> int:
        return int(self.codes.max()) + 1

    @property
    def unexplained(self) -> float:
        return max(self.strength[ADDITIVE], self.strength[MODEL])


def find_keys(bench: Workbench, views: Singles) -> list[Key]:
    """Single keys, their pairs, and the best pairs with a third. None is nearly all distinct."""
    parts = [part for part in _possible_parts(bench) if bench.space.allows(part)]
    singles = _keys([((part,), bench.codes(part)) for part in parts], views)
    singles = sorted(singles, key=lambda key: -sum(key.strength))[:_MAX_SINGLES]
    pairs = _joined(list(combinations(singles, 2)), views)
    best_pairs = sorted(pairs, key=lambda key: -key.unexplained)[:2]
    thirds = [
        (pair, key) for pair in best_pairs for key in singles if key.parts[0] not in pair.parts
    ]
    return singles + pairs + _joined(thirds, views) + _map_cells(bench, views)


def _map_cells(bench: Workbench, views: Singles) -> list[Key]:
    """Squares on the map, from districts down to the finest that still hold several rows."""
    grids = []
    for place in bench.space.understanding.places[:2]:
        for width in (2, 0.5, 0.1, 0.03, 0.01, 0.003):
            parts: tuple[Formula, ...] = tuple(call("cell", Column(name), width) for name in place)
            codes = bench.codes(*parts)
            if codes.max() > 20 and all(map(bench.space.allows, parts)):
                grids.append((parts, codes))
    return _keys(grids, views)


def _possible_parts(bench: Workbench) -> Iterator[Formula]:
    for column in bench.data.sources:
        values, kind = bench.data.columns[column.name], bench.data.kinds[column.name]
        if kind in (Kind.CATEGORY, Kind.BOOLEAN) or (
            kind is Kind.NUMBER and _is_code(bench, column)
        ):
            yield column
        if kind is Kind.DATE:
            yield from date_parts(bench, column, ("hour", "weekday", "month"))
        if kind in (Kind.CATEGORY, Kind.TEXT) and values.dtype == object:
            yield from text_parts(bench, column)


def _is_code(bench: Workbench, column: Column) -> bool:
    """Few values, or whole numbers that repeat far more than their range would explain."""
    values, understanding = bench.values(column), bench.space.understanding
    if understanding.is_measured(column):
        # A few settings of a machine, or a few terms of a loan, are categories of a sort.
        is_money = "Money" in understanding.concepts(column)
        return not is_money and bench.levels(column) <= min(_MAX_SETTINGS, bench.rows / 10)
    if len(pd.unique(values[:400])) > 350 or bench.levels(column) > bench.rows / 2:
        return False
    if bench.levels(column) <= min(_MAX_NUMBER_LEVELS, bench.rows / 10):
        return True
    span = np.fmax.reduce(values) - np.fmin.reduce(values)
    return not np.any(values % 1 > 0) and span > 10 * bench.levels(column)


def date_parts(bench: Workbench, column: Column, names: Sequence[str]) -> list[Formula]:
    """A date that stands for its whole month has no weekday to speak of."""
    localised = bench.space.understanding.localised
    days = bench.values(localised(call("day", column)))
    days = days[~np.isnan(days)]
    is_monthly = len(np.unique(days)) == 1 or (days >= 28).all()
    if is_monthly and bench.levels(localised(call("month", column))) > 2:
        names = [name for name in names if name in ("year", "month")]
    return [localised(call(name, column)) for name in names]


def text_parts(bench: Workbench, column: Column) -> list[Formula]:
    """Coarser categories hidden at the start of many-valued text: a make, a deck, a region."""
    if bench.levels(column) < 30:
        return []
    cells = list(filter(None, bench.values(column)[:200])) or [""]
    if np.mean([bool(_CODE.match(cell)) for cell in cells]) > 0.7:
        part = call("prefix", column, 1)
    elif np.mean([" " in cell for cell in cells]) > 0.7:
        part = call("first_word", column)
    else:
        return []
    return [part] if 1 < bench.levels(part) <= bench.levels(column) / 4 else []


def are_flat(bench: Workbench, number: Formula, *keys: Formula) -> bool:
    """Whether groups differ in a number only by chance, so that its mean merely numbers them."""
    present = ~np.isnan(bench.values(number))
    ranks, codes = bench.positions(number)[present], bench.codes(*keys)[present]
    view = (ranks - ranks.mean()) / (ranks.std() or 1.0)
    return _strength(codes, view[None, None])[0] < thresholds.KEY_STRENGTH


def _joined(pairs: Sequence[tuple[Key, Key]], views: Singles) -> list[Key]:
    joined = []
    for first, second in pairs:
        codes = group_codes([first.codes * second.levels + second.codes])
        adds_something = codes.max() + 1 > max(first.levels, second.levels)
        if adds_something:
            joined.append((first.parts + second.parts, codes))
    return _keys(joined, views)


def _keys(coded: Sequence[tuple[tuple[Formula, ...], Indices]], views: Singles) -> list[Key]:
    rows = views.shape[2]
    return [
        Key(parts, codes, _strength(codes, views))
        for parts, codes in coded
        if 1 <= codes.max() < rows / 2
    ]


def _strength(codes: Indices, views: Singles) -> tuple[float, ...]:
    """How alike the residuals of rows in one group are, against what chance would give."""
    counts = np.bincount(codes)
    shrunk = 1 / (counts + 5)
    noise = np.sqrt(2 * views.shape[1] * (counts * (counts - 1.0)) @ shrunk**2)
    return tuple(
        sum(shrunk @ (np.bincount(codes, each) ** 2 - counts) for each in view) / noise
        for view in views
    )
