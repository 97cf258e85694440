"""The price of readability: a model's error beside LightGBM's, on rows that neither has seen."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from featwright.api.preparation import Prepared
from featwright.api.readable.request import Request
from featwright.formulas import Formula, Split, calls, windows_in
from featwright.formulas.lookup import FEWEST_ROWS
from featwright.kinds import Floats
from featwright.results import Price
from featwright.search.dataset import Dataset
from featwright.search.gain import Comparison, measure_gain
from featwright.search.metrics import Metric, power_of_scoring
from featwright.search.models.model import Model, resolve_model
from featwright.search.monitor import Monitor
from featwright.search.parallel import threads_for
from featwright.search.problem import Problem
from featwright.search.scorer import BLOCKS, FeatureSet, Scorer
from featwright.search.terms.model import MOST_ROWS, TermModel
from featwright.search.terms.search import TermOptions
from featwright.search.terms.training import train

_FOLDS = 4
# With one fold held out, so many rows leave all that a model is fitted on.
_MOST_ROWS = MOST_ROWS * _FOLDS // (_FOLDS - 1)
# More folds are held out, one after another, until they have this many rows and groups.
_ENOUGH_ROWS, _ENOUGH_GROUPS = 300, 4
# LightGBM's share of the time that a limit leaves for validation.
_TIME_FOR_LIGHTGBM = 0.4
# A tree that had only some of so few columns would miss how they act together.
_FEW_COLUMNS = 5
_BANDS, _ROWS_IN_A_BAND = 10, 30
_DEVIANCES = {1.0: "Poisson deviance", 2.0: "gamma deviance"}


@dataclass(frozen=True)
class HeldOut:
    """What LightGBM and the model predicted for some rows, and how those were split off."""

    problem: Problem
    comparisons: Sequence[Comparison]
    split: str

    def price(self) -> Price:
        problem, metric = self.problem, self.problem.metric
        found = measure_gain(problem.data, metric, problem.folds, self.comparisons)
        error = abs(metric.perfect - metric.shown(found.baseline)) or 1.0
        return Price(
            metric=found.metric,
            readable=found.engineered,
            lightgbm=found.baseline,
            price=-found.gain / error,
            low=max(-found.high / error, -1.0),
            high=-found.low / error,
            rows=found.rows,
        )

    def calibration(self) -> pd.DataFrame:
        return calibration_of(self.problem.data, self.comparisons)


def hold_out(search: Prepared, request: Request, options: TermOptions, monitor: Monitor) -> HeldOut:
    """Repeat the whole fit without some rows, and predict those by LightGBM and by the model.

    A large table is sampled first, so that both learn from the same rows, with every rare event.
    """
    task, problem = search.task, search.problem
    some, data = problem.sample(problem.data, _MOST_ROWS)
    problem = replace(problem, data=data, metric=as_error(problem.metric, request.scoring))
    folds, sentence = problem.folds, task.splitting.sentence
    if request.splits:
        # An order that was only guessed does not overrule the user's own splits.
        data = data if task.time else replace(data, times=None)
        folds = replace(folds, cv=request.splits.among(task.rows[some]))
        sentence = "As your cv lists them."
    comparisons: list[Comparison] = []
    seconds = 0.0
    # The last fold goes first, since in time it has the most rows to learn from.
    for split in folds.split(data, _FOLDS)[::-1]:
        if comparisons and (_are_enough(problem, comparisons) or not monitor.has_time_for(seconds)):
            break
        monitor.show("Validating", 1.0)
        began, inner = time.time(), Monitor(monitor.deadline)
        comparisons.append(_compare(problem, options, split, inner))
        seconds = time.time() - began
        monitor.cut_short |= inner.cut_short
    return HeldOut(problem, comparisons, sentence)


def _are_enough(problem: Problem, comparisons: Sequence[Comparison]) -> bool:
    """Whether so many rows will do. An interval also needs several groups of them."""
    rows = np.concatenate([each.rows for each in comparisons])
    if len(np.unique(problem.folds.blocks(problem.data, rows, BLOCKS))) < _ENOUGH_GROUPS:
        return False
    return len(rows) >= _ENOUGH_ROWS or len(comparisons) >= problem.effort.outer_folds


def as_error(metric: Metric, scoring: object) -> Metric:
    """scikit-learn negates a deviance, and modellers quote it as it is."""
    if not (power := power_of_scoring(scoring)) or metric.name.startswith("d2"):
        return metric
    return replace(metric, name=_DEVIANCES.get(power, "Tweedie deviance"), is_error=True)


def _compare(problem: Problem, options: TermOptions, split: Split, monitor: Monitor) -> Comparison:
    with monitor.reserving(_TIME_FOR_LIGHTGBM):
        model = train(replace(problem, data=problem.data.take(split[0])), options, monitor).model
    data = problem.with_windows(model.formulas).data
    fitted, tested = map(data.take, split)
    given = FeatureSet(_beyond_lightgbm(model))
    booster = _lightgbm(replace(problem, data=fitted), options, given)
    scorer = Scorer(data, [split], booster, problem.metric, problem.folds, 1, len(fitted))
    (trial,) = scorer([given])
    return Comparison(split[1], trial.predictions, model.predict(fitted, tested))


def _lightgbm(problem: Problem, options: TermOptions, given: FeatureSet) -> Model:
    data = problem.data
    booster = resolve_model("lightgbm", data, problem.seed, options.losses[0].power or None)
    # In time, the rows that stop a booster are the latest, which it must also learn from.
    estimator = replace(booster.estimator, refits=data.times is not None)
    if len(given.members(data.usable)) <= _FEW_COLUMNS:
        estimator = replace(estimator, column_share=1.0)
    booster = replace(booster, estimator=estimator)
    if problem.effort.name == "quick":
        booster = booster.for_quick_effort()
    return booster.with_threads(threads_for(problem.n_jobs))


def _beyond_lightgbm(model: TermModel) -> tuple[Formula, ...]:
    """What the model reads of text, calendars and other rows. LightGBM is given that too."""
    formulas = [each.formula for each in model.terms]
    families = ("text", "date")
    reading = [f for f in formulas if any(each.operator.family in families for each in calls(f))]
    return (*reading, *windows_in(formulas))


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
    """Bands with equal numbers of rows. Equal predictions share a band."""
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
