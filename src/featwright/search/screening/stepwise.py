"""Stepwise regression among many near twins, judged on periods that it was not fitted on.

Each candidate is a short curve. What it adds to those already chosen follows from cross-products
alone, so a step costs one pass over the values, and no fit of the user's model.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from featwright.formulas import Formula
from featwright.kinds import Floats, Indices, Singles, Values
from featwright.plan.encoding import Encoding
from featwright.search import thresholds
from featwright.search.dataset import Dataset
from featwright.search.folds import Folds, time_blocks
from featwright.search.screening.residuals import target_view

_PERIODS = 6
# A curve's columns: the value, its rank, the rank's square, and whether it is blank.
_WIDTH = 4
_QUANTILES = np.linspace(0, 1, 33)
_MOST_LEVELS, _MOST_COLUMNS = 12, 200
# In rows: it steadies the fit of columns that are nearly the same, or nearly constant.
_RIDGE = 3.0


class HeldOutStepwise:
    """Chooses candidates beside the `given` columns, which are always in the regression."""

    def __init__(self, data: Dataset, folds: Folds, given: Sequence[Values]) -> None:
        periods = _periods(data, folds)
        self._order = np.argsort(periods, kind="stable")
        edges = np.flatnonzero(np.diff(periods[self._order], prepend=-1, append=-1))
        self._slices = [slice(*pair) for pair in pairwise(edges)]
        lateness = (
            1.0 if data.times is None else thresholds.FIRST_PERIOD + np.sqrt(periods / _PERIODS)
        )
        weights = data.weights * lateness
        self._scale = np.sqrt(weights / weights.mean())[self._order].astype(np.float32)
        columns = np.vstack([np.ones((1, len(data))), *map(_columns, given)])[:_MOST_COLUMNS]
        self._basis = _orthonormal(columns[:, self._order] * self._scale)
        self._target = self._beyond_given(_target(data))
        self._curves: dict[Formula, Singles] = {}
        self._factors: dict[Formula, float] = {}

    def offer(self, formula: Formula, values: Floats, factor: float) -> None:
        """Add a candidate, with a factor on its gain."""
        self._curves[formula], self._factors[formula] = self._beyond_given(_curve(values)), factor

    def keep(self, formulas: Sequence[Formula]) -> None:
        self._curves = {each: self._curves[each] for each in formulas}

    def choose(self, most: int) -> tuple[dict[Formula, float], list[Formula]]:
        """Add the best candidate while that helps.

        Returns:
            The chosen, each with about the share of the error that it saves, and then the others,
            in order of how near they came to being chosen.
        """
        formulas = list(self._curves)
        if not formulas or len(self._slices) < 2:
            return {}, formulas
        curves = np.stack(list(self._curves.values()))
        parts = [curves[:, :, rows] for rows in self._slices]
        own = np.stack([part @ part.transpose(0, 2, 1) for part in parts]).astype(float)
        flat = curves.reshape(-1, curves.shape[2])
        with_target = self._products(flat, self._target)
        with_chosen = np.empty((len(parts), len(flat), 0))
        factors = np.array([self._factors[each] for each in formulas])
        left, nearness = float(np.square(self._target).sum()), np.full(len(formulas), -np.inf)
        chosen: dict[int, float] = {}
        while len(chosen) < min(most, len(formulas)):
            shares = _held_out_gains(own, with_target, with_chosen, list(chosen)) / (left + 1e-9)
            total, spread = shares.sum(axis=0), shares.std(axis=0) * np.sqrt(len(shares))
            # By likelihood, so that an exact window beats a plainer one that is near it.
            merits = -np.log1p(-total.clip(max=1 - 1e-9)) * factors - thresholds.STEADINESS * spread
            merits[list(chosen)] = -np.inf
            best = int(merits.argmax())
            helps = merits[best] > thresholds.WORTH_A_STEP
            if helps or not chosen:
                nearness = np.maximum(nearness, merits / max(merits[best], 1e-9))
            if not helps:
                break
            chosen[best], left = float(merits[best]), left * max(1 - total[best], 1e-9)
            with_chosen = np.dstack([with_chosen, self._products(flat, curves[best])])
        order = np.argsort(-nearness, kind="stable")
        others = [formulas[each] for each in order if each not in chosen]
        return {formulas[each]: share for each, share in chosen.items()}, others

    def _products(self, first: Singles, second: Singles) -> Floats:
        """As [period, row of the first, row of the second]."""
        return np.stack([first[:, s] @ second[:, s].T for s in self._slices]).astype(float)

    def _beyond_given(self, columns: Singles) -> Singles:
        weighted = columns.take(self._order, axis=1) * self._scale
        return weighted - (weighted @ self._basis.T) @ self._basis


def _held_out_gains(
    own: Floats, with_target: Floats, with_chosen: Floats, chosen: Sequence[int]
) -> Floats:
    """The squared error that each candidate saves in each period, when fitted on the others."""
    periods, count = own.shape[:2]
    rows = (_WIDTH * np.array(chosen, np.intp)[:, None] + np.arange(_WIDTH)).ravel()

    def others(products: Floats) -> Floats:
        return products.sum(axis=0) - products

    def by_candidate(products: Floats) -> Floats:
        return products.reshape(periods, count, _WIDTH, -1)

    def paired(first: Floats, second: Floats) -> Floats:
        return by_candidate(first) @ by_candidate(second).swapaxes(2, 3)

    among, aim = with_chosen[:, rows], with_target[:, rows]
    inverse = np.linalg.inv(others(among) + _RIDGE * np.eye(len(rows)))
    # The regressions, on those chosen, of the candidates and of the target.
    shared, fit = others(with_chosen) @ inverse, inverse @ others(aim)
    spread = others(own) - paired(shared, others(with_chosen)) + _RIDGE * np.eye(_WIDTH)
    slopes = np.linalg.solve(spread, by_candidate(others(with_target) - others(with_chosen) @ fit))
    along = with_target - with_chosen @ fit - shared @ (aim - among @ fit)
    length = own + paired(shared @ among - 2 * with_chosen, shared)
    return (slopes * (2 * by_candidate(along) - length @ slopes)).sum(axis=(2, 3))


def _periods(data: Dataset, folds: Folds) -> Indices:
    if data.times is None or len(np.unique(data.times)) < 3:
        return folds.deal(data, _PERIODS)
    return time_blocks(data.times, _PERIODS)


def _target(data: Dataset) -> Singles:
    """A number counts by its rank too, so that a few large ones do not choose alone."""
    view = target_view(data)
    return view if data.class_count else np.vstack([view, _curve(data.target.values)[1]])


def _curve(values: Floats) -> Singles:
    is_blank, curve = np.isnan(values), np.zeros((_WIDTH, len(values)), np.float32)
    present = values[~is_blank]
    if len(sample := np.sort(present[:: len(present) // 2000 + 1])):
        knots = np.unique(sample[(_QUANTILES * (len(sample) - 1)).astype(np.intp)])
        below, up_to = (np.searchsorted(sample, knots, side) for side in ("left", "right"))
        rank = np.interp(present, knots, (below + up_to) / len(sample) - 1)
        low, high = sample[[len(sample) // 200, -1 - len(sample) // 200]]
        for row, column in enumerate((present.clip(low, high), rank, rank * rank)):
            if np.ptp(column):
                curve[row, ~is_blank] = (column - column.mean()) / column.std()
    curve[-1] = is_blank
    return curve


def _columns(values: Values) -> Floats | Singles:
    if values.dtype != object:
        return _curve(values)
    block = Encoding.fit(values, one_hot=True)(values).T
    return block if len(block) <= _MOST_LEVELS else block[:0]


def _orthonormal(columns: Floats) -> Singles:
    strengths, directions = np.linalg.eigh(columns @ columns.T)
    kept = strengths > 1e-6 * strengths.max()
    return ((directions[:, kept] / np.sqrt(strengths[kept])).T @ columns).astype(np.float32)
