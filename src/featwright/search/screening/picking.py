"""Pick a few diverse candidates greedily, taking each out of the residual before the next."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from featwright.formulas import Formula, inputs, uses_target, walk
from featwright.formulas.tree import is_arithmetic
from featwright.kinds import Floats, Kind, Singles
from featwright.plan.encoding import Encoding
from featwright.search import thresholds
from featwright.search.additive.basis import basis_of
from featwright.search.problem import Problem
from featwright.search.screening.cache import FormulaCache
from featwright.search.screening.residuals import (
    clip_outliers,
    design_effect,
    explained,
    noise_floor,
    target_view,
)
from featwright.search.span import orthonormal

# Each candidate with the number of others like it that were tried, which sets its noise floor.
RivalCounts = Mapping[Formula, int]


class CurvePicker:
    """Picks for models that fit any curve. A pick must beat its parents by the noise floor."""

    def __init__(self, cache: FormulaCache) -> None:
        self._cache, self._target = cache, target_view(cache.data)
        self._degrees = 2 * cache.segments * len(self._target)
        self._repeats = design_effect(self._target, cache.data)
        self._silent: dict[str, bool] = {}

    def pick(
        self,
        candidates: RivalCounts,
        view: Singles,
        members: Sequence[Formula],
        earlier: Sequence[Formula],
        count: int,
    ) -> list[Formula]:
        """Pick up to `count` candidates for one view.

        An `earlier` feature is taken out first wherever it explains as much, so none is found
        twice.
        """
        cache = self._cache
        on_silent = {each for each in candidates if any(map(self._is_silent, inputs(each)))}
        floors = {
            each: self._floor(tried) * (thresholds.SILENT_FLOOR_FACTOR if each in on_silent else 1)
            for each, tried in candidates.items()
        }
        parents = _parts_in_model(cache, candidates, members)
        preference = {each: cache.space.preference_for(each) for each in candidates}
        live, earlier, left = list(candidates), list(earlier), 1.0
        residual = clip_outliers(view, cache.data)
        picks: list[Formula] = []

        def is_blurred(formula: Formula) -> bool:
            parent = max(parents[formula], key=gains.__getitem__, default=None)
            if parent is None or formula not in on_silent:
                return False
            return _gain_beyond_parent(cache, formula, parent, residual) <= floors[formula] / 2

        while live and len(picks) < count and left > thresholds.EXPLAINED:
            cache.check_time()
            needed = dict.fromkeys([*live, *earlier, *(p for each in live for p in parents[each])])
            gains = {each: explained(cache.positions(each), residual) for each in needed}
            margins = {
                each: gains[each] * preference[each] ** 0.1
                - max([0.0, *(gains[parent] for parent in parents[each])])
                - floors[each]
                for each in live
            }
            promising = [each for each in live if margins[each] > 0]
            # By likelihood, so that an exact law beats a more readable part of it.
            total = float(np.square(residual).sum())
            promising.sort(
                key=lambda each: (
                    -preference[each] * math.log1p(margins[each] / max(total - gains[each], 1.0))
                )
            )
            blurred = list(takewhile(is_blurred, promising))
            if len(blurred) == len(promising):
                break
            best, rival = promising[len(blurred)], max(earlier, key=gains.__getitem__, default=None)
            if rival is not None and gains[rival] > gains[best] - floors[best]:
                earlier.remove(best := rival)
            else:
                live.remove(best)
                others = map(cache.positions, [*members, *earlier, *picks])
                is_new = not any(same_order(cache.positions(best), other) for other in others)
                if is_new and not cache.problem.reconstructs(best):
                    picks.append(best)
            explained(cache.positions(best), residual, subtract=True)
            left, residual = left * residual.var(), clip_outliers(residual, cache.data)
            live = [each for each in live if gains[each] > floors[each] / 2 and each not in blurred]
        return picks

    def _floor(self, tried: int) -> float:
        return (noise_floor(self._degrees, tried) + self._degrees) * self._repeats - self._degrees

    def _is_silent(self, name: str) -> bool:
        """Whether a column says nothing alone. What is built on such a one is mostly luck."""
        if name not in self._silent:
            cache = self._cache
            self._silent[name] = cache.data.kinds[name] is Kind.NUMBER and explained(
                cache.positions(cache.data.leaf(name)), self._target
            ) < self._floor(thresholds.SILENT_ODDS)
        return self._silent[name]


def _parts_in_model(
    cache: FormulaCache, candidates: Iterable[Formula], members: Sequence[Formula]
) -> dict[Formula, list[Formula]]:
    """List the parents of each candidate: those of its parts that the model already has."""
    # A model that gets categories as arbitrary codes can gain from the same groups, better ordered.
    sees_groups = cache.problem.model.takes_categories or cache.problem.model.one_hot
    in_model = {each for each in members if sees_groups or cache.values(each).dtype != object}
    return {each: [part for part in walk(each) if part in in_model] for each in candidates}


def _gain_beyond_parent(
    cache: FormulaCache, formula: Formula, parent: Formula, residual: Singles
) -> float:
    """Measure what a formula explains once a finer curve in its parent is taken out.

    A blurred copy, such as a / b + noise, can beat its parent merely by resolving the tail.
    """
    rest = residual.copy()
    explained(cache.fine_positions(parent), rest, subtract=True)
    return explained(cache.positions(formula), clip_outliers(rest, cache.data))


def same_order(first: Singles, second: Singles) -> bool:
    a, b = first - first.mean(), second - second.mean()
    return float(a @ b) ** 2 > thresholds.SAME_ORDER * float(a @ a) * float(b @ b)


class NewtonStep(NamedTuple):
    """A linear model's loss near its predictions, as a weighted least-squares problem.

    Attributes:
        scores: The predictions on the scale of the link, as [row, component].
        residual: What the target adds to those.
        scale: The root of each row's weight.
    """

    scores: Floats
    residual: Floats
    scale: Floats


def newton_step(problem: Problem, predictions: Floats) -> NewtonStep:
    data = problem.data
    scores, residual, variance = np.zeros_like(data.truth), data.truth, np.ones(len(data))
    if data.class_count:
        variance = (predictions * (1 - predictions)).mean(axis=1) + 0.005
        residual = (data.truth - predictions)[:, 1:] / variance[:, None]
        logs = np.log(predictions.clip(1e-6))
        logs -= logs[:, :1] if data.class_count == 2 else logs.mean(axis=1, keepdims=True)
        scores = logs[:, 1:]
    elif power := problem.model.power:
        means = predictions.clip(1e-6 * predictions.mean())
        residual, variance = data.truth / means - 1, means[:, 0] ** (2 - power)
        scores = np.log(means)
    return NewtonStep(scores, residual, np.sqrt(variance * data.evidence))


class LinePicker:
    """Picks for linear and additive models, by what a candidate adds to the members."""

    def __init__(self, cache: FormulaCache, members: Sequence[Formula], scale: Floats) -> None:
        """`scale` is the root of each row's weight in the model's loss."""
        self._cache, self.scale = cache, scale
        self._basis = orthonormal(np.hstack([scale[:, None], *map(self._of_member, members)]))

    def _of_member(self, formula: Formula) -> Floats:
        """An additive model has any curve in a member, and not only a line."""
        if self._cache.problem.model.family != "additive":
            return self._columns(formula)
        values = self._cache.values(formula)
        return basis_of(values, is_table=values.dtype == object)(values) * self.scale[:, None]

    def _columns(self, formula: Formula) -> Floats:
        values = self._cache.values(formula)
        is_ready = values.dtype != object and not np.isnan(values).any()  # and needs no median
        block = (Encoding(0.0) if is_ready else Encoding.fit(values, one_hot=True))(values)
        return (block - block.mean(axis=0)) * self.scale[:, None]

    def beyond(self, columns: Floats) -> Floats:
        return columns - self._basis @ (self._basis.T @ columns)

    def free_parts(self, formulas: Sequence[Formula]) -> Floats:
        """What the members leave of each numeric formula, once that is scaled to a length of 1."""
        return self._free(np.vstack([self._columns(each).T for each in formulas]).T)

    def free_of(self, values: Floats) -> Floats:
        """The same of each column of [row, column] values."""
        return self._free((values - values.mean(axis=0)) * self.scale[:, None])

    def _free(self, raw: Floats) -> Floats:
        return self.beyond(raw / np.maximum(np.linalg.norm(raw, axis=0), 1e-300))

    def pick(self, candidates: RivalCounts, residual: Floats, count: int) -> list[Formula]:
        """Pick up to `count` candidates. `residual` is [row, component], already times `scale`."""
        cache = self._cache
        live = [each for each in candidates if cache.values(each).dtype != object]
        live = [each for each in live if not (uses_target(each) and cache.problem.repeats(each))]
        if not live:
            return []
        free = self.free_parts(live)
        floors = np.array([noise_floor(residual.shape[1], candidates[each]) for each in live])
        floors *= design_effect(residual.T, cache.data)
        preference = np.array([cache.space.preference_for(each) for each in live])
        residual = self.beyond(residual)
        picks: list[Formula] = []
        negligible = 1e-6 * residual.var()
        while len(picks) < count and residual.var() > negligible:
            best = _best_line(free, residual, floors, preference)
            if best is None:
                break
            # What it explains is taken out even so, or a blurred copy would be picked in its place.
            if not cache.problem.reconstructs(live[best]):
                picks.append(live[best])
            direction = free[:, [best]] / np.linalg.norm(free[:, best])
            residual = residual - direction @ (direction.T @ residual)
            free -= direction @ (direction.T @ free)
        return picks


def _best_line(free: Floats, residual: Floats, floors: Floats, preference: Floats) -> int | None:
    squares = np.square(free)
    lengths, along = squares.sum(axis=0), np.square(free.T @ residual).sum(axis=1)
    # Measured against the rows' own squared residuals, a fit that rests on a few wild rows fails.
    evidence = along / (squares.T @ np.square(residual).mean(axis=1) + 1e-300)
    gains = np.where((lengths > 1e-5) & (evidence > floors), along / (lengths + 1e-300), 0.0)
    # One row with much of a candidate's spread would throw a line far off, unless the fit is exact.
    is_spread_out = squares.max(axis=0) < max(thresholds.ONE_ROW_SHARE, 20 / len(free)) * lengths
    shares = gains / np.square(residual).sum()
    shares *= is_spread_out | (shares > thresholds.EXACT_FIT)
    # By likelihood, so that an exact law beats a more readable approximation of it.
    merits = -np.log1p(-shares.clip(max=1 - 1e-9)) * preference
    return int(merits.argmax()) if shares.max() > 0 else None


def without_variants(
    cache: FormulaCache, picks: Sequence[Formula], features: Sequence[Formula], target: Singles
) -> list[Formula]:
    """Drop picks that barely improve on another of the same columns, as a - b does on a / b."""
    kept = [each for each in features if is_arithmetic(each)]
    variants = set()
    arithmetic = [each for each in picks if is_arithmetic(each)]
    for pick in sorted(arithmetic, key=lambda each: -explained(cache.positions(each), target)):
        columns = inputs(pick)
        twins = [each for each in kept if set(inputs(each)) == set(columns)]
        residual = target.copy()
        for each in [*twins, *map(cache.data.leaf, columns), *twins] if twins else ():
            explained(cache.positions(each), residual, subtract=True)
        if (
            twins
            and explained(cache.positions(pick), residual)
            < thresholds.LEAST_FOR_A_VARIANT * target.size
        ):
            variants.add(pick)
        else:
            kept.append(pick)
    return [each for each in picks if each not in variants]


def is_solved(cache: FormulaCache, members: Sequence[Formula]) -> bool:
    """Whether one member orders the rows as the target does, which is all that a tree can use."""
    target = cache.ranked(cache.data.target.values)
    return any(same_order(cache.positions(member), target) for member in members)
