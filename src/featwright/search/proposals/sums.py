"""Fit weighted sums and products of operands: the slanted boundaries that trees cut badly."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from featwright.formulas import Column, Formula, call
from featwright.formulas.canonical import has_constant, power_product, weighted_sum
from featwright.kinds import Floats, Singles
from featwright.search import thresholds
from featwright.search.screening.cache import FormulaCache
from featwright.search.screening.operands import ProposalContext, sensible_pairs, share_a_term
from featwright.search.screening.residuals import ADDITIVE, TARGET, standardised

_MAX_TERMS = 6
_MAX_OPERANDS = 60


def fitted_combinations(context: ProposalContext) -> Iterator[Formula]:
    """Propose ever longer sums, and products of powers, that follow the residuals."""
    cache, pool = context.cache, context.pool
    residuals = np.vstack([context.views[TARGET], context.views[ADDITIVE]])
    plain = [
        formula
        for formula, values in zip(pool.formulas[:_MAX_OPERANDS], pool.values, strict=False)
        if not has_constant(formula) and np.isnan(values).mean() < 0.05
    ]
    yield from _sums(cache, plain, residuals)
    columns = [each for each in plain if isinstance(each, Column)]
    yield from _products(cache, columns, residuals)


def _sums(cache: FormulaCache, parts: Sequence[Formula], residuals: Singles) -> Iterator[Formula]:
    add = cache.space.operators.get("add")
    if add and len(parts) > 1:
        together = sensible_pairs(cache.space, add, parts, weighted=True) & ~share_a_term(parts)
        values = np.array([cache.values(each) for each in parts])
        for chosen, weights in _paths(values, residuals, together):
            yield weighted_sum([parts[index] for index in chosen], weights.tolist())


def _products(
    cache: FormulaCache, parts: Sequence[Formula], residuals: Singles
) -> Iterator[Formula]:
    permits = cache.space.understanding.permits
    positive = [
        each
        for each in parts
        if np.fmin.reduce(cache.values(each)) > 0 and permits(call("log", each))
    ]
    if len(positive) > 1:
        logs = np.log([cache.values(each) for each in positive])
        together = np.ones((len(positive), len(positive)), dtype=bool)
        for chosen, weights in _paths(logs, _normal_scores(residuals), together):
            yield power_product([positive[index] for index in chosen], weights.tolist())


def _normal_scores(residuals: Singles) -> Singles:
    """Turn residuals into normal scores, since a long tail would bend the fitted exponents."""
    return standardised(ndtri(rankdata(residuals, axis=1) / (residuals.shape[1] + 1)))


def _paths(
    values: Floats, residuals: Singles, together: np.ndarray
) -> Iterator[tuple[list[int], Floats]]:
    """Run stepwise least squares, and then again without the terms that it used."""
    centred = np.nan_to_num(values - np.nanmean(values, axis=1, keepdims=True))
    limit = 4 * centred.std(axis=1, keepdims=True)
    centred = centred.clip(-limit, limit)
    centred -= centred.mean(axis=1, keepdims=True)
    scale = np.maximum(centred.std(axis=1), 1e-300)
    centred /= scale[:, None]
    gram = centred @ centred.T
    for residual in residuals:
        free = np.ones(len(values), dtype=bool)
        for _ in range(2):
            chosen: list[int] = []
            for chosen, weights in _stepwise(
                gram, centred @ residual, len(residual), free, together
            ):
                yield chosen, weights / scale[chosen]
            free[chosen] = False


def _stepwise(
    gram: Floats, along: Floats, rows: int, free: np.ndarray, together: np.ndarray
) -> Iterator[tuple[list[int], Floats]]:
    chosen: list[int] = []
    partial, towards, left, free = gram.copy(), along.copy(), float(rows), free.copy()
    while len(chosen) < _MAX_TERMS:
        spread = np.diag(partial)
        gains = np.where(free & (spread > 1e-4 * rows), towards**2 / np.maximum(spread, 1e-9), 0)
        best = int(gains.argmax())
        needed = thresholds.WORTH_A_TERM * max(left / rows, 1e-3) if chosen else 0.0
        if gains[best] <= needed:
            return
        chosen, left, free = [*chosen, best], left - gains[best], free & together[best]
        share = partial[best] / partial[best, best]
        towards, partial = towards - share * towards[best], partial - np.outer(share, partial[best])
        if len(chosen) > 1:
            weights = np.linalg.solve(gram[np.ix_(chosen, chosen)], along[chosen]).astype(float)
            order = np.argsort(-np.abs(weights))
            yield [chosen[index] for index in order], weights[order]
