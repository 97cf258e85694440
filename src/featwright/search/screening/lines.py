"""Picking for linear models, where a candidate counts for what a straight line in it adds."""

from collections.abc import Sequence

import numpy as np

from featwright.encoding import Encoding
from featwright.formulas import Formula
from featwright.kinds import Floats
from featwright.search import thresholds
from featwright.search.screening.picking import Tried
from featwright.search.screening.views import noise_floor
from featwright.search.screening.workbench import Workbench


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
        preference = np.array([bench.space.preference_for(each) for each in live])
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
    tame = squares.max(axis=0) < max(thresholds.ONE_ROW_SHARE, 20 / len(free)) * lengths
    shares = gains / np.square(residual).sum()
    shares *= tame | (shares > thresholds.EXACT_FIT)
    # By likelihood, so that an exact law beats a more readable approximation of it.
    merits = -np.log1p(-shares.clip(max=1 - 1e-9)) * preference
    return int(merits.argmax()) if shares.max() > 0 else None
