"""Score predictions. Higher is better everywhere, so an error is negated.

To add a metric, write its function here and give it a record in `METRICS`.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names

from featwright.errors import InputError, did_you_mean, warn_caller
from featwright.kinds import Floats, Indices, Values
from featwright.search.dataset import Dataset

_SKLEARN_TASKS = {
    "sklearn.metrics._regression": "regression",
    "sklearn.metrics._classification": "classification",
    "sklearn.metrics._ranking": "classification",
}
_POWERS = {"mean_poisson_deviance": 1, "mean_gamma_deviance": 2}
_ROWS_FOR_PERFECT = 5000


@dataclass(frozen=True)
class Metric:
    """A way to score predictions.

    Attributes:
        score: Takes the truth and the predictions, each with a column for each class or one in
            regression, and the rows' weights.
        is_error: Whether the score is a negated error.
        perfect: The score of predictions that equal the truth.
        task: "classification" or "regression", if it is for one of them only.
    """

    name: str
    score: Callable[[Floats, Floats, Floats], float]
    is_error: bool = False
    perfect: float = 0.0
    task: str | None = None

    def shown(self, score: float) -> float:
        """Give a score as people quote it, with an error positive."""
        return -score if self.is_error else score

    def with_huber_loss(self, limit: float) -> "Metric":
        """Make RMSE weigh misses beyond a limit less. Any other metric stays as it is."""
        return replace(self, score=_RootMeanSquare(limit)) if self.name == "RMSE" else self

    def jackknife(
        self, blocks: Indices, truth: Floats, predictions: Floats, weights: Floats
    ) -> Floats:
        """Score with each block of rows left out in turn. One block alone gives no scores."""
        present = np.unique(blocks)
        if len(present) < 2:
            return np.empty(0)
        if isinstance(self.score, _RootMeanSquare):  # selection asks this hundreds of times
            squares = weights * self.score.losses(truth, predictions)
            sums, sizes = (np.bincount(blocks, each)[present] for each in (squares, weights))
            return -np.sqrt((sums.sum() - sums) / (sizes.sum() - sizes))
        rests = (np.flatnonzero(blocks != block) for block in present)
        return np.array([self.score(truth[r], predictions[r], weights[r]) for r in rests])

    def error_cut(self, baseline: float, score: float) -> float:
        """The share of the way from the baseline to a perfect score."""
        way = abs(self.perfect - baseline)
        return (score - baseline) / (way or abs(score - baseline) or 1.0)


@dataclass(frozen=True)
class _RootMeanSquare:
    """Negated RMSE, with Huber's loss: beyond `limit`, a miss grows in a straight line."""

    limit: float = np.inf

    def losses(self, truth: Floats, predictions: Floats) -> Floats:
        misses = np.abs(truth - predictions)
        within = np.minimum(misses, self.limit)
        return (within * (2 * misses - within)).sum(axis=1)

    def __call__(self, truth: Floats, predictions: Floats, weights: Floats) -> float:
        return -float(np.sqrt(np.average(self.losses(truth, predictions), weights=weights)))


def _error_rate(truth: Floats, predictions: Floats, weights: Floats) -> float:
    return -float(np.average(truth.argmax(axis=1) != predictions.argmax(axis=1), weights=weights))


def _accuracy(truth: Floats, predictions: Floats, weights: Floats) -> float:
    return float(np.average(truth.argmax(axis=1) == predictions.argmax(axis=1), weights=weights))


def _one_minus_rae(truth: Floats, predictions: Floats, weights: Floats) -> float:
    spread = float(weights @ np.abs(truth[:, 0] - np.average(truth[:, 0], weights=weights)))
    return 1 - float(weights @ np.abs(truth - predictions)[:, 0] / max(spread, 1e-300))


# The names that `scoring` takes besides scikit-learn's, or in their place.
METRICS = {
    "1-rae": Metric("1-rae", _one_minus_rae, perfect=1.0, task="regression"),
    # scikit-learn's checks on its own accuracy take as long as fitting a small forest.
    "accuracy": Metric("accuracy", _accuracy, perfect=1.0, task="classification"),
}


def resolve_metric(scoring: Any, data: Dataset, *, probabilities: bool) -> Metric:
    """Make the metric that the user's `scoring` stands for, or the task's default for None."""
    if scoring is None:
        if data.class_count and not probabilities:
            return Metric("error rate", _error_rate, is_error=True)
        name = "root Brier score" if data.class_count else "RMSE"
        return Metric(name, _RootMeanSquare(), is_error=True)
    if isinstance(scoring, str) and (metric := METRICS.get(scoring)):
        if metric.task not in (None, "classification" if data.class_count else "regression"):
            held = "classes" if data.class_count else "numbers"
            raise InputError(
                f'scoring="{scoring}" is for {metric.task}, but the target holds {held}.'
            )
        return metric
    score = _sklearn_score(scoring, data)
    if power := power_of_scoring(scoring):
        _check_deviance(score.name, power, data)
        # A forest can predict exactly 0, whose deviance is infinite.
        score = replace(score, floor=1e-3 * float(data.truth.mean()))
    return _sklearn_metric(score, data)


