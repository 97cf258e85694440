"""Validate a strategy: run the whole search without some rows, and score it on those alone."""

import math
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from featwright.formulas import Split
from featwright.kinds import Floats, Indices
from featwright.results import Validation
from featwright.search import thresholds
from featwright.search.gain import Comparison, measure_gain
from featwright.search.monitor import Monitor
from featwright.search.parallel import (
    in_background,
    on_threads,
    on_workers,
    runs_in_process,
    threads_for,
)
from featwright.search.problem import Findings, Problem, Strategy
from featwright.search.scorer import BLOCKS, MAX_ROWS, FeatureSet, Scorer, Trial, paired_error
from featwright.search.screening.operands import MAX_OPERANDS

_FOLDS = 4
# The finished model's two fits take about as long as this many trials of its surrogate.
_SURROGATE_TRIALS = 12


@dataclass(frozen=True)
class FoldResult(Comparison):
    """What one fold's search found, compared on rows that it never saw.

    Attributes:
        undropped: The predictions with the features, and with the columns that it would drop.
        fit: The rows that it could search.
    """

    undropped: Floats
    fit: Indices
    findings: Findings
    searched_rows: int
    cut_short: bool = False


@dataclass(frozen=True)
class SearchOutcome:
    """The findings to keep, if any search ran, and their validation, if that ran."""

    findings: Findings | None
    validation: Validation | None
    searched_rows: int


def search_and_validate(strategy: Strategy, problem: Problem, monitor: Monitor) -> SearchOutcome:
    """Search without the first fold. More folds, and a search of all rows, follow if needed."""
    if problem.effort.name == "quick":
        problem = replace(problem, model=problem.model.for_quick_effort())
    (splits, usual), began = _outer_splits(strategy, problem), time.time()
    results = [_search_without(strategy, problem, splits[0], monitor)]
    needs, validation = time.time() - began, _measure_folds(problem, results)
    for stage in (splits[1:2], splits[2:]):
        if stage and not _is_decisive(validation, problem, len(results), usual):
            monitor.show("Validating", 1.0)
            results += _other_folds(strategy, problem, stage, monitor, needs)
            validation = _measure_folds(problem, results)
    monitor.cut_short |= any(each.cut_short for each in results)
    validation = _for_all_rows(validation, problem, stopped_early=len(results) < usual)
    harmful = _harmful_columns(problem, results)
    is_worth_more = _gains_from_all_rows(problem, len(splits), len(results))
    if validation.kept and is_worth_more and monitor.has_time_for(needs):
        whole, final = _last_problem(problem, results, harmful), monitor.restarted()
        findings = strategy.search(whole, final)
        monitor.cut_short |= final.cut_short
        if findings.chosen.feature_set:
            monitor.history = final.history
            return SearchOutcome(findings, validation, len(whole.data))
    found = results[0]
    if validation.kept:
        found = next(
            each
            for each in results
            if (each.findings.chosen.feature_set if harmful else _undropped(each.findings))
        )
    findings = (
        found.findings if harmful else _with_all_columns(problem.sampled(found.fit), found.findings)
    )
    return SearchOutcome(findings, validation, found.searched_rows)


def _last_problem(
    problem: Problem, results: Sequence[FoldResult], harmful: frozenset[str]
) -> Problem:
    """The problem on all rows. A thorough search of it also tries what any of the folds kept."""
    whole = problem.dropping_only(harmful).sampled()
    if problem.effort.name != "thorough" or problem.windows:
        return whole
    found = Counter(f for each in results for f in each.findings.chosen.feature_set.features)
    return replace(whole, leads=tuple(formula for formula, _ in found.most_common()))


def _harmful_columns(problem: Problem, results: Sequence[FoldResult]) -> frozenset[str]:
    """The columns that the folds would drop, if their hold-outs clearly gain by that alone."""
    data, dropped = problem.data, (each.findings.chosen.feature_set.dropped for each in results)
    if not (names := frozenset().union(*dropped)):
        return names
    rows = np.concatenate([each.rows for each in results])
    truth, weights, metric = data.truth[rows], data.weights[rows], problem.metric
    before = np.concatenate([each.undropped for each in results])
    after = np.concatenate([each.engineered for each in results])
    gain = metric.score(truth, after, weights) - metric.score(truth, before, weights)
    blocks = problem.folds.blocks(data, rows, BLOCKS)
    error = paired_error(metric, truth, (before, after), weights, blocks)
    return names if gain > thresholds.EVIDENCE_OF_HARMFUL_COLUMNS * error else frozenset()


def _undropped(findings: Findings) -> FeatureSet:
    return FeatureSet(findings.chosen.feature_set.features)


def _with_all_columns(searched: Problem, findings: Findings) -> Findings:
    """The findings of a search, with the columns given back and the score as it then is."""
    wanted = _undropped(findings)
    trial = next((each for each in findings.trials if each.feature_set == wanted), None)
    if trial is None:
        searched = searched.with_windows(wanted.features)
        searched = replace(searched, data=searched.data.without(findings.hidden))
        (trial,) = searched.scorer(len(findings.chosen.fold_scores))([wanted])
    return replace(findings, chosen=trial)


