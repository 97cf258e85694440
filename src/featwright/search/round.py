"""Run one round of screening: propose candidates, score them on residuals, pick a shortlist."""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from itertools import islice

import numpy as np

from featwright.formulas import Call, Formula, call, canonical, inputs, operator_names, size
from featwright.formulas.tree import is_call_to
from featwright.kinds import Floats, Indices, Kind, Values
from featwright.search import thresholds
from featwright.search.proposals.proposers import (
    common_values,
    default_candidates,
    requested_candidates,
)
from featwright.search.scorer import Trial
from featwright.search.screening import kernel
from featwright.search.screening.cache import FormulaCache
from featwright.search.screening.fused import (
    FUSED,
    FusedCandidates,
    defined_everywhere,
    propose_fused,
)
from featwright.search.screening.operands import ProposalContext, are_flat, find_keys, numeric_pool
from featwright.search.screening.picking import (
    CurvePicker,
    LinePicker,
    RivalCounts,
    is_solved,
    newton_step,
    without_variants,
)
from featwright.search.screening.residuals import ADDITIVE, MODEL, TARGET, residual_views
from featwright.search.screening.sketch import Ranker

_PICKS_BY_VIEW = dict(zip((MODEL, TARGET, ADDITIVE), thresholds.PICKS_BY_VIEW, strict=True))
_OF_PAIRS = ("subtract", "abs_diff", "min", "max", "multiply", "divide")
_GROUP_MEANS = ("group_mean", "group_deviation", "group_ratio")


