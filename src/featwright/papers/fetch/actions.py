"""FETCH's actions: which there are, which are valid for each column, and what they make."""

from collections.abc import Collection, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from featwright.formulas import OPERATORS, Column, Formula, Operator, Slot, call, canonical, size
from featwright.formulas.canonical import rounded_edges
from featwright.kinds import Floats, Kind
from featwright.papers.fetch.traits import Move, Selector, arity
from featwright.search.problem import Space
from featwright.search.screening.cache import FormulaCache
from featwright.search.screening.sketch import apply_to_arrays

# Appendix A.1.
PAPER_OPERATORS = (
    *("add", "subtract", "multiply", "divide", "cross"),
    *("abs", "square", "inverse", "log", "sqrt", "cube", "bin"),
)

_BANDS = 5
_REMEMBERED = 2000
_MAX_KEY_LEVELS = 30
_MAX_NEW_BLANKS = 0.1


def moves_of(space: Space) -> tuple[Move, ...]:
    """The paper's operators and the user's own; or, where some are banned, all that are left."""
    narrowed = not OPERATORS.keys() <= space.operators.keys()
    operators = [
        operator
        for name, operator in space.operators.items()
        if (narrowed or name in PAPER_OPERATORS or name not in OPERATORS)
        and (name == "bin" or arity(operator) == len(operator.inputs) in (1, 2))
        and operator.family != "fact"  # only the graph can say what those look up
    ]
    return (*sorted(operators, key=arity, reverse=True), *Selector)


class _Member(NamedTuple):
    """`changed_by` has the functions of one number that would make something of it."""

    kind: Kind
    size: int
    varies: bool
    is_key: bool
    changed_by: frozenset[Operator]


class Members:
    """What its values allow each member to do. Thousands of states share the same columns."""

    def __init__(self, bench: FormulaCache, moves: Sequence[Move]) -> None:
        self.bench = bench
        self._unary = [move for move in moves if isinstance(move, Operator) and arity(move) == 1]
        self.of = lru_cache(_REMEMBERED)(self._described)

    def _described(self, member: Formula) -> _Member:
        kind, values = self.bench.kind(member), self.bench.values(member)
        if kind is Kind.CATEGORY:
            values = self.bench.codes(member).astype(np.float64)
        distinct = np.unique(values)
        # Any other number must be binned first.
        is_whole = len(distinct) <= _MAX_KEY_LEVELS and not (distinct % 1 > 0).any()
        changing = frozenset(each for each in self._unary if _changes(each, values, len(distinct)))
        is_key = is_whole or kind is not Kind.NUMBER
        return _Member(kind, size(member), len(distinct) > 1, is_key, changing)


def _changes(operator: Operator, values: Floats, levels: int) -> bool:
    """Whether a function of one number is defined on most rows, and tells anything new."""
    if operator.name == "bin":
        return levels > 2 * _BANDS
    result = apply_to_arrays(operator, values)
    if result is None:
        return True
    defined = np.isfinite(result)
    lost = np.count_nonzero(~defined & ~np.isnan(values)) / len(values)
    differs = (defined & (result != values.astype(np.float32))).any()
    return bool(differs and lost <= _MAX_NEW_BLANKS and levels > 2)


class Choices:
    """The actions open to the members of one table."""

    def __init__(
        self, known: Members, members: Sequence[Formula], terminated: Collection[Formula]
    ) -> None:
        self._bench, self._space = known.bench, known.bench.space
        self._members, self._described = members, list(map(known.of, members))
        self._kinds = [each.kind for each in self._described]
        self._sizes = np.array([each.size for each in self._described])
        self._active = np.array([member not in terminated for member in members])
        banned = {Column(name) for name in self._space.excluded}
        self._usable = self._active & [member not in banned for member in members]
        self._usable &= [each.varies and self._space.max_features > 0 for each in self._described]
        self._fits = cache(self._fitting)

    def valid(self, moves: Sequence[Move]) -> Any:
        """[member, move, partner]."""
        return np.stack([self._valid(move) for move in moves], axis=1)

    def _valid(self, move: Move) -> Any:
        if isinstance(move, Selector):
            return np.diag(self._selectable(move))
        members, longest = self._members, self._bench.problem.effort.longest
        if arity(move) == 1:
            sound = self._space.understanding.mask(move, members, members[:1])[:, 0]
            fits = self._fits(move.inputs[0]) & (self._sizes < longest)
            return np.diag(sound & fits & [move in each.changed_by for each in self._described])
        left, right = map(self._fits, move.inputs)
        if move.name == "divide":
            right = right & [kind is not Kind.BOOLEAN for kind in self._kinds]
        fits = np.outer(left, right) & (np.add.outer(self._sizes, self._sizes) < longest)
        np.fill_diagonal(fits, False)
        return fits & self._space.understanding.mask(move, members, members)

    def _selectable(self, selector: Selector) -> Any:
        if selector is Selector.DELETE:
            droppable = self._space.droppable
            removable = [type(m) is not Column or m.name in droppable for m in self._members]
            return self._active & removable
        return self._usable if selector is Selector.TERMINATE else np.ones_like(self._usable)

    def _fitting(self, slot: Slot) -> Any:
        fits = self._usable & [slot.accepts(kind) for kind in self._kinds]
        return fits & [each.is_key or slot is not Slot.KEY for each in self._described]


def feature_of(
    bench: FormulaCache, operator: Operator, member: Formula, partner: Formula
) -> Formula:
    if operator.name != "bin":
        return canonical(call(operator, *(member, partner)[: arity(operator)]))
    edges = np.nanquantile(bench.values(member), np.arange(1, _BANDS) / _BANDS)
    return call(operator, member, *rounded_edges(edges, np.ptp(edges)))
