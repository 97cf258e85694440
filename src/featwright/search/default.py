"""The default search: rounds of screening and selection, each building on the last."""

from dataclasses import dataclass
from typing import ClassVar

from featwright.formulas import Formula
from featwright.search.monitor import Monitor
from featwright.search.problem import Findings, Problem
from featwright.search.screening.ranking import Ranker, by_own_signal
from featwright.search.screening.shortlist import Round
from featwright.search.screening.workbench import Workbench
from featwright.search.selection import Selection


@dataclass(frozen=True)
class DefaultSearch:
    name: ClassVar[str] = "auto"
    outer_folds: ClassVar[int] = 3

    ranker: Ranker = by_own_signal

    def search(self, problem: Problem, monitor: Monitor) -> Findings:
        rows, space = len(problem.data), problem.space
        judge = problem.judge(folds=2 if rows > 6000 else 3)
        selection, bench = Selection(problem, judge, monitor), Workbench(problem)
        selection.drop()
        if space.formulas:
            selection.add(space.formulas)
        earlier: list[Formula] = list(space.formulas)
        rounds = problem.effort.rounds
        for number in range(rounds if space.max_features else 0):
            if monitor.out_of_time:
                break
            monitor.show(f"Round {number + 1}: screening", number / (rounds + 1))
            bench.forget()
            operands = [*selection.best.feature_set.features] if number < space.max_order else []
            shortlist = Round(bench, selection.best, judge.tested, operands, earlier).shortlist(
                self.ranker
            )
            earlier += shortlist
            monitor.show(f"Round {number + 1}: selecting", (number + 0.4) / (rounds + 1))
            if not shortlist or not selection.add(shortlist):
                break
        monitor.show("Pruning", rounds / (rounds + 1))
        selection.prune()
        selection.drop()
        return selection.findings()
