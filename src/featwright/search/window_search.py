"""Search for windows: by regression among very many, and then by the user's model among the best.

A regression starts from the seeds, tries the neighbours of those that it chose, and chooses again.
It tells near twins apart, but sees no interaction. The model then has its choices and runners-up.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from featwright.formulas import Column, Evaluator, Formula, kind_of, windows_in
from featwright.formulas.operators.dates import DAY
from featwright.formulas.window import PAST
from featwright.kinds import Floats, Kind, Values
from featwright.search import thresholds
from featwright.search.monitor import Monitor
from featwright.search.problem import Problem
from featwright.search.scorer import FeatureSet, Trial
from featwright.search.screening.cache import FormulaCache
from featwright.search.screening.operands import date_parts
from featwright.search.screening.residuals import standardised
from featwright.search.screening.stepwise import HeldOutStepwise
from featwright.search.selection import Selection

# The most that a regression chooses, and how many of the first have their neighbours tried.
_MOST_STEPS, _REFINED = 12, 6
# The runners-up that stay for the next regression, and those that the model is shown.
_RIVALS, _SHOWN = 100, 80
# The days after which each part of a date comes round again.
_CYCLES = {"hour": 1, "weekday": 7, "day": 30, "month": 365, "day_of_year": 365}


def with_best_windows(problem: Problem, monitor: Monitor) -> tuple[Problem, list[Formula]]:
    """The problem with only the promising windows on offer, and those that surely help.

    The calendar and the graph's formulas are on offer too, or windows would stand in for them.
    """
    space, data = problem.space, problem.data
    with monitor.reserving(thresholds.TIME_TO_SELECT_WINDOWS):
        chosen, rivals = _regress(problem, monitor)
    categories = [each for each in space.windows if kind_of(each, data.kinds) is Kind.CATEGORY]
    known = [*_calendar(problem), *space.inferred[: thresholds.MOST_TRUSTED]]
    known = [each for each in known if not problem.reconstructs(each)]
    offered = dict.fromkeys([*chosen, *rivals[:_SHOWN], *categories, *known])
    space = replace(
        space,
        windows=tuple(each for each in offered if not problem.is_clock(each)),
        max_features=min(space.max_features, thresholds.MOST_WITH_WINDOWS + len(space.formulas)),
    )
    least = thresholds.SURE_WINDOW + thresholds.LUCKY_ROWS_OF_MANY / len(data)
    sure = [each for each, gain in chosen.items() if gain > least][: thresholds.MOST_SURE]
    return replace(problem, space=space).with_windows(offered), sure


def _regress(problem: Problem, monitor: Monitor) -> tuple[dict[Formula, float], list[Formula]]:
    """What the last regression chose, each with its gain, and its runners-up."""
    store, data, cache = problem.windows, problem.data, FormulaCache(problem)
    assert store is not None
    given = FeatureSet().members(data.usable, data.kept)
    stepwise = HeldOutStepwise(data, problem.folds, [cache.values(each) for each in given])
    fresh: Sequence[Formula] = problem.space.windows
    tried, refined = {*fresh, *data.kept}, set()
    for turns_left in reversed(range(1 + (problem.effort.refinements if store.is_quick else 1))):
        wider = problem.with_windows(fresh)
        evaluator, kinds = Evaluator(wider.data.columns), wider.data.kinds
        for formula in filter(wider.space.allows, fresh):
            if kind_of(formula, kinds) is not Kind.CATEGORY and not problem.reconstructs(formula):
                values = evaluator(formula)
                stepwise.offer(formula, values, _prior(formula, values, problem))
        chosen, rivals = stepwise.choose(_MOST_STEPS)
        if not turns_left or monitor.out_of_time:
            break
        stepwise.keep([*chosen, *rivals[:_RIVALS]])
        best = [each for each in list(chosen)[:_REFINED] if each not in refined]
        near = dict.fromkeys(other for each in best for other in store.neighbours(each))
        fresh = [each for each in near if each not in tried and wider.space.may_use(each)]
        refined.update(best)
        tried.update(fresh)
    return chosen, rivals


def _calendar(problem: Problem) -> list[Formula]:
    """The parts of the time that have come round in the history."""
    data, cache = problem.data, FormulaCache(problem)
    days = 0.0 if data.times is None else np.ptp(data.times) / DAY
    names = [name for name, cycle in _CYCLES.items() if days > 1.5 * cycle]
    dates = [Column(name) for name in sorted(data.time_columns) if data.kinds[name] is Kind.DATE]
    parts = (part for date in dates for part in date_parts(cache, date, names))
    return [each for each in parts if problem.space.allows(each) and cache.levels(each) > 1]


def _prior(formula: Formula, values: Values, problem: Problem) -> float:
    """A factor on a candidate's gain, for how likely that is to hold on later rows.

    What grows with time, as a total of all history does, soon leaves the range that was learnt.
    What is blank only on the earlier rows tells a tree the time.
    """
    assert problem.windows is not None
    prior, times = problem.windows.prior(formula), problem.data.times
    if times is None or values.dtype == object:
        return prior
    # At first any window may be blank, for want of a past.
    is_blank, is_late = np.isnan(values), problem.data.is_late
    drift = max(
        _agreement(values[~is_blank], times[~is_blank]),
        _agreement(1.0 * is_blank[is_late], times[is_late]),
    )
    return prior * (1 - drift) ** 2


def _agreement(first: Floats, second: Floats) -> float:
    """Their squared rank correlation, on some of the rows."""
    if not len(first):
        return 0.0
    pair = (each[:: len(first) // 1000 + 1] for each in (first, second))
    ranks = standardised(np.array([np.searchsorted(np.sort(each), each) for each in pair], float))
    return float(np.mean(ranks[0] * ranks[1])) ** 2


def select_windows(selection: Selection, cache: FormulaCache, sure: Sequence[Formula]) -> None:
    """Show the model all that are on offer, and keep ever fewer of those that it gains most from.

    Trials without each one would not do: near twins stand in for each other, so that luck decides.
    """
    start, problem = selection.best.feature_set, cache.problem
    there = (*start.features, *problem.data.kept)
    left = [
        each for each in problem.space.windows if each not in there and not problem.repeats(each)
    ]
    factors = {
        each: _prior(each, cache.values(each), problem) ** thresholds.PRIOR_POWER
        * (thresholds.SURE_BONUS if each in sure else 1.0)
        for each in left
    }
    places = problem.space.max_features - len(start.features)
    room = min(thresholds.MOST_WINDOWS, places)
    least = thresholds.WORTH_A_PLACE + thresholds.LUCKY_ROWS / cache.rows
    trials = selection.attempt([replace(start, features=(*start.features, *left))])
    for count, floor in ((4 * room, 0.0), (2 * room, 0.0), (room + 3, 0.0), (room, least)):
        if not trials:
            return
        unexplained = _unexplained(selection, trials[0])
        # The model's whole gain, as a likelihood. Where it has hardly any, the shares still rank.
        gain = max(-np.log(unexplained), 0.02)
        merits = {each: gain * trials[0].importance[each] * factors[each] for each in left}
        merits = {each: merit for each, merit in merits.items() if each in sure or merit > floor}
        left = _most_telling(cache, merits, thresholds.NOVELTY * unexplained, count)
        left = left[:places] if floor else left
        trials = selection.attempt([replace(start, features=(*start.features, *left))])
    if 0 < len(sure) < thresholds.MOST_SURE:
        # The regression needed only these, so the rest may be merely standing in for them.
        few = [each for each in left if each in sure or not windows_in([each])]
        for trial in selection.attempt([replace(start, features=(*start.features, *few))]):
            if not any(
                selection.beats(t, trial, thresholds.EVIDENCE_BESIDE_WINDOWS) for t in trials
            ):
                trials = [trial]
    if selection.consider(trials) and problem.model.family != "linear":
        selection.settled = [each for each in left if windows_in([each])]


def _unexplained(selection: Selection, trial: Trial) -> float:
    """The share of the target's variance that a trial leaves."""
    truth = selection.problem.data.truth[selection.scorer.tested]
    total = np.square(truth - truth.mean(axis=0)).sum()
    return float(np.clip(np.square(truth - trial.predictions).sum() / (total + 1e-300), 1e-6, 1))


