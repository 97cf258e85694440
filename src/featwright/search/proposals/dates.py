"""The parts of dates, and the time between them."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from featwright.formulas import Formula, call
from featwright.kinds import Kind
from featwright.search.proposals.proposer import Proposer
from featwright.search.screening.operands import ProposalContext, date_parts

_PARTS = (
    *("year", "month", "day", "day_of_year", "weekday", "hour", "time_of_day"),
    *("is_weekend", "is_rush_hour"),
)
_MAX_DATES = 8


def _parts(context: ProposalContext) -> Iterator[Formula]:
    for date in context.columns(Kind.DATE)[:_MAX_DATES]:
        yield from date_parts(context.cache, date, _PARTS)


def _gaps(context: ProposalContext) -> Iterator[Formula]:
    """Each from the date that is usually the earlier."""
    values = context.cache.values
    for pair in combinations(context.columns(Kind.DATE)[:_MAX_DATES], 2):
        backwards = np.nansum(np.sign(values(pair[1]) - values(pair[0]))) < 0
        yield call("days_between", *pair[:: -1 if backwards else 1])


PROPOSERS = (
    Proposer(lambda context: context.cache.space.windows),
    Proposer(_parts),
    Proposer(_gaps),
)
