"""The formulas that one round builds on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from featwright.formulas import Column, Formula, Window, calls, inputs, size
from featwright.kinds import Floats, Kind, Singles
from featwright.search.screening.views import explained
from featwright.search.screening.workbench import Workbench

MAX_OPERANDS = 200


@dataclass(frozen=True)
class Pool:
    """Numeric operands, strongest first.

    Attributes:
        values: [operand, row].
        signal: [operand, view]: what each explains of each view alone, beyond chance.
    """

    formulas: tuple[Formula, ...]
    values: Singles
    signal: Floats

    def __len__(self) -> int:
        return len(self.formulas)


def numeric_pool(bench: Workbench, features: Sequence[Formula], views: Singles) -> Pool:
    columns = [Column(name) for name in bench.data.usable if name not in bench.space.excluded]
    columns += (each for each in bench.data.sources if isinstance(each, Window))
    ranks = [
        rank
        for rank in bench.space.understanding.ranks
        if bench.space.may_use(rank) and inputs(rank)[0] in bench.data.columns
    ]
    longest = bench.problem.effort.longest
    operands = [
        formula
        for formula in dict.fromkeys([*columns, *ranks, *features])
        if bench.kind(formula) in (Kind.NUMBER, Kind.BOOLEAN)
        and size(formula) <= longest - 2
        and not any(call.operator.family == "target" for call in calls(formula))
    ]
    signal = own_signal(bench, operands, views)
    order = np.argsort(-signal.sum(axis=1), kind="stable")[:MAX_OPERANDS]
    chosen = tuple(operands[index] for index in order)
    values = np.empty((len(chosen), bench.rows), np.float32)
    for row, formula in zip(values, chosen, strict=True):
        row[:] = bench.values(formula).clip(-1e38, 1e38)
    return Pool(chosen, values, signal[order])


def own_signal(bench: Workbench, formulas: Sequence[Formula], views: Singles) -> Floats:
    gains = [[explained(bench.positions(formula), view) for view in views] for formula in formulas]
    return np.array(gains).reshape(len(formulas), len(views)).clip(0)
