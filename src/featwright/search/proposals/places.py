"""Distances and directions on the map."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations

import numpy as np

from featwright.formulas import Column, Formula, call
from featwright.search.proposals.proposer import Proposer, on_request
from featwright.search.screening.operands import ProposalContext
from featwright.search.screening.residuals import MODEL, TARGET

_MAX_PLACES = 3


def _to_landmarks(operator: str, context: ProposalContext) -> Iterator[Formula]:
    """To where the residual is extreme, and to points spread over the rows."""
    cache = context.cache
    order = np.argsort(context.views[MODEL, 0] + context.views[TARGET, 0], kind="stable")
    spread = np.random.default_rng(cache.problem.seed).permutation(cache.rows)
    for place in cache.space.understanding.places[:_MAX_PLACES]:
        latitude, longitude = (cache.data.columns[name] for name in place)
        for row in np.concatenate([order[:8], order[-16:], spread[:16]]):
            point = round(float(latitude[row]), 2), round(float(longitude[row]), 2)
            if not np.isnan(point).any():
                yield call(operator, *map(Column, place), *point)


def _bearings(context: ProposalContext) -> Iterator[Formula]:
    for start, end in combinations(context.cache.space.understanding.places[:_MAX_PLACES], 2):
        yield call("bearing", *map(Column, (*start, *end)))
    yield from _to_landmarks("bearing", context)


PROPOSERS = (
    Proposer(partial(_to_landmarks, "haversine"), answers=("haversine",)),
    Proposer(_bearings, on_request, answers=("bearing",)),
)
