"""Scores of predictions. Higher is better everywhere, so an error is negated."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names

from featwright.errors import InputError, did_you_mean, warn_caller
from featwright.kinds import Floats, Values
from featwright.scoring.dataset import Dataset

_TASKS = {
    "sklearn.metrics._regression": "regression",
    "sklearn.metrics._classification": "classification",
    "sklearn.metrics._ranking": "classification",
}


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


@dataclass(frozen=True)
class _ByScorer:
    """A scikit-learn scorer as the score of a `Metric`."""

    name: str
    scorer: Any
    labels: Values | None
    takes_weights: bool = True

    def __call__(self, truth: Floats, predictions: Floats, weights: Floats) -> float:
        extra = {"sample_weight": weights} if self.takes_weights and np.ptp(weights) else {}
        if self.labels is None:
            model, y = _ReplayedRegressor(), truth[:, 0]
        else:
            model, y = _ReplayedClassifier(self.labels), self.labels[truth.argmax(axis=1)]
        try:
            return float(self.scorer(model, predictions, y, **extra))
        except ValueError as error:
            # Some scores, such as AUC, are undefined on rows that lack a class.
            if self.labels is not None and not truth.any(axis=0).all():
                return np.nan
            raise InputError(
                f"scoring={self.name!r} cannot score this target and its predictions: {error}"
            ) from error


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
    return _from_scorer(_scorer(scoring, data), data)


def _from_scorer(score: _ByScorer, data: Dataset) -> Metric:
    try:
        perfect = score(data.truth[:5000], data.truth[:5000], data.weights[:5000])
    except (AttributeError, TypeError) as error:
        if score.takes_weights and "sample_weight" in str(error):
            warn_caller(f"scoring={score.name!r} takes no sample weights, so scores ignore them.")
            return _from_scorer(replace(score, takes_weights=False), data)
        raise InputError(
            f"scoring={score.name!r} cannot score this target: {error}. A scorer takes (model, X, "
            "y); wrap a metric of (y_true, y_pred) in sklearn.metrics.make_scorer."
        ) from error
    return Metric(score.name, score, perfect=float(np.nan_to_num(perfect, nan=1.0)))


def _scorer(scoring: Any, data: Dataset) -> _ByScorer:
    if callable(scoring):
        name = getattr(getattr(scoring, "_score_func", scoring), "__name__", "score")
        return _ByScorer(name, scoring, data.labels)
    if scoring not in get_scorer_names():
        hint = did_you_mean(str(scoring), [*get_scorer_names(), "1-rae"])
        raise InputError(f"scoring={scoring!r} is not one of scikit-learn's scorers.{hint}")
    # Positions as labels make the last class the positive one, whatever its name.
    positions = np.arange(data.class_count) if data.class_count else None
    return _ByScorer(scoring, get_scorer(scoring), positions)


def task_of_scoring(scoring: Any) -> str | None:
    """The task that one of scikit-learn's metrics is for."""
    if isinstance(scoring, str) and scoring in get_scorer_names():
        scoring = get_scorer(scoring)
    module = getattr(getattr(scoring, "_score_func", None), "__module__", "")
    return "regression" if scoring == "1-rae" else _TASKS.get(module)
