"""List the candidates that the feature agent is offered, and the named facts that it sees of each.

No fact needs a fit of the user's model: all come from the table and the present model's misses.
"""

import functools
import math
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import TypeAlias

import numpy as np

from featwright.formulas import OPERATORS, Formula, inputs, size, uses_target, walk
from featwright.kinds import Floats, Indices, Kind
from featwright.papers.fetch.state import CONCEPTS
from featwright.papers.smart.environment import ClassActions, action_of
from featwright.search.scorer import Trial
from featwright.search.screening.cache import FormulaCache
from featwright.search.screening.fused import FusedCandidates
from featwright.search.screening.picking import LinePicker, RivalCounts, same_order
from featwright.search.screening.residuals import (
    MODEL,
    clip_outliers,
    explained,
    noise_floor,
    standardised,
)

CandidateFacts: TypeAlias = Mapping[str, float]

# Of the kernel's candidates, enough for this many picks are taken from each view.
_PICKS_WORTH = 3
_MOST_OFFERED = 60
# A penalised model makes little of a direction that has less than this share of its own.
_RIDGE = 1e-5

# Saved agents know the facts by these names.
_VIEWS = ("target", "additive", "model")
_OF_A_VIEW = ("evidence", "margin", "share")
_SHAPES = ("line", "curve")
_OF_A_SHAPE = ("gain", "holds", "evidence", "against the best")
_OF_A_FEATURE = (
    "shortlisted", "place", "rivals", "line", "echo of a column", "echo of a feature",
    "least used input", "most used input", "inputs", "built on a feature", "size",
    "readability", "inferred", "reads the target", "category", "levels", "blanks",
    "price", "own share", "wildest row",
)  # fmt: skip
_OF_A_STATE = (
    "rows", "columns", "features", "classes", "trees", "linear", "additive", "unexplained",
)  # fmt: skip
FACTS = (
    *(f"{view} {fact}" for view in _VIEWS for fact in _OF_A_VIEW),
    *(f"{shape} {fact}" for shape in _SHAPES for fact in _OF_A_SHAPE),
    *_OF_A_FEATURE,
    *_OF_A_STATE,
    *(f"input is {concept}" for concept in CONCEPTS),
    *sorted({f"made by {operator.concept}" for operator in OPERATORS.values()}),
)


