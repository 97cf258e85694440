"""Measure how much worse rows are predicted without their fellows: those of their owner or period.

Every trial fits the same small booster on a sample, whatever the user's model, so that it is quick
and a search, a refit and an evaluation decide alike.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.stats import rankdata

from featwright.formulas import Split, Target, group_codes
from featwright.formulas.lookup import first_rows
from featwright.kinds import Floats, Indices
from featwright.search import thresholds
from featwright.search.dataset import Dataset
from featwright.search.folds import Folds, time_blocks
from featwright.search.metrics import resolve_metric
from featwright.search.models.model import Model
from featwright.search.scorer import BLOCKS, FeatureSet, Scorer, paired_error
from featwright.search.surrogates.booster import SurrogateBooster

_MOST_ROWS, _MOST_COLUMNS, _MOST_CLASSES = 3_000, 40, 3
_FEWEST_TESTED = 10
_LEAVES, _LEAF_ROWS, _RATE = 12, 8, 0.3
# Rows are near in time if they share one of this many periods of the later rows.
_PERIODS = 12


def rise_without_fellows(
    data: Dataset, units: Indices, seed: int, fellows: Indices | None = None
) -> float:
    """The share by which the error is higher on a new unit than on a known one, if that is clear.

    The booster predicts units that it has not met. What it misses alike on all rows of a unit is
    what a feature could learn by heart, even where the booster itself would not.

    Args:
        fellows: Codes for the rows that are compared, if those are fewer than a unit's.
    """
    rng = np.random.default_rng(seed)
    rows = _one_of_each_group(data)
    rows = rows[rng.random(units.max() + 1)[units[rows]] * len(rows) < _MOST_ROWS]
    sample = replace(_simplified(data, rows), groups=units[rows])
    if len(np.unique(units[rows])) < 4:
        return 0.0
    splits = Folds(seed=seed).k_fold(sample, 2)
    predictions = _predict(sample, splits, seed)
    misses = [
        sample.truth[test] - each for (_, test), each in zip(splits, predictions, strict=True)
    ]
    tested = np.concatenate([test for _, test in splits])
    centred = np.concatenate([each - each.mean(axis=0) for each in misses])
    return _rise_by_shared_misses(centred, (units if fellows is None else fellows)[rows][tested])


def rise_on_later_rows(data: Dataset, times: Floats, seed: int) -> float:
    """The share by which the latest rows' error is higher after a fit on earlier ones, if clear.

    That is against a fit on as many rows of all times, or against knowing what the first fit
    missed on other rows of the same period.
    """
    folds, rng = Folds(seed=seed), np.random.default_rng(seed)
    rows = _one_of_each_group(data, times)
    rows = rows[folds.some(len(rows), _MOST_ROWS)]
    sample, times = _simplified(data, rows), times[rows]
    is_late = (times >= np.quantile(times, 2 / 3)) & (times > times.min())
    halves = folds.deal(sample, 2)
    from_earlier, from_all = [], []
    for half in range(2):
        test = np.flatnonzero(is_late & (halves == half))
        may_fit = ~is_late | (halves != half) if data.groups is None else halves != half
        earlier = np.flatnonzero(may_fit & ~is_late)
        if min(len(test), len(earlier)) < _FEWEST_TESTED:
            return 0.0
        from_earlier.append((earlier, test))
        from_all.append((np.sort(rng.choice(np.flatnonzero(may_fit), len(earlier), False)), test))
    tested = np.concatenate([test for _, test in from_all])
    if data.groups is None:  # both halves have the same earlier rows
        from_earlier = [(earlier, tested)]
    predictions = _predict(sample, from_all + from_earlier, seed)
    met, unmet = np.concatenate(predictions[:2]), np.concatenate(predictions[2:])
    rise = _clear_rise(sample.take(tested), met, unmet, folds)
    if data.groups is None:
        misses = sample.truth[tested] - unmet
        for periods in (time_blocks(times[tested], _PERIODS), group_codes([times[tested]])):
            rise = max(rise, _rise_by_shared_misses(misses - misses.mean(axis=0), periods))
    return rise


def _one_of_each_group(data: Dataset, *within: Floats) -> Indices:
    """Pick one row of each group, so that known copies do not pass for rows of one owner."""
    if data.groups is None:
        return np.arange(len(data))
    return first_rows(group_codes([data.groups, *within]))


def _simplified(data: Dataset, rows: Indices) -> Dataset:
    """These rows with few columns, and with the target as ranks or as its commonest classes."""
    sample = data.only(data.usable[:_MOST_COLUMNS]).take(rows)
    values = sample.target.values
    if not data.class_count:
        return replace(sample, target=Target(rankdata(values) / len(values)))
    counts = np.bincount(values.astype(np.intp), minlength=data.class_count)
    places = np.argsort(np.argsort(-counts, kind="stable")).clip(max=_MOST_CLASSES - 1)
    classes = tuple(map(str, range(places.max() + 1)))
    return replace(sample, target=Target(places[values.astype(np.intp)] * 1.0, classes=classes))


def _predict(data: Dataset, splits: Sequence[Split], seed: int) -> list[Floats]:
    model = Model(
        "booster",
        "trees",
        SurrogateBooster(_LEAVES, _LEAF_ROWS, _RATE, seed=seed),
        takes_blanks=True,
        takes_categories=True,
    )
    metric = resolve_metric(None, data, probabilities=True)
    (trial,) = Scorer(data, splits, model, metric, Folds(seed=seed), n_jobs=1)([FeatureSet()])
    return np.split(trial.predictions, np.cumsum([len(test) for _, test in splits])[:-1])


def _clear_rise(tested: Dataset, met: Floats, unmet: Floats, folds: Folds) -> float:
    metric, weights = resolve_metric(None, tested, probabilities=True), tested.weights
    before, after = (metric.score(tested.truth, side, weights) for side in (met, unmet))
    error = paired_error(metric, tested.truth, (met, unmet), weights, folds.deal(tested, BLOCKS))
    is_clear = before - after > thresholds.EVIDENCE_TO_SPLIT * error
    return -metric.error_cut(before, after) if is_clear else 0.0


def _rise_by_shared_misses(misses: Floats, units: Indices) -> float:
    """How much larger the misses are than if each were corrected by those of its fellows."""
    units = group_codes([units])
    fellows = np.bincount(units)[units, None] - 1.0
    sums = np.column_stack([np.bincount(units, each)[units] for each in misses.T])
    guesses = (sums - misses) / (fellows + 1)
    products = (misses * guesses).sum(axis=1)
    # Each pair of fellows is in two of the products.
    if products.sum() <= thresholds.EVIDENCE_TO_SPLIT * np.sqrt(2 * products @ products):
        return 0.0
    explained = products.sum() ** 2 / np.square(guesses).sum() / np.square(misses).sum()
    return float(max(1 - explained, 1e-6) ** -0.5 - 1)
