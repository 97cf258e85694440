"""Conditions: blanks, a category's values, comparisons, and pairs of those."""

from collections.abc import Iterator
from itertools import combinations, permutations

import numpy as np
import pandas as pd

from featwright.formulas import Formula, call
from featwright.kinds import Kind
from featwright.search.proposals.proposer import ProposalContext, Proposer, on_request
from featwright.search.screening.pool import own_signal
from featwright.search.screening.workbench import Workbench

_COMPARISONS = ("above", "at_least", "below", "at_most")
_MAX_BLANK_FLAGS = 50
_MAX_CATEGORIES = 20
_MAX_OPERANDS = 12
# A value that is rarer than this gets no flag of its own.
_COMMON = 0.05


def _blanks(ground: ProposalContext) -> Iterator[Formula]:
    # One-hot, a blank category looks like a rare or an unseen one.
    categories = [Kind.CATEGORY] if ground.bench.problem.model.one_hot else []
    columns = ground.columns(Kind.NUMBER, Kind.DATE, Kind.BOOLEAN, *categories)
    blank = [column for column in columns if pd.isna(ground.bench.values(column)).any()]
    return (call("is_missing", column) for column in blank[:_MAX_BLANK_FLAGS])


def common_values(bench: Workbench, operator: str = "one_hot") -> Iterator[Formula]:
    """A flag for each of the commonest values of each category."""
    data = bench.data
    categories = [each for each in data.sources if data.kinds[each.name] is Kind.CATEGORY]
    for column in categories[:_MAX_CATEGORIES]:
        counts = pd.Series(bench.values(column)).value_counts(normalize=True)
        common = counts[counts > _COMMON].index[: 1 if len(counts) == 2 else 4]
        yield from (call(operator, column, value) for value in common)


def _comparisons(ground: ProposalContext) -> Iterator[Formula]:
    """Of each number with the value where the target steps, and with each other number."""
    numbers = [formula for formula, _ in ground.numbers(_MAX_OPERANDS)]
    steps = [(number, *cut) for number in numbers for cut in ground.cuts(number, 1)]
    pairs = [*steps, *combinations(numbers, 2)]
    return (call(comparison, *pair) for pair in pairs for comparison in _COMPARISONS)


def _telling_flags(ground: ProposalContext) -> list[Formula]:
    bench = ground.bench
    flags = [each for each in ground.pool.formulas if bench.kind(each) is Kind.BOOLEAN]
    flags = list(dict.fromkeys([*flags, *filter(bench.space.allows, common_values(bench))]))
    order = np.argsort(-own_signal(bench, flags, ground.views).sum(axis=1), kind="stable")
    return [flags[place] for place in order[:_MAX_OPERANDS]]


def _pairs(ground: ProposalContext) -> Iterator[Formula]:
    for pair in combinations(_telling_flags(ground), 2):
        yield from (call("and", *pair), call("or", *pair))


def _exceptions(ground: ProposalContext) -> Iterator[Formula]:
    for first, second in permutations(_telling_flags(ground), 2):
        yield from (call(joint, first, call("not", second)) for joint in ("and", "or"))


PROPOSERS = (
    Proposer(_blanks, usual=lambda model: not model.takes_blanks),
    Proposer(
        lambda ground: common_values(ground.bench),
        usual=lambda model: not (model.one_hot or model.takes_categories),
        answers=("one_hot",),
    ),
    Proposer(lambda ground: common_values(ground.bench, "differs"), on_request, ("differs",)),
    Proposer(_comparisons, on_request, answers=_COMPARISONS),
    Proposer(_pairs, on_request, answers=("and", "or")),
    Proposer(_exceptions, on_request, answers=("not",)),
)
