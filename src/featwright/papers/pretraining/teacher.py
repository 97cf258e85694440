"""Make the lessons that FETCH's policy imitates before PPO.

The teacher scores all candidates at the price of one model fit: by the screening kernel, which fits
a curve in each, and for a linear model by a straight line in each.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit

from featwright.formulas import OPERATORS, Call, Operator
from featwright.kinds import Floats, Indices, Singles
from featwright.papers.fetch.actions import Action, Selector, binary_operators
from featwright.papers.fetch.environment import EpisodeTable, FetchEnvironment
from featwright.papers.fetch.gains import cross_gains
from featwright.papers.fetch.ppo import Lesson
from featwright.papers.fetch.state import FORBIDDEN, Observation, State, padded
from featwright.papers.pretraining.corpus import halves
from featwright.papers.weights import LESSONS, WeightsFile
from featwright.search.monitor import Monitor
from featwright.search.problem import Problem
from featwright.search.screening import kernel
from featwright.search.screening.fused import PAIRS
from featwright.search.screening.residuals import ADDITIVE, MODEL, noise_floor
from featwright.search.screening.sketch import is_balanced

# The teacher takes a candidate with 90% of the best gain as half as likely to be the best.
_SHARPNESS = 6.6
_BLIND_SHARE = 0.08
_FEATURES_PER_VIEW = 1.5
_BINS = 12
_ROWS_TO_HALVE = 500
# A straight line's gain is as likely to be chance as not at this size.
_LINE_FLOOR = 5.0
# The odds that a member makes the table's best line, and how they fall for its lesser ones.
_LINE_ODDS, _LINE_SHARPNESS = 12.0, 4.0

_LESSON_ARRAYS = (*Observation._fields, "roles", "prior", "gains", "best", "actions")
# Lessons are saved in 16 bits, which cannot hold FORBIDDEN.
_HALF_FLOAT_FORBIDDEN = -1000


def teach(problem: Problem, rng: np.random.Generator) -> list[Lesson]:
    """Make a lesson at each of the first steps of an episode in which the teacher acts.

    Of a table with rows enough, the policy sees half. The rest shows which gains hold up.
    """
    parts = halves(problem, rng) if len(problem.data) >= _ROWS_TO_HALVE else [problem]
    environment, *untouched = (FetchEnvironment(part, Monitor()) for part in parts)
    is_trees = problem.model.family == "trees"
    if is_trees and rng.random() < 2 / 3:
        # More operators than FETCH uses by default, so that it knows those that a user may allow.
        fused = [OPERATORS[each.operator] for each in PAIRS]
        others = [move for move in environment.moves if move not in fused]
        environment.moves = (*fused, *others)
    table = environment.start
    lessons = [_lesson(environment, table, untouched)]
    for _ in range(1 if is_trees else 2):
        table = environment.step(table, _drawn_actions(environment, table, lessons[-1], rng))
        for each in (environment, *untouched):
            each.evaluate([table.feature_set])
        lessons.append(_lesson(environment, table, untouched))
    return lessons


def _drawn_actions(
    environment: FetchEnvironment, table: EpisodeTable, lesson: Lesson, rng: np.random.Generator
) -> list[Action]:
    members, actions = environment.members(table), []
    for member, chances in zip(members, lesson.actions.astype(float), strict=False):
        drawn = rng.choice(chances.size, p=chances.ravel() / chances.sum())
        move, partner = np.unravel_index(drawn, chances.shape)
        actions.append(
            Action(member, environment.moves[move], members[partner], chances.flat[drawn])
        )
    return actions


def _lesson(
    environment: FetchEnvironment, table: EpisodeTable, untouched: Sequence[FetchEnvironment]
) -> Lesson:
    state, binary = environment.state(table), binary_operators(environment.moves)
    valid = state.prior > FORBIDDEN
    pairs, halves_seen = valid.transpose(1, 0, 2)[: len(binary)], []
    for each in (environment, *untouched):
        values, residuals = each.values(table), each.residuals(table)
        of_curves = _pair_gains(values, each.keys(table), residuals, binary, pairs)
        of_lines = each.gains(table, values, residuals, valid)[0]
        halves_seen.append((of_curves, of_lines))
    curves, lines = map(np.array, zip(*halves_seen, strict=True))
    curves = np.minimum(curves[0], curves.mean(axis=0))
    # One wild row can give a line a great gain, but not in both halves.
    lines = lines.prod(axis=0, dtype=float) ** (1 / len(lines))
    best = _chances_of_best(curves, len(residuals[0]))
    actions = _taught_actions(environment, table, state, best, lines)
    state = padded(state)
    extra = (0, len(state.roles) - len(values))
    best = np.pad(best, ((0, 0), (0, 0), extra, extra))
    return Lesson(state, np.float32(best), np.float32(np.pad(actions, (extra, (0, 0), extra))))


def _taught_actions(
    environment: FetchEnvironment, table: EpisodeTable, state: State, best: Floats, lines: Floats
) -> Floats:
    """`Lesson.actions`: make the best few, delete the idle, and leave the rest alone."""
    moves, family = environment.moves, environment.problem.model.family
    own, odds = np.arange(len(lines)), np.zeros(state.prior.shape)
    # Only trees gain from a shortcut to what they know already.
    views = best.sum(axis=0) if family == "trees" else best[ADDITIVE] + best[MODEL]
    odds[:, : len(views)] = 2 * _FEATURES_PER_VIEW * views.transpose(1, 0, 2)
    if family == "trees":
        # A member is idle where it has under a third of an even share of the model's importance.
        idleness = np.exp(2.5 * (np.log(0.35) - state.roles[:, 0])).clip(max=8)
    else:
        odds = odds / 4 + _line_odds(lines) if family == "linear" else odds + _line_odds(lines) / 4
        # A weak column costs such a model little, and may yet be an operand.
        is_made = np.array([isinstance(each, Call) for each in environment.members(table)])
        idleness = np.exp(2 * (np.log(0.03) - state.roles[:, 0])).clip(max=1) * is_made
    odds[own, moves.index(Selector.DELETE), own] = idleness
    odds[own, moves.index(Selector.NONE), own] = 1.0
    odds *= state.prior > FORBIDDEN
    taught = odds / odds.sum(axis=(1, 2), keepdims=True)
    return (1 - _BLIND_SHARE) * taught + _BLIND_SHARE * np.exp(state.prior)


def _line_odds(gains: Floats) -> Floats:
    """Each member makes one of its own best, and the likelier the nearer that is to the table's."""
    own_best = gains.max(axis=(1, 2), keepdims=True).clip(1e-9)
    shares = (gains / own_best) ** _LINE_SHARPNESS
    real = expit(3 * np.log(own_best / _LINE_FLOOR)) * np.sqrt(own_best / own_best.max())
    return _LINE_ODDS * real * shares / (shares.sum(axis=(1, 2), keepdims=True) + 1e-30)


