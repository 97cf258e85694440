"""The loss and the link of a generalised linear model, and its fit by scikit-learn's solvers."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from scipy.special import expit, softmax, xlogy
from sklearn.linear_model import LogisticRegression, Ridge, TweedieRegressor

from featwright.kinds import Floats

Link: TypeAlias = Literal["identity", "log", "logit", "softmax"]

# A fit this close is exact, and what it leaves is rounding.
_LEAST_NOISE = 1e-5
# Probabilities move by less than their scores do, so one step does not balance them.
_BALANCING_STEPS = 5


class Quadratic(NamedTuple):
    """The loss near some scores, as a weighted least-squares problem for each output.

    Attributes:
        slopes: [row, output]: how fast the loss falls as a score rises.
        weights: [row, output]: its curvature.
        dispersion: The variance of a slope, for each unit of curvature.
    """

    slopes: Floats
    weights: Floats
    dispersion: float


@dataclass(frozen=True)
class Loss:
    """The loss of `classes` classes, or else Tweedie's of some `power`, where 0 is squared error.

    A *score* is a prediction before the link. Several classes have one each, and all else has one.
    The *truth* is `Dataset.truth`.
    """

    classes: int = 0
    power: float = 0.0

    @property
    def link(self) -> Link:
        if self.classes:
            return "logit" if self.classes == 2 else "softmax"
        return "log" if self.power else "identity"

    @property
    def outputs(self) -> int:
        return self.classes if self.classes > 2 else 1

    @property
    def largest_effect(self) -> float:
        """A bound on the spread of an effect. Classes that never overlap would have no other."""
        return np.inf if self.link == "identity" else 5.0

    def base(self, truth: Floats, weights: Floats) -> Floats:
        """The scores of a model with no input."""
        means = weights @ truth / weights.sum()
        if self.link == "identity":
            return means
        logs = np.log(means.clip(1e-12 if self.classes else 1e-300))
        return np.diff(logs) if self.classes == 2 else logs

    def predictions(self, scores: Floats) -> Floats:
        """In the shape of the truth."""
        if self.classes:
            return expit(np.c_[-scores, scores]) if self.classes == 2 else softmax(scores, axis=1)
        return np.exp(scores.clip(-700, 700)) if self.power else scores

    def balance(self, scores: Floats, truth: Floats, weights: Floats) -> Floats:
        """What to add to each output's scores, for the predictions to have the truth's total.

        A gamma or Tweedie fit does not have that of itself, and nor does a fit on a sample.
        """
        wanted, shift = self.base(truth, weights), np.zeros(self.outputs)
        for _ in range(_BALANCING_STEPS if self.classes else 1):
            shift += wanted - self.base(self.predictions(scores + shift), weights)
        return shift

    def deviance(self, scores: Floats, truth: Floats, weights: Floats) -> float:
        means, power = self.predictions(scores), self.power
        if self.classes:
            halves = -xlogy(truth, means.clip(1e-300))
        elif power == 1:
            halves = xlogy(truth, truth / means) - truth + means
        elif power == 2:
            halves = np.log(means / truth) + truth / means - 1
        else:
            halves = (
                truth ** (2 - power) / ((1 - power) * (2 - power))
                - truth * means ** (1 - power) / (1 - power)
                + means ** (2 - power) / (2 - power)
            )
        return 2 * float(weights @ halves.sum(axis=1))

    def near(self, scores: Floats, truth: Floats, weights: Floats, used: float = 0.0) -> Quadratic:
        """`used` is the degrees of freedom of the fit that gave the scores."""
        means, weights = self.predictions(scores), weights[:, None]
        if self.classes:
            return self._near_classes(means[:, -self.outputs :], truth[:, -self.outputs :], weights)
        factors = weights * (means ** (1 - self.power) if self.power else 1.0)
        slopes, curvature = factors * (truth - means), factors * (means if self.power else 1.0)
        noise = np.square(slopes).sum() / max(1 - used / len(truth), 0.1)
        least = _LEAST_NOISE * np.square(factors * (truth - truth.mean())).sum()
        return Quadratic(slopes, curvature, float(max(noise, least, 1e-200) / curvature.sum()))

    def _near_classes(self, chances: Floats, truth: Floats, weights: Floats) -> Quadratic:
        misses = truth - chances
        # The evidence lies in the misses, so it is their weights that count. In a sample that kept
        # every rare event, those are far below the rest.
        squares = weights * (np.square(misses) + 1e-12)
        weight_of_misses = float((weights * squares).sum() / squares.sum())
        # Several classes have one score more than they need, and would count each gain twice.
        twice = self.outputs / max(self.outputs - 1, 1)
        curvature = weights * (chances * (1 - chances) + 1e-6)
        return Quadratic(weights * misses, curvature, twice * weight_of_misses)

    def solve(self, X: Floats, truth: Floats, weights: Floats, start: Floats) -> Floats:
        """Fit with a ridge of 1, and give [output, column], with the intercept as the first column.

        Args:
            start: Coefficients of that shape to start from.
        """
        is_present = truth.sum(axis=0) > 0
        if not X.shape[1] or (self.classes and is_present.sum() < 2) or not truth.any():
            return np.c_[self.base(truth, weights), np.zeros((self.outputs, X.shape[1]))]
        if self.link == "identity":
            line = Ridge(solver="cholesky").fit(X, truth[:, 0], sample_weight=weights)
            return np.r_[line.intercept_, line.coef_][None]
        if self.classes:
            return self._solve_classes(X, truth, weights, start, is_present)
        # The solver's tolerance is absolute, so it is given a target whose mean is 1.
        unit = float(weights @ truth[:, 0] / weights.sum())
        alpha = unit ** (self.power - 2) / weights.sum()
        model = TweedieRegressor(power=self.power, link="log", alpha=alpha, warm_start=True)
        model.intercept_, model.coef_ = start[0, 0] - np.log(unit), start[0, 1:]
        model.set_params(solver="newton-cholesky", tol=1e-6).fit(X, truth[:, 0] / unit, weights)
        return np.r_[model.intercept_ + np.log(unit), model.coef_][None]

    def _solve_classes(
        self, X: Floats, truth: Floats, weights: Floats, start: Floats, is_present: np.ndarray
    ) -> Floats:
        """A class that these rows lack keeps the very low score of `base`."""
        result = np.c_[self.base(truth, weights), np.zeros((self.outputs, X.shape[1]))]
        fitted = np.flatnonzero(is_present) if self.classes > 2 else np.zeros(1, np.intp)
        if len(fitted) == 2:  # the solver gives one score for two classes
            result[fitted[0]], start, fitted = 0.0, start - start[fitted[0]], fitted[1:]
        solver = "newton-cholesky" if len(fitted) == 1 else "newton-cg"
        # The solver's tolerance is on the mean gradient, which is small where events are rare.
        minority = 1 - np.average(truth, axis=0, weights=weights).max()
        tolerance = 1e-4 * min(10 * minority, 1.0)
        model = LogisticRegression(solver=solver, tol=tolerance, warm_start=True, max_iter=30)
        model.intercept_, model.coef_ = start[fitted, 0], start[fitted, 1:]
        model.fit(X, truth.argmax(axis=1), weights)
        result[fitted] = np.c_[model.intercept_, model.coef_]
        return result
