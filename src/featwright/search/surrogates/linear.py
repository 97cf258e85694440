"""Fit a penalised linear model on every fold at once, from the cross-products of its inputs.

The rows are sorted into *parts*, such that each fold is fitted on whole parts. A fold's
cross-products are then a sum over parts, and each row is read once however many folds there are.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

from featwright.kinds import Floats, Indices
from featwright.search.compiling import compiled

# A link beyond this overflows, or gives a chance that is 0 or 1 to any metric.
_GREATEST_LINK = 30.0
# The search for a minimum ends when no slope is above this, in standard errors.
_FLAT = 0.05


class Term(NamedTuple):
    """The `width` inputs that one column or feature gives.

    A dense term has an entry for each input. A sparse one, such as a category's, has one in all.

    Attributes:
        places: [entry, row]: which input a sparse entry is for; 0 in a dense one.
        values: [entry, row]: their values.
        is_clipped: Whether a tested value is pulled into the range of the fitted ones.
    """

    places: Any
    values: Floats
    width: int
    is_clipped: bool = False

    @classmethod
    def of_numbers(cls, values: Floats, *, is_clipped: bool = False) -> "Term":
        return cls(np.zeros((1, len(values)), np.uint8), values[None], 1, is_clipped)


class Parts(NamedTuple):
    """Which rows each fold is fitted on.

    Attributes:
        ends: The row at which each part begins, and then the number of rows.
        used: [fold, part]: 1 where the fold is fitted on the part, or else 0.
    """

    ends: Indices
    used: Floats


class Design:
    """The inputs of some terms, as a sparse matrix. The first term is the intercept."""

    def __init__(self, terms: Sequence[Term], parts: Parts) -> None:
        self.parts, entries = parts, [len(term.values) for term in terms]
        self.starts = np.cumsum([0, *(term.width for term in terms)])
        self.width = int(self.starts[-1])
        self._first_entries = np.cumsum([0, *entries])
        is_dense = [term.width == len(term.values) for term in terms]
        self.is_dense = np.repeat(is_dense, np.diff(self.starts))
        within = np.arange(sum(entries)) - np.repeat(self._first_entries[:-1], entries)
        self._entries = (
            np.concatenate([term.places for term in terms]),
            np.concatenate([term.values for term in terms]),
            np.repeat(self.starts[:-1], entries) + within,
            np.repeat(is_dense, entries),
        )
        sums, lows, highs = _summaries(*self._entries, parts.ends, self.width)
        rows = (parts.used @ np.diff(parts.ends))[:, None]
        means, squares = parts.used @ sums / rows
        variances = squares - means * means
        # The intercept stands in for a constant input, so any penalty brings that one to zero.
        self.variances: Floats = np.where(variances > 1e-12 * squares, variances, 1 + squares)
        used = parts.used[:, :, None] > 0
        free = np.repeat([0 if term.is_clipped else np.inf for term in terms], entries)
        self._lows = np.where(used, lows, np.inf).min(axis=1) - free
        self._highs = np.where(used, highs, -np.inf).max(axis=1) + free

    def cross_products(self, weights: Floats, known: int = 0) -> Floats:
        """[fold, input, input]: the lower triangle, in the rows after the first `known` terms."""
        first = self.starts[known]
        by_part = np.zeros((len(self.parts.ends) - 1, self.width - first, self.width))
        entry = self._first_entries[known]
        _add_products(*self._entries, weights, self.parts.ends, entry, by_part)
        return np.tensordot(self.parts.used, by_part, 1)

    def times(self, slopes: Floats) -> Floats:
        """From [fold, output, input] slopes to [fold, output, row] links."""
        return _times(*self._entries, self._lows, self._highs, np.ascontiguousarray(slopes))

    def transposed_times(self, by_row: Floats) -> Floats:
        """From [fold, output, row] to its [fold, output, input] products with each input."""
        return _transposed_times(*self._entries, np.ascontiguousarray(by_row), self.width)


class FoldLoss(Protocol):
    """A generalised linear model's loss. Links and predictions are [fold, output, row]."""

    def __call__(self, links: Floats) -> tuple[Floats, Floats]:
        """Each [fold, row] loss, and its slope in each link."""

    def curvature(self, links: Floats) -> Floats:
        """[fold, row]: the loss's expected second derivative, averaged over the outputs."""

    def predictions(self, links: Floats) -> Floats: ...