def _pair_gains(
    values: Singles,
    keys: Mapping[int, Indices],
    residuals: Singles,
    moves: Sequence[Operator],
    valid: Any,
) -> Floats:
    """[view, operator, left, right]: what a valid candidate explains beyond its better parent."""
    packed = kernel.packed(residuals)

    def screen(code: int, pairs: Any, weights: Any) -> Floats:
        candidates = np.column_stack([np.full(len(pairs), code), pairs]).astype(np.int32, order="C")
        found = np.empty((len(pairs), kernel.VIEWS))
        weights = (np.ones(len(pairs)) * weights).clip(-1e30, 1e30).astype(np.float32)
        kernel.binned_gains(values, candidates, weights, *packed, _BINS, found)
        return found.T

    # A member alone is its sum with none of itself.
    own = screen(kernel.ADD, np.repeat(np.arange(len(values))[:, None], 2, axis=1), 0).clip(0)
    spread = np.nan_to_num(values.astype(np.float64)).std(axis=1) + 1e-30
    gains = np.zeros((kernel.VIEWS, *valid.shape))
    for place, operator in enumerate(moves):
        left, right = np.nonzero(valid[place])
        fused = next((each for each in PAIRS if each.operator == operator.name), None)
        if fused:
            scale = spread[left] / spread[right] if is_balanced(moves, place) else 1
            found = screen(fused.code, np.column_stack([left, right]), fused.sign * scale)
        else:
            crossed = np.array([cross_gains(keys, valid[place], view) for view in residuals])
            found = len(residuals[0]) * crossed[:, left, right]
        gains[:, place, left, right] = found - np.maximum(own[:, left], own[:, right])
    return gains


def _chances_of_best(gains: Floats, components: int) -> Floats:
    """`Lesson.best`. A view whose best gain could be chance mostly teaches that nothing helps."""
    top = gains.max(axis=(1, 2, 3), keepdims=True).clip(1e-9)
    shares = (gains.clip(0) / top) ** _SHARPNESS
    floor = noise_floor((_BINS - 1) * components, int(np.count_nonzero(gains[0])))
    real = expit(3 * np.log(top / max(floor, 1)))
    return real * shares / (shares.sum(axis=(1, 2, 3), keepdims=True) + 1e-30)


def save_lessons(path: Path, lessons: Sequence[Lesson]) -> None:
    arrays = {}
    for place, (state, best, actions) in enumerate(lessons):
        parts = (*state.observation, state.roles, state.prior, state.gains, best, actions)
        for name, array in zip(_LESSON_ARRAYS, parts, strict=True):
            arrays[f"{place}.{name}"] = np.maximum(array, _HALF_FLOAT_FORBIDDEN).astype(np.float16)
    WeightsFile(LESSONS, arrays).save(path)


def load_lessons(path: Path) -> list[Lesson]:
    arrays, lessons = WeightsFile.load(path, LESSONS).arrays, []
    for place in range(len(arrays) // len(_LESSON_ARRAYS)):
        parts = (arrays[f"{place}.{name}"].astype(np.float32) for name in _LESSON_ARRAYS)
        *observation, roles, prior, gains, best, actions = parts
        prior[prior == _HALF_FLOAT_FORBIDDEN] = FORBIDDEN
        state = State(Observation(*observation), roles, prior, credit=0.0, gains=gains)
        lessons.append(Lesson(state, best, actions))
    return lessons
