"""Turn one input into the columns of a curve or a table, which a plain ridge then smooths."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from featwright.formulas.lookup import FEWEST_ROWS
from featwright.formulas.operators.effects import MOST_LEVELS, MOST_POINTS
from featwright.kinds import Floats, Indices, Values

# The parts of a basis. Each has a penalty of its own.
TREND, BENDS, LEVELS, BLANK = PARTS = range(4)
# The last two nodes of every basis: a level that is not listed, and a blank.
OTHER_NODE, BLANK_NODE = -2, -1

_COARSE = (0.0, 0.04, 0.17, 0.39, 0.61, 0.83, 0.96, 1.0)
_FINE = (0.0, 0.004, 0.015, 0.04, *np.linspace(0.09, 0.91, 13), 0.96, 0.985, 0.996, 1.0)
# A curve is expected to change course over this share of its range, with this share of roughness.
_REACH, _ROUGHNESS = 0.6, 0.02
_BENDS_BESIDE_TREND = 0.7
# A fine curve is flat over this many rows at each end, so that no one row sets its height there.
_END_ROWS = 2


@dataclass(frozen=True, eq=False)
class Basis:
    """A curve through knots, flat beyond them, or a table of levels.

    Attributes:
        nodes: The knots in order, or the levels.
        loadings: [node, column], with two more nodes at the end. The effect at each node is this
            times the coefficients, so a curve with small coefficients is smooth.
        parts: The part that each column belongs to.
        rows: How many rows lie at each node, or near it.
    """

    nodes: Values
    is_table: bool
    loadings: Floats
    parts: Indices
    rows: Floats

    @property
    def width(self) -> int:
        return len(self.parts)

    def __call__(self, values: Values) -> Floats:
        """The columns of these values, as [row, column]."""
        node, share = locate(values, self.nodes, is_table=self.is_table)
        columns = self.loadings.take(node, axis=0)
        if not self.is_table:
            columns += share[:, None] * self._slopes.take(node, axis=0)
        return columns

    @cached_property
    def _slopes(self) -> Floats:
        return np.diff(self.loadings, axis=0, append=0.0)


def locate(values: Values, nodes: Values, *, is_table: bool) -> tuple[Indices, Floats]:
    """The node at or before each value, and how far the value is towards the next."""
    count, is_blank = len(nodes), pd.isna(values)
    if is_table or not count:
        node = pd.Index(nodes).get_indexer(pd.Index(values, dtype=values.dtype))
        return np.where(is_blank, count + 1, np.where(node < 0, count, node)), 0.0 * node
    place = np.where(is_blank, count + 1, np.interp(values, nodes, np.arange(count)))
    node = place.astype(np.intp)
    return node, place - node


def basis_of(values: Values, *, is_table: bool, fine: bool = False) -> Basis:
    """A `fine` curve has more knots than a term may keep, and each is a round number."""
    nodes = _levels(values) if is_table else _knots(values, fine)
    count = len(nodes)
    node, share = locate(values, nodes, is_table=is_table)
    rows = np.bincount(np.r_[node, node + 1], np.r_[1 - share, share], count + 3)[:-1].astype(float)
    own = np.eye(count + 2)
    if is_table:
        is_told_apart = (rows >= FEWEST_ROWS) & (rows < len(values))
        if not is_told_apart[BLANK_NODE]:
            own[BLANK_NODE] = own[OTHER_NODE]
        parts = {LEVELS: own[:, is_told_apart]}
    else:
        parts = {p: np.pad(c, [(0, 2), (0, 0)]) for p, c in _shapes(nodes, rows[:count]).items()}
        has_blanks = FEWEST_ROWS <= rows[BLANK_NODE] < len(values)
        parts[BLANK] = own[:, [BLANK_NODE] if has_blanks else []]
    labels = np.repeat(list(parts), [each.shape[1] for each in parts.values()])
    return Basis(nodes, is_table, np.hstack(list(parts.values())), labels, rows)


def _levels(values: Values) -> Values:
    counts = pd.Series(values, dtype=values.dtype).value_counts().sort_index()
    common = counts[counts >= FEWEST_ROWS].nlargest(MOST_LEVELS)
    return np.sort(common.index.to_numpy(values.dtype))


def _knots(values: Floats, fine: bool) -> Floats:
    present = np.sort(values[~np.isnan(values)])
    if fine and len(present) > 10 * _END_ROWS:
        present = present.clip(present[_END_ROWS], present[-1 - _END_ROWS])
    distinct, counts = np.unique(present, return_counts=True)
    shares = _FINE if fine else _COARSE
    if len(distinct) <= len(shares):
        places = np.arange(len(distinct))
    else:
        # A value that most rows share, as 0 often is, must leave knots for the rest.
        ranks = np.cumsum(counts.clip(max=np.sort(counts)[:-1].sum() / (MOST_POINTS - 1)))
        places = np.unique(np.searchsorted(ranks, np.multiply(shares, ranks[-1])))
    knots = distinct[places]
    if not fine:
        return knots
    if len(knots) < 2:
        return knots[counts[places] >= FEWEST_ROWS]
    gaps = np.diff(knots)
    room = np.minimum(np.r_[gaps[0], gaps], np.r_[gaps, gaps[-1]])
    # Knots crowd at the end of a long tail, where they would be rounded to the values themselves.
    least = np.minimum(np.abs(knots) / 5, np.ptp(np.quantile(present, [0.05, 0.95])) / 20)
    room = np.where(counts[places] < FEWEST_ROWS, np.maximum(room, least), room)
    return np.unique(list(map(_round, knots.tolist(), room.tolist(), counts[places].tolist())))


def _round(knot: float, room: float, rows: int) -> float:
    """Round a knot, and more coarsely if few rows hold it, since it could identify somebody."""
    digits = -math.floor(math.log10(room / (20 if rows >= FEWEST_ROWS else 1.5)))
    return round(knot, digits) + 0.0  # never -0


def _shapes(knots: Floats, rows: Floats) -> dict[int, Floats]:
    """The trend and the bends that a curve is expected to have, each centred on the rows."""
    if len(knots) < 2:
        return {}
    shares = rows / rows.sum()
    trend = (knots - shares @ knots) / np.ptp(knots)
    trend /= np.sqrt(shares @ trend**2) or 1.0
    if len(knots) == 2:
        return {TREND: trend[:, None]}
    # Knots are near each other if few rows lie between them, and if their values are close.
    ranks = np.cumsum(shares) - shares / 2
    place = 0.4 * ranks + 0.4 * np.linspace(0, 1, len(knots)) + 0.08 * np.arcsinh(trend / 2)
    apart = np.abs(np.subtract.outer(place, place)) * math.sqrt(3) / _REACH
    covariance = (1 + apart + _ROUGHNESS) * np.exp(-apart)
    centring = np.eye(len(knots)) - shares
    sizes, shapes = np.linalg.eigh(centring @ covariance @ centring.T)
    bends = shapes[:, 1:] * np.sqrt(sizes[1:].clip(0))
    bends *= _BENDS_BESIDE_TREND / (np.sqrt(shares @ np.square(bends).sum(axis=1)) or 1.0)
    return {TREND: trend[:, None], BENDS: bends}
