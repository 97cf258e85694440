"""The booster that stands in for LightGBM during a search.

Selection compares many sets that differ by one column. Here each column is binned once for all of
them, and a tree draws a column by its name, so two sets differ by that column and not by luck.
"""

import zlib
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import expit, logit, softmax

from featwright.formulas import Target
from featwright.kinds import Floats
from featwright.scoring import trees
from featwright.scoring.matrices import Matrices
from featwright.scoring.trees import Bins, Flags

_NUMBER_BINS = 100
_COLUMN_SHARE = 0.7
_MOST_ROUNDS, _PATIENCE, _CHECK_EVERY = 300, 12, 4
# A leaf without events would otherwise step towards minus infinity.
_POISSON_DAMPING = 2.0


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
        bins, fitted = np.vstack([matrices.train, matrices.test]), len(matrices.train)
        loss, watched = _Loss(target, self.power), _Loss(matrices.test_target, self.power)
        scores = np.repeat(loss.start()[:, None], len(bins), axis=1)
        width = bins.shape[1]
        layout = bins.max(axis=0).astype(np.intp) + 1, np.isin(range(width), matrices.categorical)
        histograms, gains = np.empty((self.leaves, width, trees.MAX_BINS, 2)), np.zeros(width)
        turns = np.array([_turns(name, self.seed) for name in matrices.names]).T
        least, best, waited = np.inf, scores[:, fitted:].copy(), 0
        # Each class has trees of its own.
        for number, turn in enumerate(turns[: max(3 * _MOST_ROUNDS // max(len(scores), 3), 20)]):
            columns = np.flatnonzero(turn | ~turn.any()).astype(np.uint32)
            for slopes, own in zip(loss.slopes(scores[:, :fitted]), scores, strict=True):
                pace = self.leaf_rows, self.rate
                trees.grow(bins, *layout, columns, slopes, *pace, histograms, own, gains)
            if number % _CHECK_EVERY == _CHECK_EVERY - 1:
                waited += _CHECK_EVERY
                if (error := watched.error(scores[:, fitted:])) < least:
                    least, best, waited = error, scores[:, fitted:].copy(), 0
                if waited >= _PATIENCE:
                    break
        means = loss.means(best)
        predictions = np.vstack([1 - means, means]) if len(target.classes) == 2 else means
        return predictions.T, gains / (gains.sum() or 1.0)


class _Loss:
    """Squared error, log loss or Tweedie's deviance, of scores that are [output, row]."""

    def __init__(self, target: Target, power: float | None) -> None:
        self._classes, self._power, y = len(target.classes), power, target.values[None]
        outputs = np.arange(self._classes == 2, self._classes)
        self._truth = (y == outputs[:, None]).astype(float) if self._classes else y
        weights = np.ones(y.size) if target.weights is None else target.weights
        self._weights = weights / weights.mean()
        self._slopes = np.empty((*self._truth.shape, 2))

    def start(self) -> Floats:
        mean = self._truth @ self._weights / len(self._weights)
        if self._classes == 2:
            return logit(mean)
        return np.log(mean.clip(1e-6)) if self._classes or self._power else mean

    def means(self, scores: Floats) -> Floats:
        if self._classes:
            return expit(scores) if self._classes == 2 else softmax(scores, axis=0)
        return np.exp(scores) if self._power else scores

    def slopes(self, scores: Floats) -> Floats:
        """[output, row, (gradient, hessian)]."""
        means, weights = self.means(scores), self._weights
        curvature: Floats | float = 1.0
        if self._classes:
            curvature = means * (1 - means) * (1 if self._classes == 2 else 1.5)
        elif self._power:
            weights, curvature = weights * means ** (1 - self._power), _POISSON_DAMPING * means
        self._slopes[..., 0] = weights * (means - self._truth)
        self._slopes[..., 1] = weights * curvature
        return self._slopes

    def error(self, scores: Floats) -> float:
        means, truth, power = self.means(scores), self._truth, self._power
        if not power:
            return float(np.square(means - truth).sum(axis=0) @ self._weights)
        first = scores if power == 1 else means ** (1 - power) / (1 - power)
        second = scores if power == 2 else means ** (2 - power) / (2 - power)
        return float((second - truth * first)[0] @ self._weights)
