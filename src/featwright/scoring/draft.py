"""The booster that stands in for LightGBM during a search.

Selection compares many sets that differ by one column. Here each column is binned once for all of
them, and a tree draws a column by its name, so two sets differ by that column and not by luck.
"""

import zlib
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import logit

from featwright.formulas import Target
from featwright.kinds import Floats
from featwright.scoring import trees
from featwright.scoring.matrices import Matrices
from featwright.scoring.trees import Bins, Flags

_NUMBER_BINS = 100
_COLUMN_SHARE = 0.7
_MOST_ROUNDS = 300


def binned(
    train: Floats, test: Floats, *, is_category: bool, most: int = _NUMBER_BINS
) -> tuple[Bins, Bins]:
    """One matrix column as bins from 1, with 0 for a blank and for a category too rare to count."""
    present = np.sort(train[~np.isnan(train)])
    levels, counts = np.unique_counts(present)
    if is_category:
        common = np.sort(levels[np.argsort(-counts, kind="stable")[: trees.MAX_BINS - 1]])
        places = [np.isin(x, common) * (np.searchsorted(common, x) + 1) for x in (train, test)]
    else:
        below = np.arange(len(levels) - 1)
        if len(levels) > most:
            below = np.flatnonzero(np.diff(np.cumsum(counts) * most // (len(present) + 1)))
        edges = (levels[below] + levels[below + 1]) / 2
        places = [~np.isnan(x) * (np.searchsorted(edges, x) + 1) for x in (train, test)]
    return places[0].astype(np.uint8), places[1].astype(np.uint8)


@lru_cache(maxsize=4096)
def _turns(name: str, seed: int) -> Flags:
    """The rounds in which a column may be used."""
    rng = np.random.default_rng([seed, zlib.crc32(name.encode(errors="replace"))])
    return rng.random(_MOST_ROUNDS) < _COLUMN_SHARE


@dataclass(frozen=True)
class DraftBooster:
    """It stops at its best round on the test rows: an optimism that every set shares.

    Attributes:
        power: Tweedie's, for a target with a log link.
    """

    leaves: int
    leaf_rows: int
    rate: float
    power: float | None = None
    seed: int = 0

    def fit_and_predict(self, matrices: Matrices, target: Target) -> tuple[Floats, Floats]:
        """Predictions for the test rows, and each matrix column's share of what the cuts gained."""
        assert matrices.test_target is not None
        targets, width = (target, matrices.test_target), len(matrices.names)
        is_category = np.isin(range(width), matrices.categorical)
        order = np.argsort(is_category, kind="stable")
        bins = np.hstack([matrices.train.T, matrices.test.T])[order]
        layout = bins.max(axis=1).astype(np.intp) + 1, int(width - is_category.sum())
        truth, weights = (np.hstack([*map(part, targets)]) for part in (_truth, _weights))
        link, start = self._start(target)
        turns = np.array([_turns(matrices.names[column], self.seed) for column in order]).T
        # Each class has trees of its own.
        turns = turns[: max(3 * _MOST_ROUNDS // max(len(truth), 3), 20)]
        turns = np.ascontiguousarray(turns | ~turns.any(axis=1, keepdims=True))
        means, gains = np.empty((len(truth), len(matrices.test))), np.zeros(width)
        trees.boost(
            *(np.ascontiguousarray(bins), *layout, turns, truth, weights),
            (link, float(self.power or 0)),
            trees.Pace(self.leaves, self.leaf_rows, self.rate),
            *(np.repeat(start[:, None], len(weights), axis=1), means, gains),
        )
        predictions = np.vstack([1 - means, means]) if link == trees.LOGISTIC else means
        return predictions.T, gains[np.argsort(order)] / (gains.sum() or 1.0)

    def _start(self, target: Target) -> tuple[int, Floats]:
        """The link, and each output's score before any tree."""
        mean = np.average(_truth(target), axis=1, weights=target.weights)
        if len(target.classes) == 2:
            return trees.LOGISTIC, logit(mean)
        if target.classes or self.power:
            return trees.SOFTMAX if target.classes else trees.EXPONENT, np.log(mean.clip(1e-6))
        return trees.IDENTITY, mean


def _truth(target: Target) -> Floats:
    """[output, row]. Two classes need one output."""
    classes, y = len(target.classes), target.values[None]
    return (y == np.arange(classes == 2, classes)[:, None] if classes else y).astype(np.float64)


def _weights(target: Target) -> Floats:
    weights = np.ones(len(target.values)) if target.weights is None else target.weights
    return weights / (weights.mean() or 1.0)
