"""Fit an estimator on a matrix and predict, passing things as each library wants them."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import sklearn
from scipy.special import softmax
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyRegressor
from sklearn.pipeline import Pipeline

from featwright.errors import InputError
from featwright.formulas import Target
from featwright.global_state import thread_warnings
from featwright.kinds import Floats
from featwright.search.dataset import Matrices
from featwright.search.models.model import Model, final_step, library_of, unfitted
from featwright.search.models.named import Booster

_COLUMN = re.compile(r"\w+|`(?:[^`]|``)*`")
_MOST_NAMED = 20
# A model is a weighted sum of its columns if such a sum gives this share of its scores' variance.
_STRAIGHT = 0.999


@dataclass(frozen=True)
class FittedEstimator:
    """A fitted estimator, and the matrix columns that it needs as whole numbers."""

    estimator: Any
    whole: tuple[int, ...] = ()

    def input(self, X: Floats) -> Any:
        if not self.whole:
            return X
        frame = pd.DataFrame(X).fillna(dict.fromkeys(self.whole, -1))
        return frame.astype(dict.fromkeys(self.whole, np.int64))


@dataclass(frozen=True)
class TargetScale:
    """Standardises a target. Boosters hold it in 32 bits, and have limits in its units."""

    origin: float = 0.0
    size: float = 1.0

    @classmethod
    def of(cls, target: Target, model: Model) -> "TargetScale":
        if target.classes or not model.is_named:
            return cls()
        y = target.values
        return cls(0.0, float(y.mean())) if model.power else cls(float(y.mean()), float(y.std()))

    def applied(self, target: Target) -> Target:
        return replace(target, values=(target.values - self.origin) / self.size)


def fit_and_predict(model: Model, matrices: Matrices, target: Target) -> tuple[Floats, Floats]:
    """Predict the test rows, and give each matrix column's share of the model's importance."""
    X, test = matrices.train, matrices.test
    if not np.ptp(target.values) or not np.any(X[0] != X):
        return _constant_predictions(target, len(test)), np.zeros(X.shape[1])
    scale = TargetScale.of(target, model)
    target = scale.applied(target)
    if matrices.test_target is not None:
        matrices = replace(matrices, test_target=scale.applied(matrices.test_target))
        predictions, importance = model.estimator.fit_and_predict(matrices, target)
    else:
        with thread_warnings("ignore"):
            trained = train(model, matrices, target)
            try:
                predictions = predict(trained, test, target)
                importance = _importance(model, trained, matrices, target)
            except Exception as error:  # each library has errors of its own
                raise _failure(model, matrices, error) from error
    return scale.origin + scale.size * predictions, importance


def _constant_predictions(target: Target, rows: int) -> Floats:
    values = target.values[:, None]
    truth = values == np.arange(len(target.classes)) if target.classes else values
    return np.tile(np.average(truth, axis=0, weights=target.weights), (rows, 1))


def train(model: Model, matrices: Matrices, target: Target) -> FittedEstimator:
    """Fit a copy of the estimator. Classes are renumbered, as some models refuse a gap in them."""
    classes, y = np.unique_inverse(target.values) if target.classes else ((), target.values)
    weights = None
    if target.weights is not None and model.takes_weights:
        weights = target.weights / target.weights.mean()
    X, estimator = matrices.train, unfitted(model.estimator)
    if isinstance(estimator, Booster):
        return FittedEstimator(estimator.fit(X, y, matrices.stops, weights, matrices.categorical))
    declared = model.user_settings.categories_among(matrices.names)
    categories = sorted({*declared, *(matrices.categorical if model.takes_categories else ())})
    settings = model.user_settings.for_fit(matrices.names, [int(code) for code in classes])
    library = library_of(final_step(estimator))
    if library == "xgboost":  # it wants a tuple, where CatBoost wants a list
        settings |= {key: tuple(settings[key]) for key in model.user_settings.monotone}
    trained = FittedEstimator(estimator, tuple(categories) if library == "catboost" else ())
    try:
        # With routing on, each step of a pipeline would have to have asked for the weights.
        with sklearn.config_context(enable_metadata_routing=False):
            if settings:
                estimator.set_params(**settings)
            extra = _declare_categories(estimator, model, categories, X.shape[1])
            if model.stops_early:
                fitted, watched = matrices.stops[0]
                seen = _as_final_step_sees(
                    estimator, (X[fitted], y[fitted]), X[watched], y[watched]
                )
                extra |= _eval_set(library, trained.input(seen[0]), seen[1], _at(weights, watched))
                X, y, weights = X[fitted], y[fitted], _at(weights, fitted)
            if weights is not None:
                extra["sample_weight"] = weights
            estimator.fit(
                trained.input(X),
                y,
                **{_parameter_prefix(estimator) + k: v for k, v in extra.items()},
            )
    except Exception as error:  # each library has errors of its own
        raise _failure(model, matrices, error) from error
    return trained


def _declare_categories(
    estimator: Any, model: Model, categories: list[int], width: int
) -> dict[str, Any]:
    """Tell a model which columns are categories; return any argument of `fit` that says so."""
    predictor = final_step(estimator)
    library = library_of(predictor)
    for key in model.user_settings.categorical:
        estimator.set_params(**{key: categories or None})
    if categories and library == "catboost":
        predictor.set_params(cat_features=categories)
    if categories and library == "xgboost":
        predictor.set_params(feature_types=["qc"[place in categories] for place in range(width)])
    return {"categorical_feature": categories} if categories and library == "lightgbm" else {}


def _eval_set(library: str, X: Any, y: Any, weights: Floats | None) -> dict[str, Any]:
    if library == "catboost":
        from catboost import Pool

        whole = [] if isinstance(X, np.ndarray) else list(X.select_dtypes("integer"))
        return {"eval_set": Pool(X, y, cat_features=whole, weight=weights)}
    weighted = "eval_sample_weight" if library == "lightgbm" else "sample_weight_eval_set"
    quiet = {"verbose": False} if library == "xgboost" else {}
    return {"eval_set": [(X, y)], **quiet, **({} if weights is None else {weighted: [weights]})}


def _as_final_step_sees(estimator: Any, fitted: tuple[Any, Any], X: Any, y: Any) -> tuple[Any, Any]:
    """Transform the early-stopping rows, which a pipeline passes straight to its predictor."""
    if isinstance(estimator, Pipeline):
        if len(estimator) > 1:
            steps = unfitted(estimator[:-1])
            fitted, X = (steps.fit_transform(*fitted), fitted[1]), steps.transform(X)
        return _as_final_step_sees(estimator[-1], fitted, X, y)
    if isinstance(estimator, TransformedTargetRegressor):
        wrapper = unfitted(estimator).set_params(regressor=DummyRegressor())
        change = wrapper.fit(*fitted).transformer_
        before, y = (change.transform(each[:, None]).ravel() for each in (fitted[1], y))
        return _as_final_step_sees(estimator.regressor, (fitted[0], before), X, y)
    return X, y


def _parameter_prefix(estimator: Any) -> str:
    """What an argument of `fit` must start with, to reach the final step."""
    if isinstance(estimator, Pipeline):
        name, step = estimator.steps[-1]
        return f"{name}__{_parameter_prefix(step)}"
    return (
        _parameter_prefix(estimator.regressor)
        if isinstance(estimator, TransformedTargetRegressor)
        else ""
    )


def _at(weights: Floats | None, rows: Any) -> Floats | None:
    return None if weights is None else weights[rows]


def _failure(model: Model, matrices: Matrices, error: Exception) -> InputError:
    """Make an error that names the features in the input, since one may well be the cause."""
    rows, width = matrices.train.shape
    features = [name for name in dict.fromkeys(matrices.names) if not _COLUMN.fullmatch(name)]
    more = f" and {len(features) - _MOST_NAMED} more" if features[_MOST_NAMED:] else ""
    among = f"with {', '.join(features[:_MOST_NAMED])}{more}" if features else "with no feature"
    return InputError(
        f"The model {model.name} failed on {rows:,} rows of {width} numeric, unnamed columns, "
        f"{among}. {type(error).__name__}: {error}"
    )


def predict(trained: FittedEstimator, X: Floats, trained_on: Target) -> Floats:
    """Predict one column in regression, and otherwise one for each class, summing to 1."""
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


def predict_on_link_scale(
    model: Model, trained: FittedEstimator, X: Floats, trained_on: Target
) -> Floats:
    """Predict, as a logarithm where the model's effects multiply."""
    predictions = predict(trained, X, trained_on)
    return np.log(predictions.clip(1e-30)) if model.power else predictions