def _gain_of_features(findings: Findings) -> float:
    """The gain that selection saw, less that of dropping columns."""
    wanted, chosen = _undropped(findings), findings.chosen
    scores = {each.feature_set: each.score for each in findings.trials}
    if wanted in scores:
        return scores[wanted] - findings.baseline.score
    bare = (
        s
        for each, s in scores.items()
        if not each.features and each.dropped <= chosen.feature_set.dropped
    )
    return chosen.score - max(bare, default=findings.baseline.score)


def _outer_splits(strategy: Strategy, problem: Problem) -> tuple[list[Split], int]:
    """Choose the validation folds, and say how many of them are usually enough.

    The last comes first, since in time it has the most rows to search.
    """
    data, folds = problem.data, problem.folds
    splits = folds.split(data, _FOLDS) if folds.has_splitter else folds.k_fold(data, _FOLDS)
    count = usual = min(strategy.outer_folds, problem.effort.outer_folds)
    if problem.effort.name != "thorough" and len(data) >= thresholds.AMPLE_TABLE:
        usual = min(count, 1 if len(data) >= thresholds.LARGE_TABLE else 2)
    if data.times is not None:
        count = usual = max(usual, thresholds.PERIODS)
    last, *others = splits[::-1]
    if not folds.blocks(data, last[1], BLOCKS).any():
        count = usual = _FOLDS  # One group, or one moment, gives no interval.
    # The earliest folds of a table with few distinct times have too little past to search.
    others = [split for split in others[: count - 1] if folds.can_split(data, split[0])]
    chosen = [(fit, test[folds.some(len(test), MAX_ROWS)]) for fit, test in (last, *others)]
    return chosen, min(usual, len(chosen))


def _is_decisive(validation: Validation, problem: Problem, folds: int, usual: int) -> bool:
    """Whether the gain is so clear, or so clearly absent, that more folds would change nothing."""
    margin = validation.high - validation.gain
    if problem.data.times is not None and folds < thresholds.PERIODS:
        # Two clear periods will do for windows. The third has the least past, and says least.
        is_plain = folds > 1 and validation.gain > thresholds.CLEAR_GAIN_TWICE * margin > 0
        return bool(problem.windows) and is_plain
    if folds >= usual:
        return not _may_hide_a_gain(validation)
    needed = thresholds.CLEAR_GAIN if folds == 1 else thresholds.CLEAR_GAIN_TWICE
    if validation.gain > needed * margin > 0:
        return validation.rows >= thresholds.CLEAR_ROWS
    is_thorough = problem.effort.name == "thorough"
    if len(problem.data) >= thresholds.AMPLE_TABLE and not is_thorough:
        return validation.gain <= 0
    is_small = len(problem.data) < thresholds.FAIR_TABLE
    if is_small and validation.gain and problem.model.family == "linear":
        return False  # a line that is far off on a few rows can hide a large gain in two folds
    # After two folds of no gain, the rest seldom show more than a trifle.
    found_nothing = not (validation.gain or is_small)
    if not is_thorough and (folds > 1 or found_nothing):
        return validation.gain <= 0
    return validation.gain <= -thresholds.CLEAR_LOSS * margin < 0


def _may_hide_a_gain(validation: Validation) -> bool:
    """Whether a refused gain may yet be large, as where a few rows hold most of the error."""
    if validation.kept or validation.gain <= 0:
        return False
    return validation.error_cut * validation.high / validation.gain > thresholds.WORTH_MORE_FOLDS


def _for_all_rows(validation: Validation, problem: Problem, *, stopped_early: bool) -> Validation:
    """Turn the interval of what the folds found into that of a search and a fit of all rows.

    Held-out rows cannot show how those differ from the folds' own. The decision stays as it was.
    """
    gain, rows, metric = validation.gain, len(problem.data), problem.metric
    below = above = validation.high - gain
    if stopped_early and gain > 0:
        below *= 1 + thresholds.LUCK_OF_STOPPING
    if not validation.kept:
        # Another search may find what these did not, even where they found nothing at all.
        error = abs(metric.perfect - metric.shown(validation.baseline))
        unfound = thresholds.UNFOUND_GAIN * error / math.sqrt(rows)
        below, above = math.hypot(below, unfound), math.hypot(above, unfound)
    low = gain - below
    if low > 0 and problem.model.family != "linear":
        # With more rows, a model learns part of what a feature told it. A line never does.
        learnt = thresholds.GAIN_LEARNT * min(math.sqrt(thresholds.SMALL_TABLE / rows), 1)
        low *= 1 - learnt * (1 - min(validation.error_cut, 1))
    likely = gain if gain > 0 else thresholds.LOSS_REPEATED * gain
    return replace(validation, low=low, high=likely + above)


