"""Sums and products with fitted weights: the slanted boundaries that trees cut badly."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from featwright.formulas import Column, Constant, Formula, call, canonical, inputs, walk
from featwright.formulas.canonical import terms
from featwright.kinds import Floats
from featwright.scoring.kernel import Singles
from featwright.search.screening.pool import Pool
from featwright.search.screening.workbench import Workbench

_MAX_TERMS = 6
_MAX_OPERANDS = 60
# A term must explain this much, in units of the variance left: about three standard errors.
_WORTH_A_TERM = 9.0


def is_fitted(formula: Formula) -> bool:
    """Weights on top of weights cannot be read, so such a formula is never weighted again."""
    return any(isinstance(part, Constant) for part in walk(formula))


def share_a_term(formulas: Sequence[Formula]) -> np.ndarray:
    """Which pairs would repeat a term if they were added, as a + b and 2 * b would."""
    holders: dict[str, list[int]] = {}
    for index, formula in enumerate(formulas):
        for term in chain(*terms(formula)):
            holders.setdefault(" ".join(inputs(term)), []).append(index)
    shared = np.zeros((len(formulas), len(formulas)), dtype=bool)
    for indices in holders.values():
        shared[np.ix_(indices, indices)] = True
    return shared


def rounded(number: float, digits: int = 2) -> float:
    return float(f"{number:.{digits}g}")


def weighted_sum(parts: Sequence[Formula], weights: Sequence[float]) -> Formula:
    """Scaled so that the first weight is 1, with the others to two digits."""
    result = parts[0]
    for term, weight in zip(parts[1:], weights[1:], strict=True):
        factor = rounded(abs(weight / weights[0]))
        scaled = term if 0.9 <= factor <= 1.1 else call("multiply", factor, term)
        result = call("add" if weight * weights[0] > 0 else "subtract", result, scaled)
    return canonical(result)


def power_product(factors: Sequence[Formula], exponents: Sequence[float]) -> Formula:
    """Scaled so that the first exponent is 1, with the others to one decimal.

    Of two factors, the exponent is rounded to a half: a / b must not come out as a^0.8 / b.
    """
    result = factors[0]
    for factor, exponent in zip(factors[1:], exponents[1:], strict=True):
        power = round(abs(exponent / exponents[0]), 1)
        power = round(2 * power + 0.1) / 2 if len(factors) == 2 and power > 0.3 else power
        if power:
            raised = factor if 0.85 <= power <= 1.15 else call("power", factor, power)
            result = call("multiply" if exponent * exponents[0] > 0 else "divide", result, raised)
    return canonical(result)


def fitted_combinations(bench: Workbench, pool: Pool, residuals: Singles) -> Iterator[Formula]:
    """Ever longer sums, and products of powers, that follow each [component, row] residual."""
    plain = [
        formula
        for formula, values in zip(pool.formulas[:_MAX_OPERANDS], pool.values, strict=False)
        if not is_fitted(formula) and np.isnan(values).mean() < 0.05
    ]
    yield from _sums(bench, plain, residuals)
    columns = [each for each in plain if isinstance(each, Column)]
    yield from _products(bench, columns, residuals)


def _sums(bench: Workbench, parts: Sequence[Formula], residuals: Singles) -> Iterator[Formula]:
    add = bench.space.operators.get("add")
    if add and len(parts) > 1:
        together = bench.space.understanding.mask(add, parts, parts) & ~share_a_term(parts)
        values = np.array([bench.values(each) for each in parts])
        for chosen, weights in _paths(values, residuals, together):
            yield weighted_sum([parts[index] for index in chosen], weights.tolist())


def _products(bench: Workbench, parts: Sequence[Formula], residuals: Singles) -> Iterator[Formula]:
    permits = bench.space.understanding.permits
    positive = [
        each
        for each in parts
        if np.fmin.reduce(bench.values(each)) > 0 and permits(call("log", each))
    ]
    if len(positive) > 1:
        logs = np.log([bench.values(each) for each in positive])
        together = np.ones((len(positive), len(positive)), dtype=bool)
        for chosen, weights in _paths(logs, _normal_scores(residuals), together):
            yield power_product([positive[index] for index in chosen], weights.tolist())


def _normal_scores(residuals: Singles) -> Singles:
    """A product has a long tail, which would bend the exponents that are fitted to it."""
    scores = ndtri(rankdata(residuals, axis=1) / (residuals.shape[1] + 1))
    scores -= scores.mean(axis=1, keepdims=True)
    return scores / np.maximum(scores.std(axis=1, keepdims=True), 1e-300)


def _paths(
    values: Floats, residuals: Singles, together: np.ndarray
) -> Iterator[tuple[list[int], Floats]]:
    """Stepwise least squares, and then again without the terms that it used."""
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
        if gains[best] <= _WORTH_A_TERM * max(left / rows, 1e-3) * bool(chosen):
            return
        chosen, left, free = [*chosen, best], left - gains[best], free & together[best]
        share = partial[best] / partial[best, best]
        towards, partial = towards - share * towards[best], partial - np.outer(share, partial[best])
        if len(chosen) > 1:
            weights = np.linalg.solve(gram[np.ix_(chosen, chosen)], along[chosen]).astype(float)
            order = np.argsort(-np.abs(weights))
            yield [chosen[index] for index in order], weights[order]
