"""Windows over other rows. Their values were computed before the search, from the whole history."""

from featwright.search.proposals.proposer import Proposer

PROPOSERS = (Proposer(lambda ground: ground.bench.space.windows),)
