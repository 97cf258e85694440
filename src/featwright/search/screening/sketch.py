"""Summarise columns and their pairs, and estimate candidates' gains from the summaries alone.

Where there are more candidates than the budget allows, a `Ranker` chooses those to screen. FETCH's
policy reads the same summaries, whose size does not depend on the number of rows.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from featwright.formulas import Operator, Slot
from featwright.kinds import Kind, Singles
from featwright.search.screening.operands import OperandPool

VIEWS = 3
COLUMN_WIDTH = 15 + 5 * VIEWS
PAIR_WIDTH = 6 + 5 * VIEWS

_MAX_ROWS, _MAX_PAIR_CELLS, _MAX_PAIR_COMPONENTS = 4096, 60_000_000, 50_000
_MARKS = 64
_SHOWN_MARKS = [0, 6, 16, 32, 47, 57, 63]
_TINY = np.float32(1e-30)
_OWN_SIGNAL_WEIGHT = 0.2


class Sketch:
    """Summaries of [column, row] values against [view, component, row] residuals.

    Whatever relates values to a residual is a z-score, so chance looks alike on every table.
    """

    def __init__(self, values: Singles, residuals: Singles) -> None:
        self.count, self.rows = values.shape
        self.residuals = _standardised(residuals) / np.float32(np.sqrt(self.rows))
        self._ordered, blank = np.sort(values), np.isnan(values)
        self._present = self.rows - np.count_nonzero(blank, axis=1)
        self._marks = self._quantiles((np.arange(_MARKS) + 0.5) / _MARKS)
        # Outliers are pulled in, unless they are all that varies.
        ends = self._marks[:, [0, -1]]
        ends = np.where(ends[:, :1] < ends[:, 1:], ends, self._quantiles(np.array([0.0, 1.0])))
        self._lowest, unit = ends[:, :1], np.abs(ends).max(axis=1, keepdims=True) + _TINY
        median = self._marks[:, _MARKS // 2, None]
        self._scaled = np.where(blank, median, values).clip(ends[:, :1], ends[:, 1:]) / unit
        self._median = median / unit
        self.mean = self._scaled.mean(axis=1) * unit[:, 0]
        self.spread = self._scaled.std(axis=1) * unit[:, 0] + _TINY
        self.plain = _standardised(self._scaled)

    @classmethod
    def of_a_sample(cls, values: Singles, residuals: Singles) -> "Sketch":
        """Sketch a sample of the rows and components, which is smaller the more pairs there are."""
        count, rows = values.shape
        most = int(np.clip(_MAX_PAIR_CELLS // count**2, 256, _MAX_ROWS))
        residuals = residuals[:, : max(_MAX_PAIR_COMPONENTS // count**2, 1)]
        if rows > most:
            seen = np.arange(most) * rows // most
            values, residuals = values.take(seen, axis=1), residuals.take(seen, axis=2)
        return cls(values, residuals)

    def _quantiles(self, shares: NDArray[np.float64]) -> Singles:
        places = np.outer(np.maximum(self._present - 1, 0), shares).round().astype(np.intp)
        return np.nan_to_num(np.take_along_axis(self._ordered, places, axis=1))

    @cached_property
    def halves(self) -> Singles:
        """[2, column]: a typical low value and a typical high one."""
        return (self._marks / (_MARKS // 2)).reshape(self.count, 2, -1).sum(axis=2).T

    @cached_property
    def level(self) -> Singles:
        """Values squashed about their median: like ranks, and far cheaper."""
        offset = self._scaled - self._median
        distance = np.abs(offset)
        return _standardised(offset / (distance + 2 * distance.mean(axis=1, keepdims=True) + _TINY))

    @cached_property
    def bend(self) -> Singles:
        """The square of `level`, less what a straight line in it explains."""
        square = self.level * self.level
        skew = np.vecdot(square, self.level)[:, None] / self.rows
        return _standardised(square - skew * self.level, least_spread=0.05)

    @cached_property
    def logged(self) -> Singles:
        """Logarithms, in which a ratio is a difference. `level` where a value is not above 0."""
        logs = _standardised(np.log(np.maximum(self._scaled, _TINY)))
        return np.where(self._lowest > 0, logs, self.level)

    @cached_property
    def correlation(self) -> Singles:
        return self.plain @ self.plain.T / self.rows

    @cached_property
    def overlap(self) -> Singles:
        """The mean square of each pair's product, which is large where both are rare together."""
        square = self.level * self.level
        return square @ square.T / self.rows

    @cached_property
    def interaction(self) -> Singles:
        """[view, component, left, right]: how the residual follows the product of two columns."""
        return self._crossed(self.level) / np.sqrt(self.overlap + 0.05)

    def along(self, basis: Singles) -> Singles:
        """[view, component, column]: how the residual follows each column."""
        return self.residuals @ basis.T

    def _crossed(self, basis: Singles) -> Singles:
        return np.array(
            [[(basis * each) @ self.level.T for each in view] for view in self.residuals]
        )

    def columns(self, signal: Singles) -> Singles:
        """Describe each column as [column, COLUMN_WIDTH], given its `own_signal`."""
        others = 1 - np.eye(self.count, dtype=np.float32)
        strength = np.log1p(signal.T)
        partnered = (np.square(self.interaction).sum(axis=1) * others).max(axis=2)
        levels = 1 + np.count_nonzero(self._ordered[:, 1:] > self._ordered[:, :-1], axis=1)
        parts: list[Any] = [
            *np.arcsinh((self._marks[:, _SHOWN_MARKS].T - self.mean) / self.spread),
            1 - self._present / self.rows,
            (self._marks == 0).mean(axis=1),
            (self._marks < 0).mean(axis=1),
            np.log(levels) / np.log(self.rows + 1),
            np.arcsinh((self.mean / self.spread).clip(-100, 100)) / 2,
            (np.abs(self.correlation) * others).max(axis=1),
            np.full(self.count, np.log(self.rows / 800)),
            np.full(self.count, np.log(self.count / 20)),
            *strength / 2,
            *(strength - strength.max(axis=1, keepdims=True)) / 2,
            *_signed_size(self.along(self.level)),
            *_signed_size(self.along(self.bend)),
            *np.log1p(partnered / (2 * np.log(self.count + 1))),
        ]
        return np.array(parts, dtype=np.float32).T

    def pairs(self) -> Singles:
        """Describe each pair of columns as [PAIR_WIDTH, left, right]."""
        in_logs = self.logged @ self.logged.T / self.rows
        scales = np.subtract.outer(np.log(self.spread), np.log(self.spread)).clip(-6, 6) / 2
        gap = np.subtract.outer(self.mean, self.mean) / np.add.outer(self.spread, self.spread)
        bent = np.log1p(np.square(self._crossed(self.bend)).sum(axis=1)) / 2
        parts = [
            *(np.arctanh(0.999 * each.clip(-1, 1)) for each in (self.correlation, in_logs)),
            np.log(self.overlap + 0.05),
            scales,
            np.abs(scales),
            np.arcsinh(gap.clip(-20, 20)),
            *_signed_size(self.interaction),
            *bent,
            *bent.transpose(0, 2, 1),
            *_signed_size(_together(self.along(self.plain), self.correlation)),
            *_signed_size(_together(self.along(self.logged), in_logs)),
        ]
        return np.array(parts, dtype=np.float32)


