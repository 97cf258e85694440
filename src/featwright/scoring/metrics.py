"""Scores of predictions. Higher is better everywhere, so an error is negated."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names

from featwright.errors import InputError, did_you_mean
from featwright.kinds import Floats, Values
from featwright.scoring.dataset import Dataset


@dataclass(frozen=True)
class Metric:
    """`score(truth, predictions, weights)` takes a column for each class, or one in regression."""

    name: str
    score: Callable[[Floats, Floats, Floats], float]
    is_error: bool = False
    perfect: float = 0.0

    def shown(self, score: float) -> float:
        """A score as people quote it: an error is positive."""
        return -score if self.is_error else score

    def error_cut(self, baseline: float, score: float) -> float:
        """The share of the way from the baseline to a perfect score."""
        return (score - baseline) / max(abs(self.perfect - baseline), 1e-12)


def _root_mean_square(truth: Floats, predictions: Floats, weights: Floats) -> float:
    squares = np.square(truth - predictions).sum(axis=1)
    return -float(np.sqrt(np.average(squares, weights=weights)))


def _error_rate(truth: Floats, predictions: Floats, weights: Floats) -> float:
    return -float(np.average(truth.argmax(axis=1) != predictions.argmax(axis=1), weights=weights))


def _one_minus_rae(truth: Floats, predictions: Floats, weights: Floats) -> float:
    spread = float(weights @ np.abs(truth[:, 0] - np.average(truth[:, 0], weights=weights)))
    return 1 - float(weights @ np.abs(truth - predictions)[:, 0] / max(spread, 1e-300))


class _ReplayedRegressor(RegressorMixin, BaseEstimator):
    """Shows stored predictions to a scorer, which wants a model. The predictions are its X."""

    def predict(self, predictions: Floats) -> Floats:
        return predictions[:, 0]


class _ReplayedClassifier(ClassifierMixin, BaseEstimator):
    def __init__(self, labels: Values) -> None:
        self.labels = self.classes_ = labels

    def predict(self, predictions: Floats) -> Values:
        return self.labels[predictions.argmax(axis=1)]

    def predict_proba(self, predictions: Floats) -> Floats:
        return predictions


def _by_scorer(
    scorer: Any, labels: Values | None, truth: Floats, predictions: Floats, weights: Floats
) -> float:
    extra = {"sample_weight": weights} if np.ptp(weights) else {}
    if labels is None:
        return float(scorer(_ReplayedRegressor(), predictions, truth[:, 0], **extra))
    y = labels[truth.argmax(axis=1)]
    try:
        return float(scorer(_ReplayedClassifier(labels), predictions, y, **extra))
    except ValueError:
        # Some scores, such as AUC, are undefined on rows that lack a class.
        if truth.any(axis=0).all():
            raise
        return np.nan


def resolve_metric(scoring: Any, data: Dataset, *, probabilities: bool) -> Metric:
    if scoring is None:
        if data.class_count and not probabilities:
            return Metric("error rate", _error_rate, is_error=True)
        name = "root Brier score" if data.class_count else "RMSE"
        return Metric(name, _root_mean_square, is_error=True)
    if scoring == "1-rae":
        if data.class_count:
            raise InputError('scoring="1-rae" is for regression, but the target holds classes.')
        return Metric("1-rae", _one_minus_rae, perfect=1.0)
    name, score = _scorer(scoring, data)
    try:
        perfect = score(data.truth[:5000], data.truth[:5000], data.weights[:5000])
    except (ValueError, AttributeError, TypeError) as error:
        raise InputError(f"scoring={name!r} cannot score this target: {error}") from error
    return Metric(name, score, perfect=float(np.nan_to_num(perfect, nan=1.0)))


def _scorer(scoring: Any, data: Dataset) -> tuple[str, Callable[[Floats, Floats, Floats], float]]:
    if callable(scoring):
        name = getattr(getattr(scoring, "_score_func", scoring), "__name__", "score")
        return name, partial(_by_scorer, scoring, data.labels)
    if scoring not in get_scorer_names():
        hint = did_you_mean(str(scoring), [*get_scorer_names(), "1-rae"])
        raise InputError(f"scoring={scoring!r} is not one of scikit-learn's scorers.{hint}")
    # Positions as labels make the last class the positive one, whatever its name.
    positions = np.arange(data.class_count) if data.class_count else None
    return scoring, partial(_by_scorer, get_scorer(scoring), positions)


def task_of_scoring(scoring: Any) -> str | None:
    """ "regression" where the scoring is for nothing else."""
    for_numbers = ("1-rae", "r2", "explained_variance", "error", "deviance")
    return "regression" if isinstance(scoring, str) and scoring.endswith(for_numbers) else None
