"""Keep the raw time from a model that forecasts, unless it is shown to help.

A tree cannot extrapolate: it treats every later row as one of the last that it was fitted on.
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


def unhelpful_times(problem: Problem) -> list[str]:
    """The time column and the dates that move with it, unless later rows are predicted better."""
    data = problem.folds.sample(problem.data.without(problem.data.windows), _ROWS)
    names = [name for name in clocks(data) if name in problem.space.droppable]
    if not names or len(names) == len(data.usable):
        return []
    data = replace(data, kept=())
    if not problem.folds.can_split(data, np.arange(len(data))):
        return names
    scorer = replace(problem, data=data).scorer_on(problem.folds.k_fold(data, _FOLDS)[-3:])
    shown, hidden = scorer([FeatureSet(), FeatureSet(dropped=frozenset(names))])
    truth, weights = data.truth[scorer.tested], data.weights[scorer.tested]
    pair = hidden.predictions, shown.predictions
    error = paired_error(problem.metric, truth, pair, weights, scorer.blocks)
    is_clear = shown.score - hidden.score > thresholds.EVIDENCE_FOR_TIME * error
    return [] if is_clear and shown.fold_scores[-1] > hidden.fold_scores[-1] else names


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