def _standardised(values: Singles, least_spread: float = 1e-7) -> Singles:
    centred = values - values.mean(axis=-1, keepdims=True)
    spread = np.sqrt(np.vecdot(centred, centred) / values.shape[-1])
    centred /= np.maximum(spread, least_spread)[..., None]
    return centred


def _signed_size(scores: Singles) -> Singles:
    """Z-scores summed over components on a log scale, with the sign of the first."""
    return np.copysign(np.log1p(np.square(scores).sum(axis=1)) / 2, scores[:, 0])


def _together(along: Singles, correlation: Singles) -> Singles:
    """What the weaker of two columns adds to a straight line; negative if their slopes differ."""
    left, right = along[..., :, None], along[..., None, :]
    first, second = left - correlation * right, right - correlation * left
    added = np.minimum(np.abs(first), np.abs(second)) / np.sqrt(1.001 - correlation**2)
    return np.copysign(added, first * second)


def estimates(sketch: Sketch, operators: Sequence[Operator]) -> Singles:
    """Estimate each candidate's gain without computing it: [VIEWS + 1, operator, left, right].

    An operator is tried on low and high values of both columns. Those four results give its slope
    in each and its twist, and the sketch knows how the residuals follow each of the three. The last
    layer is how far the candidate differs from the column that it follows more.
    """
    guesses = np.zeros((VIEWS + 1, len(operators), sketch.count, sketch.count), np.float32)
    lines, bends = sketch.along(sketch.plain), sketch.along(sketch.bend)
    alone = (lines**2 + bends**2).sum(axis=1)
    parents = np.maximum(alone[:, :, None], alone[:, None, :])
    straight, curved = _terms(lines, sketch.interaction), _terms(bends, sketch.interaction)
    for place, operator in enumerate(operators):
        halves = sketch.halves / (sketch.spread if is_balanced(operators, place) else 1)
        corners = apply_to_arrays(operator, halves[:, None, :, None], halves[None, :, None, :])
        if corners is not None:
            a, b, twist = shape = _shape(corners)
            squared = np.array([a * a, b * b, 2**0.5 * a * b])
            spread = np.sqrt(np.maximum(1 + 2**0.5 * squared[2] * sketch.correlation, 1e-3))
            gains = _explained(shape / spread, straight)
            gains += _explained(squared, curved)
            gains -= parents
            np.log1p(np.maximum(gains, 0, out=gains), out=guesses[:VIEWS, place])
            guesses[VIEWS, place] = 2 * (np.minimum(squared[0], squared[1]) + twist * twist)
    guesses[:VIEWS] /= 2
    return guesses


