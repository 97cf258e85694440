"""Very wide tables are searched on their strongest columns, since every fit pays for each one."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from featwright.formulas import Column, inputs
from featwright.scoring.judge import Trial
from featwright.search.problem import Findings, Problem
from featwright.search.screening.pool import MAX_OPERANDS, own_signal
from featwright.search.screening.views import target_view
from featwright.search.screening.workbench import Workbench

# Enough to rank the columns by.
_ROWS = 4000


def on_strongest_columns(problem: Problem, search: Callable[[Problem], Findings]) -> Findings:
    """The other columns stay in the table, unless the search drops some of these stronger ones."""
    data, space = problem.data, problem.space
    if len(data.usable) <= MAX_OPERANDS:
        return search(problem)
    few = replace(problem, data=problem.folds.sample(data, _ROWS))
    columns = [Column(name) for name in data.usable]
    signal = own_signal(Workbench(few), columns, target_view(few.data)[None])[:, 0]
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
