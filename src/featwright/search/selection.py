"""The user's model chooses among shortlisted features, and among the columns."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from featwright.formulas import Column, Formula
from featwright.scoring.judge import FeatureSet, Judge, Trial
from featwright.search.monitor import Monitor
from featwright.search.problem import Findings, Problem

# What a feature must earn to stay, as a share of the error.
FEATURE_COST = 0.0005
# The standard errors by which dropping columns must help.
_EVIDENCE_TO_DROP = 1.5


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
            return -float("inf")
        gain = self.error_cut(trial) - FEATURE_COST * len(features)
        if gain <= 0:
            return gain
        return (1 - weight) * gain + weight * self.space.readability(features) * bool(features)

    def consider(self, trials: Iterable[Trial]) -> bool:
        """Adopt the worthiest, if it beats the best so far."""
        before, self.best = self.best, max([self.best, *trials], key=self.worth)
        return self.best is not before

    def add(self, shortlist: Sequence[Formula]) -> bool:
        """Try the whole shortlist, and then the parts of it that the model leant on most."""
        current = self.best.feature_set
        for whole in self.attempt([replace(current, features=(*current.features, *shortlist))]):
            ranked = self.ranked(whole)
            most = min(len(ranked), self.space.max_features)
            sizes = {most, (most + len(current.features) + 1) // 2, len(current.features) + 2}
            parts = [self._only(whole, ranked[: min(count, most)]) for count in sorted(sizes)]
            return self.consider([whole, *self.attempt(parts)])
        return False

    def prune(self) -> None:
        """Shed the least used features for as long as that is no loss."""
        while count := len(self.best.feature_set.features):
            ranked = self.ranked(self.best)
            sizes = dict.fromkeys([count // 2, count * 3 // 4])
            if not self.consider(self.attempt(self._only(self.best, ranked[:n]) for n in sizes)):
                return

    def drop(self) -> None:
        """Halve the columns, least used first, for as long as that clearly helps."""
        start, found = self.best, []
        columns = [each for each in start.importance if isinstance(each, Column)]
        weakest = [
            column.name
            for column in sorted(columns, key=start.importance.__getitem__)
            if column.name in self.space.droppable
        ]
        kept = len(columns)
        while kept > 2:
            kept = (kept * 2 + 2) // 3 if kept < 10 else kept // 2
            dropped = start.feature_set.dropped.union(weakest[: len(columns) - kept])
            trials = self.attempt([replace(start.feature_set, dropped=dropped)])
            if not trials or trials[0].score <= (found[-1] if found else start).score:
                break
            found += trials
        if found:
            error = self.judge.standard_error(start, found[-1])
            if found[-1].score - start.score > _EVIDENCE_TO_DROP * error:
                self.consider(found[-1:])

    def ranked(self, trial: Trial) -> list[Formula]:
        """A trial's features, those that the model leant on most first."""
        return sorted(trial.feature_set.features, key=lambda each: -trial.importance[each])

    def _only(self, trial: Trial, features: Sequence[Formula]) -> FeatureSet:
        kept = tuple(each for each in trial.feature_set.features if each in features)
        return replace(trial.feature_set, features=kept)

    def findings(self) -> Findings:
        return Findings(self.baseline, self.best, tuple(self._trials.values()))
