"""One round of screening: propose, score against residuals, pick."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from featwright.formulas import Call, Formula, call, canonical, inputs, size
from featwright.formulas.canonical import cancels
from featwright.kinds import Floats, Indices, Values
from featwright.scoring import kernel
from featwright.scoring.judge import Trial
from featwright.scoring.kernel import Singles
from featwright.search.screening import proposals
from featwright.search.screening.fused import Candidates, propose_fused
from featwright.search.screening.keys import find_keys
from featwright.search.screening.lines import Lines
from featwright.search.screening.picking import (
    Tried,
    is_solved,
    pick_curves,
    without_variants,
)
from featwright.search.screening.pool import numeric_pool
from featwright.search.screening.ranking import Ranker
from featwright.search.screening.sums import fitted_combinations
from featwright.search.screening.views import ADDITIVE, MODEL, TARGET, three_views
from featwright.search.screening.workbench import Workbench

# How many of the kernel's best, for each pick wanted, get the finer second look.
_FINALISTS_PER_PICK = 8
# The picks from each view, in order. Shortcuts to the target look important, and crowd out better.
_SHARES = {MODEL: 1.5, TARGET: 0.35, ADDITIVE: 1.0}


def _proportional(first: Values, second: Values) -> bool:
    if first.dtype == object or second.dtype == object:
        return False
    sizes = [np.fmax.reduce(np.abs(values)) for values in (first, second)]
    return np.allclose(first * sizes[1], second * sizes[0], rtol=1e-5, atol=0, equal_nan=True)


class Round:
    """Screens what could be added to the feature set of `trial`.

    Args:
        operands: Features to build on, besides the columns.
        earlier: Features shortlisted before, which are not offered again.
    """

    def __init__(
        self,
        bench: Workbench,
        trial: Trial,
        tested: Indices,
        operands: Sequence[Formula],
        earlier: Sequence[Formula],
    ) -> None:
        self.bench, self.earlier, self.effort = bench, list(earlier), bench.problem.effort
        self.members = trial.feature_set.members(bench.data.usable)
        self.views = three_views(bench, self.members, tested, trial.predictions)
        self.predictions = np.tile(trial.predictions.mean(axis=0), (bench.rows, 1))
        self.predictions[tested] = trial.predictions
        self.linear = bench.problem.model.family == "linear"
        flags = filter(bench.space.allows, proposals.conditions(bench)) if self.linear else ()
        self.pool = numeric_pool(bench, [*operands, *flags], self.views)
        self.keys = find_keys(bench, self.views)

    def shortlist(self, ranker: Ranker) -> list[Formula]:
        if self.bench.problem.model.family == "trees" and is_solved(self.bench, self.members):
            return []
        return self.pick(*self.propose(ranker), self.effort.picks)

    def propose(self, ranker: Ranker) -> tuple[Candidates, Tried]:
        """The candidates that the kernel computes, and the rest."""
        return propose_fused(self.bench, self.pool, self.keys, self.views, ranker), self._computed()

    def pick(self, fused: Candidates, computed: Tried, count: int) -> list[Formula]:
        """About `count` for each view, at most."""
        family = self.bench.problem.model.family
        picks = [] if family == "linear" else self._for_curves(fused, computed, count)
        if family != "trees":
            picks += self._for_lines(fused, computed, 2 * count)
        return list(dict.fromkeys(map(self._as_known, picks)))

    def _as_known(self, pick: Formula) -> Formula:
        """The graph's own formula, where a pick is that in other units."""
        inferred, columns = self.bench.space.inferred, set(inputs(pick))
        for known in () if pick in inferred else inferred:
            is_rival = known not in self.earlier and set(inputs(known)) == columns
            if is_rival and _proportional(self.bench.values(pick), self.bench.values(known)):
                return known
        return pick

    def _computed(self) -> dict[Formula, int]:
        bench, pool, views, space = self.bench, self.pool, self.views, self.bench.space
        families: list[Iterable[Formula]] = [
            proposals.from_columns(bench),
            proposals.shapes(bench, pool),
            proposals.from_keys(bench, self.keys, self.effort.picks),
            proposals.landmarks(bench, views[MODEL, 0] + views[TARGET, 0]),
            proposals.from_own_operators(bench, pool, self.keys),
        ]
        if not self.linear:
            families.append(
                fitted_combinations(bench, pool, np.vstack([views[TARGET], views[ADDITIVE]]))
            )
        if not (bench.problem.model.one_hot or bench.problem.model.takes_categories):
            families.append(proposals.conditions(bench))
        allowed = [self._allowed(map(canonical, family)) for family in families]
        tried = sum(map(len, allowed)) + len(self.keys)
        candidates = {formula: tried for family in allowed for formula in family}
        known = [formula for formula in space.inferred if formula not in self.earlier]
        # The less a known formula is trusted, the more evidence it needs.
        trusted = {formula: place for place, formula in enumerate(known, start=1)}
        return trusted | {k: v for k, v in candidates.items() if k not in trusted}

    def _allowed(self, formulas: Iterable[Formula]) -> list[Formula]:
        return [
            formula
            for formula in formulas
            if isinstance(formula, Call)
            and formula not in self.earlier
            and size(formula) <= self.effort.longest + 6
            and not cancels(formula)
            and self.bench.space.allows(formula)
        ]

    def _finalists(self, fused: Candidates, gains: Floats, count: int) -> Tried:
        best = fused.best(gains, count * _FINALISTS_PER_PICK)
        formulas = self._allowed(fused.formula(index, self.bench) for index in best)
        return dict.fromkeys(formulas, len(fused))

    def _for_curves(self, fused: Candidates, computed: Tried, count: int) -> list[Formula]:
        bench = self.bench
        residuals = np.ascontiguousarray(self.views.transpose(1, 2, 0))
        gains = fused.gains(
            kernel.binned_gains, bench.problem.n_jobs, residuals, 2 * bench.segments
        )
        gains -= self._parent_gains(fused, residuals)
        picks: list[Formula] = []
        for view, share in _SHARES.items():
            candidates = {**self._finalists(fused, gains[:, view], count), **computed}
            earlier, most = [*self.earlier, *picks], math.ceil(share * count)
            fresh = {
                formula: tried for formula, tried in candidates.items() if formula not in picks
            }
            picks += pick_curves(bench, fresh, self.views[view], self.members, earlier, most)
        features = [each for each in self.members if isinstance(each, Call)]
        oriented = [self._oriented(formula) for formula in picks]
        return without_variants(bench, oriented, features, self.views[TARGET])

    def _parent_gains(self, fused: Candidates, residuals: Singles) -> Floats:
        """The better parent's gain, by the same binning as its child's."""
        count = len(self.pool) + len(fused.keys)
        alone = np.column_stack([np.full(count, 2), np.arange(count), np.arange(count)])
        parents = Candidates(self.pool, fused.keys, alone, np.zeros(count, np.float32))
        own = parents.gains(kernel.binned_gains, None, residuals, 2 * self.bench.segments)
        return np.maximum(own[fused.rows[:, 1]], own[fused.rows[:, 2]]).clip(0)

    def _oriented(self, formula: Formula) -> Formula:
        """To a tree a / b and b / a are one; a reader wants the one in line with the target."""
        if not (isinstance(formula, Call) and formula.operator.name == "divide"):
            return formula
        flipped = canonical(call("divide", *formula.args[::-1]))
        ratios = [self.bench.values(each) for each in (formula, flipped)]
        if formula in self.bench.space.inferred or not np.all(np.array(ratios) > 0):
            return formula
        fit = [abs(np.corrcoef(ratio, self.views[TARGET, 0])[0, 1]) for ratio in ratios]
        return flipped if fit[1] > fit[0] and self.bench.space.allows(flipped) else formula

    def _for_lines(self, fused: Candidates, computed: Tried, count: int) -> list[Formula]:
        bench, data = self.bench, self.bench.data
        residual, variance = data.truth, np.ones(bench.rows)
        if data.class_count:
            # One Newton step of the logistic loss is a weighted least-squares fit.
            variance = (self.predictions * (1 - self.predictions)).mean(axis=1) + 0.005
            residual = (data.truth - self.predictions)[:, 1:] / variance[:, None]
        scale = np.sqrt(variance * data.weights)
        lines = Lines(bench, self.members, scale)
        residual = lines.beyond(residual * scale[:, None])
        plain = (residual * scale[:, None])[:, np.argsort(-residual.var(axis=0))[:3]].T
        plain = np.ascontiguousarray(plain / (plain.std() + 1e-300), dtype=np.float32)
        gains = fused.gains(kernel.linear_gains, bench.problem.n_jobs, plain)
        return lines.pick({**self._finalists(fused, gains, count), **computed}, residual, count)
