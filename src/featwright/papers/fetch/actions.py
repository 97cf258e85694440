"""FETCH's action space (Appendix A.1): the actions, what they make, and which are valid."""

import functools
from collections.abc import Collection, Sequence
from enum import Enum
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from featwright.formulas import OPERATORS, Column, Formula, Operator, Slot, call, choose, size
from featwright.formulas.canonical import rounded_edges
from featwright.formulas.tree import is_call_to
from featwright.kinds import Floats, Kind
from featwright.search.problem import Problem, Space
from featwright.search.screening.cache import FormulaCache
from featwright.search.screening.sketch import apply_to_arrays

UNARY = ("abs", "square", "inverse", "log", "sqrt", "cube")
BINARY = ("add", "subtract", "multiply", "divide")
PAPER_OPERATORS = (*UNARY, *BINARY, "cross", "bin")

BINS = 5
_MAX_KEY_LEVELS = 30
_MAX_NEW_BLANKS = 0.1


class Selector(Enum):
    """The paper's feature selection operators, which make no feature."""

    NONE = "none"
    TERMINATE = "terminate"
    DELETE = "delete"


Move: TypeAlias = Operator | Selector


class Action(NamedTuple):
    """`preference` is how much likelier than blind choice the policy made it, in logs."""

    member: Formula
    move: Move
    partner: Formula
    preference: float = 0.0


def arity(move: Move) -> int:
    """How many members it takes."""
    return 0 if isinstance(move, Selector) else sum(not slot.is_constant for slot in move.inputs)


def binary_operators(moves: Sequence[Move]) -> list[Operator]:
    return [move for move in moves if isinstance(move, Operator) and arity(move) == 2]


def moves_of(space: Space) -> tuple[Move, ...]:
    """The paper's operators and the user's own; or, where some are banned, all that are left."""
    narrowed = not choose(["all"]).keys() <= space.operators.keys()
    operators = [
        operator
        for name, operator in space.operators.items()
        if (narrowed or name in PAPER_OPERATORS or name not in OPERATORS)
        and (name == "bin" or arity(operator) == len(operator.inputs) in (1, 2))
        and operator.family != "fact"  # only the graph can say what those look up
    ]
    return (*sorted(operators, key=arity, reverse=True), *Selector)


def feature_of(
    cache: FormulaCache, operator: Operator, member: Formula, partner: Formula
) -> Formula:
    """The feature that an action makes. Bins are cut at the member's quantiles."""
    if operator.name != "bin":
        operands = [member, partner] if arity(operator) == 2 else [member]
        return cache.space.plainest(call(operator, *operands))
    edges = np.nanquantile(cache.values(member), np.arange(1, BINS) / BINS)
    return call(operator, member, *rounded_edges(edges, np.ptp(edges)))


class MemberSummary(NamedTuple):
    """What decides a member's valid actions. `changed_by` has the unary operators that suit it."""

    kind: Kind
    size: int
    varies: bool
    is_key: bool
    changed_by: frozenset[Operator]


def summarise_member(cache: FormulaCache, moves: Sequence[Move], member: Formula) -> MemberSummary:
    kind = cache.kind(member)
    values = cache.codes(member).astype(float) if kind is Kind.CATEGORY else cache.values(member)
    distinct = np.unique(values)
    # Any other number must be binned before it is crossed.
    is_whole = len(distinct) <= _MAX_KEY_LEVELS and not (distinct % 1 > 0).any()
    # Arithmetic makes no key, or square(age) would get round a rule against crossing ages.
    is_key = kind is not Kind.NUMBER or (is_whole and not is_call_to(member, *UNARY, *BINARY))
    unary = [move for move in moves if isinstance(move, Operator) and arity(move) == 1]
    sound = (each for each in unary if cache.space.understanding.mask(each, [member], [member]))
    changed_by = frozenset(each for each in sound if _changes(each, values, len(distinct)))
    return MemberSummary(kind, size(member), len(distinct) > 1, is_key, changed_by)


def _changes(operator: Operator, values: Floats, levels: int) -> bool:
    """Whether a unary operator is defined on most rows, and tells anything new."""
    if operator.name == "bin":
        return levels > 2 * BINS
    result = apply_to_arrays(operator, values)
    if result is None:
        return True
    defined = np.isfinite(result)
    lost = np.count_nonzero(~defined & ~np.isnan(values)) / len(values)
    differs = (defined & (result != values.astype(np.float32))).any()
    return bool(differs and lost <= _MAX_NEW_BLANKS and levels > 2)


class ActionMask:
    """Which actions the kinds, the values, the user's settings and the graph's rules allow."""

    def __init__(
        self,
        problem: Problem,
        members: Sequence[Formula],
        summaries: Sequence[MemberSummary],
        terminated: Collection[Formula],
    ) -> None:
        self._space, self._longest = problem.space, problem.effort.longest
        self._members, self._summaries = members, summaries
        self._sizes = np.array([each.size for each in summaries])
        self._active = np.array([member not in terminated for member in members])
        banned = {Column(name) for name in self._space.excluded}
        self._usable = self._active & [member not in banned for member in members]
        self._usable &= [each.varies and self._space.max_features > 0 for each in summaries]
        self._fits = functools.cache(self._fitting)

    def valid(self, moves: Sequence[Move]) -> Any:
        """[member, move, partner]."""
        return np.stack([self._valid(move) for move in moves], axis=1)

    def _valid(self, move: Move) -> Any:
        if isinstance(move, Selector):
            return np.diag(self._selectable(move))
        if arity(move) == 1:
            fits = self._fits(move.inputs[0]) & (self._sizes < self._longest)
            return np.diag(fits & [move in each.changed_by for each in self._summaries])
        left, right = map(self._fits, move.inputs)
        if move.name == "divide":
            right = right & [each.kind is not Kind.BOOLEAN for each in self._summaries]
        fits = np.outer(left, right) & (np.add.outer(self._sizes, self._sizes) < self._longest)
        np.fill_diagonal(fits, False)
        if not fits.any():
            return fits
        return fits & self._space.understanding.mask(move, self._members, self._members)

    def _selectable(self, selector: Selector) -> Any:
        if selector is Selector.DELETE:
            droppable = self._space.droppable
            removable = [type(m) is not Column or m.name in droppable for m in self._members]
            return self._active & removable
        return self._usable if selector is Selector.TERMINATE else np.ones_like(self._usable)

    def _fitting(self, slot: Slot) -> Any:
        fits = self._usable & [slot.accepts(each.kind) for each in self._summaries]
        return fits & [each.is_key or slot is not Slot.KEY for each in self._summaries]
