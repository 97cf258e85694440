"""Keep a search's time limit, and record its progress."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from featwright.search.scorer import FeatureSet, Scorer, Trial


class OutOfTime(Exception):
    """Raised to end a round of screening. The strategy goes on without that round."""


def _silent(_stage: str, _done: float) -> None: ...


@dataclass
class Monitor:
    """Counts evaluations, keeps the best so far, and says when time is up.

    Attributes:
        deadline: By `time.time`, which workers on other machines share.
        show: Receives what is being done, and the share of the search that is finished.
        max_features: A larger set is only a step on the way, and is never the best.
        history: Evaluations, seconds and the best score, after each evaluation.
        leaders: Each trial that was the best when it ran, from the baseline on.
        cut_short: Whether any work was left undone for lack of time.
    """

    deadline: float = math.inf
    show: Callable[[str, float], None] = _silent
    started: float = field(default_factory=time.time)
    max_features: float = math.inf
    history: list[tuple[int, float, float]] = field(default_factory=list)
    leaders: list[Trial] = field(default_factory=list)
    trial_seconds: float = 0.0
    cut_short: bool = False

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.time()

    @property
    def out_of_time(self) -> bool:
        """Whether another evaluation like the last would end too late. Ask only with work to do."""
        return not self.has_time_for(self.trial_seconds)

    def has_time_for(self, seconds: float) -> bool:
        self.cut_short |= (too_late := self.seconds_left < seconds)
        return not too_late

    def check_time(self) -> None:
        if self.out_of_time:
            raise OutOfTime

    @contextmanager
    def reserving(self, share: float) -> Iterator[None]:
        """Bring the deadline forward for a block, to keep this share of the time for later."""
        deadline, self.deadline = self.deadline, time.time() + self.seconds_left * (1 - share)
        try:
            yield
        finally:
            self.deadline = deadline

    def restarted(self) -> "Monitor":
        """Make a monitor with the same deadline and no history, for another search."""
        return Monitor(self.deadline, self.show, self.started, self.max_features)

    def evaluate(self, scorer: Scorer, feature_sets: Sequence[FeatureSet]) -> list[Trial]:
        """Score feature sets in parallel, leaving out the last ones if time is short.

        The first that a search evaluates must be the empty set; it always runs.
        """
        trials: list[Trial] = []
        while len(trials) < len(feature_sets) and (not self.leaders or not self.out_of_time):
            affordable = self.seconds_left / 2 / self.trial_seconds if self.trial_seconds else 1
            batch = feature_sets[len(trials) :][: int(min(max(affordable, 1), len(feature_sets)))]
            began = time.time()
            for trial in scorer(batch):
                self._record(trial)
                trials.append(trial)
            self.trial_seconds = (time.time() - began) / len(batch)
        return trials

    def _record(self, trial: Trial) -> None:
        allowed = len(trial.feature_set.features) <= self.max_features
        if not self.leaders or (allowed and trial.score > self.leaders[-1].score):
            self.leaders.append(trial)
        self.history.append(
            (len(self.history) + 1, time.time() - self.started, self.leaders[-1].score)
        )
