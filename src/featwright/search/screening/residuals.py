"""Compute the three residuals, or views, that candidates are screened against."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.stats import chi2

from featwright.formulas import Formula
from featwright.kinds import Floats, Indices, Singles
from featwright.search.dataset import Dataset
from featwright.search.screening import kernel
from featwright.search.screening.cache import FormulaCache

# The target shows shortcuts to what the model already knows; what an additive model leaves shows
# interactions; what the model itself leaves, out of fold, shows what it has missed.
TARGET, ADDITIVE, MODEL = range(kernel.VIEWS)

Real = TypeVar("Real", np.float32, np.float64)

_COMPONENTS = 3
_ADDITIVE_STEPS = 40
_ADDITIVE_MEMBERS = 40


def residual_views(
    cache: FormulaCache, members: Sequence[Formula], tested: Indices, predictions: Floats
) -> Singles:
    """Compute the residuals as [view, component, row], each centred and of variance 1."""
    data = cache.data
    missed = np.zeros_like(data.truth)
    missed[tested] = data.truth[tested] - predictions
    target = target_view(data)
    additive = _view(_additive_residual(cache, members, target).T, 1.0)
    return np.stack([target, additive, _view(missed @ _axes(data.truth), data.evidence)])


def target_view(data: Dataset) -> Singles:
    centred = data.truth - data.evidence @ data.truth / len(data)
    return _view(centred @ _axes(data.truth), data.evidence)


def _additive_residual(cache: FormulaCache, members: Sequence[Formula], target: Singles) -> Singles:
    residual = target.copy()
    floor = noise_floor(2 * cache.segments * len(target), len(members))
    curves = [cache.positions(member) for member in members]
    for step in range(_ADDITIVE_STEPS):
        gains = np.array([explained(curve, residual) for curve in curves]) / (
            residual.var() + 1e-12
        )
        if not len(gains) or gains.max() < floor:
            break
        explained(curves[gains.argmax()], residual, subtract=True)
        if step % 8 == 7:
            curves = [curves[index] for index in np.argsort(-gains)[:_ADDITIVE_MEMBERS]]
    return residual


def _axes(truth: Floats) -> Floats:
    """The few contrasts between classes that vary most; in regression, the target itself."""
    if truth.shape[1] <= 2:
        return np.eye(truth.shape[1])[:, -1:]
    _, vectors = np.linalg.eigh(np.cov(truth.T))
    return vectors[:, ::-1][:, : min(_COMPONENTS, truth.shape[1] - 1)]


def _view(residuals: Floats | Singles, weights: Floats | float) -> Singles:
    """Weight and standardise residuals, clipped so that a few outliers cannot choose features."""
    components = np.array(residuals.T, dtype=np.float64) * weights
    return np.ascontiguousarray(standardised(components, (5.0,)), dtype=np.float32)


def standardised(
    components: NDArray[Real], limits: Sequence[float] = (), *, together: bool = False
) -> NDArray[Real]:
    """Centre [component, row] values and scale them to variance 1, each or all `together`.

    Before that, the rows beyond each limit in turn, in standard deviations, are pulled in to it.
    """
    for limit in (*limits, np.inf):
        components = components - components.mean(axis=1, keepdims=True)
        spread = components.std(axis=None if together else 1, keepdims=True)
        components = (components / np.maximum(spread, np.finfo(spread.dtype).tiny)).clip(
            -limit, limit
        )
    return components


def clip_outliers(residual: Singles, data: Dataset) -> Singles:
    """Standardise a residual and pull in its outliers, without which the noise floor fails.

    Classes have no outliers: their few large residuals are all that is left to learn.
    """
    return standardised(residual, () if data.class_count else (4.0, 4.0, 4.0), together=True)


def explained(positions: Singles, residual: Singles, *, subtract: bool = False) -> float:
    """The sum of squares of a [component, row] residual that a curve in one formula explains."""
    return sum(kernel.fit_segments(positions, component, subtract) for component in residual)


def design_effect(residual: Singles | Floats, data: Dataset) -> float:
    """How many times over the rows count the evidence in a [component, row] residual, by copies."""
    if data.copies is None:
        return 1.0
    by_original = sum(np.square(np.bincount(data.copies, each)).sum() for each in residual)
    return max(float(by_original / (np.square(residual).sum() + 1e-300)), 1.0)


@lru_cache(maxsize=1024)
def noise_floor(degrees: int, tried: int) -> float:
    """The gain that about one in `tried` useless candidates reaches by chance."""
    return float(chi2.isf(1 / (tried + 3), degrees)) - degrees