def is_balanced(moves: Sequence[object], place: int) -> bool:
    """Whether an operator is listed for a second time, which scales its inputs to one spread."""
    return moves[place] in moves[:place]


def apply_to_arrays(operator: Operator, *inputs: Any) -> Singles | None:
    """Apply an operator to arrays that broadcast. None unless it maps numbers to numbers."""
    if operator.fit or operator.output is Kind.CATEGORY or set(operator.inputs) != {Slot.NUMBER}:
        return None
    arrays = np.broadcast_arrays(*inputs[: len(operator.inputs)])
    try:
        with np.errstate(all="ignore"):
            result = operator.function(*(array.ravel() for array in arrays))
            return np.asarray(result, dtype=np.float32).reshape(arrays[0].shape)
    except Exception:  # a user's function may refuse made-up values
        return None


def _terms(own: Singles, interaction: Singles) -> Singles:
    """[term, view, component, left, right]: how the residuals follow left, right and both."""
    return np.array(np.broadcast_arrays(own[..., :, None], own[..., None, :], interaction))


def _explained(weights: Singles, terms: Singles) -> Singles:
    scores = np.einsum("tlr,tvclr->vclr", weights, terms)
    return np.einsum("vclr,vclr->vlr", scores, scores)


def _shape(corners: Singles) -> Singles:
    """The two slopes and the twist, scaled to length 1; zeros where a corner is undefined."""
    contrasts = np.array([[-1, -1, 1, 1], [-1, 1, -1, 1], [1, -1, -1, 1]], np.float32)
    shape = (contrasts @ corners.reshape(4, -1)).reshape(3, *corners.shape[2:])
    shape /= np.sqrt(np.einsum("tlr,tlr->lr", shape, shape))
    shape[~np.isfinite(shape)] = 0
    return shape


# From the operands, the [view, component, row] residuals and some binary operators, to a priority
# for each [operator, left operand, right operand]. Higher is screened sooner.
Ranker: TypeAlias = Callable[[OperandPool, Singles, Sequence[Operator]], Singles]


def by_estimated_gain(
    pool: OperandPool, residuals: Singles, operators: Sequence[Operator]
) -> Singles:
    """Rank pairs by their estimated gain, with a little weight on their operands alone."""
    with np.errstate(all="ignore"):
        guesses = estimates(Sketch.of_a_sample(pool.values, residuals), operators)
    strength = _OWN_SIGNAL_WEIGHT * np.log1p(pool.signal.max(axis=1), dtype=np.float32)
    return guesses[:VIEWS].max(axis=0) + np.add.outer(strength, strength)


def by_own_signal(pool: OperandPool, _: Singles, operators: Sequence[Operator]) -> Singles:
    """Rank pairs by what their two operands explain alone."""
    strength = np.log(pool.signal.sum(axis=1) + 3).astype(np.float32)
    return np.broadcast_to(np.add.outer(strength, strength), (len(operators), len(pool), len(pool)))