def _gains_from_all_rows(problem: Problem, splits: int, searched: int) -> bool:
    """Whether to search again with no rows held back, or else keep the features validated."""
    rows, is_timed = len(problem.data), problem.data.times is not None
    if problem.space.windows and is_timed:
        return True  # the latest rows have the longest past, and are most like those to come
    if splits == 1:
        return False
    if problem.effort.name == "thorough" or (searched > 1 and not is_timed):
        return True  # what the first fold found was not convincing alone
    # A line's features are the steadier for every row.
    is_linear = problem.model.family == "linear"
    return rows < (thresholds.LARGE_TABLE if is_linear else thresholds.AMPLE_TABLE)


def _other_folds(
    strategy: Strategy, problem: Problem, splits: Sequence[Split], monitor: Monitor, needs: float
) -> list[FoldResult]:
    """Run as many more folds as time allows, given that the first took `needs` seconds."""
    splits = [split for count, split in enumerate(splits, 1) if monitor.has_time_for(count * needs)]
    seconds = monitor.seconds_left / max(len(splits), 1)
    if len(splits) == 1:
        return [_search_for(seconds, strategy, problem, splits[0])]
    serial = replace(problem, n_jobs=1)
    tasks = (partial(_search_for, seconds, strategy, serial, split) for split in splits)
    # Windows are computed from tables that only this process has.
    return (on_threads if problem.windows else on_workers)(tasks, problem.n_jobs)


def _search_for(seconds: float, strategy: Strategy, problem: Problem, split: Split) -> FoldResult:
    return _search_without(strategy, problem, split, Monitor(deadline=time.time() + seconds))


def _search_without(
    strategy: Strategy, problem: Problem, split: Split, monitor: Monitor
) -> FoldResult:
    inner, baseline = problem.sampled(split[0]), _start_baseline(problem, split, monitor)
    with monitor.reserving(thresholds.TIME_TO_VALIDATE):
        findings = strategy.search(inner, monitor)
    monitor.show("Validating", 1.0)
    return compare_on_holdout(problem, split, findings, len(inner.data), monitor, baseline)


def _start_baseline(problem: Problem, split: Split, monitor: Monitor) -> Future[list[Trial]] | None:
    """Fit the finished model without features while the search runs, if there is a core for it.

    Under a time limit, or on a wide table, what is to be fitted is known only after the search.
    Starting a second fold instead would be slower, since two searches contend for the GIL.
    """
    data, model = problem.data, problem.model
    is_settled = monitor.deadline == math.inf and len(data.usable) <= MAX_OPERANDS
    has_core = runs_in_process() and threads_for(problem.n_jobs) > 1
    if not (has_core and is_settled and model.surrogate is not None):
        return None
    scorer = Scorer(data, [split], model, problem.metric, problem.folds, n_jobs=1)
    return in_background(partial(scorer, [FeatureSet()]))


def compare_on_holdout(
    problem: Problem,
    split: Split,
    findings: Findings,
    searched_rows: int,
    monitor: Monitor,
    baseline: Future[list[Trial]] | None,
) -> FoldResult:
    """Predict the hold-out with and without the findings. If time is short, a surrogate does."""
    data, model = problem.with_windows(findings.chosen.feature_set.features).data, problem.model
    rows = min(len(split[0]), MAX_ROWS)
    needs = _SURROGATE_TRIALS * monitor.trial_seconds * rows / searched_rows
    if model.surrogate is not None and not monitor.has_time_for(needs):
        model = model.as_surrogate()
    if model.stops_early or monitor.deadline < math.inf:
        # On thousands of columns, a booster takes minutes to converge.
        data = data.without(findings.hidden)
    compared = FeatureSet(), findings.chosen.feature_set, _undropped(findings)
    feature_sets = list(dict.fromkeys(compared))
    if baseline:
        model, feature_sets = model.with_threads(threads_for(problem.n_jobs)), feature_sets[1:]
    scorer = Scorer(data, [split], model, problem.metric, problem.folds, problem.n_jobs)
    trials = scorer(feature_sets)
    trials = baseline.result() + trials if baseline else trials
    predictions = {each.feature_set: each.predictions for each in trials}
    without, engineered, undropped = (predictions[each] for each in compared)
    return FoldResult(
        split[1],
        without,
        engineered,
        undropped,
        split[0],
        findings,
        searched_rows,
        monitor.cut_short,
    )


def _measure_folds(problem: Problem, results: Sequence[FoldResult]) -> Validation:
    """Measure the features, and with them the drops only if those hold up by themselves."""
    gains = [each.findings.gain for each in results]
    if not _harmful_columns(problem, results):
        gains = [_gain_of_features(each.findings) for each in results]
        results = [replace(each, engineered=each.undropped) for each in results]
    selected = float(np.mean(gains))
    return measure_gain(problem.data, problem.metric, problem.folds, results, selected)