class FeatureActions(ClassActions):
    """The default search's shortlist, and the runners-up that it would never show a model."""

    def __init__(self, cache: FormulaCache, trial: Trial, tested: Indices) -> None:
        super().__init__(cache, trial, tested)
        self._trial, self._inferred = trial, set(cache.space.inferred)
        self._residuals = [clip_outliers(view, cache.data) for view in self.views]
        self._degrees = 2 * cache.segments * self.views.shape[1]
        self._floor = functools.partial(noise_floor, self._degrees)
        self._gains: dict[Formula, Floats] = {}
        self._fused_margins = self._fused.margins(self.views, cache)

    def _margins(self, fused: FusedCandidates) -> Floats:
        return self._fused_margins if fused is self._fused else super()._margins(fused)

    def describe(self, closed: Sequence[Formula]) -> dict[Formula, CandidateFacts]:
        """Each candidate that is not `closed`, with its facts: the shortlist, then by evidence."""
        shortlist = self.pick(self._fused, self._others, self.effort.picks)
        tried: dict[Formula, int] = dict.fromkeys(shortlist, max(len(self._fused), 1))
        for gains in self._fused_margins.T:
            tried |= self._finalists(self._fused, gains, _PICKS_WORTH)
        tried |= self._others
        rest = [each for each in tried if each not in shortlist]
        rest.sort(key=lambda each: -(self._margin(each).max() - self._floor(tried[each])))
        barred = {*closed, *self.members}
        fresh = (each for each in (*shortlist, *rest) if each not in barred)
        offered = list(islice(filter(self._may_add, fresh), _MOST_OFFERED))
        state, fits = self._of_the_state(), self._fits(offered)
        return {
            formula: state
            | self._evidence(formula, tried)
            | self._of_a_feature(formula, shortlist)
            | redundancy
            | fits.get(formula, {})
            for formula, redundancy in zip(offered, self._redundancy(offered), strict=True)
        }

    def _may_add(self, formula: Formula) -> bool:
        """To a tree, `inverse(b)` is `b` again, and whatever it gains is luck."""
        cache = self.cache
        if cache.problem.model.family == "trees" and cache.kind(formula) is not Kind.CATEGORY:
            columns = set(inputs(formula))
            twins = (each for each in self.members if set(inputs(each)) == columns)
            if any(same_order(cache.positions(formula), cache.positions(each)) for each in twins):
                return False
        return cache.problem.admits(formula)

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
            "additive": family == "additive",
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
            "price": math.asinh(100 * cache.space.price_of(formula)),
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

    def _fits(self, offered: Sequence[Formula]) -> dict[Formula, dict[str, float]]:
        """What a line and a curve in each number would add to the members."""
        cache = self.cache
        numbers = [each for each in offered if cache.values(each).dtype != object]
        if not numbers:
            return {}
        if cache.problem.model.family in ("linear", "additive"):
            lines, residual = self.beyond_lines
        else:
            lines = LinePicker(cache, [], np.ones(cache.rows))
            residual = self._residuals[MODEL].T.astype(np.float64)
        ranks = 2 * np.array([cache.positions(each) for each in numbers]) / cache.segments - 1
        ranks[ranks >= 1] = 0  # the blanks
        line = lines.free_parts(numbers).T
        bends = (lines.free_of(each.T).T for each in (ranks, ranks * ranks, ranks * ranks * ranks))
        # The rows may be sorted, and the halves should be alike.
        order = np.random.default_rng(cache.problem.seed).permutation(cache.rows)
        curve, squares = np.stack([line, *bends], axis=1).take(order, axis=2), np.square(line)
        own = squares.sum(axis=1) + _RIDGE
        facts = {
            "own share": np.log(own) / 4,
            "wildest row": np.log1p(cache.rows * squares.max(axis=1) / own) / 2 - 1,
        }
        for name, shapes in zip(_SHAPES, (curve[:, :1], curve), strict=True):
            tests = zip(_OF_A_SHAPE, _score_test(shapes, residual[order]), strict=True)
            facts |= {f"{name} {fact}": values for fact, values in tests}
        rows = np.array([*facts.values()]).T.tolist()
        return {
            each: dict(zip(facts, row, strict=True))
            for each, row in zip(numbers, rows, strict=True)
        }

    def _redundancy(self, offered: Sequence[Formula]) -> list[dict[str, float]]:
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


def _score_test(shapes: Floats, residual: Floats) -> list[Floats]:
    """Regress a [row, component] residual on each candidate's [candidate, column, row] shape.

    Returns:
        The facts of `_OF_A_SHAPE`. A slope `holds` if that of one half of the rows helps the other.
    """
    total, ridge = np.square(residual).sum() + 1e-300, _RIDGE * np.eye(shapes.shape[1])
    halves = slice(len(residual) // 2), slice(len(residual) // 2, None)
    products = np.array([shapes[..., each] @ shapes[..., each].swapaxes(1, 2) for each in halves])
    along = np.array([shapes[..., each] @ residual[each] for each in halves])
    others = np.linalg.solve(products + ridge, along)[::-1]
    held = (others * (2 * along - products @ others)).sum(axis=(0, 2, 3)) / total
    along = along.sum(axis=0)
    share = (along * np.linalg.solve(products.sum(axis=0) + ridge, along)).sum(axis=(1, 2)) / total
    # Against the rows' own squared residuals, a fit that rests on a few wild rows says little.
    noise = (shapes * np.square(residual).mean(axis=1)) @ shapes.swapaxes(1, 2)
    noise += ridge * total / residual.size
    evidence = (along * np.linalg.solve(noise, along)).mean(axis=(1, 2))
    # By likelihood, so that an exact law stands out from a formula that is near it.
    gain = -np.log1p(-share.clip(max=0.999)) - shapes.shape[1] / len(residual)
    return [
        np.arcsinh(50 * gain) / 2,
        np.arcsinh(50 * held.clip(-0.1)) / 2,
        np.log1p(evidence) / 2,
        gain / max(gain.max(), 0.002),
    ]
