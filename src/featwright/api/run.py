"""One fit from start to end: choose the strategy, search, validate."""

import warnings
from typing import Any

from threadpoolctl import threadpool_limits

import featwright
from featwright.errors import check_choice, warn_caller
from featwright.search.default import DefaultSearch
from featwright.search.monitor import Monitor
from featwright.search.problem import Findings, Problem, Strategy
from featwright.search.validation import SearchOutcome, search_and_validate

MIN_ROWS = 20

# The papers' strategies go by their public names, so that the default search loads none of them.
PAPERS = {"fetch": "Fetch", "smart": "Smart", "random": "RandomSearch"}


def resolve_strategy(strategy: Any) -> Strategy:
    if isinstance(strategy, Strategy) and not isinstance(strategy, type):
        return strategy
    check_choice("strategy", strategy, ["auto", *PAPERS])
    return DefaultSearch() if strategy == "auto" else getattr(featwright, PAPERS[strategy])()


def run(strategy: Strategy, problem: Problem, monitor: Monitor, *, validate: bool) -> SearchOutcome:
    if len(problem.data) < MIN_ROWS:
        message = f"A search needs {MIN_ROWS} rows and has {len(problem.data)}: nothing is added."
        warn_caller(message)
        return SearchOutcome(None, None, 0)
    # The matrices are small, and threaded sums would make the plan depend on the machine.
    # Models change the warning filters, which threads share: those are restored here, unheard.
    with threadpool_limits(1, user_api="blas"), warnings.catch_warnings(record=True):
        if validate:
            return search_and_validate(strategy, problem, monitor)
        sampled = problem.sampled()
        return SearchOutcome(strategy.search(sampled, monitor), None, len(sampled.data))


def best_so_far(problem: Problem, monitor: Monitor) -> SearchOutcome:
    """What an interrupted search had reached."""
    trials = monitor.leaders
    findings = Findings(trials[0], trials[-1], tuple(trials)) if trials else None
    return SearchOutcome(findings, None, min(len(problem.data), problem.effort.rows))
