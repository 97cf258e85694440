"""SMART's Markov decision process: states, actions and rewards, as in section III-C1."""

from collections import Counter
from dataclasses import replace

from featwright.formulas import Formula
from featwright.papers.smart.actions import Choices, action_of
from featwright.papers.smart.dqn import Observation
from featwright.search.scorer import FeatureSet, Trial
from featwright.search.screening.cache import FormulaCache
from featwright.search.selection import Selection


def reward(gain: float, readability: float, interpretability: float) -> float:
    """λ × gain + (1 − λ) × readability. Features that do not help earn nothing for being readable.

    >>> reward(0.1, 0.8, interpretability=0.5), reward(-0.1, 0.8, interpretability=0.5)
    (0.45, -0.05)
    """
    return (1 - interpretability) * gain + interpretability * readability * (gain > 0)


def with_features(selection: Selection, trial: Trial, added: list[Formula]) -> FeatureSet:
    """At the ceiling, the features that the model leant on least make way."""
    staying = selection.ranked(trial)[: selection.space.max_features - len(added)]
    kept = [each for each in trial.feature_set.features if each in staying]
    return replace(trial.feature_set, features=(*kept, *added))


class Environment:
    """Every episode starts from the selection's best feature set, as it is now.

    A step that leaves the set worse is undone, and its action is spent for that episode. Nothing is
    screened or judged twice, so walking a known path again is free.

    Attributes:
        gains: For each feature, the best relative cut in error of any step that added it.
    """

    def __init__(self, selection: Selection, bench: FormulaCache, steps: int, picks: int) -> None:
        self.gains: dict[Formula, float] = {}
        self._selection, self._bench, self._space = selection, bench, selection.space
        self._steps, self._picks = steps, picks
        self._start = self._trial = selection.best
        self._choices: dict[Trial, Choices] = {}
        self._actions: dict[Trial, list[str]] = {}
        self._applied: dict[tuple[Trial, str], list[Formula]] = {}
        self._spent: set[str] = set()
        self._steps_left = 0

    def reset(self) -> Observation:
        self._bench.clear()
        self._trial, self._spent, self._steps_left = self._start, set(), self._steps
        return self._observe()

    def step(self, action: str) -> tuple[float, Observation]:
        selection, before = self._selection, self._trial
        if (before, action) not in self._applied:
            picks = self._screened().apply(action, self._picks)
            picks = [each for each in picks if each not in before.feature_set.features]
            self._applied[before, action] = picks[: self._space.max_features]
        added, earned = self._applied[before, action], 0.0
        for after in selection.attempt([with_features(selection, before, added)] if added else []):
            gain = selection.error_cut(after) - selection.error_cut(before)
            self._trial = max(before, after, key=selection.worth)
            readability = self._space.readability(added) if self._trial is after else 0.0
            earned = reward(gain, readability, self._space.interpretability)
            self.gains |= {each: max(gain, self.gains.get(each, gain)) for each in added}
            selection.consider([after])
        if self._trial is before:
            self._spent.add(action)
        self._steps_left -= 1
        return earned, self._observe()

    def _observe(self) -> Observation:
        trial, concepts = self._trial, Counter[str]()
        for member in trial.feature_set.members(self._bench.data.usable):
            concepts.update({*self._space.understanding.concepts(member), action_of(member) or ""})
        del concepts[""]
        if not self._steps_left or self._selection.monitor.out_of_time:
            return Observation(concepts, [])
        if trial not in self._actions:
            self._actions[trial] = self._screened().actions
        return Observation(concepts, [a for a in self._actions[trial] if a not in self._spent])

    def _screened(self) -> Choices:
        """They are large, so only those of the start and of the present state are kept."""
        if self._trial not in self._choices:
            self._choices = {k: v for k, v in self._choices.items() if k is self._start}
            tested = self._selection.scorer.tested
            self._choices[self._trial] = Choices(self._bench, self._trial, tested)
        return self._choices[self._trial]