def _importance(
    model: Model, trained: FittedEstimator, matrices: Matrices, target: Target
) -> Floats:
    predictor, importance = final_step(trained.estimator), None
    if model.family == "linear":
        importance = _shares_of_score(model, trained, matrices.train, target)
    elif predictor is trained.estimator:
        importance = getattr(predictor, "feature_importances_", None)
    if importance is None:
        importance = _sensitivity(model, trained, matrices, target)
    importance = np.nan_to_num(importance)
    return importance / (importance.sum() or 1.0)


def _shares_of_score(
    model: Model, trained: FittedEstimator, X: Floats, target: Target
) -> Floats | None:
    """Divide the variance of a linear score among the columns. None if a pipeline bends it.

    The score is regressed on the uncorrelated columns that are nearest to the real ones. So near
    copies share their effect, and large weights that cancel count for nothing.
    """
    if target.classes and hasattr(trained.estimator, "decision_function"):
        scores = trained.estimator.decision_function(X).reshape(len(X), -1)
    else:
        scores = predict_on_link_scale(model, trained, X, target)
    columns, scores = (_centred(np.nan_to_num(each), target.weights) for each in (X, scores))
    columns /= np.maximum(np.linalg.norm(columns, axis=0), 1e-300)
    strengths, directions = np.linalg.eigh(columns.T @ columns)
    directions, strengths = directions[:, strengths > 1e-10], strengths[strengths > 1e-10]
    slopes = directions / np.sqrt(strengths) @ (directions.T @ (columns.T @ scores))
    shares = np.square(slopes).sum(axis=1)
    return shares if shares.sum() >= _STRAIGHT * np.square(scores).sum() else None


