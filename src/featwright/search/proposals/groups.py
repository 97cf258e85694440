"""Counts, target means and crosses of keys. The kernel computes the other group statistics."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from featwright.formulas import OPERATORS, Formula, call
from featwright.search import thresholds
from featwright.search.proposals.by_inputs import applications
from featwright.search.proposals.proposer import Proposer, on_request
from featwright.search.screening.operands import GroupKey, ProposalContext

# Beyond this many levels, a tree cannot be expected to tell a key's groups apart by itself.
_FEW_LEVELS = 12
_MAX_CROSS_LEVELS = 30
_MAX_CLASSES = 3
_MAX_TOTALS = 60


def _telling_keys(context: ProposalContext) -> list[GroupKey]:
    """Those that leave most unexplained, and then the strongest that have many levels."""
    count = context.cache.problem.effort.picks
    strong = sorted(context.keys, key=lambda key: -key.unexplained)[:count]
    many_valued = [key for key in context.keys if len(key.parts) == 1 and key.levels > _FEW_LEVELS]
    many_valued = sorted(many_valued, key=lambda key: -max(key.strength))[:count]
    return list(dict.fromkeys(strong + many_valued))


def _of_keys(context: ProposalContext) -> Iterator[Formula]:
    many_classes = context.cache.data.class_count > 2
    for key in _telling_keys(context):
        yield call("count", *key.parts)
        if max(key.strength) > thresholds.KEY_STRENGTH:
            yield from _rates(context, key) if many_classes else [call("target_mean", *key.parts)]
        if len(key.parts) == 2 and key.levels <= _MAX_CROSS_LEVELS:
            yield call("cross", *key.parts)


def _rates(context: ProposalContext, key: GroupKey) -> list[Formula]:
    """Of the commonest classes. Of two, the second says all."""
    data = context.cache.data
    commonest = np.argsort(-data.truth.sum(axis=0), kind="stable")[:_MAX_CLASSES]
    codes = commonest if data.class_count > 2 else range(1, data.class_count)
    return [call("class_rate", data.target.classes[code], *key.parts) for code in codes]


def _class_rates(context: ProposalContext) -> Iterator[Formula]:
    return (rate for key in _telling_keys(context) for rate in _rates(context, key))


def _totals(context: ProposalContext) -> Iterator[Formula]:
    return islice(applications(OPERATORS["group_sum"], context), _MAX_TOTALS)


PROPOSERS = (
    Proposer(_of_keys),
    Proposer(_class_rates, on_request, answers=("class_rate",)),
    Proposer(_totals, on_request, answers=("group_sum",)),
)
