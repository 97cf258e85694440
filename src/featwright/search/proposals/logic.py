"""Conditions: blanks, a category's values, comparisons, and pairs of those."""

from collections.abc import Iterator
from itertools import combinations, permutations

import numpy as np
import pandas as pd

from featwright.formulas import Formula, call
from featwright.kinds import Kind
from featwright.search.proposals.proposer import Proposer, on_request
from featwright.search.screening.cache import FormulaCache
from featwright.search.screening.operands import ProposalContext, own_signal

_COMPARISONS = ("above", "at_least", "below", "at_most")
_MAX_BLANK_FLAGS = 50
_MAX_CATEGORIES = 20
_MAX_OPERANDS = 12
# A value that is rarer than this gets no flag of its own.
_COMMON = 0.05


def _blanks(context: ProposalContext) -> Iterator[Formula]:
    # One-hot, a blank category looks like a rare or an unseen one.
    categories = [Kind.CATEGORY] if context.cache.problem.model.one_hot else []
    columns = context.columns(Kind.NUMBER, Kind.DATE, Kind.BOOLEAN, *categories)
    blank = [column for column in columns if pd.isna(context.cache.values(column)).any()]
    return (call("is_missing", column) for column in blank[:_MAX_BLANK_FLAGS])


def common_values(cache: FormulaCache, operator: str = "one_hot") -> Iterator[Formula]:
    """A flag for each of the commonest values of each category."""
    data = cache.data
    categories = [each for each in data.row_columns if data.kinds[each.name] is Kind.CATEGORY]
    for column in categories[:_MAX_CATEGORIES]:
        counts = pd.Series(cache.values(column)).value_counts(normalize=True)
        common = counts[counts > _COMMON].index[: 1 if len(counts) == 2 else 4]
        yield from (call(operator, column, value) for value in common)


def _comparisons(context: ProposalContext) -> Iterator[Formula]:
    """Of each number with the value where the target steps, and with each other number."""
    numbers = [formula for formula, _ in context.numbers(_MAX_OPERANDS)]
    steps = [(number, *cut) for number in numbers for cut in context.cuts(number, 1)]
    pairs = [*steps, *combinations(numbers, 2)]
    return (call(comparison, *pair) for pair in pairs for comparison in _COMPARISONS)


def _telling_flags(context: ProposalContext) -> list[Formula]:
    cache = context.cache
    flags = [each for each in context.pool.formulas if cache.kind(each) is Kind.BOOLEAN]
    flags = list(dict.fromkeys([*flags, *filter(cache.space.allows, common_values(cache))]))
    order = np.argsort(-own_signal(cache, flags, context.views).sum(axis=1), kind="stable")
    return [flags[place] for place in order[:_MAX_OPERANDS]]


def _pairs(context: ProposalContext) -> Iterator[Formula]:
    for pair in combinations(_telling_flags(context), 2):
        yield from (call("and", *pair), call("or", *pair))


def _exceptions(context: ProposalContext) -> Iterator[Formula]:
    for first, second in permutations(_telling_flags(context), 2):
        yield from (call(joint, first, call("not", second)) for joint in ("and", "or"))


PROPOSERS = (
    Proposer(_blanks, usual=lambda model: not model.takes_blanks),
    Proposer(
        lambda context: common_values(context.cache),
        usual=lambda model: not (model.one_hot or model.takes_categories),
        answers=("one_hot",),
    ),
    Proposer(lambda context: common_values(context.cache, "differs"), on_request, ("differs",)),
    Proposer(_comparisons, on_request, answers=_COMPARISONS),
    Proposer(_pairs, on_request, answers=("and", "or")),
    Proposer(_exceptions, on_request, answers=("not",)),
)
