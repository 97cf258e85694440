"""Estimate what a linear model would gain from each action, without making any feature.

A gain is a score test: the squares of the model's residual that a straight line in the feature
explains, in units of the residual's variance. A useless feature scores about 1.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from featwright.formulas import Operator
from featwright.formulas.lookup import FEWEST_ROWS
from featwright.kinds import Floats, Indices, Singles
from featwright.papers.fetch.actions import BINS, Move, arity
from featwright.plan.encoding import MAX_ONE_HOT
from featwright.search.compiling import compiled
from featwright.search.screening.sketch import apply_to_arrays

# A penalised model makes nothing of a feature that has less than this share of its own.
_LEAST_OWN_SHARE = 1e-4
_LEVELS = 33


def line_gains(
    values: Singles,
    ranks: Singles,
    keys: Mapping[int, Indices],
    residual: Singles,
    moves: Sequence[Move],
    valid: Any,
) -> Singles:
    """[2, member, move, partner]: each gain, and the same with less trust in a few wild rows.

    Of the operators on two members, only a product, a ratio and a cross have a gain here.

    Args:
        values: [member, row], with zeros for a category.
        ranks: [member, row], from 0 to 1.
        keys: The codes of each member that may be crossed, by its place.
        residual: [component, row].
        valid: [member, move, partner].
    """
    gains, own = np.zeros((2, *valid.shape), np.float32), np.arange(len(values))
    with np.errstate(all="ignore"):
        line = _Line(values, residual)
        for place, move in enumerate(moves):
            if not (isinstance(move, Operator) and valid[:, place].any()):
                continue
            if move.name == "multiply":
                gains[:, :, place] = line.of_products(line.members, line.members)
            elif move.name == "divide":
                above, below = (_standard(each, False) for each in (values, 1 / values))
                gains[:, :, place] = line.of_products(above, below)
            elif move.name == "cross":
                gains[:, :, place] = cross_gains(keys, valid[:, place], line.residual)
            elif arity(move) == 1:
                able = own[valid[own, place, own]]
                bands = np.floor(BINS * ranks[able]) if move.name == "bin" else None
                made = apply_to_arrays(move, values[able]) if bands is None else bands
                if made is not None:
                    gains[:, able, place, able] = line.of_features(made.astype(np.float32))
    return np.where(valid & np.isfinite(gains), gains.clip(0, values.shape[1]), 0)


class _Line:
    """The members, centred and of length 1, and the part of a residual that they do not explain."""

    def __init__(self, values: Singles, residual: Singles) -> None:
        self.members = _standard(values, True)
        self._correlation = self.members @ self.members.T
        ridge = 1e-6 * np.eye(len(values))
        self._whitening = np.linalg.inv(np.linalg.cholesky(self._correlation + ridge))
        weights = self._whitening.T @ (self._whitening @ (self.members @ residual.T))
        left = (residual - weights.T @ self.members).astype(np.float32)
        self.residual = _standard(left, True) * np.sqrt(values.shape[1])
        self._squares = np.square(self.residual).mean(axis=0)

    def of_features(self, made: Singles) -> Floats:
        """[2, feature]: the gain beside all the members."""
        features = _standard(made, True)
        shared = np.square(self._whitening @ (self.members @ features.T)).sum(axis=0)
        explained = np.square(self.residual @ features.T).mean(axis=0)
        gains = explained / (1 - shared).clip(_LEAST_OWN_SHARE)
        return _with_robust(gains, np.square(features) @ self._squares)

    def of_products(self, left: Floats, right: Floats) -> Floats:
        """[2, left, right]: the gain of each product beside its two members, which is cheaper."""
        members, rho, rows = self.members, self._correlation, left.shape[1]
        left_squares, right_squares = np.square(left), np.square(right)
        squares = left_squares @ right_squares.T
        spread = squares - np.square(left @ right.T) / rows
        first, second = (left * members) @ right.T, left @ (right * members).T
        shared = np.square(first) + np.square(second - rho * first) / (1.000001 - rho * rho)
        explained = np.mean([np.square((left * each) @ right.T) for each in self.residual], axis=0)
        gains = explained / np.maximum(spread - shared, _LEAST_OWN_SHARE * spread)
        return _with_robust(gains, (left_squares * self._squares) @ right_squares.T / squares)


def _with_robust(gains: Floats, noise: Floats) -> Floats:
    """`noise` is the residual's variance in the rows where a feature is large."""
    return np.array([gains, gains / noise.clip(0.25)])


def cross_gains(keys: Mapping[int, Indices], valid: Any, residual: Floats | Singles) -> Floats:
    """[left, right]: what a mean in each common cell of a valid cross explains, beyond chance."""
    codes = np.zeros((len(valid), residual.shape[1]), np.uint8)
    for place, own in keys.items():
        commonest_first = np.argsort(np.argsort(-np.bincount(own), kind="stable"))
        codes[place] = commonest_first.clip(max=_LEVELS - 1)[own]
    gains = np.zeros(valid.shape)
    _add_cell_gains(codes, valid | valid.T, np.array(residual, np.float64), gains)
    return gains + gains.T


@compiled
def _add_cell_gains(codes: Any, valid: Any, residual: Floats, gains: Floats) -> None:
    for left in range(len(codes)):
        for right in range(left):
            if valid[left, right]:
                cells = codes[left].astype(np.uint32) * np.uint32(_LEVELS) + codes[right]
                counts, sums = np.zeros(_LEVELS**2), np.zeros((len(residual), _LEVELS**2))
                for row in range(len(cells)):
                    counts[cells[row]] += 1
                    for component in range(len(residual)):
                        sums[component, cells[row]] += residual[component, row]
                common = np.flatnonzero(counts >= FEWEST_ROWS)
                for cell in common[np.argsort(-counts[common])[:MAX_ONE_HOT]]:
                    # Twice what chance gives is taken off, since a model pays for every level.
                    gains[left, right] += np.square(sums[:, cell]).mean() / counts[cell] - 2


@compiled
def _standard(values: Singles, centre: bool) -> Floats:
    """Each row at length 1, with a middling value in place of any that is not finite."""
    result = np.zeros(values.shape)
    for place in range(len(values)):
        given, own = values[place], result[place]
        some = given[:: len(given) // 32 + 1]
        some = np.sort(some[np.isfinite(some)])
        middle, total, squares = some[len(some) // 2] if len(some) else np.float32(0), 0.0, 0.0
        for row in range(len(own)):
            own[row] = given[row] if abs(given[row]) < np.inf else middle
            total += own[row]
        mean = total / len(own) if centre else 0.0
        for row in range(len(own)):
            own[row] -= mean
            squares += own[row] * own[row]
        own *= 1 / np.sqrt(squares) if squares > 1e-20 * mean * mean else 0.0
    return result
