"""Repeating the whole search without some rows, and judging it on those rows alone."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from joblib import Parallel, delayed
from scipy.stats import t as student

from featwright.formulas import Split
from featwright.kinds import Floats, Indices
from featwright.results import Validation
from featwright.scoring.judge import BLOCKS, FeatureSet, paired_error
from featwright.search.monitor import Monitor
from featwright.search.problem import Findings, Problem, Strategy

# From here, one hold-out is evidence enough, and the features that it judges are those kept.
LARGE_TABLE = 10_000
_HOLD_OUT_PARTS = 4
_MAX_TEST_ROWS = 40_000
_MAX_FIT_ROWS = 40_000
# A first fold this many standard errors from nothing needs no second.
_DECISIVE = 4.0


@dataclass(frozen=True)
class Outcome:
    """Predictions for untouched rows, without and with what a search found."""

    rows: Indices
    without: Floats
    with_features: Floats


@dataclass(frozen=True)
class Verdict:
    findings: Findings | None
    validation: Validation | None
    searched_rows: int


def search_and_validate(strategy: Strategy, problem: Problem, monitor: Monitor) -> Verdict:
    if len(problem.data) >= LARGE_TABLE:
        return _by_hold_out(strategy, problem, monitor)
    splits = problem.folds.split(problem.data, 3)
    splits = splits if hasattr(problem.folds.cv, "split") else problem.folds.k_fold(problem.data, 3)
    splits = splits[::-1][: strategy.outer_folds]
    deadline, whole = monitor.deadline, problem.sampled()
    monitor.deadline = time.time() + monitor.seconds_left / (1 + 0.8 * len(splits))
    findings = strategy.search(whole, monitor)
    if findings.chosen.feature_set:
        outcomes = _by_folds(strategy, problem, splits, monitor, deadline)
    else:
        outcomes = [_outcome(problem, split, FeatureSet()) for split in splits]
    return Verdict(findings, summarise(problem, outcomes), len(whole.data))


def _by_hold_out(strategy: Strategy, problem: Problem, monitor: Monitor) -> Verdict:
    fit, test = problem.folds.hold_out(problem.data, _HOLD_OUT_PARTS)
    rng = np.random.default_rng(problem.seed)
    fit, test = (
        np.sort(rng.choice(rows, min(len(rows), most), replace=False))
        for rows, most in ((fit, max(_MAX_FIT_ROWS, problem.effort.rows)), (test, _MAX_TEST_ROWS))
    )
    inner = problem.sampled(problem.data.take(fit))
    monitor.deadline = time.time() + 0.7 * monitor.seconds_left
    findings = strategy.search(inner, monitor)
    monitor.show("Validating", 1.0)
    outcome = _outcome(problem, (fit, test), findings.chosen.feature_set)
    return Verdict(findings, summarise(problem, [outcome]), len(inner.data))


def _by_folds(
    strategy: Strategy, problem: Problem, splits: Sequence[Split], monitor: Monitor, deadline: float
) -> list[Outcome]:
    monitor.show("Validating", 1.0)
    seconds = (deadline - time.time()) / len(splits) - monitor.trial_seconds
    first = _search_without(strategy, problem, splits[0], seconds)
    gain, error = _gain(problem, [first])
    seconds = (deadline - time.time()) / max(len(splits) - 1, 1) - monitor.trial_seconds
    if gain > _DECISIVE * error or seconds < 0:
        return [first]
    serial = replace(problem, n_jobs=1)
    rest = Parallel(problem.n_jobs, prefer="threads")(
        delayed(_search_without)(strategy, serial, split, seconds) for split in splits[1:]
    )
    return [first, *rest]


def _search_without(strategy: Strategy, problem: Problem, split: Split, seconds: float) -> Outcome:
    inner = problem.sampled(problem.data.take(split[0]))
    findings = strategy.search(inner, Monitor(deadline=time.time() + seconds))
    return _outcome(problem, split, findings.chosen.feature_set)


def _outcome(problem: Problem, split: Split, feature_set: FeatureSet) -> Outcome:
    trials = problem.judge_on([split])(list(dict.fromkeys([FeatureSet(), feature_set])))
    return Outcome(split[1], trials[0].predictions, trials[-1].predictions)


def _scores(problem: Problem, outcome: Outcome) -> tuple[float, float]:
    truth, weights = problem.data.truth[outcome.rows], problem.data.weights[outcome.rows]
    score = problem.metric.score
    return score(truth, outcome.without, weights), score(truth, outcome.with_features, weights)


def _pooled(outcomes: Sequence[Outcome]) -> Outcome:
    return Outcome(
        *map(np.concatenate, zip(*(vars(each).values() for each in outcomes), strict=True))
    )


def _blocks(problem: Problem, rows: Indices) -> Indices:
    return problem.folds.blocks(replace(problem.data, columns={}).take(rows), BLOCKS)


def _gain(problem: Problem, outcomes: Sequence[Outcome]) -> tuple[float, float]:
    """The gain, and its standard error: from the rows, or from the folds if they differ more."""
    data, pooled = problem.data, _pooled(outcomes)
    baseline, engineered = _scores(problem, pooled)
    pair, rows = (pooled.without, pooled.with_features), pooled.rows
    error = paired_error(
        problem.metric, data.truth[rows], pair, data.weights[rows], _blocks(problem, rows)
    )
    by_fold = np.array([np.diff(_scores(problem, each))[0] for each in outcomes])
    if len(outcomes) > 1 and np.isfinite(by_fold).all():
        error = max(error, float(by_fold.std(ddof=1) / np.sqrt(len(by_fold))))
    return engineered - baseline, error


def summarise(problem: Problem, outcomes: Sequence[Outcome]) -> Validation:
    metric, pooled = problem.metric, _pooled(outcomes)
    baseline, engineered = _scores(problem, pooled)
    gain, error = _gain(problem, outcomes)
    blocks = len(np.unique(_blocks(problem, pooled.rows)))
    margin = float(student.ppf(0.95, max(blocks - 1, 1))) * error
    return Validation(
        metric=metric.name,
        baseline=metric.shown(baseline),
        engineered=metric.shown(engineered),
        gain=gain,
        low=gain - margin,
        high=gain + margin,
        kept=bool(gain - margin > 0),
        error_cut=metric.error_cut(baseline, engineered),
        rows=len(pooled.rows),
    )
