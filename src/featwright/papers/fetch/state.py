"""What FETCH's policy sees of a table."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from featwright.formulas import Operator
from featwright.kinds import Singles
from featwright.papers.fetch.traits import Move, arity, traits
from featwright.search.screening.sketch import Sketch, estimates

ROLE_WIDTH = 9
# The ontology's broad classes, which the columns of any domain fall into.
CONCEPTS = (
    *("Quantity", "Intensive", "Extensive", "Category", "Code", "Count", "Ratio", "Rate"),
    *("Score", "Duration", "PointInTime", "Length", "Money", "Coordinate", "Level", "Flow"),
)
KINSHIP_WIDTH = 6
FORBIDDEN = -1e9
# JAX compiles once for each width, so states are padded to one of these.
WIDTHS = (24, 36, 48, 72, 128)


class Background(NamedTuple):
    """What is known of the columns without looking at them.

    Attributes:
        concepts: [column, CONCEPTS].
        kinship: [KINSHIP_WIDTH, left, right]: whether two are of one sort, of different sorts, of
            one concept, named alike, in one of the graph's formulas, and made from one column.
    """

    concepts: Any
    kinship: Any


class Observation(NamedTuple):
    """A table, described so that nothing depends on the order of its columns.

    Attributes:
        columns: [column, COLUMN_WIDTH].
        pairs: [PAIR_WIDTH, left, right].
        estimates: [VIEWS + 1, binary operator, left, right].
        traits: [move, TRAIT_WIDTH], the binary operators first.
        present: [column]: 1, or 0 for padding.
        concepts: As in `Background`.
        kinship: As in `Background`.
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

    An action is a move and a partner. A move that takes no partner points at its own column.

    Attributes:
        roles: [column, ROLE_WIDTH]: each column's place in the search.
        prior: [column, move, partner]: the log-probability of an action chosen blindly, which is
            FORBIDDEN for an invalid one.
        credit: [column, move, partner]: what the search so far has shown an action to be worth.
    """

    observation: Observation
    roles: Any
    prior: Any
    credit: Any = 0.0


def observe(
    values: Singles,
    signal: Any,
    residuals: Singles,
    moves: Sequence[Move],
    known: Background | None = None,
) -> Observation:
    """Describe [column, row] values.

    Args:
        signal: [column, view]: the squares that each column explains alone, over all rows.
        residuals: [view, component, row].
        moves: The binary operators come first.
    """
    count, rows = values.shape
    binary = [move for move in moves if isinstance(move, Operator) and arity(move) == 2]
    with np.errstate(all="ignore"):
        sketch = Sketch.of_a_sample(values, residuals)
        columns = np.nan_to_num(sketch.columns(signal * (sketch.rows / rows))).clip(-10, 10)
        pairs, guesses = sketch.pairs(), estimates(sketch, binary)
        pairs[~np.isfinite(pairs)] = 0
    if known is None:
        shapes = (count, len(CONCEPTS)), (KINSHIP_WIDTH, count, count)
        known = Background(*(np.zeros(shape, np.float32) for shape in shapes))
    return Observation(columns, pairs, guesses, traits(moves), np.ones(count, np.float32), *known)


def blind_prior(valid: Any) -> Singles:
    """Every valid move is as likely as another, and so is each of its partners."""
    partners = valid.sum(axis=2, keepdims=True)
    moves = (partners > 0).sum(axis=1, keepdims=True)
    return np.where(valid, -np.log(np.maximum(partners * moves, 1)), FORBIDDEN).astype(np.float32)


def padded(state: State) -> State:
    """The same state at one of the WIDTHS, with columns that can do nothing."""
    seen, count = state.observation, len(state.roles)
    extra = min((width for width in WIDTHS if width >= count), default=count) - count

    def grown(array: Any, *axes: int, value: float = 0.0) -> Any:
        margins = [(0, extra * (axis in axes)) for axis in range(array.ndim)]
        return np.pad(array, margins, constant_values=value)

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
    credit = grown(np.broadcast_to(np.float32(state.credit), state.prior.shape), 0, 2)
    return State(observation, grown(state.roles, 0), prior, credit)
