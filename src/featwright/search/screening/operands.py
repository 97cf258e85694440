"""Gather what a round builds candidates from: numeric operands, and keys to group rows by."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, combinations

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeRegressor

from featwright.formulas import (
    Column,
    Formula,
    Operator,
    Window,
    call,
    calls,
    group_codes,
    inputs,
    size,
)
from featwright.formulas.canonical import rounded_edges, terms
from featwright.kinds import Floats, Indices, Kind, Singles
from featwright.knowledge.rules.grades import has_false_zeros
from featwright.knowledge.rules.sense import share_a_label
from featwright.search import thresholds
from featwright.search.problem import Space
from featwright.search.screening.cache import FormulaCache
from featwright.search.screening.residuals import ADDITIVE, MODEL, TARGET, explained

MAX_OPERANDS = 200
_MAX_SINGLE_KEYS = 24
_MAX_NUMBER_LEVELS, _FEW_LEVELS = 100, 12
# Only in a code, such as C85 or 4B, does the first character mean something.
_CODE = re.compile(r"[^\W\d_]{0,4}[-_./]?\d")


@dataclass(frozen=True)
class OperandPool:
    """Numeric operands, strongest first.

    Attributes:
        values: [operand, row].
        signal: [operand, view]: what each explains of each view alone, beyond chance.
    """

    formulas: tuple[Formula, ...]
    values: Singles
    signal: Floats

    def __len__(self) -> int:
        return len(self.formulas)


def numeric_pool(cache: FormulaCache, features: Sequence[Formula], views: Singles) -> OperandPool:
    """Gather the numeric columns and features that explain most alone."""
    columns = [Column(name) for name in cache.data.usable if name not in cache.space.excluded]
    columns += (each for each in cache.data.row_columns if isinstance(each, Window))
    ranks = [
        rank
        for rank in cache.space.understanding.ranks
        if cache.space.may_use(rank) and inputs(rank)[0] in cache.data.columns
    ]
    longest = cache.problem.effort.longest
    operands = [
        formula
        for formula in dict.fromkeys([*columns, *ranks, *features])
        if cache.kind(formula) in (Kind.NUMBER, Kind.BOOLEAN)
        and size(formula) <= longest - 2
        and not any(call.operator.family == "target" for call in calls(formula))
    ]
    signal = own_signal(cache, operands, views)
    order = np.argsort(-signal.sum(axis=1), kind="stable")[:MAX_OPERANDS]
    chosen = tuple(operands[index] for index in order)
    values = np.empty((len(chosen), cache.rows), np.float32)
    for row, formula in zip(values, chosen, strict=True):
        row[:] = cache.values(formula).clip(-1e38, 1e38)
    return OperandPool(chosen, values, signal[order])


def own_signal(cache: FormulaCache, formulas: Sequence[Formula], views: Singles) -> Floats:
    """Measure what each formula explains of each view alone, as [formula, view]."""
    gains = [[explained(cache.positions(formula), view) for view in views] for formula in formulas]
    return np.array(gains).reshape(len(formulas), len(views)).clip(0)


def least_sense(space: Space) -> float:
    return thresholds.LEAST_SENSE if space.interpretability else 0.0


def sensible_pairs(
    space: Space, operator: Operator, formulas: Sequence[Formula], weighted: bool
) -> np.ndarray:
    """Mark the pairs that an operator may take with some sense, the second perhaps `weighted`."""
    seconds = [call("multiply", 2, each) for each in formulas] if weighted else formulas
    allowed = space.understanding.mask(operator, formulas, formulas)
    return allowed & (space.understanding.sense(operator, formulas, seconds) >= least_sense(space))


def divides_by_noise(cache: FormulaCache, formula: Formula) -> bool:
    """Whether it divides by, or takes the logarithm of, what is only rounding in some rows."""
    divisors = (
        step.args[-1] if step.operator.name == "divide" else step.args[0]
        for step in calls(formula)
        if step.operator.name in ("divide", "inverse", "log")
        or (step.operator.name == "power" and str(step.args[1]).startswith("-"))
    )
    return any(has_false_zeros(cache.values(each)) for each in divisors if inputs(each))


def share_a_term(formulas: Sequence[Formula]) -> np.ndarray:
    """Which pairs would repeat a term if they were added, as a + b and 2 * b would."""
    labels = [{tuple(inputs(term)) for term in chain(*terms(each))} for each in formulas]
    return share_a_label(labels, labels)


@dataclass(frozen=True, eq=False)
class GroupKey:
    """One or more formulas that rows can be grouped by, with a code for each row's group.

    `strength` is how far the groups' residuals differ, in standard errors, for each view.
    """

    parts: tuple[Formula, ...]
    codes: Indices
    strength: tuple[float, ...]

    @cached_property
    def levels(self) -> int:
        return int(self.codes.max()) + 1

    @property
    def unexplained(self) -> float:
        return max(self.strength[ADDITIVE], self.strength[MODEL])


def find_keys(cache: FormulaCache, views: Singles) -> list[GroupKey]:
    """Find single keys, their pairs, and the best pairs with a third. None is nearly unique."""
    parts = [part for part in _possible_parts(cache) if cache.space.allows(part)]
    singles = _scored_keys([((part,), cache.codes(part)) for part in parts], views)
    singles = [key for key in singles if not _is_a_curve(cache, key)]
    singles = sorted(singles, key=lambda key: -sum(key.strength))[:_MAX_SINGLE_KEYS]
    pairs = _combined_keys(list(combinations(singles, 2)), views)
    best_pairs = sorted(pairs, key=lambda key: -key.unexplained)[:2]
    thirds = [
        (pair, key) for pair in best_pairs for key in singles if key.parts[0] not in pair.parts
    ]
    return singles + pairs + _combined_keys(thirds, views) + _map_cells(cache, views)


def _possible_parts(cache: FormulaCache) -> Iterator[Formula]:
    for column in cache.data.row_columns:
        values, kind = cache.data.columns[column.name], cache.data.kinds[column.name]
        is_code = kind is Kind.NUMBER and _is_code(cache, column)
        if is_code or kind in (Kind.CATEGORY, Kind.BOOLEAN):
            yield column
        if kind is Kind.DATE:
            yield from date_parts(cache, column, ("hour", "weekday", "month"))
        if kind in (Kind.CATEGORY, Kind.TEXT) and values.dtype == object:
            yield from text_parts(cache, column)


def _is_code(cache: FormulaCache, column: Column) -> bool:
    """Whether a number is a code: it has few values, or repeats far more than its range implies."""
    values = cache.values(column)
    if cache.space.understanding.weakest_step(call("count", column)) < least_sense(cache.space):
        return False
    some = values[cache.problem.folds.some(cache.rows, 400)]
    if len(pd.unique(some)) > 350 or cache.levels(column) > cache.rows / 2:
        return False
    if cache.levels(column) <= min(_MAX_NUMBER_LEVELS, cache.rows / 10):
        return True
    span = np.fmax.reduce(values) - np.fmin.reduce(values)
    return not np.any(values % 1 > 0) and span > 10 * cache.levels(column)


def _is_a_curve(cache: FormulaCache, key: GroupKey) -> bool:
    """Whether a number that may be a measurement tells no more as a key than a curve in it does."""
    (part,) = key.parts
    if not isinstance(part, Column) or cache.kind(part) is not Kind.NUMBER:
        return False
    if key.levels <= _FEW_LEVELS or cache.space.understanding.is_label(part):
        return False
    return key.strength[ADDITIVE] < thresholds.KEY_BEYOND_A_CURVE


def date_parts(cache: FormulaCache, column: Column, names: Sequence[str]) -> list[Formula]:
    """Extract these parts of a date. One that stands for a whole month has no finer parts."""
    localised = cache.space.understanding.localised
    days = cache.values(localised(call("day", column)))
    days = days[~np.isnan(days)]
    is_monthly = len(np.unique(days)) == 1 or (days >= 28).all()
    if is_monthly and cache.levels(localised(call("month", column))) > 2:
        names = [name for name in names if name in ("year", "month")]
    parts = (localised(call(name, column)) for name in names)
    return list(filter(cache.space.understanding.permits, parts))


def text_parts(cache: FormulaCache, column: Column) -> list[Formula]:
    """Extract coarser categories from the start of many-valued text: a make, a deck, a region."""
    if cache.levels(column) < 30:
        return []
    some = cache.values(column)[cache.problem.folds.some(cache.rows, 200)]
    cells = list(filter(None, some)) or [""]
    if np.mean([bool(_CODE.match(cell)) for cell in cells]) > 0.7:
        part = call("prefix", column, 1)
    elif np.mean([" " in cell for cell in cells]) > 0.7:
        part = call("first_word", column)
    else:
        return []
    return [part] if 1 < cache.levels(part) <= cache.levels(column) / 4 else []


def _combined_keys(pairs: Sequence[tuple[GroupKey, GroupKey]], views: Singles) -> list[GroupKey]:
    joined = []
    for first, second in pairs:
        codes = group_codes([first.codes * second.levels + second.codes])
        adds_something = codes.max() + 1 > max(first.levels, second.levels)
        if adds_something:
            joined.append((first.parts + second.parts, codes))
    return _scored_keys(joined, views)


def _map_cells(cache: FormulaCache, views: Singles) -> list[GroupKey]:
    """Make keys of map squares, from districts down to the finest that hold several rows."""
    grids = []
    for place in cache.space.understanding.places[:2]:
        for width in (2, 0.5, 0.1, 0.03, 0.01, 0.003):
            parts: tuple[Formula, ...] = tuple(call("cell", Column(name), width) for name in place)
            codes = cache.codes(*parts)
            if codes.max() > 20 and all(map(cache.space.allows, parts)):
                grids.append((parts, codes))
    return _scored_keys(grids, views)


def _scored_keys(
    coded: Sequence[tuple[tuple[Formula, ...], Indices]], views: Singles
) -> list[GroupKey]:
    rows = views.shape[2]
    return [
        GroupKey(parts, codes, _strength(codes, views))
        for parts, codes in coded
        if 1 <= codes.max() < rows / 2
    ]


def _strength(codes: Indices, views: Singles) -> tuple[float, ...]:
    """Measure how alike the residuals of one group's rows are, against what chance would give."""
    counts = np.bincount(codes)
    shrunk = 1 / (counts + 5)
    noise = np.sqrt(2 * views.shape[1] * (counts * (counts - 1.0)) @ shrunk**2)
    return tuple(
        sum(shrunk @ (np.bincount(codes, each) ** 2 - counts) for each in view) / noise
        for view in views
    )


