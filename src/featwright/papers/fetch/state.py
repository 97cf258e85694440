"""FETCH's state (section 3.2): a table and its moves, described for the policy network.

The paper's network reads the values themselves. This one reads statistics of a fixed size, so one
policy serves tables of any length. Saved policies depend on every number here.
"""

from collections.abc import Collection, Hashable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from featwright.formulas import Formula, Operator, Slot, inputs
from featwright.kinds import Singles
from featwright.knowledge.rules.sense import share_a_label
from featwright.knowledge.understanding import Understanding
from featwright.papers.fetch.actions import Move, Selector, arity, binary_operators
from featwright.search.screening.sketch import Sketch, apply_to_arrays, estimates, is_balanced

ROLE_WIDTH, KINSHIP_WIDTH, TRAIT_WIDTH = 9, 6, 25
# The ontology's broad classes, which the columns of any domain fall into.
CONCEPTS = (
    "Quantity", "Intensive", "Extensive", "Category", "Code", "Count", "Ratio", "Rate",
    "Score", "Duration", "PointInTime", "Length", "Money", "Coordinate", "Level", "Flow",
)  # fmt: skip
FORBIDDEN = -1e9
# JAX compiles once for each width, so states are padded to one of these.
WIDTHS = (24, 36, 48, 72, 128)


class Observation(NamedTuple):
    """A table, described so that nothing depends on the order of its members.

    Attributes:
        columns: [member, COLUMN_WIDTH]: statistics of each member.
        pairs: [PAIR_WIDTH, left, right]: statistics of each pair.
        estimates: [VIEWS + 1, binary operator, left, right]: a guess at each candidate's gain.
        traits: [move, TRAIT_WIDTH]: how each move behaves, the binary operators first.
        present: [member]: 1, or 0 for padding.
        concepts: As in `GraphContext`.
        kinship: As in `GraphContext`.
    """

    columns: Any
    pairs: Any
    estimates: Any
    traits: Any
    present: Any
    concepts: Any
    kinship: Any


class State(NamedTuple):
    """An observation, and what may be done with it.

    A move that takes no partner points at its own member.

    Attributes:
        roles: [member, ROLE_WIDTH]: each member's place in the search, its importance first.
        prior: [member, move, partner]: the log-probability of an action chosen blindly, which is
            FORBIDDEN for an invalid one.
        credit: [member, move, partner]: what the critic expects an action to be worth.
        gains: [2, member, move, partner]: the logs of 1 plus each action's `line_gains`.
    """

    observation: Observation
    roles: Any
    prior: Any
    credit: Any
    gains: Any


class GraphContext(NamedTuple):
    """What the knowledge graph says of the members.

    Attributes:
        concepts: [member, CONCEPTS].
        kinship: [KINSHIP_WIDTH, left, right]: whether two are of one sort, of different sorts, of
            one concept, named alike, in one of the graph's formulas, and made from one column.
    """

    concepts: Any
    kinship: Any


def observe(
    values: Singles,
    signal: Any,
    residuals: Singles,
    moves: Sequence[Move],
    context: GraphContext,
) -> Observation:
    """Describe a table.

    Args:
        values: [member, row].
        signal: [member, view]: the squares that each member explains alone, over all rows.
        residuals: [view, component, row].
        moves: The binary operators come first.
    """
    count, rows = values.shape
    with np.errstate(all="ignore"):
        sketch = Sketch.of_a_sample(values, residuals)
        columns = np.nan_to_num(sketch.columns(signal * (sketch.rows / rows))).clip(-10, 10)
        pairs, guesses = sketch.pairs(), estimates(sketch, binary_operators(moves))
        pairs[~np.isfinite(pairs)] = 0
    return Observation(columns, pairs, guesses, traits(moves), np.ones(count, np.float32), *context)


class MemberProfile(NamedTuple):
    """One member's concepts, and its labels of each kind that `GraphContext.kinship` compares."""

    concepts: list[bool]
    labels: tuple[Collection[Hashable], ...]


def profile_of(understanding: Understanding, member: Formula) -> MemberProfile:
    known, columns = understanding.profile(member), set(inputs(member))
    inferred = (each.formula for each in understanding.inferred)
    used_in = [place for place, each in enumerate(inferred) if columns.issubset(inputs(each))]
    labels = {known.sort} - {None}, {known.concept} - {None}, known.words, used_in, columns
    return MemberProfile([name in known.classes for name in CONCEPTS], labels)


def graph_context(profiles: Sequence[MemberProfile]) -> GraphContext:
    concepts, labels = zip(*profiles, strict=True)
    same_sort, *others = (share_a_label(each, each) for each in zip(*labels, strict=True))
    has_sort = same_sort.diagonal()
    kinship = [same_sort, np.outer(has_sort, has_sort) & ~same_sort, *others]
    return GraphContext(np.array(concepts, np.float32), np.array(kinship, np.float32))


def traits(moves: Sequence[Move]) -> Singles:
    """Describe each move by how it behaves, so that a policy can use one that it never met."""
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
    """The cache is keyed by identity too, since two operators of one name are always equal."""
    return _behaviour(operator, lowest=0.2) + _behaviour(operator, lowest=-1.45)


def _behaviour(operator: Operator, lowest: float) -> list[float]:
    """Measure, on a grid of inputs, where it is defined and which simple shapes it follows."""
    a, b = (each.ravel() for each in np.mgrid[0:3:12j, 0:3:12j] + lowest)
    result = apply_to_arrays(operator, a, b)
    if result is None or not (defined := np.isfinite(result)).any() or not np.ptp(result[defined]):
        return [0.0] * 8
    x, y = a - a.mean(), b - b.mean()
    shapes = np.array([a, b, x * y, np.abs(a - b), x * x, y * y, x * x * x])
    follows = np.corrcoef(result[defined], shapes[:, defined])[0, 1:]
    return [defined.mean(), *np.nan_to_num(follows)]


def blind_prior(valid: Any) -> Singles:
    """The log-probabilities of blind choice: any valid move, and then any of its partners."""
    partners = valid.sum(axis=2, keepdims=True)
    moves = (partners > 0).sum(axis=1, keepdims=True)
    return np.where(valid, -np.log(np.maximum(partners * moves, 1)), FORBIDDEN).astype(np.float32)


def padded(state: State, least: int = 0) -> State:
    """The same state at one of the WIDTHS, no less than `least`. Its extra members do nothing."""
    seen, count = state.observation, len(state.roles)
    least = max(count, min(least, WIDTHS[-1]))
    extra = min((width for width in WIDTHS if width >= least), default=count) - count

    def grown(array: Any, *axes: int, value: float = 0.0) -> Any:
        shape = [size + extra * (axis in axes) for axis, size in enumerate(array.shape)]
        whole = np.full(shape, value, array.dtype)
        whole[tuple(map(slice, array.shape))] = array
        return whole

    observation = Observation(
        grown(seen.columns, 0),
        grown(seen.pairs, 1, 2),
        grown(seen.estimates, 2, 3),
        seen.traits,
        grown(seen.present, 0),
        grown(seen.concepts, 0),
        grown(seen.kinship, 1, 2),
    )
    prior = grown(state.prior, 0, 2, value=FORBIDDEN)
    credit, gains = grown(state.credit, 0, 2), grown(state.gains, 1, 3)
    return State(observation, grown(state.roles, 0), prior, credit, gains)