class Round:
    """Screens what could be added to the feature set of `trial`.

    Args:
        operands: Features to build on, besides the columns.
        earlier: Features shortlisted before, which are not offered again.
    """

    def __init__(
        self,
        cache: FormulaCache,
        trial: Trial,
        tested: Indices,
        operands: Sequence[Formula],
        earlier: Sequence[Formula],
    ) -> None:
        self.cache, self.effort, kept = cache, cache.problem.effort, cache.data.kept
        self.earlier = dict.fromkeys([*earlier, *kept, *map(canonical, kept)])
        self.members = trial.feature_set.members(cache.data.usable, kept)
        self.views = residual_views(cache, self.members, tested, trial.predictions)
        self.predictions = np.tile(trial.predictions.mean(axis=0), (cache.rows, 1))
        self.predictions[tested] = trial.predictions
        self.linear = cache.problem.model.family == "linear"
        # Times a flag, a number counts for one category alone, as a tree would have it anyway.
        takes_flags = cache.problem.model.family in ("linear", "additive")
        flags = filter(cache.space.allows, common_values(cache)) if takes_flags else ()
        pool = numeric_pool(cache, [*operands, *flags], self.views)
        self.context = ProposalContext(cache, pool, find_keys(cache, self.views), self.views)
        self.curves, self._are_flat = CurvePicker(cache), lru_cache(None)(partial(are_flat, cache))

    def shortlist(self, ranker: Ranker) -> list[Formula]:
        if self.cache.problem.model.family == "trees" and is_solved(self.cache, self.members):
            return []
        return self.pick(*self.propose(ranker), self.effort.picks)

    def finalists(self, ranker: Ranker) -> RivalCounts:
        """List the candidates that are worth an exact trial in an additive model."""
        (fused, computed), count = self.propose(ranker), self.effort.picks
        gains = self._margins(fused)
        # An interaction seems weak alone, since curves of its parts have taken most of it.
        straight = fused.gains(kernel.linear_gains, self.cache, self.views[MODEL])
        found = {**self._finalists(fused, gains[:, MODEL], count // 2)}
        found |= self._finalists(fused, gains[:, TARGET], count // 2)
        found |= self._with_ratios(self._finalists(fused, straight, count))
        tried = {self._as_inferred(each): found[each] for each in found}
        return tried | {**computed}

    def propose(
        self, ranker: Ranker, also: Collection[str] = ()
    ) -> tuple[FusedCandidates, RivalCounts]:
        """List the candidates that the kernel computes, and the rest.

        Args:
            also: Operators to search as if the user had asked for them.
        """
        cache, space = self.cache, self.cache.space
        fused = propose_fused(self.context, ranker)
        usual = default_candidates(self.context, self._admissible)
        known = [formula for formula in space.inferred if formula not in self.earlier]
        covered = fused.operators | operator_names(usual)
        asked = space.operators.keys() & {*also, *space.requested}
        extra = requested_candidates(self.context, self._admissible, asked, covered)
        cache.searched = frozenset(covered).union(
            operator_names(space.inferred + extra), cache.searched or ()
        )
        # The less a known formula is trusted, the more evidence it needs.
        trusted = {formula: place for place, formula in enumerate(known, start=1)}
        tried = dict.fromkeys(extra, len(extra)) | trusted
        common = len(usual) + len(self.context.keys)
        return fused, tried | {formula: common for formula in usual if formula not in trusted}

    def _admissible(self, formulas: Iterable[Formula]) -> list[Formula]:
        self.cache.check_time()
        return [
            formula
            for formula in map(self.cache.space.as_candidate, formulas)
            if formula and formula not in self.earlier and size(formula) <= self.effort.longest + 6
        ]

    def pick(self, fused: FusedCandidates, computed: RivalCounts, count: int) -> list[Formula]:
        """Pick a shortlist of at most about `count` candidates for each view."""
        family = self.cache.problem.model.family
        picks = [] if family == "linear" else self._for_curves(fused, computed, count)
        if family != "trees":
            picks += self._for_lines(fused, computed, 2 * count)
        if family == "linear":
            picks += self._new_categories(computed, count)
        return list(dict.fromkeys(map(self._as_inferred, picks)))

    def _for_curves(
        self, fused: FusedCandidates, computed: RivalCounts, count: int
    ) -> list[Formula]:
        cache = self.cache
        gains = self._margins(fused)
        picks: list[Formula] = []
        for view, share in _PICKS_BY_VIEW.items():
            candidates = {**self._finalists(fused, gains[:, view], count), **computed}
            earlier, most = [*self.earlier, *picks], math.ceil(share * count)
            fresh = {each: tried for each, tried in candidates.items() if each not in picks}
            picks += self.curves.pick(fresh, self.views[view], self.members, earlier, most)
        features = [each for each in self.members if isinstance(each, Call)]
        oriented = [self._oriented(formula) for formula in picks]
        return without_variants(cache, oriented, features, self.views[TARGET])

    def _for_lines(
        self, fused: FusedCandidates, computed: RivalCounts, count: int
    ) -> list[Formula]:
        lines, residual, gains = self._line_gains(fused)
        finalists = self._finalists(fused, gains, count)
        if self.cache.problem.model.family == "additive":
            finalists = self._with_ratios(finalists)
        return lines.pick({**finalists, **computed}, residual, count)

    def _with_ratios(self, finalists: RivalCounts) -> RivalCounts:
        """Add the ratio and the product of the best pairs, which screening ranks too low.

        Curves of the two parts explain most of either, and what is left looks like their gap.
        """
        found, cache = dict(finalists), self.cache
        pairs = (each for each in finalists if is_call_to(each, *_OF_PAIRS))
        for pair in islice(pairs, 2 * self.effort.picks):
            assert isinstance(pair, Call)
            if [*map(cache.kind, pair.args)] == [Kind.NUMBER] * 2:
                both = (call(name, *pair.args) for name in ("divide", "multiply"))
                plain = (defined_everywhere(cache, each) for each in self._admissible(both))
                found |= dict.fromkeys(self._admissible(plain), finalists[pair])
        return found

    def for_line(self, ranker: Ranker) -> tuple[RivalCounts, list[Formula]]:
        """List all that is worth an exact trial in a linear model, and pick its new categories."""
        self.context = replace(self.context, is_steady=True)
        (fused, computed), count = self.propose(ranker), self.effort.picks
        plainness = [
            thresholds.PLAINNESS.get(f.operator, thresholds.USUAL_PLAINNESS) for f in FUSED
        ]
        gains = self._line_gains(fused)[2] * np.array(plainness)[fused.rows[:, 0]]
        found = self._finalists(fused, gains, 2 * count)
        tried = {self._as_inferred(each): found[each] for each in found}
        return {**tried, **computed}, self._new_categories(computed, count)

    @cached_property
    def beyond_lines(self) -> tuple[LinePicker, Floats]:
        """The picker for a linear or additive model, and the residual that its members leave."""
        _, residual, scale = newton_step(self.cache.problem, self.predictions)
        lines = LinePicker(self.cache, self.members, scale)
        return lines, lines.beyond(residual * scale[:, None])

    def _line_gains(self, fused: FusedCandidates) -> tuple[LinePicker, Floats, Floats]:
        """The picker, its residual, and what a line in each fused candidate explains of that."""
        lines, residual = self.beyond_lines
        scale = lines.scale
        plain = (residual * scale[:, None])[:, np.argsort(-residual.var(axis=0))[:3]].T
        plain = np.ascontiguousarray(plain / (plain.std() + 1e-300), dtype=np.float32)
        return lines, residual, fused.gains(kernel.linear_gains, self.cache, plain)

    def _new_categories(self, computed: RivalCounts, count: int) -> list[Formula]:
        """Pick categorical features. Each costs a linear model many columns, so only if asked."""
        asked = self.cache.space.requested
        wanted = {
            each: tried
            for each, tried in computed.items()
            if self.cache.kind(each) is Kind.CATEGORY and asked & operator_names([each])
        }
        return self.curves.pick(wanted, self.views[MODEL], [], [*self.earlier], count)

    def _margins(self, fused: FusedCandidates) -> Floats:
        return fused.margins(self.views, self.cache)

    def _finalists(self, fused: FusedCandidates, gains: Floats, count: int) -> RivalCounts:
        """Of the many fused candidates that explain much, keep those that also read best."""
        cache, most = self.cache, count * self.effort.finalists
        merits = {
            formula: gains[index] * cache.space.preference_for(formula)
            for index in fused.best(gains, thresholds.RIVALS_PER_FINALIST * most)
            for formula in self._admissible([fused.formula(index, cache)])
        }
        ranked = sorted(merits, key=lambda formula: -merits[formula])
        # A linear model cannot tell groups apart by a number that merely codes them.
        best = islice((f for f in ranked if self.linear or not self._only_labels_groups(f)), most)
        finalists = self._admissible(defined_everywhere(cache, formula) for formula in best)
        return dict.fromkeys(finalists, len(fused))

    def _only_labels_groups(self, formula: Formula) -> bool:
        if not (isinstance(formula, Call) and formula.operator.name in _GROUP_MEANS):
            return False
        return self._are_flat(*formula.args)

    def _oriented(self, formula: Formula) -> Formula:
        """Choose between a / b and b / a, which are one to a tree, by fit to the target."""
        if not (isinstance(formula, Call) and formula.operator.name == "divide"):
            return formula
        flipped = canonical(call("divide", *formula.args[::-1]))
        ratios = [self.cache.values(each) for each in (formula, flipped)]
        if formula in self.cache.space.inferred or not np.all(np.array(ratios) > 0):
            return formula
        fit = [abs(np.corrcoef(ratio, self.views[TARGET, 0])[0, 1]) for ratio in ratios]
        space = self.cache.space
        reads_as_well = space.preference_for(flipped) >= space.preference_for(formula)
        return flipped if fit[1] > fit[0] and reads_as_well and space.allows(flipped) else formula

    def _as_inferred(self, pick: Formula) -> Formula:
        """Swap a pick for the knowledge graph's formula, where it is that one in other units."""
        inferred, columns = self.cache.space.inferred, set(inputs(pick))
        for known in () if pick in inferred else inferred:
            is_rival = known not in self.earlier and set(inputs(known)) == columns
            if is_rival and _proportional(self.cache.values(pick), self.cache.values(known)):
                return known
        return pick


def _proportional(first: Values, second: Values) -> bool:
    if first.dtype == object or second.dtype == object:
        return False
    sizes = [np.fmax.reduce(np.abs(values)) for values in (first, second)]
    return np.allclose(first * sizes[1], second * sizes[0], rtol=1e-5, atol=0, equal_nan=True)
