"""The default search: rounds of screening and selection, each building on the last."""

from dataclasses import dataclass, replace
from typing import ClassVar

from featwright.formulas import Formula, walk
from featwright.search.monitor import Monitor
from featwright.search.problem import Findings, Problem
from featwright.search.round import Round
from featwright.search.screening.policy_ranker import by_policy
from featwright.search.screening.ranking import Ranker
from featwright.search.screening.workbench import Workbench
from featwright.search.selection import Selection
from featwright.search.strategies.narrowing import on_strongest_columns


@dataclass(frozen=True)
class DefaultSearch:
    name: ClassVar[str] = "auto"
    outer_folds: ClassVar[int] = 4

    ranker: Ranker = by_policy

    def search(self, problem: Problem, monitor: Monitor) -> Findings:
        return on_strongest_columns(problem, lambda narrowed: self._search(narrowed, monitor))

    def _search(self, problem: Problem, monitor: Monitor) -> Findings:
        space = problem.space
        judge = problem.judge(folds=2 if len(problem.data) > 2500 else 3)
        selection, bench = Selection(problem, judge, monitor), Workbench(problem)
        selection.drop()
        if space.formulas:
            selection.add(space.formulas)
        # Every feature shortlisted so far, and how many rounds it is built on.
        orders: dict[Formula, int] = dict.fromkeys(space.formulas, 1)
        rounds = max(space.max_order + problem.effort.extra_rounds, 1) if space.max_features else 0
        for number in range(rounds):
            if monitor.out_of_time:
                break
            monitor.show(f"Round {number + 1}: screening", number / (rounds + 1))
            bench.forget()
            best = selection.best
            operands = [
                each for each in best.feature_set.features if orders[each] < space.max_order
            ]
            shortlist = Round(bench, best, judge.tested, operands, [*orders]).shortlist(self.ranker)
            for formula in shortlist:
                orders[formula] = 1 + max(orders[p] if p in operands else 0 for p in walk(formula))
            monitor.show(f"Round {number + 1}: selecting", (number + 0.4) / (rounds + 1))
            if not shortlist or not selection.add(shortlist):
                break
        monitor.show("Pruning", rounds / (rounds + 1))
        selection.prune()
        if selection.best.feature_set.features:
            selection.drop()
        return replace(selection.findings(), searched=bench.searched)
