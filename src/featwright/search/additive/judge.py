"""The model named "additive": a smooth curve in each column of a matrix."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from featwright.kinds import Floats
from featwright.search.additive.basis import basis_of
from featwright.search.additive.loss import Loss
from featwright.search.additive.regression import Rows, fit_additive, parts_of, spans_of


class AdditiveModel(BaseEstimator):
    """`power` is Tweedie's. Classes must be numbered from 0."""

    def __init__(self, classify: bool, power: float | None = None) -> None:
        self.classify, self.power = classify, power

    def fit(self, X: Floats, y: Any, sample_weight: Floats | None = None) -> Self:
        self._loss = Loss(int(y.max()) + 1 if self.classify else 0, self.power or 0.0)
        truth = np.eye(self._loss.classes)[y] if self.classify else y[:, None]
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        self._bases = [basis_of(column, is_table=False) for column in X.T]
        columns, parts, spans = self._columns(X), parts_of(self._bases), spans_of(self._bases)
        fit = fit_additive(columns, parts, Rows(truth, weights), self._loss, passes=2)
        self._coefficients = fit.coefficients
        effects = (own @ fit.coefficients[:, at].T for own, at in zip(columns, spans, strict=True))
        self.feature_importances_ = np.array([each.var(axis=0).sum() for each in effects])
        return self

    def predict(self, X: Floats) -> Floats:
        predictions = self.predict_proba(X)
        return predictions.argmax(axis=1) if self.classify else predictions[:, 0]

    def predict_proba(self, X: Floats) -> Floats:
        design = np.hstack([np.ones((len(X), 1)), *self._columns(X)])
        return self._loss.predictions(design @ self._coefficients.T)

    def _columns(self, X: Floats) -> list[Floats]:
        return [basis(column) for basis, column in zip(self._bases, X.T, strict=True)]
