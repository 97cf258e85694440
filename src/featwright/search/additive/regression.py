"""Fit an additive model, with as much smoothing of each part as the rows call for."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from featwright.kinds import Floats, Indices
from featwright.search.additive.basis import PARTS, Basis
from featwright.search.additive.loss import Loss, Quadratic

_UPDATES = 6
# A part's variance is pulled towards this many times that of noise, by so many degrees of freedom.
_USUAL_VARIANCE, _PULL = 4.0, 0.3


class Rows(NamedTuple):
    """What a model is fitted to.

    Attributes:
        truth: As `Dataset.truth`.
        repeats: How many times over the rows hold their evidence, because some are copies.
    """

    truth: Floats
    weights: Floats
    repeats: float = 1.0


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted model. Its first column is the intercept.

    Attributes:
        design: [row, column].
        coefficients: [output, column].
        penalties: The ridge on each column.
        covariance: [output, column, column]: how unsure the coefficients are.
        used: The degrees of freedom of an output.
    """

    loss: Loss
    rows: Rows
    design: Floats
    coefficients: Floats
    penalties: Floats
    covariance: Floats
    used: float

    @cached_property
    def scores(self) -> Floats:
        return self.design @ self.coefficients.T

    def quadratic(self) -> Quadratic:
        return _near(self.loss, self.scores, self.rows, self.used)


def spans_of(bases: Sequence[Basis]) -> list[slice]:
    """The columns of each basis, in a design that starts with the intercept."""
    return [slice(*ends) for ends in pairwise(np.cumsum([1, *(each.width for each in bases)]))]


def parts_of(bases: Sequence[Basis]) -> Indices:
    """For each column after the intercept, a number that it shares with the rest of its part."""
    labels = [len(PARTS) * place + each.parts for place, each in enumerate(bases)]
    return np.unique_inverse(np.concatenate([np.zeros(0, np.intp), *labels]))[1]


def fit_additive(
    columns: Sequence[Floats],
    parts: Indices,
    rows: Rows,
    loss: Loss,
    scores: Floats | None = None,
    passes: int = 3,
) -> Fit:
    """Alternate between choosing the penalties and solving for the coefficients.

    Args:
        columns: Those of each basis.
        scores: Of a model much like this one, which then needs fewer passes.
    """
    design = np.hstack([np.ones((len(rows.truth), 1)), *columns])
    start = np.zeros((loss.outputs, design.shape[1]))
    start[:, 0] = loss.base(rows.truth, rows.weights)
    is_near, used, penalties = scores is not None, 0.0, None
    scores = design @ start.T if scores is None else scores
    for _ in range(passes):
        near = _near(loss, scores, rows, used)
        gram, moments = cross_products(design, near, scores)
        penalties, inverse = _smoothing(gram, moments, parts, near.dispersion, loss, penalties)
        used = float((1 - penalties * np.einsum("kii->ki", inverse)).sum(axis=1).mean())
        if is_near:
            start = np.einsum("kij,kj->ki", inverse, moments)
        scale = np.r_[1.0, penalties[1:] ** -0.5]
        start = scale * loss.solve(design[:, 1:] * scale[1:], *rows[:2], start / scale)
        scores, is_near = design @ start.T, False
    assert penalties is not None
    return Fit(loss, rows, design, start, penalties, near.dispersion * inverse, used)


def cross_products(design: Floats, near: Quadratic, scores: Floats) -> tuple[Floats, Floats]:
    """The normal equations of each output: [output, column, column] and [output, column]."""
    scaled = (design * np.sqrt(weights)[:, None] for weights in near.weights.T)
    gram = np.array([each.T @ each for each in scaled])
    return gram, (near.weights * scores + near.slopes).T @ design


def _near(loss: Loss, scores: Floats, rows: Rows, used: float) -> Quadratic:
    near = loss.near(scores, rows.truth, rows.weights, used)
    return near._replace(dispersion=near.dispersion * rows.repeats)


def _smoothing(
    gram: Floats,
    moments: Floats,
    parts: Indices,
    dispersion: float,
    loss: Loss,
    penalties: Floats | None,
) -> tuple[Floats, Floats]:
    """Raise the marginal likelihood by MacKay's updates. Also invert the penalised `gram`."""
    mass = float(gram[:, 0, 0].mean())
    if penalties is None:
        least = _least_penalty(mass, dispersion, loss)
        penalties = np.r_[1e-9 * mass, np.full(len(parts), max(0.01 * mass, least))]
    for _ in range(_UPDATES):
        inverse = np.linalg.inv(gram + np.diag(penalties))
        used = (1 - penalties * np.einsum("kii->ki", inverse)).sum(axis=0)[1:]
        sizes = np.square(np.einsum("kij,kj->ki", inverse, moments)).sum(axis=0)[1:]
        penalties = np.r_[penalties[0], next_penalties(parts, sizes, used, mass, dispersion, loss)]
    return penalties, np.linalg.inv(gram + np.diag(penalties)).astype(float)


def next_penalties(
    parts: Indices, sizes: Floats, used: Floats, mass: float, dispersion: float, loss: Loss
) -> Floats:
    """One of MacKay's updates, from each column's squared coefficients and degrees of freedom."""
    variances = (np.bincount(parts, sizes) / dispersion + _PULL * _USUAL_VARIANCE / mass) / (
        np.bincount(parts, used).clip(0) + _PULL
    )
    return (1 / variances).clip(_least_penalty(mass, dispersion, loss))[parts]


def _least_penalty(mass: float, dispersion: float, loss: Loss) -> float:
    return max(dispersion / loss.largest_effect**2, 1e-7 * mass)
