"""Functions of one number. Trees gain only from those that fold it over."""

from collections.abc import Iterator

import numpy as np

from featwright.formulas import Formula, call
from featwright.formulas.canonical import rounded
from featwright.kinds import Floats
from featwright.search.proposals.proposer import Proposer, on_request
from featwright.search.screening.operands import ProposalContext

_MAX_OPERANDS = 30
# Days of a week, months, hours, weeks, degrees, and days of a year.
_PERIODS = (7, 12, 24, 52, 360, 365)
# Those that have no operator of their own, as 2 has `square`.
_EXPONENTS = (-2, -0.5, 0.25, 0.75, 1.5, 2.5, 4)
_MAX_EDGES = 4


def _sizes(context: ProposalContext) -> Iterator[Formula]:
    for formula, values in context.numbers(_MAX_OPERANDS):
        if values.min() < 0 < values.max():
            yield call("abs", formula)


def _curves(context: ProposalContext) -> Iterator[Formula]:
    for formula, values in context.numbers(_MAX_OPERANDS):
        yield from _bends(formula, values)
        yield from _hinges(formula, values)
        lowest, highest = values.min(), values.max()
        for period in _PERIODS:
            if lowest in (0, 1) and period - 1 <= highest <= period + 1:
                yield from (*_cycle(formula, period), *_cycle(formula, period / 2))


def _bends(formula: Formula, values: Floats) -> Iterator[Formula]:
    lowest = values.min()
    if lowest > 0:
        yield from (call("log", formula), call("inverse", formula))
    elif lowest == 0:
        yield from (call("log", call("add", formula, 1)), call("above", formula, 0))
    if lowest >= 0:
        yield call("sqrt", formula)
    yield from (call("square", formula), call("cube", formula))


def _hinges(formula: Formula, values: Floats) -> Iterator[Formula]:
    knots = np.quantile(values, [0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97], method="nearest")
    for knot in sorted({rounded(knot, 3) for knot in knots}):
        if values.min() < knot < values.max():
            yield call("hinge", formula, knot)


def _cycle(formula: Formula, period: float) -> tuple[Formula, Formula]:
    return call("cycle_sin", formula, period), call("cycle_cos", formula, period)


def _repeating_cycles(context: ProposalContext) -> Iterator[Formula]:
    """Of a number that runs through the period, once or many times."""
    for formula, values in context.numbers(_MAX_OPERANDS):
        for period in _PERIODS:
            if np.ptp(values) >= period / 2:
                yield from _cycle(formula, period)


def _powers(context: ProposalContext) -> Iterator[Formula]:
    for formula, values in context.numbers(_MAX_OPERANDS):
        for exponent in _EXPONENTS:
            if values.min() >= 0 or exponent % 1 == 0:
                yield call("power", formula, exponent)


def _bands(context: ProposalContext) -> Iterator[Formula]:
    for formula, _ in context.numbers(_MAX_OPERANDS):
        for count in range(1, _MAX_EDGES + 1):
            yield from (call("bin", formula, *edges) for edges in context.cuts(formula, count))


def _steps(context: ProposalContext) -> Iterator[Formula]:
    """Round widths that cut the range into 2 to 30 cells."""
    for formula, values in context.numbers(_MAX_OPERANDS):
        if span := np.ptp(values):
            scale = 10 ** np.floor(np.log10(span))
            widths = [rounded(scale * share) for share in (0.05, 0.1, 0.2, 0.25, 0.5, 1, 2, 5)]
            yield from (call("cell", formula, w) for w in widths if 2 <= span / w <= 30)


def _fills(context: ProposalContext) -> Iterator[Formula]:
    for formula, values in context.numbers(_MAX_OPERANDS):
        if len(values) < context.cache.rows:
            fills = dict.fromkeys([0, rounded(values.min(), 3), rounded(values.max(), 3)])
            yield from (call("fill", formula, value) for value in fills)


PROPOSERS = (
    Proposer(_sizes),
    Proposer(_curves, usual=lambda model: model.family != "trees", answers=("hinge",)),
    Proposer(_repeating_cycles, on_request, answers=("cycle_sin", "cycle_cos")),
    Proposer(_powers, on_request, answers=("power",)),
    Proposer(_bands, on_request, answers=("bin",)),
    Proposer(_steps, on_request, answers=("cell",)),
    Proposer(_fills, on_request, answers=("fill",)),
)
