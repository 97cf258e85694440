"""List and score the fused candidates: pairs of operands, and operands grouped by keys.

The kernel computes and scores each of these in one pass, so only the best become formulas.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from featwright.formulas import OPERATORS, Call, Formula, call, canonical, size
from featwright.formulas.canonical import has_constant, rounded, weighted_sum
from featwright.kinds import Floats, Indices, Kind, Singles
from featwright.knowledge.rules.grades import has_false_zeros
from featwright.search.parallel import on_threads
from featwright.search.screening import kernel
from featwright.search.screening.cache import FormulaCache
from featwright.search.screening.kernel import Integers
from featwright.search.screening.operands import (
    GroupKey,
    OperandPool,
    ProposalContext,
    least_sense,
    sensible_pairs,
    share_a_term,
)
from featwright.search.screening.sketch import Ranker

# Candidates times rows between two looks at the clock: some thousandths of a second.
_CELLS_AT_ONCE = 2_000_000
_MAX_CANDIDATES = 25_000
_MAX_KEYS = 60
# Of a round's budget, the share that goes to group statistics.
_GROUP_SHARE = 0.2
# The share of rows that a ratio may leave blank.
_FEW_BLANKS = 0.02


class FusedOperator(NamedTuple):
    """An operator as the kernel knows it. With `balanced`, both terms get the same spread."""

    operator: str
    code: int
    sign: float = 1.0
    balanced: bool = False


PAIRS = (
    FusedOperator("divide", kernel.DIVIDE),
    FusedOperator("subtract", kernel.ADD, -1.0),
    FusedOperator("add", kernel.ADD),
    FusedOperator("multiply", kernel.MULTIPLY),
    FusedOperator("abs_diff", kernel.ABS_DIFF),
    FusedOperator("min", kernel.MIN),
    FusedOperator("max", kernel.MAX),
    FusedOperator("subtract", kernel.ADD, -1.0, balanced=True),
    FusedOperator("add", kernel.ADD, balanced=True),
)
GROUPS = (
    FusedOperator("group_deviation", kernel.GROUP_DEVIATION),
    FusedOperator("group_ratio", kernel.GROUP_RATIO),
    FusedOperator("group_mean", kernel.GROUP_MEAN),
    FusedOperator("group_spread", kernel.GROUP_SPREAD),
)
FUSED = PAIRS + GROUPS


@dataclass(frozen=True)
class FusedCandidates:
    """Many candidates, as rows of (place in `FUSED`, left operand, right operand).

    The right operand's number counts on from the pool into the keys.
    """

    pool: OperandPool
    keys: Sequence[GroupKey]
    rows: Indices
    weights: Singles

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def operators(self) -> set[str]:
        return {FUSED[place].operator for place in np.unique(self.rows[:, 0])}

    def margins(self, views: Singles, cache: FormulaCache) -> Floats:
        """Measure what each explains beyond its better parent, as [candidate, view]."""
        residuals = kernel.packed(views)
        count, bins = len(self.pool) + len(self.keys), 2 * cache.segments
        # A parent is its own sum with nothing.
        plain = FUSED.index(FusedOperator("add", kernel.ADD))
        alone = np.column_stack([np.full(count, plain), np.arange(count), np.arange(count)])
        parents = FusedCandidates(self.pool, self.keys, alone, np.zeros(count, np.float32))
        own = parents.gains(kernel.binned_gains, cache, *residuals, bins)
        gains = self.gains(kernel.binned_gains, cache, *residuals, bins)
        return gains - own[self.rows[:, 1:]].max(axis=1).clip(0)

    def gains(self, loop: Callable[..., None], cache: FormulaCache, *args: object) -> Floats:
        """Run one of the kernel's loops over all candidates, on threads."""
        codes = [key.codes for key in self.keys]
        operands = np.vstack([self.pool.values, *codes], dtype=np.float32)
        coded: Integers = self.rows.astype(np.int32)
        coded[:, 0] = np.array([fused.code for fused in FUSED])[self.rows[:, 0]]
        gains = np.empty((len(self), kernel.VIEWS) if loop is kernel.binned_gains else len(self))
        step = max(_CELLS_AT_ONCE // cache.rows, 1)

        def run(start: int) -> None:
            cache.check_time()
            part = slice(start, start + step)
            loop(operands, coded[part], self.weights[part], *args, gains[part])

        parts = (partial(run, start) for start in range(0, len(self), step))
        on_threads(parts, cache.problem.n_jobs if len(self) > step else 1)
        return gains

    def best(self, gains: Floats, count: int) -> Iterator[int]:
        """List the top candidates, with no operand or pair of them crowding out the rest."""
        uses: Counter[object] = Counter()
        for index in np.argsort(-gains, kind="stable")[: 40 * count].tolist():
            _, left, right = self.rows[index].tolist()
            pair = frozenset((left, right))
            if gains[index] <= 0 or uses["all"] == count:
                return
            if uses[pair] < 3 and max(uses[left], uses[right]) < count // 4:
                uses.update((pair, left, right, "all"))
                yield index

    def formula(self, index: int, cache: FormulaCache) -> Formula:
        place, left, right = self.rows[index]
        fused, first = FUSED[place], self.pool.formulas[left]
        if right >= len(self.pool):
            return call(fused.operator, first, *self.keys[right - len(self.pool)].parts)
        second = self.pool.formulas[right]
        if fused.balanced:
            return weighted_sum([first, second], [1.0, float(self.weights[index])])
        logical = {"multiply": "and", "max": "or"}.get(fused.operator)
        if logical and cache.kind(first) is cache.kind(second) is Kind.BOOLEAN:
            allowed = logical in cache.space.operators
            return call(logical if allowed else fused.operator, first, second)
        return call(fused.operator, first, second)


def propose_fused(context: ProposalContext, ranker: Ranker) -> FusedCandidates:
    """List as many candidates as the effort allows: all of them, or those ranked highest."""
    cache, pool, keys, views = context.cache, context.pool, context.keys, context.views
    budget = min(cache.problem.effort.cells // cache.rows, _MAX_CANDIDATES)
    keys = sorted(keys, key=lambda key: (len(key.parts), -key.unexplained))[:_MAX_KEYS]
    groups = _group_rows(cache, pool, keys, int(budget * _GROUP_SHARE))
    spread, shared = _spreads(pool), share_a_term(pool.formulas)
    allowed = np.array([_allowed_pairs(cache, pool, fused, spread, shared) for fused in PAIRS])
    pairs = np.argwhere(allowed)
    if len(pairs) > budget - len(groups):
        priority = ranker(pool, views, [OPERATORS[fused.operator] for fused in PAIRS])[allowed]
        pairs = pairs[np.sort(np.argsort(-priority, kind="stable")[: budget - len(groups)])]
    signs = np.array([fused.sign for fused in PAIRS])[pairs[:, 0]]
    balanced = np.array([fused.balanced for fused in PAIRS])[pairs[:, 0]]
    weights = signs * np.where(balanced, spread[pairs[:, 1]] / spread[pairs[:, 2]], 1.0)
    all_weights = np.concatenate([weights, np.ones(len(groups))]).clip(-1e30, 1e30)
    return FusedCandidates(pool, keys, np.vstack([pairs, groups]), all_weights.astype(np.float32))


def _spreads(pool: OperandPool) -> Floats:
    """Compute each operand's standard deviation, without its outliers."""
    ordered = np.sort(pool.values[:, :: max(1, pool.values.shape[1] // 500)], axis=1)
    spreads = []
    for row in ordered:
        present = row[~np.isnan(row)].astype(np.float64)
        cut = len(present) // 100
        spreads.append(
            present[cut : len(present) - cut].std() or present.std() if len(present) else 0
        )
    return np.maximum(spreads, 1e-30)


def _allowed_pairs(
    cache: FormulaCache, pool: OperandPool, fused: FusedOperator, spread: Floats, shared: np.ndarray
) -> np.ndarray:
    """Mark the (left, right) operands that are worth screening under one operator."""
    count, space = len(pool), cache.space
    linear = cache.problem.model.family == "linear"
    needs = {fused.operator, "multiply"} if fused.balanced else {fused.operator}
    if not count or not needs <= space.operators.keys() or (linear and fused.code == kernel.ADD):
        return np.zeros((count, count), dtype=bool)
    mask = np.triu(np.ones((count, count), dtype=bool), 1)
    mismatch = np.abs(np.subtract.outer(np.log2(spread), np.log2(spread)))
    is_flag = np.array([cache.kind(formula) is Kind.BOOLEAN for formula in pool.formulas])
    if fused.operator == "divide":
        # To a tree, b / a is the same as a / b unless a sign changes or a zero intrudes.
        positive = np.fmin.reduce(pool.values, axis=1) > 0
        mask = (mask | (mask.T & (linear | ~np.outer(positive, positive)))) & ~is_flag
        mask &= [not has_false_zeros(values) for values in pool.values]
    elif fused.balanced:
        plain = np.array([not has_constant(formula) for formula in pool.formulas])
        mask = (mask | (mask.T & ~plain[:, None])) & plain & (mismatch > 0.4)
    elif fused.operator != "multiply":
        mask &= mismatch < 4
    if fused.code in (kernel.ADD, kernel.ABS_DIFF):
        mask &= ~shared
    sizes = np.array([size(formula) for formula in pool.formulas])
    mask &= np.add.outer(sizes, sizes) + 1 + 2 * fused.balanced <= cache.problem.effort.longest
    return mask & sensible_pairs(space, OPERATORS[fused.operator], pool.formulas, fused.balanced)


def _group_rows(
    cache: FormulaCache, pool: OperandPool, keys: Sequence[GroupKey], budget: int
) -> Indices:
    """List the group statistics to screen, strong operands under short keys first."""
    places = [FUSED.index(fused) for fused in GROUPS if fused.operator in cache.space.operators]
    operands = [
        (index, formula)
        for index, formula in enumerate(pool.formulas)
        if cache.kind(formula) is Kind.NUMBER
    ]
    cells = [
        ((rank + 1) * (position + 2), index, len(pool) + position)
        for position, key in enumerate(keys)
        for rank, (index, formula) in enumerate(operands)
        if formula not in key.parts
    ]
    formulas, understanding = pool.formulas, cache.space.understanding
    sensible = {
        (place, len(pool) + position): understanding.sense_by_groups(
            OPERATORS[FUSED[place].operator], formulas, key.parts
        )
        >= least_sense(cache.space)
        for place in places
        for position, key in enumerate(keys)
    }
    rows = (
        (place, left, right)
        for _, left, right in sorted(cells)
        for place in places
        if sensible[place, right][left]
    )
    return np.array(list(islice(rows, budget)), dtype=np.intp).reshape(-1, 3)


def defined_everywhere(cache: FormulaCache, formula: Formula) -> Formula:
    """Rewrite `x / tenure` as `x / (tenure + 1)`, where many rows have a tenure of 0.

    The ratio would be blank on those rows, and filling the blanks would make them look typical.
    """
    if not (isinstance(formula, Call) and formula.operator.name == "divide"):
        return formula
    above, below = formula.args
    values = cache.values(below)
    # Where the sign varies, a shift would only move the blanks.
    if np.mean(values == 0) <= _FEW_BLANKS or (values < 0).any() or not (values > 0).any():
        return formula
    step = 1 if not (values % 1 > 0).any() else rounded(np.quantile(values[values > 0], 0.05), 1)
    shifted = canonical(call("divide", above, call("add", below, step)))
    return shifted if cache.space.allows(shifted) else formula
