"""Run the default strategy: rounds of screening and selection, each building on the last.

A table of too many columns is searched on those that say most about the target alone. An
interaction of two columns that each say nothing alone can then be missed.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from featwright.formulas import Column, Formula, inputs, walk
from featwright.search import thresholds
from featwright.search.monitor import Monitor, OutOfTime
from featwright.search.problem import Findings, Problem
from featwright.search.round import Round
from featwright.search.scorer import Trial
from featwright.search.screening.cache import FormulaCache
from featwright.search.screening.operands import MAX_OPERANDS, own_signal
from featwright.search.screening.residuals import target_view
from featwright.search.screening.sketch import Ranker, by_estimated_gain
from featwright.search.selection import Selection
from featwright.search.steady import SteadyRounds
from featwright.search.window_search import drop_idle_tables, select_windows, with_best_windows

_ROWS_TO_RANK_COLUMNS = 4000


@dataclass(frozen=True)
class DefaultSearch:
    name: ClassVar[str] = "auto"
    outer_folds: ClassVar[int] = 4

    ranker: Ranker = by_estimated_gain

    def search(self, problem: Problem, monitor: Monitor) -> Findings:
        return on_strongest_columns(problem, lambda narrowed: self._search(narrowed, monitor))

    def _search(self, problem: Problem, monitor: Monitor) -> Findings:
        sure: list[Formula] = []
        if problem.windows and problem.space.max_features:
            monitor.show("Finding windows", 0.0)
            problem, sure = with_best_windows(problem, monitor)
        space = problem.space
        selection, cache = Selection(problem, monitor), FormulaCache(problem, monitor)
        # Idle columns hide no feature from a line, and one that stood in for them would stay.
        if not problem.windows and problem.model.family != "linear":
            selection.drop()
        if space.max_features:
            selection.add(space.formulas, each=True)
            if problem.windows:
                select_windows(selection, FormulaCache(problem), sure)
            elif problem.model.family != "linear":
                trusted = space.inferred[: thresholds.MOST_TRUSTED]
                given = {*space.formulas, *problem.data.kept}
                selection.add([each for each in trusted if each not in given])
            if selection.settled:  # the runners-up have had their turn
                cache = FormulaCache(replace(problem, space=replace(space, windows=())), monitor)
            with suppress(OutOfTime), monitor.reserving(thresholds.TIME_TO_PRUNE):
                if problem.model.family == "linear":
                    SteadyRounds(selection, cache).run(self.ranker)
                else:
                    self._rounds(selection, cache)
                    found = selection.best.feature_set.features
                    selection.add([each for each in problem.leads if each not in found])
        monitor.show("Pruning", 0.9)
        selection.prune()
        if problem.windows:
            drop_idle_tables(selection)
        elif selection.best.feature_set.features or problem.model.family == "linear":
            selection.drop()
        return replace(selection.findings(), searched=cache.searched)

    def _rounds(self, selection: Selection, cache: FormulaCache) -> None:
        space, monitor, effort = selection.space, selection.monitor, cache.problem.effort
        rounds = cache.problem.rounds
        beside_windows = thresholds.ROUND_BESIDE_WINDOWS if selection.settled else 0.0
        least_cut = max(beside_windows, effort.worth_a_round)
        # Every feature shortlisted so far, and how many rounds it is built on.
        kept = [each for each in cache.data.kept if space.allows(each)]
        orders = dict.fromkeys([*kept, *space.formulas, *selection.best.feature_set.features], 1)
        for number in range(rounds):
            monitor.show(f"Round {number + 1}: screening", number / (rounds + 1))
            cache.clear()
            best, tested = selection.best, selection.scorer.tested
            present = (*kept, *best.feature_set.features)
            operands = [each for each in present if orders[each] < space.max_order]
            shortlist = Round(cache, best, tested, operands, [*orders]).shortlist(self.ranker)
            for formula in shortlist:
                orders[formula] = 1 + max(orders[p] if p in operands else 0 for p in walk(formula))
            monitor.show(f"Round {number + 1}: selecting", (number + 0.4) / (rounds + 1))
            if not selection.add(shortlist):
                break
            cut = selection.error_cut(selection.best) - selection.error_cut(best)
            if least_cut and cut < least_cut:
                break


def on_strongest_columns(problem: Problem, search: Callable[[Problem], Findings]) -> Findings:
    """Search a very wide table on the columns that say most about the target alone.

    The other columns stay in the table, unless the search drops some of these stronger ones.
    """
    data, space = problem.data, problem.space
    if len(data.usable) <= MAX_OPERANDS:
        return search(problem)
    few = replace(problem, data=problem.folds.sample(data, _ROWS_TO_RANK_COLUMNS))
    columns = [Column(name) for name in data.usable]
    signal = own_signal(FormulaCache(few), columns, target_view(few.data)[None])[:, 0]
    weakest = {data.usable[index] for index in np.argsort(-signal, kind="stable")[MAX_OPERANDS:]}
    needed = [
        *(inputs(each) for each in (*data.kept, *space.formulas, *space.inferred)),
        *space.understanding.places,
    ]
    hidden = weakest.difference(*needed)
    shown = {name: values for name, values in data.columns.items() if name not in hidden}
    findings = search(replace(problem, data=replace(data, columns=shown)))

    def widened(trial: Trial) -> Trial:
        if not (dropped := trial.feature_set.dropped):
            return trial
        feature_set = replace(trial.feature_set, dropped=dropped | (hidden & space.droppable))
        return replace(trial, feature_set=feature_set)

    trials = {trial: widened(trial) for trial in findings.trials}
    return replace(
        findings,
        chosen=trials[findings.chosen],
        trials=tuple(trials.values()),
        hidden=frozenset(hidden),
    )
