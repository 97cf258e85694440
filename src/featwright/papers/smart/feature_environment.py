"""A decision process in which each action is one feature, and no action is offered twice."""

from featwright.formulas import Formula
from featwright.papers.smart.candidates import FeatureChoices
from featwright.papers.smart.environment import with_features
from featwright.papers.smart.feature_dqn import Offer
from featwright.papers.smart.feature_network import Facts
from featwright.search.scorer import Trial
from featwright.search.screening.cache import FormulaCache
from featwright.search.selection import Selection


class FeatureEnvironment:
    """An episode goes on from the best table so far, so every step judges a new one.

    Attributes:
        gains: For each feature that was tried, its relative cut in error.
        last: The trials before and after the latest step, whether or not it was undone.
    """

    def __init__(self, selection: Selection, bench: FormulaCache, steps: int) -> None:
        self.gains: dict[Formula, float] = {}
        self.last = selection.best, selection.best
        self._selection, self._bench, self._steps = selection, bench, steps
        self._screened: Trial | None = None
        self._facts: dict[Formula, Facts] = {}
        self._steps_left = 0

    def reset(self) -> Offer:
        self._steps_left = self._steps
        return self._observe()

    def step(self, feature: Formula) -> tuple[float, Offer]:
        """The reward is the gain, less the price of the feature's obscurity."""
        selection, before = self._selection, self._selection.best
        self.gains[feature] = 0.0
        for after in selection.attempt([with_features(selection, before, [feature])]):
            self.gains[feature] = selection.error_cut(after) - selection.error_cut(before)
            self.last = before, after
            selection.consider([after])
        self._steps_left -= 1
        return self.gains[feature] - selection.space.price_of(feature), self._observe()

    def _observe(self) -> Offer:
        selection = self._selection
        if not self._steps_left or selection.monitor.out_of_time:
            return Offer({})
        if self._screened is not selection.best:
            self._bench.clear()
            choices = FeatureChoices(self._bench, selection.best, selection.scorer.tested)
            self._screened, self._facts = selection.best, choices.described([*self.gains])
        return Offer({each: facts for each, facts in self._facts.items() if each not in self.gains})
