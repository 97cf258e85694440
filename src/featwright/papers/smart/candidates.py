"""The features that an agent may choose among in one state, and the facts that it is told."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from featwright.formulas import OPERATORS, Formula, inputs, size, uses_target, walk
from featwright.kinds import Floats, Indices, Kind
from featwright.papers.fetch.state import CONCEPTS
from featwright.papers.smart.actions import Choices, action_of
from featwright.papers.smart.feature_network import Facts
from featwright.search.scorer import Trial
from featwright.search.screening.cache import FormulaCache
from featwright.search.screening.fused import FusedCandidates
from featwright.search.screening.picking import RivalCounts
from featwright.search.screening.residuals import (
    MODEL,
    clip_outliers,
    explained,
    noise_floor,
    standardised,
)

_VIEWS = ("target", "additive", "model")
# Of the kernel's candidates, enough for this many picks are taken from each view.
_PICKS_WORTH = 3
_MOST = 60

_OF_A_VIEW = ("evidence", "margin", "share")
_OF_A_FEATURE = (
    *("shortlisted", "place", "rivals", "line", "echo of a column", "echo of a feature"),
    *("least used input", "most used input", "inputs", "built on a feature", "size"),
    *("readability", "inferred", "reads the target", "category", "levels", "blanks"),
)
_OF_A_STATE = ("rows", "columns", "features", "classes", "trees", "linear", "unexplained")
FACTS = (
    *(f"{view} {fact}" for view in _VIEWS for fact in _OF_A_VIEW),
    *_OF_A_FEATURE,
    *_OF_A_STATE,
    *(f"input is {concept}" for concept in CONCEPTS),
    *sorted({f"made by {operator.concept}" for operator in OPERATORS.values()}),
)


class FeatureChoices(Choices):
    """The default search's shortlist, and the runners-up that it would never show a model."""

    def __init__(self, cache: FormulaCache, trial: Trial, tested: Indices) -> None:
        super().__init__(cache, trial, tested)
        self._trial, self._inferred = trial, set(cache.space.inferred)
        self._residuals = [clip_outliers(view, cache.data) for view in self.views]
        self._degrees = 2 * cache.segments * self.views.shape[1]
        self._floor = partial(noise_floor, self._degrees)
        self._gains: dict[Formula, Floats] = {}
        self._fused_margins = self._fused.margins(self.views, cache)

    def _margins(self, fused: FusedCandidates) -> Floats:
        return self._fused_margins if fused is self._fused else super()._margins(fused)

    def described(self, closed: Sequence[Formula]) -> dict[Formula, Facts]:
        """The shortlist first, and then the rest by their evidence."""
        shortlist = self.pick(self._fused, self._others, self.effort.picks)
        tried: dict[Formula, int] = dict.fromkeys(shortlist, max(len(self._fused), 1))
        for gains in self._fused_margins.T:
            tried |= self._finalists(self._fused, gains, _PICKS_WORTH)
        tried |= self._others
        rest = [each for each in tried if each not in shortlist]
        rest.sort(key=lambda each: -(self._margin(each).max() - self._floor(tried[each])))
        barred = {*closed, *self.members}
        offered = [each for each in (*shortlist, *rest) if each not in barred][:_MOST]
        state = self._of_the_state()
        return {
            formula: state
            | self._evidence(formula, tried)
            | self._of_a_feature(formula, shortlist)
            | echoes
            for formula, echoes in zip(offered, self._echoes(offered), strict=True)
        }

    def _gain(self, formula: Formula) -> Floats:
        if formula not in self._gains:
            positions = self.cache.positions(formula)
            self._gains[formula] = np.array([explained(positions, r) for r in self._residuals])
        return self._gains[formula]

    def _margin(self, formula: Formula) -> Floats:
        """[view]: what it explains beyond the best of its parts that the model has."""
        parents = [self._gain(part) for part in walk(formula) if part in self._trial.importance]
        return self._gain(formula) - np.max([np.zeros(len(_VIEWS)), *parents], axis=0)

    def _evidence(self, formula: Formula, tried: RivalCounts) -> dict[str, float]:
        gain, margin = self._gain(formula), self._margin(formula)
        facts = {"rivals": math.log(tried[formula]) / 5}
        measures = (
            np.arcsinh(gain / self._degrees) / 2,
            np.arcsinh(margin / self._floor(tried[formula])),
            np.arcsinh(50 * margin / self._residuals[0].size),
        )
        for name, by_view in zip(_OF_A_VIEW, measures, strict=True):
            facts |= {f"{view} {name}": each for view, each in zip(_VIEWS, by_view, strict=True)}
        return facts

    def _of_the_state(self) -> dict[str, float]:
        data, family = self.cache.data, self.cache.problem.model.family
        missed = np.square(data.truth - self.predictions).sum()
        total = np.square(data.truth - data.truth.mean(axis=0)).sum()
        return {
            "rows": math.log(len(data) / 800),
            "columns": math.log(max(len(data.usable), 1) / 12),
            "features": math.log1p(len(self._trial.feature_set.features)),
            "classes": bool(data.class_count),
            "trees": family == "trees",
            "linear": family == "linear",
            "unexplained": float(np.log(np.clip(missed / (total or 1), 0.01, 2))) / 2,
        }

    def _of_a_feature(self, formula: Formula, shortlist: Sequence[Formula]) -> dict[str, float]:
        cache, importance = self.cache, self._trial.importance
        understanding = cache.space.understanding
        parts = [part for part in walk(formula) if part in importance]
        used = [math.log(importance[part] * len(importance) + 0.05) / 2 for part in parts] or [0]
        classes = frozenset().union(*(understanding.profile(part).classes for part in parts))
        is_category = cache.kind(formula) is Kind.CATEGORY
        return {
            "shortlisted": formula in shortlist,
            "place": 1 / (1 + shortlist.index(formula)) if formula in shortlist else 0,
            "least used input": min(used),
            "most used input": max(used),
            "inputs": math.log(max(len(inputs(formula)), 1)),
            "built on a feature": any(part in self._trial.feature_set.features for part in parts),
            "size": math.log(size(formula) / 3),
            "readability": 2 * understanding.interpretability(formula) - 1,
            "inferred": formula in self._inferred,
            "reads the target": uses_target(formula),
            "category": is_category,
            "levels": math.log(cache.levels(formula)) / math.log(cache.rows + 1),
            f"made by {action_of(formula)}": 1,
            **{f"input is {concept}": 1 for concept in classes},
            **({} if is_category else self._of_numbers(cache.values(formula))),
        }

    def _of_numbers(self, values: Floats) -> dict[str, float]:
        blank = ~np.isfinite(values)
        filled = np.where(blank, 0.0, values).astype(np.float64).clip(-1e100, 1e100)
        spread = filled.std() or np.inf
        slopes = self._residuals[MODEL] @ ((filled - filled.mean()) / spread)
        return {"blanks": blank.mean(), "line": math.log1p(slopes @ slopes / len(values)) / 2}

    def _echoes(self, offered: Sequence[Formula]) -> list[dict[str, float]]:
        """How nearly each orders the rows as a column does, and as a feature does."""
        if not offered:
            return []
        own, others = (
            standardised(np.array([self.cache.positions(each) for each in formulas]))
            for formulas in (offered, self.members)
        )
        nearness = -np.log(1.01 - np.square(own @ others.T / self.cache.rows).clip(max=1)) / 2
        is_feature = np.array([each in self._trial.feature_set.features for each in self.members])
        return [
            {
                "echo of a column": each[~is_feature].max(initial=0),
                "echo of a feature": each[is_feature].max(initial=0),
            }
            for each in nearness
        ]
