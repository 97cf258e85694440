"""The price of readability: a model's error beside LightGBM's, on rows that neither has seen."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from featwright.formulas import Call, Evaluator, Split, calls, windows_in
from featwright.formulas.lookup import FEWEST_ROWS
from featwright.kinds import Floats
from featwright.results import Price
from featwright.search.dataset import Dataset
from featwright.search.models.model import resolve_model
from featwright.search.monitor import Monitor
from featwright.search.parallel import threads_for
from featwright.search.problem import Problem
from featwright.search.scorer import MAX_ROWS, FeatureSet, Scorer
from featwright.search.terms.model import fit_terms
from featwright.search.terms.search import Wishes, find_terms
from featwright.search.validation import Comparison, measure_gain

_FOLDS = 4
# More folds are held out, one after another, until they have this many rows.
_ENOUGH_ROWS = 300
_BANDS, _ROWS_IN_A_BAND = 10, 30


def hold_out(problem: Problem, wishes: Wishes, monitor: Monitor) -> list[Comparison]:
    """Repeat the whole fit without some rows, and predict those by LightGBM and by the model."""
    data, folds = problem.data, problem.folds
    splits = folds.split(data, _FOLDS) if folds.has_splitter else folds.k_fold(data, _FOLDS)
    results: list[Comparison] = []
    needs = 0.0
    for fitted, tested in splits[::-1][: problem.effort.outer_folds]:
        is_enough = sum(len(each.rows) for each in results) >= _ENOUGH_ROWS
        if results and (is_enough or not monitor.has_time_for(needs)):
            break
        monitor.show("Validating", 1.0)
        began, split = time.time(), (fitted, tested[folds.some(len(tested), MAX_ROWS)])
        results.append(_compare(problem, wishes, split, Monitor(monitor.deadline)))
        needs = time.time() - began
    return results


def _compare(problem: Problem, wishes: Wishes, split: Split, monitor: Monitor) -> Comparison:
    choice = find_terms(replace(problem, data=problem.data.take(split[0])), wishes, monitor)
    problem = problem.with_windows(each.formula for each in choice.stability)
    data, folds = problem.data, problem.folds
    train, test = map(data.take, split)
    model = fit_terms(list(choice.stability), choice.loss, train, folds, wishes.monotone)
    states: dict[Call, Any] = {}
    for formula in model.formulas:
        pools = formula not in data.as_written
        fitted = Evaluator(train.columns, None, data.stands_for, pools_rare=pools)
        fitted.fit(formula, train.target)
        states |= fitted.states
    ours = model.predict(Evaluator(test.columns, states), len(test))
    # LightGBM reads neither text nor other rows, so it is given the terms that do.
    given = tuple(
        each.formula
        for each in model.terms
        if windows_in([each.formula])
        or any(call.operator.family in ("text", "date") for call in calls(each.formula))
    )
    booster = resolve_model("lightgbm", train, problem.seed, wishes.losses[0].power or None)
    if problem.effort.name == "quick":
        booster = booster.for_quick_effort()
    booster = booster.with_threads(threads_for(problem.n_jobs))
    (trial,) = Scorer(data, [split], booster, problem.metric, folds, 1)([FeatureSet(given)])
    return Comparison(split[1], trial.predictions, ours)


def price_of(problem: Problem, results: Sequence[Comparison]) -> Price:
    metric = problem.metric
    found = measure_gain(problem.data, metric, problem.folds, results)
    way = abs(metric.perfect - metric.shown(found.baseline)) or 1.0
    return Price(
        metric=found.metric,
        readable=found.engineered,
        lightgbm=found.baseline,
        price=-found.gain / way,
        low=-found.high / way,
        high=-found.low / way,
        rows=found.rows,
    )


def calibration_of(data: Dataset, results: Sequence[Comparison]) -> pd.DataFrame:
    """What was predicted and observed, in bands of the held-out predictions."""
    classes, rows = data.target.classes, []
    if results:
        tested = np.concatenate([each.rows for each in results])
        predictions = np.concatenate([each.engineered for each in results])
        for output in range(len(classes)) if len(classes) > 2 else [-1]:
            label = classes[output] if classes else None
            own = predictions[:, output], data.truth[tested, output], data.weights[tested]
            rows += [(label, *band) for band in _bands(*own)]
    table = pd.DataFrame(rows, columns=["class", "predicted", "observed", "error", "rows"])
    return table if len(classes) > 2 else table.drop(columns="class")


def _bands(predicted: Floats, truth: Floats, weights: Floats) -> list[tuple[float, ...]]:
    count = int(np.clip(len(truth) // _ROWS_IN_A_BAND, 1, _BANDS))
    bands = np.searchsorted(np.sort(predicted), predicted) * count // len(truth)
    rows: list[tuple[float, ...]] = []
    for own in (bands == band for band in np.unique(bands)):
        shares = weights[own] / weights[own].sum()
        observed = float(shares @ truth[own])
        error = float(np.linalg.norm(shares * (truth[own] - observed)))
        if own.sum() >= FEWEST_ROWS:
            rows.append((float(shares @ predicted[own]), observed, error, int(own.sum())))
    return rows
