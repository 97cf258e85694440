"""Greedy choice of a diverse few: each pick is taken out of the residual before the next."""

from collections.abc import Mapping, Sequence

import numpy as np

from featwright.encoding import Encoding
from featwright.formulas import Column, Formula, calls, inputs, size, walk
from featwright.kinds import Floats
from featwright.scoring.kernel import Singles
from featwright.search.screening.views import explained, noise_floor
from featwright.search.screening.workbench import Workbench

# Each candidate with the number of others like it that were tried, which sets its noise floor.
Tried = Mapping[Formula, int]

# A share of the target's variance that is not worth a second feature of the same columns.
_TRIFLE = 0.005


def _preference(bench: Workbench, formula: Formula) -> float:
    """A factor on gain, so that of two near-equals the more readable is picked."""
    space = bench.space
    readability = space.understanding.interpretability(formula)
    return readability ** min(15 * space.interpretability, 6) * 0.995 ** size(formula)


def pick_curves(
    bench: Workbench,
    candidates: Tried,
    view: Singles,
    members: Sequence[Formula],
    earlier: Sequence[Formula],
    count: int,
) -> list[Formula]:
    """For models that fit any curve. A pick must beat its parents by more than the noise floor.

    `earlier` features go first wherever they explain as much, so that they are not found twice.
    """
    residual, degrees = view.copy(), 2 * bench.segments * len(view)
    floors = {tried: noise_floor(degrees, tried) for tried in set(candidates.values())}
    # A model that gets categories as arbitrary codes can gain from the same groups, better ordered.
    model = bench.problem.model
    sees_groups = model.takes_categories or model.one_hot
    in_model = {each for each in members if sees_groups or bench.values(each).dtype != object}
    parents = {each: [part for part in walk(each) if part in in_model] for each in candidates}
    preference = {each: _preference(bench, each) for each in candidates}
    live, earlier = list(candidates), list(earlier)
    picks: list[Formula] = []
    while live and len(picks) < count and residual.var() > 1e-3:
        needed = dict.fromkeys([*live, *earlier, *(p for each in live for p in parents[each])])
        scale = residual.var()
        gains = {each: explained(bench.positions(each), residual) / scale for each in needed}
        margins = {
            each: gains[each] * preference[each] ** 0.1
            - max([0.0, *(gains[parent] for parent in parents[each])])
            - floors[candidates[each]]
            for each in live
        }
        best = max(live, key=lambda each: margins[each] * preference[each])
        if margins[best] <= 0:
            break
        rival = max(earlier, key=gains.__getitem__, default=None)
        if rival is not None and gains[rival] > gains[best] - floors[candidates[best]]:
            earlier.remove(best := rival)
        else:
            live.remove(best)
            others = map(bench.positions, [*members, *earlier, *picks])
            if not any(_same_order(bench.positions(best), other) for other in others):
                picks.append(best)
        explained(bench.positions(best), residual, subtract=True)
        live = [each for each in live if gains[each] > floors[candidates[each]] / 2]
    return picks


def without_variants(
    bench: Workbench, picks: Sequence[Formula], features: Sequence[Formula], target: Singles
) -> list[Formula]:
    """Beside a / b, a model gains a trifle from a - b and from a / square(b). A reader loses."""
    kept = [each for each in features if _is_arithmetic(each)]
    variants = set()
    arithmetic = [each for each in picks if _is_arithmetic(each)]
    for pick in sorted(arithmetic, key=lambda each: -explained(bench.positions(each), target)):
        columns = inputs(pick)
        twins = [each for each in kept if set(inputs(each)) == set(columns)]
        residual = target.copy()
        for each in [*twins, *map(Column, columns), *twins] if twins else ():
            explained(bench.positions(each), residual, subtract=True)
        if twins and explained(bench.positions(pick), residual) < _TRIFLE * target.size:
            variants.add(pick)
        else:
            kept.append(pick)
    return [each for each in picks if each not in variants]


def _is_arithmetic(formula: Formula) -> bool:
    return all(call.operator.family in ("arithmetic", "across", "unary") for call in calls(formula))


def is_solved(bench: Workbench, members: Sequence[Formula]) -> bool:
    """Whether one member orders the rows as the target does, which is all that a tree can use."""
    target = bench.ranked(bench.data.target.values)
    return any(_same_order(bench.positions(member), target) for member in members)


def _same_order(first: Singles, second: Singles) -> bool:
    a, b = first - first.mean(), second - second.mean()
    return float(a @ b) ** 2 > 0.998 * float(a @ a) * float(b @ b)


class Lines:
    """Forward selection for linear models: what a candidate adds to those in the model."""

    def __init__(self, bench: Workbench, members: Sequence[Formula], scale: Floats) -> None:
        """`scale` is the root of each row's weight in the model's loss."""
        self._bench, self._scale = bench, scale
        design = np.hstack([scale[:, None], *map(self._columns, members)])
        design /= np.maximum(np.linalg.norm(design, axis=0), 1e-300)
        strengths, directions = np.linalg.eigh(design.T @ design)
        kept = strengths > 1e-9
        self._basis = design @ (directions[:, kept] / np.sqrt(strengths[kept]))

    def _columns(self, formula: Formula) -> Floats:
        values = self._bench.values(formula)
        block = Encoding.fit(values, one_hot=True)(values)
        return (block - block.mean(axis=0)) * self._scale[:, None]

    def beyond(self, columns: Floats) -> Floats:
        return columns - self._basis @ (self._basis.T @ columns)

    def pick(self, candidates: Tried, residual: Floats, count: int) -> list[Formula]:
        """`residual` is [row, component], already times `scale`."""
        bench = self._bench
        live = [each for each in candidates if bench.values(each).dtype != object]
        if not live:
            return []
        raw = np.hstack([self._columns(each) for each in live])
        free = self.beyond(raw / np.maximum(np.linalg.norm(raw, axis=0), 1e-300))
        floors = np.array([noise_floor(residual.shape[1], candidates[each]) for each in live])
        preference = np.array([_preference(bench, each) for each in live])
        residual = self.beyond(residual)
        picks: list[Formula] = []
        negligible = 1e-6 * residual.var()
        while len(picks) < count and residual.var() > negligible:
            best = _best_line(free, residual, floors, preference)
            if best is None:
                break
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
    tame = squares.max(axis=0) < max(0.1, 20 / len(free)) * lengths
    gains *= tame | (gains > 0.8 * np.square(residual).sum())
    return int((gains * preference).argmax()) if gains.max() > 0 else None
