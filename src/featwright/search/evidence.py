"""The gain on untouched rows, and its interval."""

import math
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.stats import rankdata
from scipy.stats import t as student

from featwright.formulas import Split
from featwright.kinds import Floats, Indices
from featwright.results import Validation
from featwright.scoring.dataset import Dataset
from featwright.scoring.fold import MAX_ROWS
from featwright.scoring.folds import Folds
from featwright.scoring.judge import BLOCKS, FeatureSet, Judge, Trial, paired_error
from featwright.scoring.metrics import Metric
from featwright.scoring.workers import in_background, threads_for, works_here
from featwright.search import thresholds
from featwright.search.monitor import Monitor
from featwright.search.problem import Findings, Problem
from featwright.search.screening.pool import MAX_OPERANDS

# The finished model's two fits take about as long as this many trials of its draft.
_DRAFT_TRIALS = 12


@dataclass(frozen=True)
class Comparison:
    """Predictions for some rows, without some features and with them."""

    rows: Indices
    without: Floats
    engineered: Floats


@dataclass(frozen=True)
class Outcome(Comparison):
    """What a search found, compared on rows that it never saw."""

    findings: Findings
    searched_rows: int
    cut_short: bool = False


def start_baseline(problem: Problem, split: Split, monitor: Monitor) -> Future[list[Trial]] | None:
    """Fit the finished model without features while the search runs, if there is a core for it.

    Under a time limit, or on a wide table, what is to be fitted is known only after the search.
    """
    data, model = problem.data, problem.model
    is_settled = monitor.deadline == math.inf and len(data.usable) <= MAX_OPERANDS
    has_core = works_here() and threads_for(problem.n_jobs) > 1
    if not (has_core and is_settled and model.draft is not None):
        return None
    judge = Judge(data, [split], model, problem.metric, problem.folds, n_jobs=1)
    return in_background(partial(judge, [FeatureSet()]))


def judge_untouched(
    problem: Problem,
    split: Split,
    findings: Findings,
    searched_rows: int,
    monitor: Monitor,
    baseline: Future[list[Trial]] | None,
) -> Outcome:
    """By the finished model, or by its draft where the time rules that out."""
    data, model = problem.data, problem.model
    rows = min(len(split[0]), MAX_ROWS)
    needs = _DRAFT_TRIALS * monitor.trial_seconds * rows / searched_rows
    if model.draft is not None and not monitor.has_time_for(needs):
        model = model.drafted()
    if model.stops_early or monitor.deadline < math.inf:
        # On thousands of columns, a booster takes minutes to converge.
        data = data.without(findings.hidden)
    feature_sets = list(dict.fromkeys([FeatureSet(), findings.chosen.feature_set]))
    if baseline:
        model, feature_sets = model.with_threads(threads_for(problem.n_jobs)), feature_sets[1:]
    trials = Judge(data, [split], model, problem.metric, problem.folds, problem.n_jobs)(
        feature_sets
    )
    trials = baseline.result() + trials if baseline else trials
    predictions = trials[0].predictions, trials[-1].predictions
    return Outcome(split[1], *predictions, findings, searched_rows, monitor.cut_short)


def weigh(problem: Problem, outcomes: Sequence[Outcome]) -> Validation:
    selected = float(np.mean([each.findings.gain for each in outcomes]))
    return measure(problem.data, problem.metric, problem.folds, outcomes, selected)


def measure(
    data: Dataset,
    metric: Metric,
    folds: Folds,
    outcomes: Sequence[Comparison],
    selected: float = 0.0,
) -> Validation:
    """The interval comes from the rows, or from the folds where those differ by more.

    Args:
        outcomes: One for each fold, the latest first.
        selected: The gain that selection saw, if there was any.
    """
    rows = np.concatenate([each.rows for each in outcomes])
    without = np.concatenate([each.without for each in outcomes])
    engineered = np.concatenate([each.engineered for each in outcomes])
    blocks = folds.blocks(data, rows, BLOCKS)
    truth, weights = data.truth[rows], data.weights[rows]
    before, after = (metric.score(truth, side, weights) for side in (without, engineered))
    error = paired_error(metric, truth, (without, engineered), weights, blocks)
    by_fold = np.array([_gain(data, metric, each) for each in outcomes])
    if len(outcomes) > 1 and np.isfinite(by_fold).all():
        error = max(error, float(by_fold.std(ddof=1) / np.sqrt(len(by_fold))))
    gain = after - before
    was_clear = selected > thresholds.EVIDENCE_IN_SELECTION * error
    needed = 0.0 if was_clear else thresholds.EVIDENCE * error
    if data.times is not None:
        # Under drift, the past that selection saw says little, and the latest period says most.
        needed = math.inf if by_fold[0] <= 0 else thresholds.EVIDENCE * error
    cut = metric.error_cut(before, after)
    doubt = math.hypot(error, thresholds.REFIT_DOUBT * gain * (1 - min(abs(cut), 1)))
    margin = float(student.ppf(0.95, max(len(np.unique(blocks)) - 1, 1))) * doubt
    return Validation(
        metric=metric.name,
        baseline=metric.shown(before),
        engineered=metric.shown(after),
        gain=gain,
        low=gain - margin,
        high=gain + margin,
        kept=bool(gain > needed and _follows(truth, engineered, blocks)),
        error_cut=cut,
        rows=len(rows),
    )


def _follows(truth: Floats, predictions: Floats, blocks: Indices) -> bool:
    """Whether the predictions have anything to do with the target.

    On pure noise, any change that calms an overfitted model would otherwise count as a gain.
    Ranks keep a few huge rows from drowning a signal, and values show one that few rows hold.
    """
    ranks = rankdata(truth, axis=0), rankdata(predictions, axis=0)
    return _agree(*ranks, blocks) or _agree(truth, predictions, blocks)


def _agree(real: Floats, guessed: Floats, blocks: Indices) -> bool:
    """Blocks keep copies of a row from counting twice."""
    agreement = ((real - real.mean(axis=0)) * (guessed - guessed.mean(axis=0))).sum(axis=1)
    by_row = agreement - agreement.mean()
    error = max(np.linalg.norm(by_row), np.linalg.norm(np.bincount(blocks, by_row)))
    return bool(agreement.sum() > thresholds.EVIDENCE_OF_SIGNAL * error)


def _gain(data: Dataset, metric: Metric, outcome: Comparison) -> float:
    truth, weights, score = data.truth[outcome.rows], data.weights[outcome.rows], metric.score
    return score(truth, outcome.engineered, weights) - score(truth, outcome.without, weights)
