"""Select among shortlisted features, and among the columns, by the user's model's score."""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np

from featwright.formulas import Column, Formula, operator_names, walk
from featwright.search import thresholds
from featwright.search.monitor import Monitor
from featwright.search.problem import Findings, Problem, Space
from featwright.search.scorer import FeatureSet, Scorer, Trial, paired_error

MAX_SETS = 12


class Selection:
    """The best feature set so far, and the moves that may improve it.

    Attributes:
        losses: For each feature that was taken out on trial, what the score last lost without it.
        settled: Features that have earned their place already, and are not pruned.
        stability: For each feature that was chosen on resamples, the share of them that chose it.
            Those are not pruned either.
    """

    def __init__(
        self,
        problem: Problem,
        monitor: Monitor,
        scorer: Scorer | None = None,
        trials: Iterable[Trial] = (),
        *,
        cheap: bool = False,
    ) -> None:
        """A strategy may bring its own `scorer`, and `trials` that this has scored already.

        Otherwise the problem makes one, which is `cheap` on request.
        """
        self.problem, self.space = problem, problem.space
        folds = problem.effort.inner_folds + (len(problem.data) <= problem.effort.few_rows)
        self.scorer, self.monitor = scorer or problem.scorer(folds, cheap=cheap), monitor
        self._trials = {trial.feature_set: trial for trial in trials}
        self.losses: dict[Formula, float] = {}
        self.stability: dict[Formula, float] = {}
        self.settled: Collection[Formula] = ()
        self.baseline = self.best = self.attempt([FeatureSet()])[0]
        tested, self._metric = self.scorer.tested, problem.metric
        self._truth, self._weights = problem.data.truth[tested], problem.data.weights[tested]
        self._scores: dict[Trial, float] = {}
        # A linear model must answer in full for its wild predictions, which a tree never makes.
        if problem.model.family == "trees":
            usual = float(np.abs(self._truth - self.baseline.predictions).mean())
            self._metric = self._metric.with_huber_loss(thresholds.HUGE_MISS * usual)

    def attempt(self, feature_sets: Iterable[FeatureSet]) -> list[Trial]:
        """Score as many of these feature sets as time allows. No set is scored twice."""
        wanted = list(dict.fromkeys(feature_sets))
        new = [each for each in wanted if each not in self._trials]
        self._trials.update(zip(new, self.monitor.evaluate(self.scorer, new), strict=False))
        return [self._trials[each] for each in wanted if each in self._trials]

    def score(self, trial: Trial) -> float:
        """The score that trials are compared by. For trees, huge misses weigh less in it."""
        if self._metric is self.problem.metric:
            return trial.score
        if trial not in self._scores:
            self._scores[trial] = self._metric.score(self._truth, trial.predictions, self._weights)
        return self._scores[trial]

    def error_cut(self, trial: Trial) -> float:
        return self._metric.error_cut(self.score(self.baseline), self.score(trial))

    def worth(self, trial: Trial) -> float:
        """The objective of selection: SMART's Equation 2, less a cost for each feature.

        Features earn nothing for being readable unless they beat the same columns without them.
        """
        features, weight = trial.feature_set.features, self.space.interpretability
        if not self.space.has_room_for(features):
            return -math.inf
        bare = self.error_cut(self._without_features(trial))
        added = (self.error_cut(trial) - bare) * (
            1 - thresholds.DOUBLING_COST * math.log2(len(features) or 1)
        )
        added -= thresholds.FEATURE_COST * len(features)
        if added > 0:
            added = (1 - weight) * added + weight * self.space.readability(features)
        return bare + added

    def _without_features(self, trial: Trial) -> Trial:
        """The best trial that adds no features, and drops no more columns than this one."""
        dropped = trial.feature_set.dropped
        sets = (each for each in self._trials if not each.features and each.dropped <= dropped)
        return max(map(self._trials.__getitem__, sets), key=self.score)

    def consider(self, trials: Iterable[Trial]) -> bool:
        """Adopt the trial of the greatest `worth`, if it beats the best so far."""
        before, self.best = self.best, max([self.best, *trials], key=self.worth)
        return self.best is not before

    def add(self, shortlist: Sequence[Formula], *, each: bool = False) -> bool:
        """Try adding some features. With `each`, every one is also tested by leaving it out."""
        shortlist = [one for one in shortlist if each or not self.problem.is_clock(one)]
        shortlist = list(filter(self.problem.admits, shortlist))
        if not shortlist:
            return False
        before, most = self.best, self.space.max_features
        current = before.feature_set
        for whole in self.attempt([replace(current, features=(*current.features, *shortlist))]):
            new = [formula for formula in self.ranked(whole) if formula in shortlist]
            if each or self.beats(before, whole, thresholds.EVIDENCE_OF_HARM):
                whole = self._eliminate(
                    whole, new[: None if each else thresholds.SUSPECTS], self._helps
                )
            ranked = self.ranked(whole)
            self._try_most_used(whole, [formula for formula in ranked if formula in shortlist])
            if len(ranked) > most <= thresholds.FEW_PLACES:
                self._select_forwards(ranked if each else ranked[: 2 * thresholds.FEW_PLACES])
        if self.best is before and not current.features:
            singles = shortlist[: thresholds.SINGLES]
            self.consider(self.attempt(replace(current, features=(one,)) for one in singles))
        return self.best is not before

    def _try_most_used(self, whole: Trial, new: Sequence[Formula]) -> None:
        """Try all the new features, then the most used half and quarter, while fewer do better."""
        ranked = sorted(self.ranked(whole), key=lambda each: each not in self.settled)
        last = -math.inf
        for count in dict.fromkeys([len(new), (len(new) + 1) // 2, (len(new) + 3) // 4]):
            features: list[Formula] = []
            for each in ranked:
                if each not in new[count:] and self.space.has_room_for([*features, each]):
                    features.append(each)
            trials = self.attempt([self._only(whole, features)])
            self.consider(trials)
            if not trials or self.score(trials[0]) < last:
                return
            last = self.score(trials[0])

    def _select_forwards(self, rivals: Sequence[Formula]) -> None:
        """Add one feature at a time, since one that is much used among many may do little alone."""
        chosen = replace(self.best.feature_set, features=())
        for _ in range(self.space.max_features):
            left = [formula for formula in rivals if formula not in chosen.features]
            trials = self.attempt(replace(chosen, features=(*chosen.features, f)) for f in left)
            if trials:
                self.consider(trials)
                chosen = max(trials, key=self.score).feature_set

    def prune(self, stays: Callable[[Formula, Trial, Trial], bool] | None = None) -> None:
        """Keep the features that the score clearly loses without, or those that `stays` keeps."""
        proven = {*self.settled, *self.stability}
        suspects = [each for each in self.best.feature_set.features if each not in proven]
        self.best = self._eliminate(self.best, suspects, stays or self._clearly_helps)

    def drop_together(self, features: Collection[Formula], errors: float) -> None:
        """Take all of these out, unless they pay for a table, by this many standard errors."""
        others = [each for each in self.best.feature_set.features if each not in features]
        for without in self.attempt([self._only(self.best, others)]):
            pays = self.error_cut(self.best) - self.error_cut(without) > thresholds.TABLE_COST
            if not (pays and self.beats(self.best, without, errors)):
                self.best = without

    def _helps(self, _: Formula, trial: Trial, without: Trial) -> bool:
        return self.score(trial) > self.score(without)

    def keeps_given(self, trial: Trial, without: Trial) -> bool:
        """Whether a formula of the user's stays. The last feature has validation to answer to."""
        errors = thresholds.EVIDENCE_FOR_GIVEN if without.feature_set.features else 0.0
        return self.beats(trial, without, errors)

    def _clearly_helps(self, formula: Formula, trial: Trial, without: Trial) -> bool:
        """Whether a feature adds enough to stay. The less readable it is, the more it must add."""
        if formula in self.space.formulas:
            return self.keeps_given(trial, without)
        ignores_scale = self.problem.model.family in ("trees", "additive")
        if ignores_scale and _rescaled_column(formula) in without.importance:
            return False
        if self.error_cut(trial) - self.error_cut(without) <= self.space.price_of(formula):
            return False
        # The last feature has validation to answer to.
        is_trusted = formula in self.space.inferred or not without.feature_set.features
        errors = thresholds.EVIDENCE_FOR_KNOWN if is_trusted else thresholds.EVIDENCE_TO_STAY
        if self.settled and not is_trusted:
            errors = thresholds.EVIDENCE_BESIDE_WINDOWS
        return self.beats(trial, without, errors)

    def _eliminate(
        self,
        trial: Trial,
        suspects: Sequence[Formula],
        stays: Callable[[Formula, Trial, Trial], bool],
    ) -> Trial:
        """Take each suspect out in turn, and put it back if it `stays`.

        One at a time, so that of two twins the second is missed. The least used and least readable
        go first.
        """
        merits = {
            each: trial.importance[each] * self.space.preference_for(each) for each in suspects
        }
        for formula in sorted(merits, key=merits.__getitem__):
            others = [each for each in trial.feature_set.features if each != formula]
            for without in self.attempt([self._only(trial, others)]):
                self.losses[formula] = self.score(trial) - self.score(without)
                if not stays(formula, trial, without):
                    trial = without
        return trial

    def drop(self) -> None:
        """Halve the columns, least used first, for as long as that clearly helps."""
        start = self.best
        found: list[Trial] = []
        columns = [each for each in start.importance if type(each) is Column]
        weakest = [
            column.name
            for column in sorted(columns, key=start.importance.__getitem__)
            if column.name in self.space.droppable
        ]
        kept = len(columns)
        while kept > 2:
            kept = (kept * 2 + 2) // 3 if kept < 10 else kept // 2
            leaving = weakest[: len(columns) - kept]
            if sum(start.importance[Column(name)] for name in leaving) > thresholds.IDLE_COLUMNS:
                break
            dropped = start.feature_set.dropped.union(leaving)
            trials = self.attempt([replace(start.feature_set, dropped=dropped)])
            if not trials or self.score(trials[0]) <= self.score([start, *found][-1]):
                break
            found += trials
        if found and self.beats(found[-1], start, thresholds.EVIDENCE_TO_DROP):
            self.consider(found[-1:])

    def beats(self, trial: Trial, other: Trial, errors: float) -> bool:
        """Whether a trial beats another by this many standard errors."""
        lead, pair = self.score(trial) - self.score(other), (other.predictions, trial.predictions)
        if lead <= 0 or not errors:
            return lead > 0
        blocks = self.scorer.blocks
        return lead > errors * paired_error(self._metric, self._truth, pair, self._weights, blocks)

    def ranked(self, trial: Trial) -> list[Formula]:
        """List a trial's features, the most important first."""
        return sorted(trial.feature_set.features, key=lambda each: -trial.importance[each])

    def _only(self, trial: Trial, features: Sequence[Formula]) -> FeatureSet:
        kept = tuple(each for each in trial.feature_set.features if each in features)
        return replace(trial.feature_set, features=kept)

    def findings(self) -> Findings:
        return Findings(
            self.baseline,
            self.best,
            tuple(self._trials.values()),
            losses=self.losses,
            stability=self.stability,
        )


def _rescaled_column(formula: Formula) -> Formula | None:
    """The column that a formula only shifts or scales, as an age does a year of birth."""
    leaves = [part for part in walk(formula) if isinstance(part, Column)]
    is_straight = operator_names([formula]) <= {"add", "subtract", "multiply"}
    return leaves[0] if is_straight and len(leaves) == 1 else None


def pareto_front(findings: Findings, space: Space) -> list[Trial]:
    """List the trials that no other beats on score, readability and size together, best first.

    The chosen set is always there, unless another is better in every way.
    """
    trials = [
        trial
        for trial in dict.fromkeys([findings.baseline, findings.chosen, *findings.trials])
        if len(trial.feature_set.features) <= space.max_features
        and trial.feature_set.dropped <= findings.chosen.feature_set.dropped
    ]
    merits = {
        trial: (
            trial.score,
            space.readability(trial.feature_set.features),
            -len(trial.feature_set.features),
        )
        for trial in trials
    }
    kept: list[Trial] = []
    for trial in sorted(trials, key=merits.__getitem__, reverse=True):
        pairs = (zip(merits[other], merits[trial], strict=True) for other in kept)
        if not any(all(theirs >= ours for theirs, ours in pair) for pair in pairs):
            kept.append(trial)
    step = max((len(kept) - 1) / (MAX_SETS - 1), 1)
    spaced = {round(position * step) for position in range(MAX_SETS)}
    return [each for place, each in enumerate(kept) if place in spaced or each is findings.chosen]
