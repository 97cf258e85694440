"""Search for a linear model's features, and keep those that another sample would give too.

Such a model has many near twins to choose from: a log or a root, a hinge here or there. Gain alone
would choose among them by luck. So the plainest is preferred, and must recur across resamples.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from featwright.formulas import Call, Column, Constant, Formula, uses_target, walk
from featwright.formulas.tree import is_call_to
from featwright.kinds import Floats
from featwright.search import thresholds
from featwright.search.proposals.constants import roundness
from featwright.search.round import Round
from featwright.search.scorer import FeatureSet
from featwright.search.screening.cache import FormulaCache
from featwright.search.screening.picking import LinePicker, RivalCounts, newton_step
from featwright.search.screening.residuals import design_effect, noise_floor
from featwright.search.screening.sketch import Ranker
from featwright.search.selection import Selection
from featwright.search.span import orthonormal
from featwright.search.stability import BLOCKS, Regression, recurrence, steadiest


class SteadyRounds:
    """Rounds in which new candidates may join the features, or take their places."""

    def __init__(self, selection: Selection, cache: FormulaCache) -> None:
        self._selection, self._cache, self._space = selection, cache, selection.space
        data, folds = cache.data, cache.problem.folds
        self._blocks = folds.blocks(data, np.arange(len(data)), BLOCKS)
        self._known = frozenset(self._space.inferred)
        self._places = {name: at / len(data.columns) for at, name in enumerate(data.columns)}
        # What any resample chose, which competes again in the next round.
        self._rivals: RivalCounts = {}

    def run(self, ranker: Ranker) -> None:
        selection, cache, space = self._selection, self._cache, self._space
        monitor, effort = selection.monitor, cache.problem.effort
        rounds = cache.problem.rounds
        kept = [each for each in cache.data.kept if space.allows(each)]
        present = (*cache.data.kept, *selection.best.feature_set.features)
        known = [each for each in space.inferred if each not in present]
        self._choose({each: place for place, each in enumerate(known, 1)})
        orders = dict.fromkeys([*present, *known], 1)
        for number in range(rounds):
            monitor.show(f"Round {number + 1}: screening", number / (rounds + 1))
            cache.clear()
            best, tested = selection.best, selection.scorer.tested
            present = (*kept, *best.feature_set.features)
            operands = [each for each in present if orders[each] < space.max_order]
            screening = Round(cache, best, tested, operands, [*self._rivals, *present])
            candidates, categories = screening.for_line(ranker)
            for formula in (*candidates, *categories):
                order = 1 + max(orders[p] if p in operands else 0 for p in walk(formula))
                orders.setdefault(formula, order)
            monitor.show(f"Round {number + 1}: selecting", (number + 0.4) / (rounds + 1))
            self._choose(candidates)
            selection.add(categories)
            cut = selection.error_cut(selection.best) - selection.error_cut(best)
            if cut <= effort.worth_a_round:
                break
        self._try_fewer()

    def _try_fewer(self) -> None:
        """Weigh the most useful and readable half, and quarter, against the whole."""
        selection, best = self._selection, self._selection.best
        ranked = sorted(
            best.feature_set.features,
            key=lambda each: -best.importance[each] * self._space.preference_for(each),
        )
        counts = ((len(ranked) + 1) // 2, (len(ranked) + 3) // 4)
        fewer = (tuple(f for f in best.feature_set.features if f in ranked[:n]) for n in counts)
        selection.consider(selection.attempt(replace(best.feature_set, features=f) for f in fewer))

    def _choose(self, fresh: RivalCounts) -> None:
        """Choose among the features so far, their rivals and these."""
        selection, cache, problem = self._selection, self._cache, self._cache.problem
        features = selection.best.feature_set.features
        # The user's formulas, windows and categories, which the model itself has chosen.
        given = [each for each in features if each not in selection.stability]
        tried = {
            each: count
            for each, count in {**fresh, **self._rivals}.items()
            if each not in given
            and cache.values(each).dtype != object
            and not (uses_target(each) and problem.repeats(each))
        }
        if not (pool := list(tried)):
            return
        start = [pool.index(each) for each in features if each in tried]
        regression, columns = self._regression(tried, given, start)
        if law := regression.law(start):
            start, regression.preferences[law] = law, 1.0
        while True:
            shares = recurrence(regression, columns, self._blocks, start, problem.seed)
            chosen = steadiest(regression, shares, start)
            if not (refused := [at for at in chosen if not problem.admits(pool[at])]):
                break
            regression.prices[refused] = np.inf
        self._rivals = {f: tried[f] for at, f in enumerate(pool) if shares[at] or f in features}
        self._adopt(given, [pool[at] for at in chosen])
        best = selection.best
        taken = [pool.index(each) for each in best.feature_set.features if each not in given]
        for at in taken:
            # A resample that starts with a feature mostly keeps it, so its worst round counts.
            before = selection.stability[pool[at]] if pool[at] in features else 1.0
            selection.stability[pool[at]] = min(float(shares[at]), before)
            gain = regression.gains([each for each in taken if each != at])[at]
            selection.losses[pool[at]] = math.expm1(gain / 2) * (
                problem.metric.perfect - best.score
            )

    def _adopt(self, given: Sequence[Formula], chosen: Sequence[Formula]) -> None:
        """Take the chosen unless the model itself loses. In that case let it pick among them."""
        selection, features = self._selection, list(given)
        best = selection.best
        for formula in chosen:
            if self._space.has_room_for([*features, formula]):
                features.append(formula)
        if set(features) == set(best.feature_set.features):
            return
        for trial in selection.attempt([replace(best.feature_set, features=tuple(features))]):
            is_shorter = len(features) < len(best.feature_set.features)
            slack = thresholds.EVIDENCE_AGAINST_STEADY if is_shorter else 0.0
            if not selection.beats(best, trial, slack):
                selection.best = trial
            else:
                selection.add([each for each in features if each not in best.feature_set.features])

    def _regression(
        self, tried: RivalCounts, given: Sequence[Formula], start: Sequence[int]
    ) -> tuple[Regression, Floats]:
        """The model's loss near its best fit, and the columns that this regression is on."""
        selection, cache, data = self._selection, self._cache, self._cache.data
        predictions = np.tile(selection.best.predictions.mean(axis=0), (cache.rows, 1))
        predictions[selection.scorer.tested] = selection.best.predictions
        scores, residual, scale = newton_step(cache.problem, predictions)
        lines = LinePicker(cache, FeatureSet(tuple(given)).members(data.usable, data.kept), scale)
        free, residual = lines.free_parts(list(tried)), lines.beyond(residual * scale[:, None])
        # What the present features explain is put back, so that each must earn its place again.
        basis = orthonormal(free[:, list(start)])
        target = residual + basis @ (basis.T @ (scores * scale[:, None]))
        columns = np.hstack([free, target / (np.linalg.norm(target) + 1e-300)])
        regression = Regression(
            columns.T @ columns,
            self._prices(tried, free, target, residual - basis @ (basis.T @ residual)),
            np.array(list(map(self._preference, tried))),
            most=self._space.max_features - len(given),
        )
        # The cut in error that all could give, as a share of the error that they would leave.
        cut = min(math.expm1(regression.gain_of(regression.choose()) / 2), 1.0)
        least = 2 * max(thresholds.LEAST_STEADY_CUT, thresholds.SHARE_OF_ALL_CUTS * cut)
        dearer = regression.preferences.clip(1e-12) ** -thresholds.PRICE_OF_ODDNESS
        return replace(regression, prices=regression.prices.clip(least * dearer)), columns

    def _prices(self, tried: RivalCounts, free: Floats, target: Floats, residual: Floats) -> Floats:
        """The gain that each candidate needs to be more than luck, and to be worth reading."""
        squares, misses = np.square(free), np.square(residual).mean(axis=1)
        lengths = squares.sum(axis=0) + 1e-300
        odds = (thresholds.STEADY_ODDS * (count + 3) for count in tried.values())
        floors = np.array([noise_floor(residual.shape[1], each) for each in odds])
        floors *= design_effect(residual.T, self._cache.data)
        # A candidate that varies most where the misses are large has more luck.
        floors *= (misses @ squares / lengths / (misses.mean() + 1e-300)).clip(1)
        prices = np.maximum(floors / residual.size, [2 * self._space.price_of(f) for f in tried])
        pool = list(tried)
        if target.shape[1] == 1:
            # A cross-fitted mean that points away from the target only gives its own row away.
            means = np.array([is_call_to(each, "target_mean", "text_score") for each in pool])
            prices[means & (target[:, 0] @ free < 0)] = np.inf
        if self._cache.data.class_count:
            return prices  # a probability is never far off, however wild its row
        # One row with much of a candidate's spread would throw a line far off. If the row is wild
        # only in the columns, a candidate such as their log is rather the cure.
        most = max(thresholds.ONE_ROW_SHARE, 20 / len(free))
        for at in np.flatnonzero(squares.max(axis=0) >= most * lengths):
            if _largest_share(self._cache.values(pool[at])) >= most:
                prices[at] = -math.log1p(-thresholds.EXACT_FIT)
        return prices

    def _preference(self, formula: Formula) -> float:
        return self._space.preference_for(formula) * self._plainness(formula)

    def _plainness(self, formula: Formula) -> float:
        """From 0 to 1. It hardly depends on the rows, so every sample breaks a tie the same way."""
        if type(formula) is Column:
            return thresholds.LAST_COLUMN ** self._places.get(formula.name, 0.0)
        if formula in self._known or not isinstance(formula, Call):
            return 1.0
        name, args = formula.operator.name, formula.args
        own = thresholds.PLAINNESS.get(name, thresholds.USUAL_PLAINNESS)
        if isinstance(last := args[-1], Constant) and name == "hinge":
            coarse = roundness(float(last.value), self._cache.values(args[0]))
            own *= coarse**thresholds.ROUNDNESS_POWER
        elif isinstance(last, Constant) and name == "haversine":
            own *= thresholds.FURTHER_STEP
        own *= thresholds.FURTHER_KEY ** max(len(formula.keys) - 1, 0)
        own *= thresholds.FURTHER_STEP ** sum(map(self._is_step, args))
        return own * math.prod(map(self._plainness, args))

    def _is_step(self, part: Formula) -> bool:
        """Whether a part is a feature of the search, and no mere shift, flag, cell or date part."""
        if not isinstance(part, Call) or part in self._known:
            return False
        return not (is_call_to(part, "add", "one_hot", "cell") or part.operator.family == "date")


def _largest_share(values: Floats) -> float:
    """The most of their spread that one of these values holds."""
    present = values[~np.isnan(values)]
    present = present / np.abs(present).max(initial=1e-300)
    squares = np.square(present - present.sum() / max(len(present), 1))
    return float(squares.max(initial=0.0) / (squares.sum() + 1e-300))
