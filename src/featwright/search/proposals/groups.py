"""Counts, target means and crosses of keys. The kernel computes the other group statistics."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from featwright.formulas import OPERATORS, Formula, call
from featwright.search import thresholds
from featwright.search.proposals.by_inputs import applications
from featwright.search.proposals.proposer import ProposalContext, Proposer, on_request
from featwright.search.screening.keys import Key

# Beyond this many levels, a tree cannot be expected to tell a key's groups apart by itself.
_FEW_LEVELS = 12
_MAX_CROSS_LEVELS = 30
_MAX_CLASSES = 3
_MAX_TOTALS = 60


def _telling_keys(ground: ProposalContext) -> list[Key]:
    """Those that leave most unexplained, and then the strongest that have many levels."""
    count = ground.bench.problem.effort.picks
    strong = sorted(ground.keys, key=lambda key: -key.unexplained)[:count]
    many_valued = [key for key in ground.keys if len(key.parts) == 1 and key.levels > _FEW_LEVELS]
    many_valued = sorted(many_valued, key=lambda key: -max(key.strength))[:count]
    return list(dict.fromkeys(strong + many_valued))


def _of_keys(ground: ProposalContext) -> Iterator[Formula]:
    many_classes = ground.bench.data.class_count > 2
    for key in _telling_keys(ground):
        yield call("count", *key.parts)
        if max(key.strength) > thresholds.KEY_STRENGTH:
            yield from _rates(ground, key) if many_classes else [call("target_mean", *key.parts)]
        if len(key.parts) == 2 and key.levels <= _MAX_CROSS_LEVELS:
            yield call("cross", *key.parts)


def _rates(ground: ProposalContext, key: Key) -> list[Formula]:
    """Of the commonest classes. Of two, the second says all."""
    data = ground.bench.data
    commonest = np.argsort(-data.truth.sum(axis=0), kind="stable")[:_MAX_CLASSES]
    codes = commonest if data.class_count > 2 else range(1, data.class_count)
    return [call("class_rate", data.target.classes[code], *key.parts) for code in codes]


def _class_rates(ground: ProposalContext) -> Iterator[Formula]:
    return (rate for key in _telling_keys(ground) for rate in _rates(ground, key))


def _totals(ground: ProposalContext) -> Iterator[Formula]:
    return islice(applications(OPERATORS["group_sum"], ground), _MAX_TOTALS)


PROPOSERS = (
    Proposer(_of_keys),
    Proposer(_class_rates, on_request, answers=("class_rate",)),
    Proposer(_totals, on_request, answers=("group_sum",)),
)