def task_of_scoring(scoring: Any) -> str | None:
    """The task that a metric is for, where that is known."""
    if isinstance(scoring, str) and scoring in METRICS:
        return METRICS[scoring].task
    function, _ = _score_function(scoring)
    return _SKLEARN_TASKS.get(getattr(function, "__module__", ""))


def power_of_scoring(scoring: Any) -> float | None:
    """Tweedie's power, where the metric is a deviance that needs predictions above 0."""
    function, settings = _score_function(scoring)
    name = getattr(function, "__name__", "")
    power = settings.get("power", 0) if "tweedie" in name else _POWERS.get(name, 0)
    return float(power) if power >= 1 else None


def _score_function(scoring: Any) -> tuple[Any, dict[str, Any]]:
    """Unwrap a scikit-learn scorer, or its name, into its function and that one's settings."""
    if isinstance(scoring, str) and scoring in get_scorer_names():
        scoring = get_scorer(scoring)
    function, settings = getattr(scoring, "_score_func", None), getattr(scoring, "_kwargs", {})
    if isinstance(function, partial):
        return function.func, function.keywords | settings
    return function, settings


def _check_deviance(name: str, power: float, data: Dataset) -> None:
    least = float(data.target.values.min())
    if least < 0 or (least == 0 and power >= 2):
        hint = " Tweedie deviance with a power from 1 to below 2 allows zeros."
        raise InputError(
            f"scoring={name!r} needs a target {'above 0' if power >= 2 else 'of 0 or more'}, and "
            f"this one holds {least:g}.{hint if least == 0 else ''}"
        )


class _ReplayedRegressor(RegressorMixin, BaseEstimator):
    """Replays stored predictions to a scorer, which wants a model. They are passed as its X."""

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
class _SklearnScore:
    """A scikit-learn scorer as the score of a `Metric`. Predictions count as `floor` at least."""

    name: str
    scorer: Any
    labels: Values | None
    takes_weights: bool = True
    floor: float = -np.inf

    def __call__(self, truth: Floats, predictions: Floats, weights: Floats) -> float:
        extra = {"sample_weight": weights} if self.takes_weights and np.ptp(weights) else {}
        if self.labels is None:
            model, y, predictions = _ReplayedRegressor(), truth[:, 0], predictions.clip(self.floor)
        else:
            model, y = _ReplayedClassifier(self.labels), self.labels[truth.argmax(axis=1)]
        try:
            with config_context(enable_metadata_routing=False):
                return float(self.scorer(model, predictions, y, **extra))
        except ValueError as error:
            # Some scores, such as AUC, are undefined on rows that lack a class.
            if self.labels is not None and not truth.any(axis=0).all():
                return np.nan
            raise InputError(
                f"scoring={self.name!r} cannot score this target and its predictions: {error}"
            ) from error


def _sklearn_score(scoring: Any, data: Dataset) -> _SklearnScore:
    if callable(scoring):
        name = getattr(getattr(scoring, "_score_func", scoring), "__name__", "score")
        return _SklearnScore(name, scoring, data.labels)
    if scoring not in get_scorer_names():
        hint = did_you_mean(str(scoring), dict.fromkeys([*get_scorer_names(), *METRICS]))
        raise InputError(f"scoring={scoring!r} is not one of scikit-learn's scorers.{hint}")
    # Positions as labels make the last class the positive one, whatever its name.
    positions = np.arange(data.class_count) if data.class_count else None
    return _SklearnScore(scoring, get_scorer(scoring), positions)


def _sklearn_metric(score: _SklearnScore, data: Dataset) -> Metric:
    try:
        perfect = _perfect(score, data)
    except (AttributeError, TypeError) as error:
        if score.takes_weights and "sample_weight" in str(error):
            warn_caller(f"scoring={score.name!r} takes no sample weights, so scores ignore them.")
            return _sklearn_metric(replace(score, takes_weights=False), data)
        raise InputError(
            f"scoring={score.name!r} cannot score this target: {error}. A scorer takes (model, X, "
            "y); wrap a metric of (y_true, y_pred) in sklearn.metrics.make_scorer."
        ) from error
    return Metric(score.name, score, perfect=float(np.nan_to_num(perfect, nan=1.0)))


def _perfect(score: _SklearnScore, data: Dataset) -> float:
    """Score the truth itself. The first rows of a sorted table may lack a class, or all be 0."""
    extremes = np.r_[data.truth.argmin(axis=0), data.truth.argmax(axis=0)]
    rows = np.union1d(np.arange(min(len(data), _ROWS_FOR_PERFECT)), extremes)
    truth, weights = data.truth[rows], data.weights[rows]
    try:
        return replace(score, floor=-np.inf)(truth, truth, weights)
    except InputError:  # a deviance refuses a prediction of 0, even where that is right
        return replace(score, floor=1e-100)(truth, truth, weights)
