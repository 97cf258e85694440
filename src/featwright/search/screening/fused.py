"""Candidates that the kernel computes itself, so that only the best become formulas."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from featwright.formulas import OPERATORS, Formula, call, canonical, size
from featwright.kinds import Floats, Indices, Kind
from featwright.scoring import kernel
from featwright.scoring.kernel import Integers, Singles
from featwright.search.screening.keys import Key
from featwright.search.screening.pool import Pool
from featwright.search.screening.ranking import Ranker
from featwright.search.screening.sums import is_fitted, share_a_term, weighted_sum
from featwright.search.screening.workbench import Workbench

_MAX_CANDIDATES = 25_000
_MAX_KEYS = 60
_GROUP_SHARE = 0.2


class Fused(NamedTuple):
    """An operator as the kernel knows it. With `balanced`, both terms get the same spread."""

    operator: str
    code: int
    sign: float = 1.0
    balanced: bool = False


PAIRS = (
    Fused("divide", kernel.DIVIDE),
    Fused("subtract", kernel.ADD, -1.0),
    Fused("add", kernel.ADD),
    Fused("multiply", kernel.MULTIPLY),
    Fused("abs_diff", kernel.ABS_DIFF),
    Fused("min", kernel.MIN),
    Fused("max", kernel.MAX),
    Fused("subtract", kernel.ADD, -1.0, balanced=True),
    Fused("add", kernel.ADD, balanced=True),
)
GROUPS = (
    Fused("group_deviation", kernel.GROUP_DEVIATION),
    Fused("group_ratio", kernel.GROUP_RATIO),
    Fused("group_mean", kernel.GROUP_MEAN),
    Fused("group_spread", kernel.GROUP_SPREAD),
)
FUSED = PAIRS + GROUPS


@dataclass(frozen=True)
class Candidates:
    """Rows of (place in FUSED, left, right). `right` counts on from the pool into the keys."""

    pool: Pool
    keys: Sequence[Key]
    rows: Indices
    weights: Singles

    def __len__(self) -> int:
        return len(self.rows)

    def gains(self, loop: Callable[..., None], n_jobs: int | None, *args: object) -> Floats:
        """Run one of the kernel's loops over all candidates, on threads."""
        codes = [key.codes for key in self.keys]
        operands = np.vstack([self.pool.values, *codes], dtype=np.float32)
        coded: Integers = self.rows.astype(np.int32)
        coded[:, 0] = np.array([fused.code for fused in FUSED])[self.rows[:, 0]]
        gains = np.empty((len(self), kernel.VIEWS) if loop is kernel.binned_gains else len(self))
        edges = np.linspace(0, len(self), 4 * effective_n_jobs(n_jobs) + 1).astype(int)
        Parallel(n_jobs, backend="threading")(
            delayed(loop)(operands, coded[part], self.weights[part], *args, gains[part])
            for part in map(slice, edges[:-1], edges[1:])
        )
        return gains

    def best(self, gains: Floats, count: int) -> Iterator[int]:
        """The top candidates, with no operand or pair of them crowding out the rest."""
        uses: Counter[object] = Counter()
        for index in np.argsort(-gains, kind="stable")[: 40 * count].tolist():
            _, left, right = self.rows[index].tolist()
            pair = frozenset((left, right))
            if gains[index] <= 0 or uses["all"] == count:
                return
            if uses[pair] < 3 and max(uses[left], uses[right]) < count // 4:
                uses.update((pair, left, right, "all"))
                yield index

    def formula(self, index: int, bench: Workbench) -> Formula:
        place, left, right = self.rows[index]
        fused, first = FUSED[place], self.pool.formulas[left]
        if right >= len(self.pool):
            return canonical(call(fused.operator, first, *self.keys[right - len(self.pool)].parts))
        second = self.pool.formulas[right]
        if fused.balanced:
            return weighted_sum([first, second], [1.0, float(self.weights[index])])
        logical = {"multiply": "and", "max": "or"}.get(fused.operator)
        if logical and bench.kind(first) is bench.kind(second) is Kind.BOOLEAN:
            allowed = logical in bench.space.operators
            return canonical(call(logical if allowed else fused.operator, first, second))
        return canonical(call(fused.operator, first, second))