@dataclass(frozen=True)
class LogLoss:
    """`truth` is [class, row]. Of two classes only the second has a link, as in scikit-learn."""

    truth: Floats

    def __call__(self, links: Floats) -> tuple[Floats, Floats]:
        chances = self.predictions(links)
        slopes = (chances - self.truth)[:, -links.shape[1] :]
        return -np.log((chances * self.truth).sum(axis=1)), slopes

    def curvature(self, links: Floats) -> Floats:
        spread = 1 - np.square(self.predictions(links)).sum(axis=1)
        return spread / max(len(self.truth) - 1, 2)

    def predictions(self, links: Floats) -> Floats:
        if links.shape[1] == 1:
            odds = np.exp(links.clip(-_GREATEST_LINK, _GREATEST_LINK))
            return np.concatenate([np.ones_like(odds), odds], axis=1) / (1 + odds)
        odds = np.exp((links - links.max(axis=1, keepdims=True)).clip(-_GREATEST_LINK))
        return odds / odds.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class TweedieLoss:
    """Half of Tweedie's deviance but for a constant, with a logarithm as the link."""

    truth: Floats
    power: float

    def __call__(self, links: Floats) -> tuple[Floats, Floats]:
        links, power = links.clip(-_GREATEST_LINK, _GREATEST_LINK), self.power
        rising, falling = np.exp((2 - power) * links), self.truth * np.exp((1 - power) * links)
        losses = links if power == 2 else rising / (2 - power)
        losses = losses - (self.truth * links if power == 1 else falling / (1 - power))
        return losses[:, 0], rising - falling

    def curvature(self, links: Floats) -> Floats:
        return self.predictions(links)[:, 0] ** (2 - self.power)

    def predictions(self, links: Floats) -> Floats:
        return np.exp(links.clip(-_GREATEST_LINK, _GREATEST_LINK))


class Equations:
    """One fold's penalised normal equations, factorised. Only lower triangles are read."""

    def __init__(self, products: Floats, penalties: Floats) -> None:
        matrix = products.copy()
        # Inputs may be exact copies of each other, and rounding must not make that fatal.
        np.fill_diagonal(matrix, products.diagonal() * (1 + 1e-10) + penalties + 1e-300)
        self.penalties = penalties
        self._upper = lapack.dpotrf(matrix.T, overwrite_a=True)[0]

    def solve(self, right: Floats) -> Floats:
        """Both sides are [output, input]."""
        return lapack.dpotrs(self._upper, right.T)[0].T

    def whitened(self, gradient: Floats) -> Floats:
        return lapack.dtrtrs(self._upper, gradient.T, trans=1)[0].T

    def unwhitened(self, step: Floats) -> Floats:
        return lapack.dtrtrs(self._upper, step.T)[0].T

    @cached_property
    def _root_of_inverse(self) -> Floats:
        return lapack.dtrtri(self._upper)[0]

    @cached_property
    def _variances(self) -> Floats:
        return np.einsum("ij,ij->i", self._root_of_inverse, self._root_of_inverse)

    @cached_property
    def freedom(self) -> Floats:
        """Each input's effective degrees of freedom."""
        return 1 - self.penalties * self._variances

    def losses_without(self, slopes: Floats, starts: Indices) -> Floats:
        """For each term, how far the penalised squares would rise in a refit without it."""
        losses = (np.square(slopes).sum(axis=0) / self._variances)[starts[:-1]]
        for term in np.flatnonzero(np.diff(starts) > 1):
            own = slice(starts[term], starts[term + 1])
            root = self._root_of_inverse[own, own.start :]
            losses[term] = np.vdot(
                slopes[:, own].T, np.linalg.solve(root @ root.T, slopes[:, own].T)
            )
        return losses


def descend(
    design: Design,
    loss: FoldLoss,
    weights: Floats,
    equations: Sequence[Equations],
    start: Floats,
    steps: int,
) -> Floats:
    """Minimise each fold's loss from some [fold, output, input] slopes, and return the new slopes.

    `equations` approximate the curvature. The first step is Newton's by those, and L-BFGS mends it.

    Args:
        weights: [fold, row], with 0 for the rows that a fold is not fitted on.
    """
    penalties = np.array([each.penalties for each in equations])[:, None]

    def measured(slopes: Floats) -> tuple[float, Floats]:
        losses, by_row = loss(design.times(slopes))
        pulls = penalties * slopes
        gradients = design.transposed_times(by_row * weights[:, None]) + pulls
        whitened = [each.whitened(own) for each, own in zip(equations, gradients, strict=True)]
        return float(np.vdot(losses, weights) + np.vdot(pulls, slopes) / 2), np.ravel(whitened)

    first = measured(start)
    # L-BFGS begins with a step of length 1, which in this unit is Newton's.
    unit = float(np.linalg.norm(first[1])) or 1.0

    def slopes_at(point: Floats) -> Floats:
        moves = zip(equations, unit * point.reshape(start.shape), strict=True)
        return start + [each.unwhitened(move) for each, move in moves]

    def objective(point: Floats) -> tuple[float, Floats]:
        value, gradient = measured(slopes_at(point)) if point.any() else first
        return (value - first[0]) / unit**2, gradient / unit

    options = {"maxiter": steps, "gtol": _FLAT / unit, "ftol": 0}
    found = minimize(objective, np.zeros(start.size), jac=True, method="L-BFGS-B", options=options)
    return slopes_at(found.x)


