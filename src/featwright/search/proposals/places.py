"""Distances and directions on the map."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations

import numpy as np

from featwright.formulas import Column, Formula, call
from featwright.search.proposals.proposer import ProposalContext, Proposer, on_request
from featwright.search.screening.views import MODEL, TARGET

_MAX_PLACES = 3


def _to_landmarks(operator: str, ground: ProposalContext) -> Iterator[Formula]:
    """To where the residual is extreme, and to points spread over the rows."""
    bench = ground.bench
    order = np.argsort(ground.views[MODEL, 0] + ground.views[TARGET, 0], kind="stable")
    spread = np.random.default_rng(bench.problem.seed).permutation(bench.rows)
    for place in bench.space.understanding.places[:_MAX_PLACES]:
        latitude, longitude = (bench.data.columns[name] for name in place)
        for row in np.concatenate([order[:8], order[-16:], spread[:16]]):
            point = round(float(latitude[row]), 2), round(float(longitude[row]), 2)
            if not np.isnan(point).any():
                yield call(operator, *map(Column, place), *point)


def _bearings(ground: ProposalContext) -> Iterator[Formula]:
    for start, end in combinations(ground.bench.space.understanding.places[:_MAX_PLACES], 2):
        yield call("bearing", *map(Column, (*start, *end)))
    yield from _to_landmarks("bearing", ground)


PROPOSERS = (
    Proposer(partial(_to_landmarks, "haversine"), answers=("haversine",)),
    Proposer(_bearings, on_request, answers=("bearing",)),
)
