"""Operators described by how they behave, so that a policy can use one that it never met."""

from collections.abc import Sequence
from enum import Enum
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from featwright.formulas import Operator, Slot
from featwright.kinds import Singles
from featwright.search.screening.sketch import apply_to_arrays, is_balanced

TRAIT_WIDTH = 25


class Selector(Enum):
    """The actions that make no feature."""

    NONE = "none"
    TERMINATE = "terminate"
    DELETE = "delete"


Move: TypeAlias = Operator | Selector


def arity(move: Move) -> int:
    """How many columns it takes."""
    return 0 if isinstance(move, Selector) else sum(not slot.is_constant for slot in move.inputs)


def traits(moves: Sequence[Move]) -> Singles:
    """[move, TRAIT_WIDTH]."""
    rows = np.zeros((len(moves), TRAIT_WIDTH), np.float32)
    for place, move in enumerate(moves):
        facts: list[float] = [move is selector for selector in Selector]
        if isinstance(move, Operator):
            facts += [arity(move) == 1, arity(move) == 2, is_balanced(moves, place)]
            facts += [move.commutative, Slot.KEY in move.inputs, Slot.CONSTANT in move.inputs]
            facts += _probed(move, id(move))
        rows[place, : len(facts)] = facts
    return rows


@lru_cache(maxsize=128)
def _probed(operator: Operator, _identity: int) -> list[float]:
    """Keyed by identity too, since two operators of one name are equal whatever they do."""
    return _behaviour(operator, lowest=0.2) + _behaviour(operator, lowest=-1.45)


def _behaviour(operator: Operator, lowest: float) -> list[float]:
    """On a grid of inputs: where it is defined, and which simple shapes its result follows."""
    a, b = (each.ravel() for each in np.mgrid[0:3:12j, 0:3:12j] + lowest)
    result = apply_to_arrays(operator, a, b)
    if result is None or not (defined := np.isfinite(result)).any() or not np.ptp(result[defined]):
        return [0.0] * 8
    x, y = a - a.mean(), b - b.mean()
    shapes = np.array([a, b, x * y, np.abs(a - b), x * x, y * y, x * x * x])
    follows = np.corrcoef(result[defined], shapes[:, defined])[0, 1:]
    return [defined.mean(), *np.nan_to_num(follows)]
