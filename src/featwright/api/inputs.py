"""What comes with any labelled table: its task, times, usable rows, model, metric and seed."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import TimeSeriesSplit
from sklearn.utils import check_random_state

from featwright.data import ColumnSpec, Schema
from featwright.errors import InputError, warn_caller
from featwright.formulas import Split
from featwright.kinds import Floats, Indices, Kind, Values
from featwright.search.dataset import Dataset
from featwright.search.folds import Folds
from featwright.search.metrics import Metric, power_of_scoring, resolve_metric, task_of_scoring
from featwright.search.models.model import Model, resolve_model, task_of_model


def name_of(y: Any) -> str | None:
    name = y.columns[0] if hasattr(y, "columns") else getattr(y, "name", None)
    return None if name is None else str(name)


def task_of(task: Any, model: Any, scoring: Any = None) -> Any:
    of_model = task_of_model(model)
    if task == "auto":
        return of_model or task_of_scoring(scoring) or "auto"
    if of_model not in (None, task):
        raise InputError(f"task is {task!r}, but the model is one for {of_model}.")
    return task


def seed_of(random_state: Any) -> int:
    if isinstance(random_state, Integral) and 0 <= int(random_state) < 2**31:
        return int(random_state)
    try:
        return int(check_random_state(random_state).randint(2**31 - 1))
    except ValueError as error:
        raise InputError(f"random_state={random_state!r} cannot be a seed: {error}") from error


def as_times(spec: ColumnSpec, values: Values) -> Floats:
    if not spec.numeric or spec.kind in (Kind.EMPTY, Kind.CONSTANT):
        raise InputError(
            f"time needs dates or numbers that order the rows, but {spec.name!r} is {spec.kind}."
        )
    return values


def times_by_position(cv: Any, rows: int) -> Floats | None:
    return np.arange(float(rows)) if isinstance(cv, TimeSeriesSplit) else None


def labelled_rows(data: Dataset, job: str) -> Indices:
    """Those that have a target, a time and a weight."""
    usable = np.ones(len(data), dtype=bool)
    for what, values in (("target", data.target.values), ("time", data.times)):
        if values is not None and (blank := np.isnan(values)).any():
            warn_caller(
                f"{blank.sum():,} rows have a blank {what}, and are left out of the {job}."
                if blank.sum() > 1
                else f"1 row has a blank {what}, and is left out of the {job}."
            )
            usable &= ~blank
    if data.target.weights is not None:
        usable &= data.target.weights > 0
    if not usable.any():
        raise InputError(
            f"No row is left for the {job}: each has a blank target or time, or no weight."
        )
    if not np.ptp(data.target.values[usable]):
        raise InputError(
            "The target has one class or value only on the rows that have a weight and a time: "
            "there is nothing to learn."
        )
    return np.flatnonzero(usable)


def cross_fitting(folds: Folds, labelled: Dataset, rows: Indices) -> list[Split]:
    """The splits that cross-fit target means, as positions in the table that has these `rows`."""
    return [(rows[fit], rows[test]) for fit, test in folds.cross_fitting(labelled)]


def judges_of(
    data: Dataset, schema: Schema, model: Any, scoring: Any, seed: int
) -> tuple[Model, Metric]:
    # A model's own settings may give a value for each column, and count only the table's own.
    names = [name for name in schema.given if name in data.columns]
    own = replace(data.only(names), kinds={name: data.kinds[name] for name in names})
    judge = resolve_model(model, own, seed, power_of_scoring(scoring))
    if data.target.weights is not None and not judge.takes_weights:
        warn_caller(f"{judge.name} takes no sample weights, so they weigh only the scores.")
    return judge, resolve_metric(scoring, data, probabilities=judge.gives_probabilities)
