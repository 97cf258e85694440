"""An action is a class of transformations in the ontology. Screening finds it its columns."""

from dataclasses import replace

import numpy as np

from featwright.formulas import OPERATORS, Call, Formula, Window, depth
from featwright.kinds import Indices
from featwright.search.round import Round
from featwright.search.scorer import Trial
from featwright.search.screening.cache import FormulaCache
from featwright.search.screening.fused import FUSED, FusedCandidates
from featwright.search.screening.residuals import MODEL
from featwright.search.screening.sketch import by_own_signal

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


def action_of(formula: Formula) -> str | None:
    """The class of the transformation that made it; None for a column."""
    if isinstance(formula, Window):
        return _WINDOW_ACTIONS.get(formula.statistic, "AggregationMean")
    return formula.operator.concept if isinstance(formula, Call) else None


class Choices(Round):
    """What each action could add to the feature set of one trial, under the rules."""

    def __init__(self, cache: FormulaCache, trial: Trial, tested: Indices) -> None:
        features = trial.feature_set.features
        operands = [each for each in features if depth(each) < cache.space.max_order]
        super().__init__(cache, trial, tested, operands, features)
        self._fused, self._others = self.propose(by_own_signal, also=_PAPER_OPERATORS)
        classes = np.array([OPERATORS[fused.operator].concept for fused in FUSED])
        self._fused_actions = classes[self._fused.rows[:, 0]]

    @property
    def actions(self) -> list[str]:
        """Those that have something to work on."""
        named = {action for action in map(action_of, self._others) if action}
        return sorted(named.union(np.unique(self._fused_actions).tolist()))

    def apply(self, action: str, count: int) -> list[Formula]:
        """The action on the columns where it explains most, if anywhere beyond chance."""
        others = {each: tried for each, tried in self._others.items() if action_of(each) == action}
        if action == OPERATORS["one_hot"].concept and not self.linear:
            # A flag never says more than its category, but a model given codes may have missed it.
            return self.curves.pick(others, self.views[MODEL], [], [*self.earlier], count)
        return self.pick(self._fused_for(action), others, count)

    def known(self, count: int) -> list[Formula]:
        """The knowledge graph's features that explain most."""
        inferred = {each: 1 for each in self.cache.space.inferred if each not in self.earlier}
        return self.pick(self._fused_for(None), inferred, count)

    def _fused_for(self, action: str | None) -> FusedCandidates:
        fused, wanted = self._fused, self._fused_actions == action
        return replace(fused, rows=fused.rows[wanted], weights=fused.weights[wanted])
