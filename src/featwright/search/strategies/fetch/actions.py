"""FETCH's actions: which there are, which are valid for each column, and what they make."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from featwright.agents.sketch import Singles
from featwright.agents.traits import Move, Selector, arity, tried_on
from featwright.formulas import OPERATORS, Column, Formula, Operator, Slot, call, canonical, size
from featwright.formulas.constants import rounded_edges
from featwright.kinds import Kind
from featwright.search.problem import Space
from featwright.search.screening.workbench import Workbench

# Appendix A.1.
PAPER_OPERATORS = (
    *("add", "subtract", "multiply", "divide", "cross"),
    *("abs", "square", "inverse", "log", "sqrt", "cube", "bin"),
)

_BANDS = 5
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
    ]
    return (*sorted(operators, key=arity, reverse=True), *Selector)


class Choices:
    """The actions open to the members of one table, whose values are [member, row]."""

    def __init__(
        self,
        bench: Workbench,
        members: Sequence[Formula],
        values: Singles,
        terminated: Collection[Formula],
    ) -> None:
        self._bench, self._space = bench, bench.space
        self._members, self._values = members, values
        self._kinds = [bench.kind(member) for member in members]
        self._levels = np.array([bench.levels(member) for member in members])
        self._sizes = np.array([size(member) for member in members])
        self._active = np.array([member not in terminated for member in members])
        banned = {Column(name) for name in self._space.excluded}
        self._usable = self._active & [member not in banned for member in members]
        self._usable &= (self._levels > 1) & (self._space.max_features > 0)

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
            return np.diag(sound & fits & self._changes(move))
        left, right = map(self._fits, move.inputs)
        if move.name == "divide":
            right &= [kind is not Kind.BOOLEAN for kind in self._kinds]
        fits = np.outer(left, right) & (np.add.outer(self._sizes, self._sizes) < longest)
        np.fill_diagonal(fits, False)
        return fits & self._space.understanding.mask(move, members, members)

    def _selectable(self, selector: Selector) -> Any:
        if selector is Selector.DELETE:
            droppable = self._space.droppable
            removable = [type(m) is not Column or m.name in droppable for m in self._members]
            return self._active & removable
        return self._usable if selector is Selector.TERMINATE else np.ones_like(self._usable)

    def _fits(self, slot: Slot) -> Any:
        fits = self._usable & [slot.accepts(kind) for kind in self._kinds]
        if slot is Slot.KEY:
            # Any other number must be binned first.
            whole = ~(self._values % 1 > 0).any(axis=1) & (self._levels <= _MAX_KEY_LEVELS)
            fits &= whole | [kind is not Kind.NUMBER for kind in self._kinds]
        return fits

    def _changes(self, operator: Operator) -> Any:
        """Whether a function of one number is defined on most rows, and tells anything new."""
        if operator.name == "bin":
            return self._levels > 2 * _BANDS
        result = tried_on(operator, self._values.astype(np.float64))
        if result is None:
            return True
        defined = np.isfinite(result)
        lost = (~defined & ~np.isnan(self._values)).mean(axis=1)
        differs = (defined & (result != self._values)).any(axis=1)
        return differs & (lost <= _MAX_NEW_BLANKS) & (self._levels > 2)


def feature_of(bench: Workbench, operator: Operator, member: Formula, partner: Formula) -> Formula:
    if operator.name != "bin":
        return canonical(call(operator, *(member, partner)[: arity(operator)]))
    edges = np.nanquantile(bench.values(member), np.arange(1, _BANDS) / _BANDS)
    return call(operator, member, *rounded_edges(edges, np.ptp(edges)))