def _most_telling(
    cache: FormulaCache,
    merits: Mapping[Formula, float],
    novel: float,
    most: int,
) -> list[Formula]:
    """Pick by merit, which counts in full only for what those picked so far do not foretell.

    Args:
        novel: The share of a formula's variance that must be its own, to count in full.
        most: How many windows to pick. The few other formulas are not counted.
    """
    formulas, worth = list(merits), np.array(list(merits.values())) + 1e-12
    if not formulas:
        return []
    ranks = standardised(np.array([cache.positions(each) for each in formulas], float))
    own = ranks @ ranks.T / cache.rows
    read = [{field for w in windows_in([each]) for field in w.operands} for each in formulas]
    picks: list[Formula] = []
    while sum(bool(windows_in([each])) for each in picks) < most:
        novelty = (own.diagonal() / novel).clip(max=1)
        scores = worth * novelty
        scores[novelty < thresholds.LEAST_NOVELTY] = 0.0
        if scores[best := int(scores.argmax())] <= 0:
            break
        picks.append(formulas[best])
        # A column may change its meaning one day, so the plan should not rest on it alone.
        worth *= [thresholds.SAME_COLUMN if each & read[best] else 1.0 for each in read]
        own = own - np.outer(own[best], own[best]) / own[best, best]
    return picks


def drop_idle_tables(selection: Selection) -> None:
    """Take out the features of each table or entity, but the most used, that adds too little."""
    by_table: dict[tuple[str, tuple[str, ...]], list[Formula]] = {}
    for formula in selection.ranked(selection.best):
        if formula in selection.space.formulas:
            continue
        for window in windows_in([formula]):
            by_table.setdefault((window.table, window.by), []).append(formula)
    store = selection.problem.windows
    for (table, entity), features in reversed(list(by_table.items())[1:]):
        is_wider = table == PAST and store is not None and store.is_wider(entity)
        selection.drop_together(features, thresholds.EVIDENCE_FOR_WIDER if is_wider else 0.0)
