"""Check a plan on new labelled rows."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from featwright.api.fitting import cross_fitted
from featwright.api.plan import Plan, Tables
from featwright.api.raw_time import clocks
from featwright.api.saved_model import drift_of, for_later_rows, measured, per_exposure
from featwright.api.settings import TaskSettings
from featwright.api.task import MIN_ROWS, Task
from featwright.data.timing import Duration
from featwright.engines.batch import Batch
from featwright.errors import InputError, LeakWarning, warn_caller
from featwright.formulas import Split
from featwright.formulas.window import PAST
from featwright.global_state import one_blas_thread, thread_warnings
from featwright.kinds import Indices
from featwright.plan.drift import Drift
from featwright.plan.training import ALL_TRAINING_ROWS, MANY_TRAINING_ROWS
from featwright.plan.value import result_kind
from featwright.report.evaluation import Evaluation, gains_table
from featwright.results import Validation
from featwright.search import thresholds
from featwright.search.dataset import Dataset
from featwright.search.folds import Folds
from featwright.search.gain import Comparison, measure_gain
from featwright.search.scorer import MAX_ROWS, FeatureSet, Scorer

_FOLDS = 4
# Each set of features that is being scored holds a matrix of its own.
_SETS_AT_ONCE = 4


def evaluate(
    plan: Plan,
    X: Any,
    y: Any = None,
    model: Any = None,
    *,
    groups: Any = None,
    time: str | None = None,
    scoring: Any = None,
    sample_weight: Any = None,
    cv: Any = None,
    task: Literal["auto", "classification", "regression"] = "auto",
    tables: Tables = None,
    n_jobs: int | None = None,
    random_state: int | np.random.RandomState | None = 0,
    label_span: Duration | None = None,
    horizon: Duration | None = None,
    split: Literal["auto", "random"] | None = None,
    allow_stale: bool = False,
    exposure: Any = None,
) -> Evaluation:
    """Whether a plan's features still help, on rows that it was not fitted on.

    The plan computes its features as it would in service, and learns nothing. The model is then
    cross-validated on these rows alone: without the plan, with it, and without each feature.

    For a readable model's plan nothing is fitted. Its own predictions are compared with the rows'
    average, and with themselves without each term.

    Args:
        plan: A `Plan`, such as `search.plan_`.
        X: A table, or a `Question` whose cut-offs are later than those of the fit.
        y: The target of those rows.
        model: A name or an estimator, by default the plan's own. A plan cannot remember your own
            estimator, so give that again.
        groups: Rows of one group are never split between a fit and its test.
        time: The column that orders the rows, by default the plan's own. If the rows span too
            little time to be split by it, they are split at random, each entity's together.
        scoring: The metric, by default the plan's own.
        sample_weight: Each row's weight.
        cv: A number of folds, or a splitter.
        task: "classification" or "regression", by default the plan's own.
        tables: The other tables by name. "past" is the earlier rows with their target, to which
            these are added.
        n_jobs: Threads, as in scikit-learn.
        random_state: The seed of folds and models.
        label_span: As in `FeatureSearch`, and by default the plan's own.
        horizon: Likewise.
        split: Likewise.
        allow_stale: Take even a table that ended long before these rows.
        exposure: Each row's, for a readable model that was fitted with one.
    """
    if not isinstance(plan, Plan):
        advice = " Pass its plan_." if hasattr(plan, "fit") else " Open a file with Plan.load."
        raise InputError(f"evaluate takes a Plan, and not a {type(plan).__name__}.{advice}")
    if plan.is_model and (model is not None or cv is not None):
        raise InputError("A readable model makes its own predictions, so it takes no model or cv.")
    plans = [for_later_rows(plan, "evaluated")]
    y, sample_weight = per_exposure(plan, y, exposure, sample_weight)
    settings = TaskSettings(
        model=model,
        task=task,
        scoring=scoring,
        cv=cv,
        time=time,
        label_span=label_span,
        horizon=horizon,
        split=split,
        random_state=random_state,
    )
    given = Task(
        settings, X, y, groups, sample_weight, tables=tables, plans=plans, job="evaluation"
    )
    if len(given.rows) < MIN_ROWS:
        raise InputError(
            f"evaluate needs {MIN_ROWS} rows with a target, and has {len(given.rows)}."
        )
    if not allow_stale:
        given.check_feeds(plan.windows)
    batch = Batch(plan, given.table, given.columns | given.windows(plan.windows))
    cautions = (*_warn_of_training_rows(batch), *_warn_of_no_past(plan, tables))
    notes = tuple(_notes(plan, given.table))
    if plan.is_model:
        return replace(measured(batch, given), cautions=cautions, notes=notes)
    if batch.training_share() >= MANY_TRAINING_ROWS:  # their own targets are in what it learnt
        fair = cross_fitted(plan, batch.values, given.target, given.cross_fitting())
        batch.values |= {
            f.name: fair[str(f.formula)] for f in plan.features if str(f.formula) in fair
        }
    splitting = given.splitting
    if time is None and not given.folds.can_split(given.data, np.arange(len(given.data))):
        splitting = splitting.without_order("these rows span too little time to be split by it")
    data = _with_features(splitting.data, batch, given.rows)
    whole, gains = _compare(plan, data, given, n_jobs)
    drifts = [drift_of(batch, [feature]) for feature in plan.features]
    return Evaluation(
        **asdict(whole),
        target=given.target_name or "target",
        model=given.model.name,
        features=gains_table(plan.features, gains, drifts),
        dropped=plan.dropped,
        split=splitting.sentence,
        cautions=cautions,
        notes=notes,
    )


def _with_features(data: Dataset, batch: Batch, rows: Indices) -> Dataset:
    """As plain columns, so that no fold learns their state again."""
    plan = batch.plan
    values = {each.name: batch.values[each.name][rows] for each in plan.features}
    kinds = {each.name: result_kind(each.formula, plan.leaves) for each in plan.features}
    return replace(data, columns={**data.columns, **values}, kinds={**data.kinds, **kinds})


def _compare(
    plan: Plan, data: Dataset, task: Task[TaskSettings], n_jobs: int | None
) -> tuple[Validation, list[Validation]]:
    """The plan against the columns alone, and against itself without each feature."""
    model, metric, folds = task.model, task.metric, task.folds
    names, splits = plan.output_names("new"), _splits(data, folds)
    whole = FeatureSet(dropped=frozenset(plan.dropped).intersection(data.columns))
    # As in the search, the baseline lacks the columns that no model should be given.
    unfit = set(plan.training.withheld).difference(plan.inputs).union(clocks(data))
    bare = FeatureSet(dropped=frozenset(names) | (whole.dropped & unfit))
    less = {name: FeatureSet(dropped=whole.dropped | {name}) for name in names}
    sets = list(dict.fromkeys([whole, bare, *less.values()]))
    by_fold = []
    with one_blas_thread, thread_warnings("ignore"):
        for split in splits:
            scorer = Scorer(data, [split], model, metric, folds, n_jobs)
            starts = range(0, len(sets), _SETS_AT_ONCE)
            trials = [trial for at in starts for trial in scorer(sets[at : at + _SETS_AT_ONCE])]
            by_fold.append({trial.feature_set: trial.predictions for trial in trials})

    def against(other: FeatureSet) -> Validation:
        pairs = zip(splits, by_fold, strict=True)
        compared = [Comparison(test, each[other], each[whole]) for (_, test), each in pairs]
        return measure_gain(data, metric, folds, compared)

    return against(bare), [against(less[name]) for name in names]


def _splits(data: Dataset, folds: Folds) -> Sequence[Split]:
    """The last split comes first. Default random folds stop once they have tested enough rows."""
    splits = [
        (fit, test[folds.some(len(test), MAX_ROWS)]) for fit, test in folds.split(data, _FOLDS)
    ]
    splits.reverse()
    if folds.cv is not None or data.times is not None:
        return splits
    tested = np.cumsum([len(test) for _, test in splits])
    return splits[: int(np.searchsorted(tested, thresholds.LARGE_TABLE)) + 1]


def _warn_of_training_rows(batch: Batch) -> list[str]:
    share = batch.training_share()
    if share < MANY_TRAINING_ROWS:
        return []
    which = "These are the" if share >= ALL_TRAINING_ROWS else f"About {share:.0%} of these are"
    message = (
        f"{which} training rows. Target means are cross-fitted on them, but if the features were "
        "chosen on these rows, the gain still looks better than it is. Evaluate it on new rows."
    )
    if batch.plan.is_model:
        message = f"{which} training rows, so the model looks better than it is. Use new rows."
    warn_caller(message, LeakWarning)
    return [message]


def _warn_of_no_past(plan: Plan, tables: Tables) -> list[str]:
    if not plan.reads_past or (isinstance(tables, Mapping) and PAST in tables):
        return []
    message = (
        "The features saw no past before the first of these rows. Give the earlier rows as "
        'tables={"past": rows} (--past).'
    )
    warn_caller(message)
    return [message]


def _notes(plan: Plan, frame: pd.DataFrame) -> list[str]:
    drift, known = Drift(plan), plan.training.histograms
    drift.add(frame)
    unknown = [feature.name for feature in plan.features if feature.name not in known]
    if not unknown or plan.is_model:
        return drift.notes()
    return [
        f"The drift of {', '.join(unknown)} is not known until the plan is refitted.",
        *drift.notes(),
    ]