# In these loops an entry's inputs begin at its offset, and a dense entry has just one input.


@compiled
def _summaries(
    places: Any, values: Floats, offsets: Indices, dense: Any, ends: Indices, width: int
) -> tuple[Floats, Floats, Floats]:
    """Each input's [2, part, input] sum and squares, and each dense entry's [part, entry] range."""
    sums = np.zeros((2, len(ends) - 1, width))
    lows, highs = np.zeros((len(ends) - 1, len(values))), np.zeros((len(ends) - 1, len(values)))
    for entry in range(len(values)):
        for part in range(len(ends) - 1):
            own, at = values[entry, ends[part] : ends[part + 1]], offsets[entry]
            if dense[entry]:
                total, squares, low, high = 0.0, 0.0, own[0], own[0]
                for row in range(len(own)):
                    total += own[row]
                    squares += own[row] * own[row]
                    low, high = min(low, own[row]), max(high, own[row])
                sums[0, part, at], sums[1, part, at] = total, squares
                lows[part, entry], highs[part, entry] = low, high
            else:
                where = places[entry, ends[part] : ends[part + 1]]
                totals, all_squares = sums[0, part, at:], sums[1, part, at:]
                for row in range(len(own)):
                    totals[where[row]] += own[row]
                    all_squares[where[row]] += own[row] * own[row]
    return sums, lows, highs


@compiled
def _add_products(
    places: Any,
    values: Floats,
    offsets: Indices,
    dense: Any,
    weights: Floats,
    ends: Indices,
    first: int,
    products: Floats,
) -> None:
    """Multiply each entry from `first` on by itself and by every earlier one."""
    for part in range(len(ends) - 1):
        rows = slice(ends[part], ends[part + 1])
        for left in range(first, len(values)):
            weighted, down = values[left, rows] * weights[rows], places[left, rows]
            for right in range(left + 1):
                other, across = values[right, rows], places[right, rows]
                block = products[part, offsets[left] - offsets[first] :, offsets[right] :]
                if dense[left] and dense[right]:
                    total = 0.0
                    for row in range(len(other)):
                        total += weighted[row] * other[row]
                    block[0, 0] = total
                else:
                    for row in range(len(other)):
                        block[down[row], across[row]] += weighted[row] * other[row]


@compiled
def _times(
    places: Any,
    values: Floats,
    offsets: Indices,
    dense: Any,
    lows: Floats,
    highs: Floats,
    slopes: Floats,
) -> Floats:
    links = np.zeros((slopes.shape[0], slopes.shape[1], values.shape[1]))
    for entry in range(len(values)):
        own, where = values[entry], places[entry]
        for fold in range(slopes.shape[0]):
            low, high = lows[fold, entry], highs[fold, entry]
            for output in range(slopes.shape[1]):
                link, by_place = links[fold, output], slopes[fold, output, offsets[entry] :]
                if dense[entry]:
                    slope = by_place[0]
                    for row in range(len(own)):
                        value = own[row] if own[row] > low else low
                        link[row] += slope * (value if value < high else high)
                else:
                    for row in range(len(own)):
                        link[row] += by_place[where[row]] * own[row]
    return links


@compiled
def _transposed_times(
    places: Any, values: Floats, offsets: Indices, dense: Any, by_row: Floats, width: int
) -> Floats:
    products = np.zeros((by_row.shape[0], by_row.shape[1], width))
    for entry in range(len(values)):
        own, where = values[entry], places[entry]
        for fold in range(by_row.shape[0]):
            for output in range(by_row.shape[1]):
                other, by_place = by_row[fold, output], products[fold, output, offsets[entry] :]
                if dense[entry]:
                    total = 0.0
                    for row in range(len(own)):
                        total += own[row] * other[row]
                    by_place[0] = total
                else:
                    for row in range(len(own)):
                        by_place[where[row]] += own[row] * other[row]
    return products
