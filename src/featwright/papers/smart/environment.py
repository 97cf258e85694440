"""SMART's Markov decision process (section III-C1): its state, its actions and its reward."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from featwright.formulas import OPERATORS, Call, Formula, Window, depth
from featwright.kinds import Indices
from featwright.search.round import Round
from featwright.search.scorer import FeatureSet, Trial
from featwright.search.screening.cache import FormulaCache
from featwright.search.screening.fused import FUSED, FusedCandidates
from featwright.search.screening.residuals import MODEL
from featwright.search.screening.sketch import by_own_signal
from featwright.search.selection import Selection

# The paper's actions include these, which the default search tries only on request.
_PAPER_OPERATORS = ("and", "or", "group_sum")
# The ontology's class for each statistic of other rows that is no kind of mean.
_WINDOW_ACTIONS = {
    **dict.fromkeys(("count_of", "distinct_of"), "AggregationCount"),
    **dict.fromkeys(("spread_of", "min_of", "max_of", "trend_of"), "AggregationSpread"),
    **dict.fromkeys(("since_first", "since_last"), "TimeBetween"),
    "sum_of": "AggregationSum",
    "value_of": "FactLookup",
}


class ConceptState(NamedTuple):
    """Φ(X), the sum of the concept vectors, and the valid actions: none at an episode's end."""

    concepts: Counter[str]
    actions: Sequence[str]


def action_of(formula: Formula) -> str | None:
    """The class of the transformation that made it; None for a column."""
    if isinstance(formula, Window):
        return _WINDOW_ACTIONS.get(formula.statistic, "AggregationMean")
    return formula.operator.concept if isinstance(formula, Call) else None


class ClassActions(Round):
    """The actions at one table. Each is a class of transformations in the ontology.

    Screening chooses an action's columns, among the candidates of Equation 3 that the rules allow.
    """

    def __init__(self, cache: FormulaCache, trial: Trial, tested: Indices) -> None:
        features = trial.feature_set.features
        operands = [each for each in features if depth(each) < cache.space.max_order]
        super().__init__(cache, trial, tested, operands, features)
        self._fused, self._others = self.propose(by_own_signal, also=_PAPER_OPERATORS)
        classes = np.array([OPERATORS[fused.operator].concept for fused in FUSED])
        self._fused_actions = classes[self._fused.rows[:, 0]]

    @property
    def valid(self) -> list[str]:
        """The actions that have a candidate."""
        named = {action for action in map(action_of, self._others) if action}
        return sorted(named.union(np.unique(self._fused_actions).tolist()))

    def apply(self, action: str, count: int) -> list[Formula]:
        """Apply the action to the columns where it explains most, if anywhere beyond chance."""
        others = {each: tried for each, tried in self._others.items() if action_of(each) == action}
        if action == OPERATORS["one_hot"].concept and not self.linear:
            # A flag never says more than its category, but a model given codes may have missed it.
            return self.curves.pick(others, self.views[MODEL], [], [*self.earlier], count)
        return self.pick(self._fused_for(action), others, count)

    def best_inferred(self, count: int) -> list[Formula]:
        """The knowledge graph's features that explain most."""
        inferred = {each: 1 for each in self.cache.space.inferred if each not in self.earlier}
        return self.pick(self._fused_for(None), inferred, count)

    def _fused_for(self, action: str | None) -> FusedCandidates:
        fused, wanted = self._fused, self._fused_actions == action
        return replace(fused, rows=fused.rows[wanted], weights=fused.weights[wanted])


def reward(gain: float, readability: float, interpretability: float) -> float:
    """Equation 2 for one step: λ × gain + (1 − λ) × readability, with `interpretability` as 1 − λ.

    Features that do not help earn nothing for being readable.

    >>> reward(0.1, 0.8, interpretability=0.5), reward(-0.1, 0.8, interpretability=0.5)
    (0.45, -0.05)
    """
    return (1 - interpretability) * gain + interpretability * (readability if gain > 0 else 0.0)


class SmartEnvironment:
    """Every episode starts from the table that exploitation left.

    A step that leaves the table worse is undone, and its action is spent for that episode. Nothing
    is screened or scored twice, so an episode that repeats another is free.

    Attributes:
        gains: For each feature, the best relative cut in error of any step that added it.
    """

    def __init__(self, selection: Selection, cache: FormulaCache, steps: int, picks: int) -> None:
        self.gains: dict[Formula, float] = {}
        self._selection, self._cache, self._space = selection, cache, selection.space
        self._steps, self._picks = steps, picks
        self._start = self._trial = selection.best
        self._screened: dict[Trial, ClassActions] = {}
        self._valid: dict[Trial, list[str]] = {}
        self._applied: dict[tuple[Trial, str], list[Formula]] = {}
        self._spent: set[str] = set()
        self._steps_left = 0

    def reset(self) -> ConceptState:
        self._cache.clear()
        self._trial, self._spent, self._steps_left = self._start, set(), self._steps
        return self._state()

    def step(self, action: str) -> tuple[float, ConceptState]:
        """Add the action's features, and return the reward and the next state."""
        selection, before = self._selection, self._trial
        added, earned = self._features_of(action), 0.0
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
        return earned, self._state()

    def _state(self) -> ConceptState:
        trial, concepts = self._trial, Counter[str]()
        for member in trial.feature_set.members(self._cache.data.usable):
            concepts.update({*self._space.understanding.concepts(member), action_of(member) or ""})
        del concepts[""]
        if not self._steps_left or self._selection.monitor.out_of_time:
            return ConceptState(concepts, [])
        if trial not in self._valid:
            self._valid[trial] = self._actions().valid
        return ConceptState(concepts, [a for a in self._valid[trial] if a not in self._spent])

    def _features_of(self, action: str) -> list[Formula]:
        trial = self._trial
        if (trial, action) not in self._applied:
            picks = self._actions().apply(action, self._picks)
            picks = [each for each in picks if each not in trial.feature_set.features]
            picks = list(filter(self._cache.problem.admits, picks))
            self._applied[trial, action] = picks[: self._space.max_features]
        return self._applied[trial, action]

    def _actions(self) -> ClassActions:
        if self._trial not in self._screened:
            # They are large, so only those of the start and of the present table are kept.
            self._screened = {k: v for k, v in self._screened.items() if k is self._start}
            tested = self._selection.scorer.tested
            self._screened[self._trial] = ClassActions(self._cache, self._trial, tested)
        return self._screened[self._trial]


def with_features(selection: Selection, trial: Trial, added: list[Formula]) -> FeatureSet:
    """Add features to a trial's set. At `max_features`, the least important make way."""
    staying = selection.ranked(trial)[: selection.space.max_features - len(added)]
    kept = [each for each in trial.feature_set.features if each in staying]
    return replace(trial.feature_set, features=(*kept, *added))
