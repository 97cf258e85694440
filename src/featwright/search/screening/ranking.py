"""Which candidates are screened first, where there are more than the budget allows."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from featwright.formulas import Operator
from featwright.kinds import Singles
from featwright.search.screening.pool import Pool
from featwright.search.screening.sketch import VIEWS, Sketch, estimates

# From the operands, the [view, component, row] residuals and some binary operators, to a priority
# for each [operator, left operand, right operand]. Higher is screened sooner.
Ranker: TypeAlias = Callable[[Pool, Singles, Sequence[Operator]], Singles]

_OWN_SIGNAL = 0.2


def by_estimated_gain(pool: Pool, residuals: Singles, operators: Sequence[Operator]) -> Singles:
    """By a guess from each pair's statistics, with a little weight on its operands alone."""
    with np.errstate(all="ignore"):
        guesses = estimates(Sketch.of_a_sample(pool.values, residuals), operators)
    strength = _OWN_SIGNAL * np.log1p(pool.signal.max(axis=1), dtype=np.float32)
    return guesses[:VIEWS].max(axis=0) + np.add.outer(strength, strength)


def by_own_signal(pool: Pool, _: Singles, operators: Sequence[Operator]) -> Singles:
    """A pair is as promising as its two operands are alone."""
    strength = np.log(pool.signal.sum(axis=1) + 3).astype(np.float32)
    return np.broadcast_to(np.add.outer(strength, strength), (len(operators), len(pool), len(pool)))
