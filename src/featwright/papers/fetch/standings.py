"""Keep the tables that lead a search, by their mean gain over all the folds that they met."""

from typing import NamedTuple

from featwright.search.problem import Findings
from featwright.search.scorer import FeatureSet, Trial

_PLACES = 64


class _Record(NamedTuple):
    gains: float
    times: int
    latest: Findings


class Standings:
    """A gain is a score less that of the plain table on the same folds, so folds may differ."""

    def __init__(self) -> None:
        self._records: dict[FeatureSet, _Record] = {}

    def add(self, trial: Trial, baseline: Trial) -> None:
        latest = Findings(baseline, trial)
        gains, times, _ = self._records.get(trial.feature_set, (0.0, 0, None))
        gain = latest.gain if trial.score != baseline.score else 0.0  # both may be infinite
        self._records[trial.feature_set] = _Record(gains + gain, times + 1, latest)
        if len(self._records) > 2 * _PLACES:
            self._records = {each: self._records[each] for each in self.best(_PLACES)}

    def best(self, count: int) -> list[FeatureSet]:
        means = {each: record.gains / record.times for each, record in self._records.items()}
        return sorted(means, key=lambda each: -means[each])[:count]

    def findings(self, feature_set: FeatureSet) -> Findings:
        """Its latest trial, beside the plain table's on the same folds."""
        return self._records[feature_set].latest
