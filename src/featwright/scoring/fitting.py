"""One fit of the model. This is the unit of work that goes to a thread or to a cluster."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import clone

from featwright.errors import InputError
from featwright.formulas import Target
from featwright.kinds import Floats
from featwright.scoring.models import Model, final_step, weight_parameter


@dataclass(frozen=True)
class Matrices:
    """A feature set on one fold. `owners[i]` is the position of what gave matrix column i."""

    train: Floats
    test: Floats
    owners: tuple[int, ...]
    categorical: tuple[int, ...]


def fit_model(model: Model, X: Floats, target: Target, categorical: tuple[int, ...] = ()) -> Any:
    """Classes are numbered afresh, since some models refuse a gap where a fold lacks one."""
    y = np.unique(target.values, return_inverse=True)[1] if target.classes else target.values
    estimator = clone(model.estimator, safe=False)
    extra: dict[str, Any] = {}
    if target.weights is not None and model.takes_weights:
        extra[weight_parameter(estimator)] = target.weights / target.weights.mean()
    if model.takes_categories and categorical:
        extra["categorical_feature"] = list(categorical)
    try:
        estimator.fit(X, y, **extra)
    except (ValueError, TypeError) as error:
        raise InputError(
            f"The model {model.name} failed on {X.shape[0]:,} rows of {X.shape[1]} numeric, "
            f"unnamed columns: {error}"
        ) from error
    return estimator


def fit_and_predict(model: Model, matrices: Matrices, target: Target) -> tuple[Floats, Floats]:
    """Predictions for the test rows, and how much the model leant on each matrix column."""
    X, test = matrices.train, matrices.test
    if not np.ptp(target.values) or not np.any(X[0] != X):
        return _constant(target, len(test)), np.zeros(X.shape[1])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        estimator = fit_model(model, X, target, matrices.categorical)
        return predict(estimator, test, target), _importance(estimator, X, target)


def _constant(target: Target, rows: int) -> Floats:
    values = target.values[:, None]
    truth = values == np.arange(len(target.classes)) if target.classes else values
    return np.tile(truth.mean(axis=0), (rows, 1))


def predict(estimator: Any, X: Floats, trained_on: Target) -> Floats:
    """One column in regression; otherwise one for each class, summing to 1."""
    if not trained_on.classes:
        return np.asarray(estimator.predict(X), dtype=np.float64).reshape(-1, 1)
    seen = np.unique(trained_on.values).astype(np.intp)
    result = np.zeros((len(X), len(trained_on.classes)))
    if hasattr(estimator, "predict_proba"):
        result[:, seen] = estimator.predict_proba(X)
    elif hasattr(estimator, "decision_function"):
        margins = estimator.decision_function(X)
        result[:, seen] = softmax(
            np.c_[-margins, margins] if margins.ndim == 1 else margins, axis=1
        )
    else:
        result[np.arange(len(X)), seen[np.ravel(estimator.predict(X)).astype(np.intp)]] = 1.0
    return result


def _importance(estimator: Any, X: Floats, target: Target) -> Floats:
    predictor = final_step(estimator)
    own = getattr(predictor, "feature_importances_", None) if predictor is estimator else None
    importance = _sensitivity(estimator, X, target) if own is None else np.nan_to_num(own)
    return importance / (importance.sum() or 1.0)


def _sensitivity(estimator: Any, X: Floats, target: Target) -> Floats:
    """How far predictions move when each column is shuffled, on a few rows."""
    count, width = int(np.clip(3000 // X.shape[1], 16, 100)), X.shape[1]
    rows = np.random.default_rng(0).integers(len(X), size=(2, count))
    shuffled = np.tile(X[rows[0]], (width + 1, 1, 1))
    shuffled[np.arange(width), :, np.arange(width)] = X[rows[1]].T
    moved = predict(estimator, shuffled.reshape(-1, width), target).reshape(width + 1, count, -1)
    return np.square(moved[:-1] - moved[-1]).sum(axis=(1, 2)) * _own_share(X)


def _own_share(X: Floats) -> Floats:
    """The share of each column that the others cannot supply.

    Near copies get large weights that cancel, so shuffling one alone overstates its use.
    """
    centred = X - X.mean(axis=0)
    centred /= np.maximum(np.linalg.norm(centred, axis=0), 1e-300)
    return 1 / np.diag(np.linalg.inv(centred.T @ centred + 0.01 * np.eye(X.shape[1])))