def _centred(values: Floats, weights: Floats | None) -> Floats:
    """Less their weighted mean, and scaled so that sums of squares are weighted."""
    centred = values - np.average(values, axis=0, weights=weights)
    return centred if weights is None else centred * np.sqrt(weights)[:, None]


def _sensitivity(
    model: Model, trained: FittedEstimator, matrices: Matrices, target: Target
) -> Floats:
    """Measure how far predictions move when each column is shuffled, on a few rows."""
    X, weights = matrices.train, target.weights
    count, width = int(np.clip(3000 // X.shape[1], 16, 100)), X.shape[1]
    chances = None if weights is None else weights / weights.sum()
    rows = np.random.default_rng(0).choice(len(X), size=(2, count), p=chances)
    shuffled = np.tile(X[rows[0]], (width + 1, 1, 1))
    shuffled[np.arange(width), :, np.arange(width)] = X[rows[1]].T
    moved = predict_on_link_scale(model, trained, shuffled.reshape(-1, width), target)
    moved = moved.reshape(width + 1, count, -1)
    shares = _unique_share(X)
    shares[list(matrices.categorical)] = 1.0  # a category's dummies always supply each other
    return np.square(moved[:-1] - moved[-1]).sum(axis=(1, 2)) * shares


def _unique_share(X: Floats) -> Floats:
    """The share of each column's variance that the others cannot supply.

    Near copies get large weights that cancel, so shuffling one alone overstates its use.
    """
    centred = np.nan_to_num(X - np.nanmean(X, axis=0))
    centred /= np.maximum(np.linalg.norm(centred, axis=0), 1e-300)
    return 1 / np.diag(np.linalg.inv(centred.T @ centred + 0.01 * np.eye(X.shape[1])))
