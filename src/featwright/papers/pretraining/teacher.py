"""Lessons from the screening kernel, which scores all candidates at the price of a model fit."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import expit

from featwright.formulas import OPERATORS, Operator
from featwright.kinds import Floats, Singles
from featwright.papers.fetch.environment import Action, Environment, Table
from featwright.papers.fetch.experience import Lesson
from featwright.papers.fetch.state import FORBIDDEN, State, padded
from featwright.papers.fetch.traits import Move, Selector, arity
from featwright.papers.pretraining.corpus import halves
from featwright.search.monitor import Monitor
from featwright.search.problem import Problem
from featwright.search.screening import kernel
from featwright.search.screening.fused import PAIRS
from featwright.search.screening.residuals import MODEL, noise_floor
from featwright.search.screening.sketch import apply_to_arrays, is_balanced

# A candidate with 90% of the best gain is taught as half as likely to be the best.
_SHARPNESS = 6.6
_BLIND_SHARE = 0.08
_FEATURES_PER_VIEW = 1.5
_BINS = 12
_ROWS_TO_HALVE = 700


def teach(problem: Problem, rng: np.random.Generator) -> list[Lesson]:
    """A lesson on a table, and one on that table with some of its best candidates added.

    Of a table with rows enough, the policy sees half. The rest shows which gains hold up.
    """
    parts = halves(problem, rng) if len(problem.data) >= _ROWS_TO_HALVE else [problem]
    environment, *untouched = (Environment(part, Monitor()) for part in parts)
    if rng.random() < 2 / 3:
        # More operators than FETCH uses by default, so that it knows those that a user may allow.
        others = [move for move in environment.moves if move not in _fused()]
        environment.moves = (*_fused(), *others)
    first, start = _lesson(environment, environment.start, untouched), environment.start
    members, best = environment.members(start), first.best.max(axis=0)
    leading = np.unravel_index(np.argsort(-best, axis=None)[:8], best.shape)
    actions = [
        Action(members[left], environment.moves[move], members[right])
        for move, left, right in rng.permutation(np.transpose(leading))[:4]
        if best[move, left, right] > 0
    ]
    table = environment.step(start, actions)
    for each in (environment, *untouched):
        each.evaluate([table.feature_set])
    return [first, _lesson(environment, table, untouched)] if table != start else [first]


def _fused() -> list[Operator]:
    return [OPERATORS[fused.operator] for fused in PAIRS]


def _lesson(environment: Environment, table: Table, untouched: Sequence[Environment]) -> Lesson:
    state, moves = environment.state(table), environment.moves
    values, residuals = environment.values(table), environment.residuals(table)
    valid = state.prior.transpose(1, 0, 2) > FORBIDDEN
    binary = [move for move in moves if isinstance(move, Operator) and arity(move) == 2]
    gains = pair_gains(values, residuals, binary, valid[: len(binary)])
    for other in untouched:
        again = pair_gains(
            other.values(table), other.residuals(table), binary, valid[: len(binary)]
        )
        gains = np.minimum(gains, (gains + again) / 2)
    best = _chances(gains, len(residuals[0]))
    actions = _actions(environment, state, best, values, residuals)
    state = padded(state)
    extra = (0, len(state.roles) - len(values))
    best = np.pad(best, ((0, 0), (0, 0), extra, extra))
    return Lesson(state, np.float32(best), np.float32(np.pad(actions, (extra, (0, 0), extra))))


def pair_gains(
    values: Singles, residuals: Singles, moves: Sequence[Operator], valid: Any
) -> Floats:
    """[view, operator, left, right]: what a valid candidate explains beyond its better parent."""
    packed = kernel.packed(residuals)

    def screen(code: int, pairs: Any, weights: Any, operands: Singles = values) -> Floats:
        candidates = np.column_stack([np.full(len(pairs), code), pairs]).astype(np.int32, order="C")
        found = np.empty((len(pairs), kernel.VIEWS))
        weights = (np.ones(len(pairs)) * weights).clip(-1e30, 1e30).astype(np.float32)
        kernel.binned_gains(operands, candidates, weights, *packed, _BINS, found)
        return found.T

    own = screen(kernel.ADD, np.repeat(np.arange(len(values))[:, None], 2, axis=1), 0).clip(0)
    filled = np.nan_to_num(values.astype(np.float64))
    spread = filled.std(axis=1) + 1e-30
    gains = np.zeros((kernel.VIEWS, *valid.shape))
    for place, operator in enumerate(moves):
        left, right = np.nonzero(valid[place])
        fused = next((each for each in PAIRS if each.operator == operator.name), None)
        if fused:
            scale = spread[left] / spread[right] if is_balanced(moves, place) else 1
            found = screen(fused.code, np.column_stack([left, right]), fused.sign * scale)
        else:
            found = _cross_gains(filled, left, right, residuals)
        gains[:, place, left, right] = found - np.maximum(own[:, left], own[:, right])
    return gains


def _cross_gains(values: Floats, left: Any, right: Any, residuals: Singles) -> Floats:
    codes = [np.unique(each, return_inverse=True)[1].clip(max=32) for each in values]
    gains = np.zeros((len(residuals), len(left)))
    for place, (first, second) in enumerate(zip(left, right, strict=True)):
        cells = codes[first] * 33 + codes[second]
        counts = np.bincount(cells)
        sums = np.array([[np.bincount(cells, each) for each in view] for view in residuals])
        # Twice what chance gives is taken off, since a model pays for every level.
        explained = np.square(sums) / np.maximum(counts, 1) - 2 * (counts > 0)
        gains[:, place] = explained.sum(axis=(1, 2))
    return gains


def _chances(gains: Floats, components: int) -> Floats:
    """A view whose best gain is within reach of chance mostly teaches that nothing helps."""
    top = gains.max(axis=(1, 2, 3), keepdims=True).clip(1e-9)
    shares = (gains.clip(0) / top) ** _SHARPNESS
    floor = noise_floor((_BINS - 1) * components, int(np.count_nonzero(gains[0])))
    real = expit(3 * np.log(top / max(floor, 1)))
    return real * shares / (shares.sum(axis=(1, 2, 3), keepdims=True) + 1e-30)


def _actions(
    environment: Environment, state: State, best: Floats, values: Singles, residuals: Singles
) -> Floats:
    """[column, move, partner]: make the best few, delete the idle, and leave the rest alone."""
    moves, own = environment.moves, np.arange(len(values))
    odds = np.zeros(state.prior.shape)
    odds[:, : best.shape[1]] = 2 * _FEATURES_PER_VIEW * best.sum(axis=0).transpose(1, 0, 2)
    if environment.problem.model.family != "trees":
        for place, move in enumerate(moves):
            odds[own, place, own] += _straightening(move, values, residuals[MODEL])
    # A column is idle where the model gives it under a third of an even share of its attention.
    odds[own, moves.index(Selector.DELETE), own] = np.exp(
        2.5 * (np.log(0.35) - state.roles[:, 0])
    ).clip(max=8)
    odds[own, moves.index(Selector.NONE), own] = 1.0
    odds *= state.prior > FORBIDDEN
    taught = odds / odds.sum(axis=(1, 2), keepdims=True)
    return (1 - _BLIND_SHARE) * taught + _BLIND_SHARE * np.exp(state.prior)


def _straightening(move: Move, values: Singles, residual: Singles) -> Any:
    """The odds of a function of each column, by what a straight line in it would add."""
    result = (
        apply_to_arrays(move, values) if isinstance(move, Operator) and arity(move) == 1 else None
    )
    if result is None:
        return 0.0
    x, made = (np.nan_to_num(each, posinf=0, neginf=0).astype(float) for each in (values, result))
    x, made = (each - each.mean(axis=1, keepdims=True) for each in (x, made))
    made -= x * (np.vecdot(x, made) / (np.vecdot(x, x) + 1e-300))[:, None]
    gains = np.square(made @ residual.T).sum(axis=1) / (np.vecdot(made, made) + 1e-300)
    return np.square(gains / (20 * len(residual))).clip(max=1)