def propose_fused(
    bench: Workbench, pool: Pool, keys: Sequence[Key], views: Singles, ranker: Ranker
) -> Candidates:
    """As many candidates as the effort allows: all of them, or those ranked highest."""
    budget = min(bench.problem.effort.cells // bench.rows, _MAX_CANDIDATES)
    keys = sorted(keys, key=lambda key: (len(key.parts), -key.unexplained))[:_MAX_KEYS]
    groups = _group_rows(bench, pool, keys, int(budget * _GROUP_SHARE))
    spread = _spreads(pool)
    allowed = np.array([_sensible(bench, pool, fused, spread) for fused in PAIRS])
    pairs = np.argwhere(allowed)
    if len(pairs) > budget - len(groups):
        priority = ranker(pool, views, [OPERATORS[fused.operator] for fused in PAIRS])[allowed]
        pairs = pairs[np.sort(np.argsort(-priority, kind="stable")[: budget - len(groups)])]
    signs = np.array([fused.sign for fused in PAIRS])[pairs[:, 0]]
    balanced = np.array([fused.balanced for fused in PAIRS])[pairs[:, 0]]
    weights = signs * np.where(balanced, spread[pairs[:, 1]] / spread[pairs[:, 2]], 1.0)
    all_weights = np.concatenate([weights, np.ones(len(groups))]).clip(-1e30, 1e30)
    return Candidates(pool, keys, np.vstack([pairs, groups]), all_weights.astype(np.float32))


def _spreads(pool: Pool) -> Floats:
    """Standard deviations that ignore the wildest rows."""
    ordered = np.sort(pool.values[:, :: max(1, pool.values.shape[1] // 500)], axis=1)
    spreads = []
    for row in ordered:
        present = row[~np.isnan(row)].astype(np.float64)
        cut = len(present) // 100
        spreads.append(
            present[cut : len(present) - cut].std() or present.std() if len(present) else 0
        )
    return np.maximum(spreads, 1e-30)


def _sensible(bench: Workbench, pool: Pool, fused: Fused, spread: Floats) -> np.ndarray:
    """Which (left, right) are worth screening under one operator."""
    count, space = len(pool), bench.space
    linear = bench.problem.model.family == "linear"
    needs = {fused.operator, "multiply"} if fused.balanced else {fused.operator}
    if not count or not needs <= space.operators.keys() or (linear and fused.code == kernel.ADD):
        return np.zeros((count, count), dtype=bool)
    mask = np.triu(np.ones((count, count), dtype=bool), 1)
    mismatch = np.abs(np.subtract.outer(np.log2(spread), np.log2(spread)))
    is_flag = np.array([bench.kind(formula) is Kind.BOOLEAN for formula in pool.formulas])
    if fused.operator == "divide":
        # To a tree, b / a is the same as a / b unless a sign changes or a zero intrudes.
        positive = np.fmin.reduce(pool.values, axis=1) > 0
        mask = (mask | (mask.T & (linear | ~np.outer(positive, positive)))) & ~is_flag
    elif fused.balanced:
        plain = np.array([not is_fitted(formula) for formula in pool.formulas])
        mask = (mask | (mask.T & ~plain[:, None])) & plain & (mismatch > 0.4)
    elif fused.operator != "multiply":
        mask &= mismatch < 4
    if fused.code in (kernel.ADD, kernel.ABS_DIFF):
        mask &= ~share_a_term(pool.formulas)
    sizes = np.array([size(formula) for formula in pool.formulas])
    mask &= np.add.outer(sizes, sizes) + 1 + 2 * fused.balanced <= bench.problem.effort.longest
    return mask & space.understanding.mask(OPERATORS[fused.operator], pool.formulas, pool.formulas)


def _group_rows(bench: Workbench, pool: Pool, keys: Sequence[Key], budget: int) -> Indices:
    """Strong operands under short keys first."""
    places = [FUSED.index(fused) for fused in GROUPS if fused.operator in bench.space.operators]
    operands = [
        (index, formula)
        for index, formula in enumerate(pool.formulas)
        if bench.kind(formula) is Kind.NUMBER
    ]
    cells = [
        ((rank + 1) * (position + 2), index, len(pool) + position)
        for position, key in enumerate(keys)
        for rank, (index, formula) in enumerate(operands)
        if formula not in key.parts
    ]
    rows = [(place, left, right) for _, left, right in sorted(cells)[:budget] for place in places]
    return np.array(rows[:budget], dtype=np.intp).reshape(-1, 3)
