"""Cut a fit down to what a person can read: few points on a curve, and few groups in a table.

To drop a knot, to merge two levels and to flatten a stretch that runs the wrong way each impose
one linear equation on the coefficients. The cheapest go first, and the rest adjust to them.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import null_space

from featwright.formulas.lookup import FEWEST_ROWS
from featwright.formulas.operators.effects import MOST_POINTS
from featwright.kinds import Floats, Indices, Values
from featwright.search.additive.basis import BLANK_NODE, OTHER_NODE, Basis
from featwright.search.additive.regression import Fit, spans_of

# A knot or a difference stays if it is worth this many squared standard errors, and this share of
# the noise.
_WORTH_A_KNOT, _WORTH_A_GROUP, _NEGLIGIBLE = 1.0, 3.0, 1e-4


@dataclass(frozen=True, eq=False)
class Effect:
    """A term's curve or table.

    Attributes:
        nodes: The knots, or the levels.
        values: [node, output], and then the value of any other level, and that of a blank. A curve
            averages 0 over the rows, and a table is 0 for its largest group.
        errors: Their standard errors.
    """

    nodes: Values
    is_table: bool
    values: Floats
    errors: Floats


def readable_effects(
    fit: Fit, bases: Sequence[Basis], orders: Sequence[Indices]
) -> tuple[Floats, list[Effect]]:
    """The base of each output, and the effect of each basis.

    Args:
        orders: For each basis, the nodes along which its effect must not fall. A free one has none.
    """
    posterior = _Posterior(fit)
    terms = [_Term(*each, posterior) for each in zip(bases, spans_of(bases), orders, strict=True)]
    for term in terms:
        term.keep_order()
    for term in reversed(terms):
        if term.basis.is_table:
            term.merge_levels()
        else:
            term.drop_knots()
    # To flatten one term may turn another the wrong way.
    while sum(term.keep_order() for term in terms):
        pass
    coefficients = posterior.refitted()
    spread = float(np.std(fit.scores, axis=0).max())
    digits = 3 - math.floor(math.log10(spread)) if spread > 1e-200 else 15
    base, effects = coefficients[:, 0], []
    for term in terms:
        offset, effect = term.effect(coefficients, fit.covariance, digits)
        base = base + offset
        effects.append(effect)
    return rounded(base, digits), effects


class _Posterior:
    """The coefficients and their covariance, given the equations so far."""

    def __init__(self, fit: Fit) -> None:
        self._fit = fit
        self.means, self.covariance = fit.coefficients.copy(), fit.covariance.copy()
        self.negligible = _NEGLIGIBLE * len(fit.design)
        self._equations: list[Floats] = []

    def costs(self, span: slice, equations: Floats) -> Floats:
        """By how many squared standard errors each of [equation, column] is missed."""
        variances = ((equations @ self.covariance[:, span, span]) * equations).sum(axis=2)
        before = ((equations @ self._fit.covariance[:, span, span]) * equations).sum(axis=2)
        misses = np.square(self.means[:, span] @ equations.T)
        return (misses / np.maximum(variances, 1e-9 * before + 1e-300)).mean(axis=0)

    def impose(self, span: slice, equation: Floats) -> None:
        along = self.covariance[:, :, span] @ equation
        variances = along[:, span] @ equation
        before = self._fit.covariance[:, span, span] @ equation @ equation
        if np.all(variances > 1e-9 * before):  # or the earlier ones imply it
            self.means -= along * (self.means[:, span] @ equation / variances)[:, None]
            self.covariance -= along[:, :, None] * (along / variances[:, None])[:, None]
            self._equations.append(np.zeros(self.means.shape[1]))
            self._equations[-1][span] = equation

    def refitted(self) -> Floats:
        """The exact solution under the equations. `means` is only that of a quadratic loss."""
        fit = self._fit
        if not self._equations:
            return fit.coefficients
        scale = fit.penalties[1:] ** -0.5
        equations = np.array(self._equations)[:, 1:] * scale
        free = null_space(equations / np.linalg.norm(equations, axis=1, keepdims=True))
        start = np.c_[self.means[:, 0], self.means[:, 1:] / scale @ free]
        free = free * scale[:, None]
        solved = fit.loss.solve(fit.design[:, 1:] @ free, *fit.rows[:2], start)
        return np.c_[solved[:, 0], solved[:, 1:] @ free.T]


class _Term:
    """One basis, with the knots that it still has, or the groups that its levels are in."""

    def __init__(self, basis: Basis, span: slice, order: Indices, posterior: _Posterior) -> None:
        self.basis, self._span, self._order, self._posterior = basis, span, order, posterior
        self._kept = np.arange(len(basis.nodes))
        self._groups = np.arange(len(basis.loadings))
        self._ties: set[tuple[int, int]] = set()

    def keep_order(self) -> bool:
        """Flatten each step that goes the wrong way, the steepest first. Say whether any did."""
        nodes, loadings, tied = self._ordered(), self.basis.loadings, len(self._ties)
        pairs = list(zip(nodes[:-1].tolist(), nodes[1:].tolist(), strict=True))
        steps = loadings[nodes[1:]] - loadings[nodes[:-1]]
        while pairs:
            rises = steps @ self._posterior.means[0, self._span]
            rises[[pair in self._ties for pair in pairs]] = 0.0
            if rises[worst := int(rises.argmin())] >= 0:
                break
            self._posterior.impose(self._span, steps[worst])
            self._ties.add(pairs[worst])
        return len(self._ties) > tied

    def drop_knots(self) -> None:
        """Straighten the curve at one knot after another. An end is dropped by flattening it."""
        posterior, worth = self._posterior, max(_WORTH_A_KNOT, self._posterior.negligible)
        while len(self._kept) > 2:
            knots, own = self.basis.nodes[self._kept], self.basis.loadings[self._kept]
            shares = ((knots[1:-1] - knots[:-2]) / (knots[2:] - knots[:-2]))[:, None]
            between = (1 - shares) * own[:-2] + shares * own[2:]
            equations = own - np.vstack([own[1], between, own[-2]])
            costs = posterior.costs(self._span, equations)
            if costs[best := int(costs.argmin())] > worth and len(knots) <= MOST_POINTS:
                return
            posterior.impose(self._span, equations[best])
            self._kept = np.delete(self._kept, best)

    def merge_levels(self) -> None:
        posterior, loadings = self._posterior, self.basis.loadings
        worth = max(_WORTH_A_GROUP, posterior.negligible)
        while len(leaders := np.unique(self._groups)) > 2:
            if not len(self._order) and len(posterior.means) == 1:
                leaders = leaders[np.argsort(loadings[leaders] @ posterior.means[0, self._span])]
                first, second = leaders[:-1], leaders[1:]
            else:
                first, second = (leaders[each] for each in np.triu_indices(len(leaders), 1))
            equations = loadings[first] - loadings[second]
            costs = posterior.costs(self._span, equations)
            if costs[best := int(costs.argmin())] > worth:
                return
            posterior.impose(self._span, equations[best])
            self._groups[self._groups == second[best]] = first[best]

    def effect(
        self, coefficients: Floats, covariance: Floats, digits: int
    ) -> tuple[Floats, Effect]:
        """What this term adds to the base, and its effect beyond that."""
        basis, span = self.basis, self._span
        values = basis.loadings[self._groups] @ coefficients[:, span].T
        ordered = self._ordered()
        values[ordered] = np.maximum.accumulate(values[ordered])
        rows, loadings = basis.rows, basis.loadings
        if basis.is_table:
            sizes = np.bincount(self._groups, rows, len(rows))
            shares = (self._groups == self._groups[:, None]) * (rows + 1e-9)
            loadings = shares @ loadings / shares.sum(axis=1, keepdims=True)
            offset, origin = values[sizes.argmax()], loadings[sizes.argmax()]
            offset, origin = offset.copy(), origin.copy()
            if rows[OTHER_NODE] < FEWEST_ROWS:  # what was never seen has the average effect
                unseen = [at for at in (OTHER_NODE, BLANK_NODE) if rows[at] < FEWEST_ROWS]
                values[unseen], loadings[unseen] = (
                    np.average(each, axis=0, weights=rows) for each in (values, loadings)
                )
        else:
            offset, origin = rows @ values / rows.sum(), rows @ loadings / rows.sum()
        listed = np.r_[self._kept, OTHER_NODE, BLANK_NODE]
        apart = loadings[listed] - origin
        errors = np.sqrt(((apart @ covariance[:, span, span]) * apart).sum(axis=2).clip(0)).T
        values = rounded(values[listed] - offset, digits)
        return offset, Effect(basis.nodes[self._kept], basis.is_table, values, errors)

    def _ordered(self) -> Indices:
        return self._order[np.isin(self._order, self._kept)]


def rounded(values: Floats, digits: int) -> Floats:
    """Round as Python does, since NumPy's results may print with many more digits."""
    return np.vectorize(round, otypes=[float])(values.astype(object), digits) + 0.0
