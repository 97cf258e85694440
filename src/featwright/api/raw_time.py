"""Keep the raw time from a model that forecasts, unless it is shown to help.

A tree cannot extrapolate: it treats every later row as one of the last that it was fitted on. One
trial decides, before the search. The search may not overrule it, or the baseline would have a
column that the plan lacks, and the difference would count as the features' gain.
"""

from dataclasses import replace

import numpy as np
from scipy.stats import rankdata

from featwright.kinds import Kind
from featwright.search import thresholds
from featwright.search.dataset import Dataset
from featwright.search.problem import Problem
from featwright.search.scorer import FeatureSet, paired_error

_ROWS, _FOLDS = 12_000, 4
# A date whose order agrees this closely with the time's is the time again, to a tree.
_SAME_ORDER = 0.98


def settle_raw_time(problem: Problem, *, has_windows: bool) -> tuple[Problem, list[str]]:
    """The problem in which no clock may be dropped, and the clocks to withhold from the model."""
    data = problem.folds.sample(problem.data.without(problem.data.windows), _ROWS)
    names = [name for name in clocks(data) if name in problem.space.droppable]
    is_all_there_is = len(names) == len(data.usable) and not has_windows
    stay = not names or is_all_there_is or _help_later_rows(names, problem, replace(data, kept=()))
    space = replace(problem.space, droppable=problem.space.droppable.difference(names))
    return replace(problem, space=space), [] if stay else names


def _help_later_rows(names: list[str], problem: Problem, data: Dataset) -> bool:
    if not problem.folds.can_split(data, np.arange(len(data))):
        return False
    scorer = replace(problem, data=data).scorer_on(problem.folds.k_fold(data, _FOLDS)[-3:])
    shown, hidden = scorer([FeatureSet(), FeatureSet(dropped=frozenset(names))])
    truth, weights = data.truth[scorer.tested], data.weights[scorer.tested]
    pair = hidden.predictions, shown.predictions
    error = paired_error(problem.metric, truth, pair, weights, scorer.blocks)
    is_clear = shown.score - hidden.score > thresholds.EVIDENCE_FOR_TIME * error
    return bool(is_clear and shown.fold_scores[-1] > hidden.fold_scores[-1])


def clocks(data: Dataset) -> list[str]:
    """The columns that tell a model the raw time."""
    if (times := data.times) is None:
        return []

    def moves_with_time(values: np.ndarray) -> bool:
        dated = ~np.isnan(values)
        if dated.mean() < 0.5 or not (np.ptp(values[dated]) and np.ptp(times[dated])):
            return False
        return np.corrcoef(rankdata(values[dated]), rankdata(times[dated]))[0, 1] > _SAME_ORDER

    return [
        name
        for name in data.usable
        if name in data.time_columns
        or (data.kinds[name] is Kind.DATE and moves_with_time(data.columns[name]))
    ]
