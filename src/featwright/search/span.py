"""Find the features that tell a linear model nothing, being weighted sums of what it has."""

from collections.abc import Sequence

import numpy as np

from featwright.caching import remember
from featwright.formulas import Evaluator, Formula, uses_target
from featwright.kinds import Floats
from featwright.plan.encoding import Encoding
from featwright.search import thresholds
from featwright.search.dataset import Dataset


class Span:
    """All weighted sums of the `members`, with a column for each dummy of a category."""

    def __init__(self, data: Dataset, members: Sequence[Formula]) -> None:
        self._data = data
        self._basis = orthonormal(np.hstack([np.ones((len(data), 1)), *map(self._block, members)]))
        self._verdicts: dict[Formula, bool] = {}

    def __contains__(self, formula: Formula) -> bool:
        if formula not in self._verdicts:
            block = self._block(formula)
            block /= np.abs(block).max(initial=1e-300)
            whole = np.square(block).sum()
            own = whole - np.square(self._basis.T @ block).sum()
            least = thresholds.OWN_OF_A_MEAN if uses_target(formula) else thresholds.OWN_OF_A_LINE
            remember(self._verdicts, formula, bool(own <= least * whole))
        return self._verdicts[formula]

    def _block(self, formula: Formula) -> Floats:
        """Not cross-fitted: that noise alone would set a target mean apart from its dummies."""
        coded, data = self._data.for_formula(formula)
        evaluator = Evaluator(data.columns, stands_for=data.stands_for, pools_rare=data.pools_rare)
        evaluator.fit(coded, data.target)
        values = evaluator(coded)
        block = Encoding.fit(values, one_hot=True)(values)
        return block - block.mean(axis=0)


def orthonormal(columns: Floats) -> Floats:
    """A basis of the span of these columns."""
    columns = columns / np.maximum(np.linalg.norm(columns, axis=0), 1e-300)
    strengths, directions = np.linalg.eigh(columns.T @ columns)
    kept = strengths > 1e-9
    return columns @ (directions[:, kept] / np.sqrt(strengths[kept]))
