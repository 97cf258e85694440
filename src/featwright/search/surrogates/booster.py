"""Fit a compiled gradient booster, the surrogate of LightGBM during a search.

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
from featwright.search.dataset import Matrices
from featwright.search.surrogates import boosting
from featwright.search.surrogates.boosting import MAX_BINS, Bins, Flags, Room, Settings, Table

_NUMBER_BINS = 100
_COLUMN_SHARE = 0.7
_MOST_ROUNDS = 300


def binned(
    train: Floats, test: Floats, *, is_category: bool, most: int = _NUMBER_BINS
) -> tuple[Bins, Bins]:
    """Bin one matrix column from 1 up, with 0 for a blank or a category too rare to count."""
    present = np.sort(train[~np.isnan(train)])
    levels, counts = np.unique_counts(present)
    if is_category:
        common = np.sort(levels[np.argsort(-counts, kind="stable")[: MAX_BINS - 1]])
        places = [np.isin(x, common) * (np.searchsorted(common, x) + 1) for x in (train, test)]
    else:
        below = np.arange(len(levels) - 1)
        if len(levels) > most:
            below = np.flatnonzero(np.diff(np.cumsum(counts) * most // (len(present) + 1)))
        edges = (levels[below] + levels[below + 1]) / 2
        places = [~np.isnan(x) * (np.searchsorted(edges, x) + 1) for x in (train, test)]
    return places[0].astype(np.uint8), places[1].astype(np.uint8)


@dataclass(frozen=True)
class SurrogateBooster:
    """A booster that stops at its best round on the test rows, an optimism that all sets share.

    Attributes:
        power: Tweedie's, for a target with a log link.
        held_out: Whether importance is what the cuts gained on the test rows, not the fitted ones.
    """

    leaves: int
    leaf_rows: int
    rate: float
    power: float | None = None
    seed: int = 0
    held_out: bool = False

    def fit_and_predict(self, matrices: Matrices, target: Target) -> tuple[Floats, Floats]:
        """Predict the test rows, and give each matrix column's share of what the cuts gained."""
        assert matrices.test_target is not None
        targets, width = (target, matrices.test_target), len(matrices.names)
        is_category = np.zeros(width, np.bool_)
        is_category[list(matrices.categorical)] = True
        order = np.argsort(is_category, kind="stable")
        bins = np.hstack([matrices.train.T, matrices.test.T])[order]
        truth, weights = (np.hstack([*map(part, targets)]) for part in (_truth, _weights))
        link, start = self._start(target, truth[:, : len(matrices.train)])
        schedule = np.array(
            [_rounds_of_column(matrices.names[column], self.seed) for column in order]
        ).T
        # Each class has trees of its own.
        schedule = schedule[: max(3 * _MOST_ROUNDS // max(len(truth), 3), 20)]
        schedule = np.ascontiguousarray(schedule | ~schedule.any(axis=1, keepdims=True))
        means, gains = np.empty((len(truth), len(matrices.test))), np.zeros(width)
        table = Table(
            bins=np.ascontiguousarray(bins),
            counts=bins.max(axis=1).astype(np.intp) + 1,
            truth=truth,
            weights=weights,
            fitted=len(matrices.train),
            numbers=int(width - is_category.sum()),
        )
        power = float(self.power) if self.power and not target.classes else None
        settings = Settings(link, power, self.leaf_rows, self.rate, self.held_out)
        scores = np.repeat(start[:, None], len(weights), axis=1)
        room = Room.of(table, self.leaves)
        boosting.boost(table, settings, schedule, room, scores, means, gains)
        gains = gains.clip(0)
        predictions = np.vstack([1 - means, means]) if link == boosting.LOGISTIC else means
        return predictions.T, gains[np.argsort(order)] / (gains.sum() or 1.0)

    def _start(self, target: Target, truth: Floats) -> tuple[int, Floats]:
        """The link, and each output's score before any tree."""
        mean = np.average(truth, axis=1, weights=target.weights)
        if len(target.classes) == 2:
            return boosting.LOGISTIC, logit(mean)
        if target.classes or self.power:
            link = boosting.SOFTMAX if target.classes else boosting.EXPONENT
            return link, np.log(mean.clip(1e-6))
        return boosting.IDENTITY, mean


def _truth(target: Target) -> Floats:
    """The target as [output, row]. Two classes need one output."""
    classes, y = len(target.classes), target.values[None]
    return (y == np.arange(classes == 2, classes)[:, None] if classes else y).astype(np.float64)


def _weights(target: Target) -> Floats:
    weights = np.ones(len(target.values)) if target.weights is None else target.weights
    return weights / (weights.mean() or 1.0)


@lru_cache(maxsize=4096)
def _rounds_of_column(name: str, seed: int) -> Flags:
    """Draw the rounds in which a column may be used."""
    rng = np.random.default_rng([seed, zlib.crc32(name.encode(errors="replace"))])
    return rng.random(_MOST_ROUNDS) < _COLUMN_SHARE
