"""Running the whole search without some rows, and judging it on those rows alone."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from joblib import Parallel, delayed

from featwright.formulas import Split
from featwright.results import Validation
from featwright.scoring.judge import BLOCKS
from featwright.search import thresholds
from featwright.search.evidence import Outcome, judge_untouched, weigh
from featwright.search.monitor import Monitor
from featwright.search.problem import Findings, Problem, Strategy

_FOLDS = 4
_MAX_ROWS = 40_000


@dataclass(frozen=True)
class Verdict:
    findings: Findings | None
    validation: Validation | None
    searched_rows: int


def search_and_validate(strategy: Strategy, problem: Problem, monitor: Monitor) -> Verdict:
    """Search without the first fold. More folds, and a search of all rows, follow if needed."""
    splits = _outer_splits(strategy, problem)
    deadline = monitor.deadline
    monitor.deadline = time.time() + monitor.seconds_left * (0.75 if len(splits) == 1 else 0.3)
    first = _search_without(strategy, problem, splits[0], monitor)
    first_seconds, monitor.deadline = time.time() - monitor.started, deadline
    outcomes, validation = [first], weigh(problem, [first])
    for stage in (splits[1:2], splits[2:]):
        if stage and not _is_decisive(validation, problem):
            monitor.show("Validating", 1.0)
            outcomes += _other_folds(strategy, problem, stage, monitor, first_seconds)
            validation = weigh(problem, outcomes)
    ample = len(problem.data) >= thresholds.AMPLE_TABLE and problem.effort.name != "thorough"
    if not validation.kept or len(splits) == 1 or (ample and len(outcomes) == 1):
        return Verdict(first.findings, validation, first.searched_rows)
    if monitor.seconds_left > first_seconds:
        whole, final = problem.sampled(), monitor.restarted()
        if (findings := strategy.search(whole, final)).chosen.feature_set:
            monitor.history = final.history
            return Verdict(findings, validation, len(whole.data))
    found = next(each for each in outcomes if each.findings.chosen.feature_set)
    return Verdict(found.findings, validation, found.searched_rows)


def _outer_splits(strategy: Strategy, problem: Problem) -> list[Split]:
    """The last first, since in time order it has the most rows to search."""
    data, folds = problem.data, problem.folds
    splits = folds.split(data, _FOLDS) if folds.has_splitter else folds.k_fold(data, _FOLDS)
    count = (
        1
        if len(data) >= thresholds.LARGE_TABLE
        else min(strategy.outer_folds, problem.effort.outer_folds)
    )
    last, *others = splits[::-1]
    if not folds.blocks(data, last[1], BLOCKS).any():
        count = _FOLDS  # One group, or one moment, gives no interval.
    # The earliest folds of a table with few distinct times have too little past to search.
    others = [split for split in others[: count - 1] if folds.can_split(data, split[0])]
    rng, most = np.random.default_rng(problem.seed), max(_MAX_ROWS, problem.effort.rows)
    return [
        (_at_most(most, fit, rng), _at_most(_MAX_ROWS, test, rng)) for fit, test in (last, *others)
    ]


def _at_most(count: int, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rows if len(rows) <= count else np.sort(rng.choice(rows, count, replace=False))


def _is_decisive(validation: Validation, problem: Problem) -> bool:
    """Whether the gain is so clear, or so clearly absent, that more folds would change nothing."""
    margin = validation.high - validation.gain
    if validation.gain > thresholds.CLEAR_GAIN * margin > 0:
        return True
    return validation.gain <= (
        0 if len(problem.data) >= thresholds.AMPLE_TABLE else -thresholds.CLEAR_LOSS * margin
    ) and (margin > 0 or len(problem.data) >= thresholds.AMPLE_TABLE)


def _other_folds(
    strategy: Strategy, problem: Problem, splits: Sequence[Split], monitor: Monitor, needs: float
) -> list[Outcome]:
    """As many as time allows, given that the first needed this many seconds."""
    splits = splits[: int(np.clip(0.9 * monitor.seconds_left / needs, 0, len(splits)))]
    seconds = 0.35 * monitor.seconds_left
    serial = replace(problem, n_jobs=1)
    return Parallel(problem.n_jobs, prefer="threads")(
        delayed(_search_for)(seconds, strategy, serial, split) for split in splits
    )


def _search_for(seconds: float, strategy: Strategy, problem: Problem, split: Split) -> Outcome:
    return _search_without(strategy, problem, split, Monitor(deadline=time.time() + seconds))


def _search_without(
    strategy: Strategy, problem: Problem, split: Split, monitor: Monitor
) -> Outcome:
    inner = problem.sampled(problem.data.take(split[0]))
    findings = strategy.search(inner, monitor)
    monitor.show("Validating", 1.0)
    return judge_untouched(problem, split, findings, len(inner.data))
