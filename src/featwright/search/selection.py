"""The user's model chooses among shortlisted features, and among the columns."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

from featwright.formulas import Column, Formula
from featwright.scoring.judge import FeatureSet, Judge, Trial
from featwright.search import thresholds
from featwright.search.monitor import Monitor
from featwright.search.problem import Findings, Problem


class Selection:
    """The best feature set so far, and the moves that may improve it."""

    def __init__(self, problem: Problem, judge: Judge, monitor: Monitor) -> None:
        self.problem, self.space = problem, problem.space
        self.judge, self.monitor = judge, monitor
        self._trials: dict[FeatureSet, Trial] = {}
        self.baseline = self.best = self.attempt([FeatureSet()])[0]

    def attempt(self, feature_sets: Iterable[FeatureSet]) -> list[Trial]:
        """Trials of as many as time allows. No set is judged twice."""
        wanted = list(dict.fromkeys(feature_sets))
        new = [each for each in wanted if each not in self._trials]
        self._trials.update(zip(new, self.monitor.evaluate(self.judge, new), strict=False))
        return [self._trials[each] for each in wanted if each in self._trials]

    def error_cut(self, trial: Trial) -> float:
        return self.problem.metric.error_cut(self.baseline.score, trial.score)

    def worth(self, trial: Trial) -> float:
        """SMART's Equation 2, less a cost for each feature. A set that does not help has none."""
        features, weight = trial.feature_set.features, self.space.interpretability
        if len(features) > self.space.max_features:
            return -math.inf
        gain = self.error_cut(trial) * (
            1 - thresholds.DOUBLING_COST * math.log2(len(features) or 1)
        )
        gain -= thresholds.FEATURE_COST * len(features)
        if gain <= 0:
            return gain
        return (1 - weight) * gain + weight * self.space.readability(features) * bool(features)

    def consider(self, trials: Iterable[Trial]) -> bool:
        """Adopt the worthiest, if it beats the best so far."""
        before, self.best = self.best, max([self.best, *trials], key=self.worth)
        return self.best is not before

    def add(self, shortlist: Sequence[Formula]) -> bool:
        """Try the whole shortlist and, failing that, ever smaller parts of it, most used first."""
        current, most = self.best.feature_set, self.space.max_features
        for whole in self.attempt([replace(current, features=(*current.features, *shortlist))]):
            ranked = self.ranked(whole)
            new = [each for each in ranked if each in shortlist]
            for count in (len(new), (len(new) + 1) // 2):
                features = [each for each in ranked if each not in new[count:]]
                if self.consider(self.attempt([self._only(whole, features[:most])])):
                    return True
        return not current.features and self._add_singly(shortlist)

    def _add_singly(self, shortlist: Sequence[Formula]) -> bool:
        """One bad feature can sink a batch, so the most promising get a chance of their own."""
        before, known = self.best, self.space.inferred
        domain = [each for each in shortlist if each in known]
        for batch in [domain, *([each] for each in shortlist[: thresholds.SINGLES])]:
            current = self.best.feature_set
            features = tuple(dict.fromkeys([*current.features, *batch]))
            self.consider(self.attempt([replace(current, features=features)]))
        return self.best is not before

    def prune(self) -> None:
        """Halve the features, least used first, for as long as that is no loss.

        Scores differ by luck too, so features in use need evidence to go, and idle ones to stay.
        """
        while len(ranked := self.ranked(before := self.best)) > 1:
            staying, leaving = ranked[: len(ranked) // 2], ranked[len(ranked) // 2 :]
            idle = sum(before.importance[each] for each in leaving) < thresholds.IDLE_FEATURES
            for halved in self.attempt([self._only(before, staying)]):
                if (
                    idle
                    and self.worth(halved) > 0
                    and not self._beats(before, halved, thresholds.EVIDENCE_TO_STAY)
                ):
                    self.best = halved
                elif self._beats(halved, before, thresholds.EVIDENCE_TO_GO):
                    self.consider([halved])
            if self.best is before:
                return

    def drop(self) -> None:
        """Halve the columns, least used first, for as long as that clearly helps."""
        start = self.best
        found: list[Trial] = []
        columns = [each for each in start.importance if isinstance(each, Column)]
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
            if not trials or trials[0].score <= (found[-1] if found else start).score:
                break
            found += trials
        if found and self._beats(found[-1], start, thresholds.EVIDENCE_TO_DROP):
            self.consider(found[-1:])

    def _beats(self, trial: Trial, other: Trial, errors: float) -> bool:
        """By this many standard errors."""
        return trial.score - other.score > errors * self.judge.standard_error(other, trial)

    def ranked(self, trial: Trial) -> list[Formula]:
        """A trial's features, those that the model leant on most first."""
        return sorted(trial.feature_set.features, key=lambda each: -trial.importance[each])

    def _only(self, trial: Trial, features: Sequence[Formula]) -> FeatureSet:
        kept = tuple(each for each in trial.feature_set.features if each in features)
        return replace(trial.feature_set, features=kept)

    def findings(self) -> Findings:
        return Findings(self.baseline, self.best, tuple(self._trials.values()))
