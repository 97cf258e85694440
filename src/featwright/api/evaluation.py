"""Checking a plan on new labelled rows."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from featwright.api.checking import compare, training_share
from featwright.api.copies import with_copies_together
from featwright.api.inputs import (
    judges_of,
    labelled_rows,
    name_of,
    seed_of,
    task_of,
    times_by_position,
)
from featwright.api.later_rows import is_one_hot, tables_for, task_of_plan, time_column, times_in
from featwright.api.lazy import in_memory
from featwright.api.plan import Plan
from featwright.api.run import MIN_ROWS
from featwright.api.settings import check_cv
from featwright.api.target import read_groups, read_target, read_weights
from featwright.engines.numpy import Batch, frame_of, windows_of
from featwright.errors import InputError, LeakWarning, check_choice, warn_caller
from featwright.formulas.window import PAST
from featwright.kinds import Indices
from featwright.plan.drift import Drift
from featwright.plan.value import result_kind
from featwright.report.evaluation import Evaluation
from featwright.results import Validation
from featwright.search.dataset import Dataset
from featwright.search.folds import Folds

# From this share of training rows, the figures flatter the plan enough to warn of it.
_MANY_TRAINING_ROWS = 0.1
_TOO_SHORT = "These rows span too little time to be split by it, so they were split at random."


def evaluate(
    plan: Plan,
    X: Any,
    y: Any,
    model: Any = None,
    *,
    groups: Any = None,
    time: str | None = None,
    scoring: Any = None,
    sample_weight: Any = None,
    cv: Any = None,
    task: Literal["auto", "classification", "regression"] = "auto",
    tables: Mapping[str, Any] | None = None,
    n_jobs: int | None = None,
    random_state: int | np.random.RandomState | None = 0,
) -> Evaluation:
    """Whether a plan's features still help, on rows that it was not fitted on.

    The plan computes its features as it would in service, and learns nothing. The model is then
    cross-validated on these rows alone: without the plan, with it, and without each feature.

    Args:
        model: A name or an estimator, as in `FeatureSearch`. Like `time`, `scoring` and `task`, it
            is by default the plan's own.
        groups: Rows of one group are never split between a fit and its test.
        time: The column that orders the rows. No model is fitted on rows later than its test.
        tables: The other tables by name. "past" is the rows so far, these too, with their target.
    """
    if not isinstance(plan, Plan):
        advice = " Pass its plan_." if hasattr(plan, "fit") else " Open a file with Plan.load."
        raise InputError(f"evaluate takes a Plan, and not a {type(plan).__name__}.{advice}")
    check_choice("task", task, ("auto", "classification", "regression"))
    check_cv(cv)
    seed, as_given = seed_of(random_state), (X, y)
    X, y, groups, sample_weight, sampled_from = in_memory(X, y, groups, sample_weight, seed)
    model, scoring = _judged_by(plan, model, scoring)
    frame, task = frame_of(X), task_of_plan(plan) if task == "auto" else task
    target, labels = read_target(y, len(frame), task_of(task, model, scoring), name_of(y))
    target = replace(target, weights=read_weights(sample_weight, len(frame)))

    opened = tables_for(
        plan.links, tables, (frame, y), plan.target_name, as_given if sampled_from else None
    )
    batch = Batch(plan, frame, windows_of(plan, frame, opened))
    times = times_in(frame, time_column(time, plan, plan.schema, frame))
    times = times_by_position(cv, len(frame)) if times is None else times
    columns = batch.read(_columns(plan, frame))
    data = Dataset(
        columns, plan.schema.kinds, target, labels, read_groups(groups, len(frame)), times
    )
    rows = labelled_rows(data, "evaluation")
    if len(rows) < MIN_ROWS:
        raise InputError(f"evaluate needs {MIN_ROWS} rows with a target, and has {len(rows)}.")
    data = data.take(rows) if plan.links else with_copies_together(data.take(rows))[0]
    judge, metric = judges_of(data, plan.schema, model, scoring, seed)

    data = _with_features(data, batch, rows)
    folds = Folds(cv, seed, plan.links.horizon if plan.links else 0.0)
    mixing = []
    if time is None and data.times is not None and not folds.can_split(data, np.arange(len(data))):
        data, mixing = replace(data, times=None), [_TOO_SHORT]
    whole, each = compare(plan, data, judge, metric, folds, n_jobs)
    cautions = [*_leaks(batch), *_lack_of_past(plan, tables)]
    return Evaluation(
        **asdict(whole),
        target=plan.target_name or name_of(y) or "target",
        model=judge.name,
        features=_feature_table(batch, each),
        dropped=plan.dropped,
        cautions=tuple(cautions),
        notes=(*mixing, *_notes(plan, frame)),
    )


def _judged_by(plan: Plan, model: Any, scoring: Any) -> tuple[Any, Any]:
    training = plan.training
    if model is None:
        model = (training and training.model) or ("linear" if is_one_hot(plan) else "lightgbm")
    return model, training.scoring if scoring is None and training else scoring


def _columns(plan: Plan, frame: pd.DataFrame) -> list[str]:
    """The baseline has the dropped columns too, if the table still does."""
    shown = [spec.name for spec in plan.schema if spec.is_shown]
    gone = set(plan.dropped).difference(plan.schema.present(plan.dropped, frame.columns))
    return [name for name in shown if name not in gone]


def _with_features(data: Dataset, batch: Batch, rows: Indices) -> Dataset:
    """As plain columns, so that no fold learns their state again."""
    plan = batch.plan
    values = {each.name: batch.values[each.name][rows] for each in plan.features}
    kinds = {each.name: result_kind(each.formula, plan.leaves) for each in plan.features}
    return replace(data, columns={**data.columns, **values}, kinds={**data.kinds, **kinds})


def _feature_table(batch: Batch, gains: Mapping[str, Validation]) -> pd.DataFrame:
    plan = batch.plan
    histograms = plan.training.histograms if plan.training else {}
    rows = [
        (
            *(name, str(feature.formula), gain.gain, gain.low, gain.high, gain.error_cut),
            histograms[name].drift(batch.values[name]) if name in histograms else np.nan,
        )
        for feature, (name, gain) in zip(plan.features, gains.items(), strict=True)
    ]
    columns = ["name", "formula", "gain", "low", "high", "error_cut", "drift"]
    return pd.DataFrame(rows, columns=columns)


def _leaks(batch: Batch) -> list[str]:
    share = training_share(batch)
    if share < _MANY_TRAINING_ROWS:
        return []
    which = "These are the" if share >= 0.9 else f"About {share:.0%} of these are"
    message = (
        f"{which} training rows, which the plan was fitted on, so the gain looks better than it "
        "is. Evaluate it on new rows."
    )
    warn_caller(message, LeakWarning)
    return [message]


def _lack_of_past(plan: Plan, tables: Mapping[str, Any] | None) -> list[str]:
    if PAST in (tables or {}) or all(window.table != PAST for window in plan.windows):
        return []
    message = (
        "The features saw no past before the first of these rows. Give the rows so far, these "
        'too, as tables={"past": rows} (--past).'
    )
    warn_caller(message)
    return [message]


def _notes(plan: Plan, frame: pd.DataFrame) -> list[str]:
    drift, known = Drift(plan), plan.training.histograms if plan.training else {}
    drift.add(frame)
    unknown = [feature.name for feature in plan.features if feature.name not in known]
    lacking = f"The drift of {', '.join(unknown)} is not known until the plan is refitted."
    return [lacking] * bool(unknown) + drift.notes()
