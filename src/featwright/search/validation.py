"""Running the whole search without some rows, and judging it on those rows alone."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from featwright.formulas import Split
from featwright.results import Validation
from featwright.scoring.fold import MAX_ROWS
from featwright.scoring.judge import BLOCKS
from featwright.scoring.workers import on_workers
from featwright.search import thresholds
from featwright.search.evidence import Outcome, judge_untouched, start_baseline, weigh
from featwright.search.monitor import Monitor
from featwright.search.problem import Findings, Problem, Strategy

_FOLDS = 4


@dataclass(frozen=True)
class Verdict:
    findings: Findings | None
    validation: Validation | None
    searched_rows: int


def search_and_validate(strategy: Strategy, problem: Problem, monitor: Monitor) -> Verdict:
    """Search without the first fold. More folds, and a search of all rows, follow if needed."""
    if problem.effort.name == "quick":
        problem = replace(problem, model=problem.model.hurried())
    splits, began = _outer_splits(strategy, problem), time.time()
    outcomes = [_search_without(strategy, problem, splits[0], monitor)]
    needs, validation = time.time() - began, weigh(problem, outcomes)
    for stage in (splits[1:2], splits[2:]):
        if stage and not _is_decisive(validation, problem, len(outcomes)):
            monitor.show("Validating", 1.0)
            outcomes += _other_folds(strategy, problem, stage, monitor, needs)
            validation = weigh(problem, outcomes)
    monitor.cut_short |= any(each.cut_short for each in outcomes)
    if not validation.kept:
        return Verdict(outcomes[0].findings, validation, outcomes[0].searched_rows)
    if _gains_from_all_rows(problem, len(splits)) and monitor.has_time_for(needs):
        whole, final = problem.sampled(), monitor.restarted()
        findings = strategy.search(whole, final)
        monitor.cut_short |= final.cut_short
        if findings.chosen.feature_set:
            monitor.history = final.history
            return Verdict(findings, validation, len(whole.data))
    found = next(each for each in outcomes if each.findings.chosen.feature_set)
    return Verdict(found.findings, validation, found.searched_rows)


def _gains_from_all_rows(problem: Problem, splits: int) -> bool:
    """Whether to search again without holding rows back, or keep the very features judged."""
    rows = len(problem.data)
    if problem.space.windows and problem.data.times is not None:
        return True  # the latest rows have the longest past, and are most like those to come
    if splits == 1 or rows >= thresholds.LARGE_TABLE:
        return False
    return rows < thresholds.AMPLE_TABLE or problem.effort.name == "thorough"


def _outer_splits(strategy: Strategy, problem: Problem) -> list[Split]:
    """The last first, since in time order it has the most rows to search."""
    data, folds = problem.data, problem.folds
    splits = folds.split(data, _FOLDS) if folds.has_splitter else folds.k_fold(data, _FOLDS)
    count = min(strategy.outer_folds, problem.effort.outer_folds)
    if len(data) >= thresholds.LARGE_TABLE:
        count = 1
    elif len(data) >= thresholds.AMPLE_TABLE:
        count = min(count, 2)
    if data.times is not None:
        count = max(count, thresholds.PERIODS)
    last, *others = splits[::-1]
    if not folds.blocks(data, last[1], BLOCKS).any():
        count = _FOLDS  # One group, or one moment, gives no interval.
    # The earliest folds of a table with few distinct times have too little past to search.
    others = [split for split in others[: count - 1] if folds.can_split(data, split[0])]
    return [(fit, test[folds.some(len(test), MAX_ROWS)]) for fit, test in (last, *others)]


def _is_decisive(validation: Validation, problem: Problem, folds: int) -> bool:
    """Whether the gain is so clear, or so clearly absent, that more folds would change nothing."""
    margin = validation.high - validation.gain
    if problem.data.times is not None and folds < thresholds.PERIODS:
        return False
    needed = thresholds.CLEAR_GAIN if folds == 1 else thresholds.CLEAR_GAIN_TWICE
    if validation.gain > needed * margin > 0:
        return validation.rows >= thresholds.CLEAR_ROWS
    if len(problem.data) >= thresholds.AMPLE_TABLE:
        return validation.gain <= 0
    # After two folds of no gain, the rest seldom show more than a trifle.
    found_nothing = not validation.gain and len(problem.data) >= thresholds.FAIR_TABLE
    if problem.effort.name != "thorough" and (folds > 1 or found_nothing):
        return validation.gain <= 0
    return validation.gain <= -thresholds.CLEAR_LOSS * margin < 0


def _other_folds(
    strategy: Strategy, problem: Problem, splits: Sequence[Split], monitor: Monitor, needs: float
) -> list[Outcome]:
    """As many as time allows, given that the first needed this many seconds."""
    splits = [split for count, split in enumerate(splits, 1) if monitor.has_time_for(count * needs)]
    seconds = monitor.seconds_left / max(len(splits), 1)
    if len(splits) == 1:
        return [_search_for(seconds, strategy, problem, splits[0])]
    serial = replace(problem, n_jobs=1)
    tasks = (partial(_search_for, seconds, strategy, serial, split) for split in splits)
    return on_workers(tasks, problem.n_jobs)


def _search_for(seconds: float, strategy: Strategy, problem: Problem, split: Split) -> Outcome:
    return _search_without(strategy, problem, split, Monitor(deadline=time.time() + seconds))


def _search_without(
    strategy: Strategy, problem: Problem, split: Split, monitor: Monitor
) -> Outcome:
    inner, baseline = problem.sampled(split[0]), start_baseline(problem, split, monitor)
    with monitor.leaving(thresholds.TIME_TO_VALIDATE):
        findings = strategy.search(inner, monitor)
    monitor.show("Validating", 1.0)
    return judge_untouched(problem, split, findings, len(inner.data), monitor, baseline)
