"""Pairs of operands, and operands under keys: the many candidates that the kernel computes."""

from collections.abc import Sequence

import numpy as np

from featwright.formulas import OPERATORS, size
from featwright.formulas.canonical import is_fitted
from featwright.kinds import Floats, Indices, Kind
from featwright.search.proposals.proposer import ProposalContext
from featwright.search.proposals.sums import share_a_term
from featwright.search.screening import kernel
from featwright.search.screening.fused import FUSED, GROUPS, PAIRS, Candidates, Fused
from featwright.search.screening.keys import Key
from featwright.search.screening.pool import Pool
from featwright.search.screening.ranking import Ranker
from featwright.search.screening.workbench import Workbench

_MAX_CANDIDATES = 25_000
_MAX_KEYS = 60
# Of a round's budget, the share that goes to group statistics.
_GROUP_SHARE = 0.2


def propose_fused(ground: ProposalContext, ranker: Ranker) -> Candidates:
    """As many candidates as the effort allows: all of them, or those ranked highest."""
    bench, pool, keys, views = ground.bench, ground.pool, ground.keys, ground.views
    budget = min(bench.problem.effort.cells // bench.rows, _MAX_CANDIDATES)
    keys = sorted(keys, key=lambda key: (len(key.parts), -key.unexplained))[:_MAX_KEYS]
    groups = _group_rows(bench, pool, keys, int(budget * _GROUP_SHARE))
    spread, shared = _spreads(pool), share_a_term(pool.formulas)
    allowed = np.array([_sensible(bench, pool, fused, spread, shared) for fused in PAIRS])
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


def _sensible(
    bench: Workbench, pool: Pool, fused: Fused, spread: Floats, shared: np.ndarray
) -> np.ndarray:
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
        mask &= ~shared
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
