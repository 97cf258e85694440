"""SHAP importance of the columns against the features, as in SMART's Figure 4."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from featwright.api.fitting import with_facts
from featwright.api.plan import Plan
from featwright.api.settings import TaskSettings
from featwright.api.task import MIN_ROWS, Task
from featwright.errors import InputError, import_extra
from featwright.formulas import Column, Target
from featwright.global_state import thread_warnings
from featwright.kinds import Floats
from featwright.search.dataset import Dataset, Matrices
from featwright.search.folds import Folds
from featwright.search.models.model import Model, library_of
from featwright.search.models.named import Booster
from featwright.search.models.training import (
    FittedEstimator,
    TargetScale,
    predict_on_link_scale,
    train,
)
from featwright.search.scorer import Fold

_MAX_ROWS = 12_000
_ROWS_FOR_TREES = 500
# Without a tree to walk, each row explained costs some thousand predictions.
_ROWS_FOR_OTHERS = 50
_BACKGROUND_ROWS = 8
_GLOBAL_GENERATOR = threading.Lock()


def importance(
    plan: Plan,
    settings: TaskSettings,
    X: Any,
    y: Any,
    tables: Mapping[str, Any],
    sample_weight: Any,
) -> pd.DataFrame:
    """Fit the model and the features' state on three quarters of the rows, and explain the rest.

    So a target mean earns nothing by having seen the target of the rows that are explained.
    """
    in_any_order = replace(plan, training=replace(plan.training, time=None))
    task = Task(
        settings, X, y, None, sample_weight, tables=tables, plans=[in_any_order], job="importance"
    )
    folds, model = Folds(), task.model
    data = folds.sample(_dataset(plan, task), _MAX_ROWS)
    columns = [spec.name for spec in plan.schema if spec.is_shown]
    members = {name: Column(name) for name in columns if name not in plan.dropped}
    features = {each.name: with_facts(each.formula, plan.states) for each in plan.features}
    fold = Fold(data, folds.k_fold(data, 4)[0], model, folds)
    matrices = fold.matrices([*members.values(), *features.values()])
    sizes = _mean_sizes(model, matrices, fold, len(members) + len(features))
    found = dict(zip([*members, *features], sizes, strict=True))
    table = pd.DataFrame(
        [(name, name in features, found.get(name, 0.0)) for name in [*columns, *features]],
        columns=["name", "generated", "importance"],
    )
    table["share"] = table["importance"] / (table["importance"].sum() or 1.0)
    return table.sort_values("importance", ascending=False, kind="stable", ignore_index=True)


def _dataset(plan: Plan, task: Task[Any]) -> Dataset:
    if len(task.rows) < MIN_ROWS:
        raise InputError(
            f"importance needs {MIN_ROWS} rows with a target, and has {len(task.rows)}."
        )
    columns = task.columns | task.read(plan.read_columns) | task.windows(plan.windows)
    written = frozenset(each.formula for each in plan.features if each.as_written)
    return Dataset(columns, plan.leaves.kinds, task.target, as_written=written).take(task.rows)


def _mean_sizes(model: Model, matrices: Matrices, fold: Fold, members: int) -> Sequence[float]:
    """The mean absolute SHAP value of each member, over weighted rows and classes."""
    target = fold.train.target
    if not np.ptp(target.values) or not matrices.owners:
        return [0.0] * members
    with thread_warnings("ignore"):
        unit = TargetScale.of(target, model)
        trained = train(model, matrices, unit.applied(target))
        order = np.random.default_rng(0).permutation(len(fold.test))[:_ROWS_FOR_TREES]
        values = _shap_values(model, trained, matrices.test[order], matrices.train, target)
        values = values * (1 if model.power else unit.size)
    # A category's one-hot columns are added up first, since they can cancel.
    by_member = values @ np.eye(members)[list(matrices.owners)]
    weights = fold.test.weights[order[: len(values)]]
    return np.average(np.abs(by_member).mean(axis=1), axis=0, weights=weights).tolist()


def _shap_values(
    model: Model, trained: FittedEstimator, rows: Floats, fitted: Floats, target: Target
) -> Floats:
    """[row, class, matrix column], for as many of the first rows as is affordable."""
    width, estimator = rows.shape[1], trained.estimator
    if isinstance(estimator, Booster) or library_of(estimator) == "lightgbm":
        with_base = estimator.predict(rows, pred_contrib=True)
        return with_base.reshape(len(rows), -1, width + 1)[:, :, :-1]
    shap = import_extra("shap", "shap")
    try:
        values = shap.TreeExplainer(estimator).shap_values(
            trained.input(rows), check_additivity=False
        )
    except ValueError:  # not a tree model that shap can read
        explained = partial(predict_on_link_scale, model, trained, trained_on=target)
        values = _by_kernel(shap, explained, fitted, rows[:_ROWS_FOR_OTHERS], target)
    return values.reshape(len(values), width, -1).transpose(0, 2, 1)


def _by_kernel(
    shap: Any, explained: Callable[[Floats], Floats], fitted: Floats, rows: Floats, target: Target
) -> Floats:
    # A few rows stand for all. Shifted to the true mean, they give a linear model exact values.
    background = np.random.default_rng(0).permutation(fitted)[:_BACKGROUND_ROWS]
    background += np.nan_to_num(
        np.average(fitted, axis=0, weights=target.weights) - background.mean(axis=0)
    )
    # shap draws from NumPy's global generator, which is the user's to keep.
    with _GLOBAL_GENERATOR:
        state = np.random.get_state()  # noqa: NPY002
        np.random.seed(0)  # noqa: NPY002
        try:
            explainer = shap.KernelExplainer(explained, background)
            samples = 2 * rows.shape[1] + 64
            return explainer.shap_values(rows, nsamples=samples, l1_reg=False, silent=True)
        finally:
            np.random.set_state(state)  # noqa: NPY002
