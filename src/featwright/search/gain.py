"""Measure what features gain on held-out rows, and decide whether that is more than luck."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata
from scipy.stats import t as student

from featwright.kinds import Floats, Indices
from featwright.results import Validation
from featwright.search import thresholds
from featwright.search.dataset import Dataset
from featwright.search.folds import Folds
from featwright.search.metrics import Metric
from featwright.search.scorer import BLOCKS, paired_error


@dataclass(frozen=True)
class Comparison:
    """Predictions for some rows, without some features and with them."""

    rows: Indices
    without: Floats
    engineered: Floats


def measure_gain(
    data: Dataset,
    metric: Metric,
    folds: Folds,
    results: Sequence[Comparison],
    selected: float = 0.0,
) -> Validation:
    """Measure the gain on held-out rows, with its interval, and decide whether it is kept.

    The interval comes from the rows, or from the folds where those differ by more.

    Args:
        results: One for each fold, the latest first.
        selected: The gain that selection saw, if there was any.
    """
    rows = np.concatenate([each.rows for each in results])
    without = np.concatenate([each.without for each in results])
    engineered = np.concatenate([each.engineered for each in results])
    blocks = folds.blocks(data, rows, BLOCKS)
    truth, weights = data.truth[rows], data.weights[rows]
    before, after = (metric.score(truth, side, weights) for side in (without, engineered))
    error = of_rows = paired_error(metric, truth, (without, engineered), weights, blocks)
    by_fold = np.array([_gain(data, metric, each) for each in results])
    if len(results) > 1 and np.isfinite(by_fold).all():
        error = max(error, float(by_fold.std(ddof=1) / np.sqrt(len(by_fold))))
    gain = after - before
    was_clear = selected > thresholds.EVIDENCE_IN_SELECTION * error
    needed = 0.0 if was_clear else thresholds.EVIDENCE * error
    if data.times is not None:
        # Under drift, the past that selection saw says little, and the latest period says most.
        needed = min(thresholds.EVIDENCE * error, thresholds.EVIDENCE_OF_ROWS * of_rows)
        if _has_decayed(data, metric, folds, results[0], gain):
            needed = math.inf
    cut = metric.error_cut(before, after)
    full_error = math.hypot(error, thresholds.REFIT_ERROR * gain * (1 - min(abs(cut), 1)))
    margin = float(student.ppf(0.95, max(len(np.unique(blocks)) - 1, 1))) * full_error
    return Validation(
        metric=metric.name,
        baseline=metric.shown(before),
        engineered=metric.shown(after),
        gain=gain,
        low=gain - margin,
        high=gain + margin,
        kept=bool(gain > needed and _has_signal(truth, engineered, blocks)),
        error_cut=cut,
        rows=len(rows),
    )


def _has_decayed(
    data: Dataset, metric: Metric, folds: Folds, latest: Comparison, gain: float
) -> bool:
    """Whether the latest period lost as much as all periods gained, or else clearly lost.

    Windows keep up with the times, so for those one bad period must be far worse.
    """
    loss = -_gain(data, metric, latest)
    if data.windows:
        return loss >= thresholds.DECAY_OF_WINDOWS * gain
    rows, pair = latest.rows, (latest.without, latest.engineered)
    blocks = folds.blocks(data, rows, BLOCKS)
    luck = paired_error(metric, data.truth[rows], pair, data.weights[rows], blocks)
    return loss >= gain or loss > thresholds.EVIDENCE_OF_DECAY * luck


def _gain(data: Dataset, metric: Metric, result: Comparison) -> float:
    truth, weights, score = data.truth[result.rows], data.weights[result.rows], metric.score
    return score(truth, result.engineered, weights) - score(truth, result.without, weights)


def _has_signal(truth: Floats, predictions: Floats, blocks: Indices) -> bool:
    """Whether the predictions have anything to do with the target.

    On pure noise, any change that calms an overfitted model would otherwise count as a gain.
    Ranks keep a few huge rows from drowning a signal, and values show one that few rows hold.
    """
    ranks = rankdata(truth, axis=0), rankdata(predictions, axis=0)
    return _covary(*ranks, blocks) or _covary(truth, predictions, blocks)


def _covary(real: Floats, guessed: Floats, blocks: Indices) -> bool:
    """Whether two arrays clearly covary. Blocks keep copies of a row from counting twice."""
    agreement = ((real - real.mean(axis=0)) * (guessed - guessed.mean(axis=0))).sum(axis=1)
    by_row = agreement - agreement.mean()
    error = max(np.linalg.norm(by_row), np.linalg.norm(np.bincount(blocks, by_row)))
    return bool(agreement.sum() > thresholds.EVIDENCE_OF_SIGNAL * error)
