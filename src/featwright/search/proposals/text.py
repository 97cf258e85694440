"""Categories that are hidden in text."""

from collections.abc import Iterator

from featwright.formulas import Column, Formula, call
from featwright.kinds import Kind
from featwright.search.proposals.proposer import ProposalContext, Proposer, on_request
from featwright.search.screening.keys import text_parts

_LONGEST_PREFIX = 5


def _texts(ground: ProposalContext, *kinds: Kind) -> list[Column]:
    return [each for each in ground.columns(*kinds) if ground.bench.values(each).dtype == object]


def _starts(ground: ProposalContext) -> Iterator[Formula]:
    for column in _texts(ground, Kind.CATEGORY, Kind.TEXT):
        yield from text_parts(ground.bench, column)


def _prefixes(ground: ProposalContext) -> Iterator[Formula]:
    for column in _texts(ground, Kind.CATEGORY, Kind.TEXT, Kind.ID):
        yield from (call("prefix", column, length + 1) for length in range(_LONGEST_PREFIX))


PROPOSERS = (Proposer(_starts), Proposer(_prefixes, on_request, answers=("prefix",)))
