"""The registry of proposers, which the default search and SMART's actions share."""

from collections.abc import Callable, Collection, Iterable
from typing import TypeAlias

from featwright.formulas import Formula, operator_names
from featwright.search.proposals import (
    by_inputs,
    dates,
    groups,
    logic,
    numbers,
    places,
    sums,
    text,
    words,
)
from featwright.search.proposals.proposer import Proposer
from featwright.search.screening.operands import ProposalContext

__all__ = ["PROPOSERS", "ProposalContext", "Proposer", "requested", "usual"]

# Of two candidates that explain alike, the one proposed earlier is picked.
PROPOSERS: tuple[Proposer, ...] = tuple(
    proposer
    for family in (dates, words, text, numbers, groups, places, by_inputs, sums, logic)
    for proposer in family.PROPOSERS
)

# Leaves out the candidates that a round may not use.
Sieve: TypeAlias = Callable[[Iterable[Formula]], list[Formula]]


def usual(context: ProposalContext, sieve: Sieve) -> list[Formula]:
    """What is worth trying for the problem's model."""
    model = context.cache.problem.model
    return sieve(
        each
        for proposer in PROPOSERS
        if proposer.usual(model)
        for each in proposer.propose(context)
    )


def requested(
    context: ProposalContext, sieve: Sieve, names: Collection[str], covered: Collection[str]
) -> list[Formula]:
    """Candidates for operators that were asked for, beyond the `covered` ones of a usual search.

    An operator that no proposer answers for is applied to the strongest inputs that fit.
    """
    model, wanted = context.cache.problem.model, set(names)
    answered = sieve(
        each
        for proposer in PROPOSERS
        if not proposer.usual(model) and (theirs := wanted.intersection(proposer.answers))
        for each in proposer.propose(context)
        if theirs & operator_names([each])
    )
    left = sorted(wanted.difference(covered, *(proposer.answers for proposer in PROPOSERS)))
    return answered + sieve(by_inputs.of_operators(left, context))