def are_flat(cache: FormulaCache, number: Formula, *keys: Formula) -> bool:
    """Whether groups differ in a number only by chance, so that its mean merely numbers them."""
    present = ~np.isnan(cache.values(number))
    ranks, codes = cache.positions(number)[present], cache.codes(*keys)[present]
    view = (ranks - ranks.mean()) / (ranks.std() or 1.0)
    return _strength(codes, view[None, None])[0] < thresholds.KEY_STRENGTH


@dataclass(frozen=True)
class ProposalContext:
    """What one round builds on: its operands, its keys, and the residuals to be explained.

    With `is_steady`, constants are so round that another sample would give the same.
    """

    cache: FormulaCache
    pool: OperandPool
    keys: Sequence[GroupKey]
    views: Singles
    is_steady: bool = False

    def columns(self, *kinds: Kind) -> list[Column]:
        data = self.cache.data
        return [each for each in data.row_columns if data.kinds[each.name] in kinds]

    def numbers(self, most: int = 30) -> Iterator[tuple[Formula, Floats]]:
        """List the numbers among the `most` strongest operands, with their non-blank values."""
        for formula in self.pool.formulas[:most]:
            values = self.cache.values(formula)
            values = values[~np.isnan(values)]
            if self.cache.kind(formula) is Kind.NUMBER and len(values):
                yield formula, values

    def cuts(self, formula: Formula, count: int) -> Iterator[list[float]]:
        """Find up to `count` values where the target steps, and then where the residual does."""
        values = self.cache.values(formula)
        present = ~np.isnan(values)
        # A tree computes in 32 bits, so it is given ranks.
        levels, ranks = np.unique(values[present], return_inverse=True)
        for view in (TARGET, MODEL):
            tree = DecisionTreeRegressor(max_leaf_nodes=count + 1, min_samples_leaf=5)
            nodes = tree.fit(ranks[:, None], self.views[view].T[present]).tree_
            if len(below := nodes.threshold[nodes.feature == 0].astype(np.intp)):
                edges = (levels[below] + levels[below + 1]) / 2
                yield rounded_edges(edges, np.std(levels))
