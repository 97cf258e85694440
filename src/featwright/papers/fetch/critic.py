"""Estimate what each of a step's many actions added to its score. The paper has no critic.

A step acts on every member and gets one score, so its reward says little about any one action.
But the tables of a search overlap, and a regression over all of them tells their members apart.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import lsqr

from featwright.formulas import Call, Constant, Formula, Operator
from featwright.kinds import Singles
from featwright.papers.fetch.actions import Move, Selector, arity
from featwright.search.scorer import FeatureSet

# The size of a term sets how much evidence it needs: the smaller, the more.
_COLUMN, _FEATURE, _SHARED, _INTERCEPT = 1.0, 0.5, 0.2, 30.0
_DAMPING, _ITERATIONS = 3.0, 40
REMEMBERED = 1000
_ANY_TABLE, _ANY_FEATURE = "table", "feature"


def _operands(feature: Call) -> list[Formula]:
    return [arg for arg in feature.args if not isinstance(arg, Constant)]


def _terms(member: Formula) -> dict[Hashable, float]:
    """A member's terms in the regression. Features of one operator or operand share a term."""
    if not isinstance(member, Call):
        return {member: _COLUMN}
    shared = [_ANY_FEATURE, member.operator, *(("operand", each) for each in _operands(member))]
    return {member: _FEATURE} | dict.fromkeys(shared, _SHARED)


class Critic:
    """A ridge regression of each table's gain on its members, in standard deviations of gain."""

    def __init__(self, columns: Sequence[str]) -> None:
        self._columns = columns
        self._slopes: dict[Hashable, float] = {}
        self._made_from: dict[Formula, list[tuple[Operator, Formula, float]]] = {}
        self._start_from([])

    def _start_from(self, tables: list[tuple[FeatureSet, float]]) -> None:
        self._tables = tables
        self._places: dict[Hashable, int] = {}
        self._cells: tuple[list[float], list[int], list[int]] = [], [], []
        self._scores: list[float] = []

    def note(self, feature_set: FeatureSet, gain: float) -> None:
        """Remember a table's score. The oldest are forgotten, so that memory does not grow."""
        self._tables.append((feature_set, gain))
        if len(self._tables) > 2 * REMEMBERED:
            self._start_from(self._tables[-REMEMBERED:])

    def learn(self) -> None:
        """Fit the regression again."""
        for feature_set, gain in self._tables[len(self._scores) :]:
            self._add(map(_terms, feature_set.members(self._columns)), gain)
        scores, (sizes, rows, places) = np.array(self._scores), self._cells
        scored = np.isfinite(scores)
        if not scored.any() or not np.ptp(scores[scored]):
            return
        scores = np.where(scored, scores, scores[scored].min())
        design = csr_array((sizes, (rows, places)), shape=(len(scores), len(self._places)))
        standard = (scores - scores.mean()) / scores.std()
        slopes = lsqr(design, standard, damp=_DAMPING, iter_lim=_ITERATIONS)[0]
        self._slopes = dict(zip(self._places, slopes.tolist(), strict=True))
        self._made_from = {}
        for term, slope in self._slopes.items():
            if isinstance(term, Call) and (operands := _operands(term)):
                ends = operands[0], operands[-1]
                for left, right in {ends, ends[::-1]} if term.operator.commutative else [ends]:
                    made = term.operator, right, _FEATURE * slope
                    self._made_from.setdefault(left, []).append(made)

    def _add(self, members: Iterable[Mapping[Hashable, float]], score: float) -> None:
        sizes, rows, places = self._cells
        intercept: Mapping[Hashable, float] = {_ANY_TABLE: _INTERCEPT}
        for terms in (intercept, *members):
            sizes += terms.values()
            rows += [len(self._scores)] * len(terms)
            places += [self._places.setdefault(term, len(self._places)) for term in terms]
        self._scores.append(score)

    def worth(self, member: Formula) -> float:
        """What a table gains by having this member."""
        return sum(size * self._slopes.get(term, 0.0) for term, size in _terms(member).items())

    def expected(self, members: Sequence[Formula], moves: Sequence[Move]) -> Singles:
        """[member, move, partner]: the worth of what each action would make, or lose."""
        slope, count = self._slopes.get, len(members)
        as_operand = _SHARED * np.array([slope(("operand", each), 0.0) for each in members])
        expected = np.zeros((count, len(moves), count), np.float32)
        for place, move in enumerate(moves):
            if move is Selector.DELETE:
                expected[:, place] = -np.array([[self.worth(each)] for each in members])
            elif isinstance(move, Operator):
                usual = _SHARED * (slope(_ANY_FEATURE, 0.0) + slope(move, 0.0))
                expected[:, place] = usual + as_operand[:, None] + (arity(move) > 1) * as_operand
        places: dict[Hashable, int] = {each: place for place, each in enumerate(members)}
        places |= {move: place for place, move in enumerate(moves)}
        for row, member in enumerate(members):
            for operator, partner, own in self._made_from.get(member, ()):
                if partner in places and operator in places:
                    expected[row, places[operator], places[partner]] += own
        return expected
