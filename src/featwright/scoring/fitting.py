"""One fit of the model. This is the unit of work that goes to a thread or to a cluster."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from featwright.formulas import Target
from featwright.kinds import Floats
from featwright.scoring.matrices import Matrices
from featwright.scoring.models import Model, final_step
from featwright.scoring.training import Trained, failure, train


@dataclass(frozen=True)
class Unit:
    """A target's origin and size. Boosters hold it in 32 bits, and have limits in its units."""

    origin: float = 0.0
    size: float = 1.0

    @classmethod
    def of(cls, target: Target, model: Model) -> "Unit":
        if target.classes or not model.is_named:
            return cls()
        y = target.values
        return cls(0.0, float(y.mean())) if model.power else cls(float(y.mean()), float(y.std()))

    def applied(self, target: Target) -> Target:
        return replace(target, values=(target.values - self.origin) / self.size)


def fit_and_predict(model: Model, matrices: Matrices, target: Target) -> tuple[Floats, Floats]:
    """Predictions for the test rows, and how much the model leant on each matrix column."""
    X, test = matrices.train, matrices.test
    if not np.ptp(target.values) or not np.any(X[0] != X):
        return _constant(target, len(test)), np.zeros(X.shape[1])
    unit = Unit.of(target, model)
    target = unit.applied(target)
    if matrices.test_target is not None:
        matrices = replace(matrices, test_target=unit.applied(matrices.test_target))
        predictions, importance = model.estimator.fit_and_predict(matrices, target)
    else:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            trained = train(model, matrices, target)
            try:
                predictions = predict(trained, test, target)
                importance = _importance(trained, X, target)
            except Exception as error:  # each library has errors of its own
                raise failure(model, matrices, error) from error
    return unit.origin + unit.size * predictions, importance


def _constant(target: Target, rows: int) -> Floats:
    values = target.values[:, None]
    truth = values == np.arange(len(target.classes)) if target.classes else values
    return np.tile(truth.mean(axis=0), (rows, 1))


def predict(trained: Trained, X: Floats, trained_on: Target) -> Floats:
    """One column in regression; otherwise one for each class, summing to 1."""
    estimator, X = trained.estimator, trained.input(X)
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


def _importance(trained: Trained, X: Floats, target: Target) -> Floats:
    predictor = final_step(trained.estimator)
    own = (
        getattr(predictor, "feature_importances_", None) if predictor is trained.estimator else None
    )
    importance = _sensitivity(trained, X, target) if own is None else np.nan_to_num(own)
    return importance / (importance.sum() or 1.0)


def _sensitivity(trained: Trained, X: Floats, target: Target) -> Floats:
    """How far predictions move when each column is shuffled, on a few rows."""
    count, width = int(np.clip(3000 // X.shape[1], 16, 100)), X.shape[1]
    rows = np.random.default_rng(0).integers(len(X), size=(2, count))
    shuffled = np.tile(X[rows[0]], (width + 1, 1, 1))
    shuffled[np.arange(width), :, np.arange(width)] = X[rows[1]].T
    moved = predict(trained, shuffled.reshape(-1, width), target).reshape(width + 1, count, -1)
    return np.square(moved[:-1] - moved[-1]).sum(axis=(1, 2)) * _own_share(X)


def _own_share(X: Floats) -> Floats:
    """The share of each column that the others cannot supply.

    Near copies get large weights that cancel, so shuffling one alone overstates its use.
    """
    centred = np.nan_to_num(X - np.nanmean(X, axis=0))
    centred /= np.maximum(np.linalg.norm(centred, axis=0), 1e-300)
    return 1 / np.diag(np.linalg.inv(centred.T @ centred + 0.01 * np.eye(X.shape[1])))
