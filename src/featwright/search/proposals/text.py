"""Categories that are hidden in text."""

from collections.abc import Iterator

from featwright.formulas import Column, Formula, call
from featwright.kinds import Kind
from featwright.search.proposals.proposer import Proposer, on_request
from featwright.search.screening.operands import ProposalContext, text_parts

_LONGEST_PREFIX = 5


def _texts(context: ProposalContext, *kinds: Kind) -> list[Column]:
    return [each for each in context.columns(*kinds) if context.cache.values(each).dtype == object]


def _starts(context: ProposalContext) -> Iterator[Formula]:
    for column in _texts(context, Kind.CATEGORY, Kind.TEXT):
        yield from text_parts(context.cache, column)


def _prefixes(context: ProposalContext) -> Iterator[Formula]:
    for column in _texts(context, Kind.CATEGORY, Kind.TEXT, Kind.ID):
        yield from (call("prefix", column, length + 1) for length in range(_LONGEST_PREFIX))


PROPOSERS = (Proposer(_starts), Proposer(_prefixes, on_request, answers=("prefix",)))
