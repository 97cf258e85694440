"""Operators described by how they behave, so that a policy can use one that it never met."""

from collections.abc import Sequence
from enum import Enum
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from featwright.agents.sketch import VIEWS, Singles, Sketch
from featwright.formulas import Operator, Slot
from featwright.kinds import Kind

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


def is_balanced(moves: Sequence[Move], place: int) -> bool:
    """An operator that is listed a second time gets its inputs scaled to one spread."""
    return moves[place] in moves[:place]


def tried_on(operator: Operator, *inputs: Any) -> Singles | None:
    """Its results on arrays that broadcast; None unless it maps plain numbers to numbers."""
    if operator.fit or operator.output is Kind.CATEGORY or set(operator.inputs) != {Slot.NUMBER}:
        return None
    arrays = np.broadcast_arrays(*inputs[: len(operator.inputs)])
    try:
        with np.errstate(all="ignore"):
            result = operator.function(*(array.ravel() for array in arrays))
            return np.asarray(result, dtype=np.float32).reshape(arrays[0].shape)
    except Exception:  # a user's function may refuse made-up values
        return None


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
    result = tried_on(operator, a, b)
    if result is None or not (defined := np.isfinite(result)).any() or not np.ptp(result[defined]):
        return [0.0] * 8
    x, y = a - a.mean(), b - b.mean()
    shapes = np.array([a, b, x * y, np.abs(a - b), x * x, y * y, x * x * x])
    follows = np.corrcoef(result[defined], shapes[:, defined])[0, 1:]
    return [defined.mean(), *np.nan_to_num(follows)]


def estimates(sketch: Sketch, operators: Sequence[Operator]) -> Singles:
    """[VIEWS + 1, operator, left, right]: a guess at each candidate's gain, without computing it.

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
        corners = tried_on(operator, halves[:, None, :, None], halves[None, :, None, :])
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
