"""The forest that stands in for scikit-learn's during a search.

It is the same algorithm on binned columns, and several times as fast. A node draws a column by its
name, so two sets that differ by one column differ by that column, and less by luck.
"""

import math
import zlib
from dataclasses import dataclass
from functools import lru_cache
from numbers import Integral
from typing import Any

import numpy as np

from featwright.formulas import Target
from featwright.kinds import Floats
from featwright.scoring import forest_trees
from featwright.scoring.matrices import Matrices

_FORESTS = ("RandomForestClassifier", "RandomForestRegressor")
# The settings that it repeats, and those that change no prediction.
_FREE = ("n_estimators", "max_features", "min_samples_leaf", "max_depth", "random_state")
_IDLE = ("n_jobs", "verbose", "oob_score", "warm_start")


@dataclass(frozen=True)
class DraftForest:
    """`tried` is scikit-learn's `max_features`."""

    trees: int
    tried: Any
    leaf_rows: int
    depth: int | None
    seed: int

    @classmethod
    def of(cls, estimator: Any, seed: int) -> "DraftForest | None":
        """None, unless it is a random forest that has only such settings as this one has."""
        kind = type(estimator)
        if not kind.__module__.startswith("sklearn.") or kind.__name__ not in _FORESTS:
            return None
        given, usual = estimator.get_params(), kind().get_params()
        if any(repr(given[name]) != repr(usual[name]) for name in usual.keys() - {*_FREE, *_IDLE}):
            return None
        trees, tried, leaf_rows, depth, _ = map(given.get, _FREE)
        counts = [trees, leaf_rows, 1 if depth is None else depth]
        is_share = isinstance(tried, float) and 0 < tried <= 1
        counts += [] if is_share or tried in ("sqrt", "log2", None) else [tried]
        if not all(isinstance(each, Integral) and int(each) > 0 for each in counts):
            return None
        return cls(trees, tried, leaf_rows, depth, seed)

    def fit_and_predict(self, matrices: Matrices, target: Target) -> tuple[Floats, Floats]:
        """Predictions for the test rows, and each matrix column's share of what the cuts gained."""
        bins = np.ascontiguousarray(np.vstack([matrices.train, matrices.test]).T)
        names = (name.encode(errors="replace") for name in matrices.names)
        keys = np.fromiter(map(zlib.crc32, names), np.uint32)
        y, classes = target.values.astype(np.float64), len(target.classes)
        origin = 0.0 if classes else y.mean()
        # Gini's impurity is the squared error of a flag for each class, and two need only one.
        outputs, values = (y, np.ones(len(y))) if classes > 2 else (np.zeros(len(y)), y - origin)
        truth = outputs.astype(np.uint32), values
        limits = self._tried(len(bins)), int(self.leaf_rows), int(self.depth or -1)
        sums = np.zeros((len(matrices.test), classes if classes > 2 else 1))
        gains = np.zeros(len(bins))
        counts, seeds = _bootstraps(len(y), self.trees, self.seed)
        for count, seed in zip(counts, seeds, strict=True):
            weights = count.astype(np.float64)
            if target.weights is not None:
                weights *= target.weights
                weights = weights if weights.any() else np.array(target.weights, dtype=np.float64)
            forest_trees.grow(bins, keys, *truth, weights, seed, limits, sums, gains)
        means = origin + sums / self.trees
        predictions = np.hstack([1 - means, means]) if classes == 2 else means
        return predictions, gains / (gains.sum() or 1.0)

    def _tried(self, width: int) -> int:
        if isinstance(self.tried, Integral):
            return int(self.tried)
        named = {"sqrt": math.sqrt(width), "log2": math.log2(width), None: width}
        return max(int(named[self.tried] if self.tried in named else self.tried * width), 1)


@lru_cache(maxsize=8)
def _bootstraps(rows: int, trees: int, seed: int) -> tuple[Any, Any]:
    """How often each [tree, row] is drawn, and a seed for each tree."""
    rng = np.random.default_rng(seed)
    drawn = (np.bincount(rng.integers(rows, size=rows), minlength=rows) for _ in range(trees))
    counts = np.array([each.astype(np.uint8) for each in drawn])
    return counts, rng.integers(2**64, size=trees, dtype=np.uint64)
