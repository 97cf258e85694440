"""What a plan's features add on a table that holds them as columns."""

import warnings
from collections.abc import Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from featwright.api.plan import Plan
from featwright.engines.numpy import Batch
from featwright.formulas import Split
from featwright.kinds import Kind
from featwright.plan.training import Range, extent_of
from featwright.results import Validation
from featwright.search import thresholds
from featwright.search.dataset import Dataset
from featwright.search.folds import Folds
from featwright.search.metrics import Metric
from featwright.search.models.model import Model
from featwright.search.scorer import MAX_ROWS, FeatureSet, Scorer
from featwright.search.validation import Comparison, measure_gain

_FOLDS = 4


def compare(
    plan: Plan, data: Dataset, model: Model, metric: Metric, folds: Folds, n_jobs: int | None
) -> tuple[Validation, dict[str, Validation]]:
    """The plan against the columns alone, and against itself without each feature."""
    names, splits = plan.output_names("new"), _splits(data, folds)
    whole = FeatureSet(dropped=frozenset(plan.dropped).intersection(data.columns))
    bare = FeatureSet(dropped=frozenset(names))
    less = {name: FeatureSet(dropped=whole.dropped | {name}) for name in names}
    sets = list(dict.fromkeys([whole, bare, *less.values()]))
    by_fold = []
    # As in a search, the result must not depend on the machine, nor a model change the filters.
    with threadpool_limits(1, user_api="blas"), warnings.catch_warnings(record=True):
        for split in splits:
            judge = Scorer(data, [split], model, metric, folds, n_jobs)
            # A few at a time, since each holds a matrix of its own.
            trials = [t for at in range(0, len(sets), _FOLDS) for t in judge(sets[at:][:_FOLDS])]
            by_fold.append({trial.feature_set: trial.predictions for trial in trials})

    def against(other: FeatureSet) -> Validation:
        pairs = zip(splits, by_fold, strict=True)
        compared = [Comparison(test, each[other], each[whole]) for (_, test), each in pairs]
        return measure_gain(data, metric, folds, compared)

    return against(bare), {name: against(less[name]) for name in names}


def _splits(data: Dataset, folds: Folds) -> Sequence[Split]:
    """The latest first. Unless the user chose them, they stop once the rows are evidence enough."""
    splits = [
        (fit, test[folds.some(len(test), MAX_ROWS)]) for fit, test in folds.split(data, _FOLDS)
    ]
    splits.reverse()
    if folds.cv is not None or data.times is not None:
        return splits
    tested = np.cumsum([len(test) for _, test in splits])
    return splits[: int(np.searchsorted(tested, thresholds.LARGE_TABLE)) + 1]


def training_share(batch: Batch) -> float:
    """About how many of these rows the plan was fitted on."""
    plan = batch.plan
    fingerprint = plan.training.fingerprint if plan.training else plan.fingerprint
    if fingerprint is None:
        return float(_has_same_ranges(batch))
    present = plan.schema.present(fingerprint.columns, batch.frame.columns)
    is_whole = len(present) == len(fingerprint.columns)
    return fingerprint.share_of(batch.read(present)) if is_whole else 0.0


def _has_same_ranges(batch: Batch) -> bool:
    """All that the first release's plans remember. Whole numbers may be the ends of a scale."""
    plan = batch.plan
    ranges = {name: each for name, each in plan.extents.items() if isinstance(each, Range)}
    values = batch.read(plan.schema.present(ranges, batch.frame.columns))
    is_telling = any(ranges[name].low % 1 and ranges[name].high % 1 for name in values)
    return is_telling and all(extent_of(values[n], Kind.NUMBER) == ranges[n] for n in values)
