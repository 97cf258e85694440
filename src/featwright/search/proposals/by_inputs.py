"""Any operator, on the strongest inputs that fit. Its record is all that this needs."""

from collections.abc import Iterable, Iterator
from itertools import islice, product

from featwright.formulas import OPERATORS, Formula, Operator, Slot, call
from featwright.search.proposals.proposer import Proposer
from featwright.search.screening.operands import ProposalContext

_MAX_PER_OPERATOR = 600
_MAX_COMBINATIONS = 20_000


def applications(operator: Operator, context: ProposalContext) -> Iterator[Formula]:
    """An operator on distinct inputs, the strongest first. None where it needs a constant."""
    cache = context.cache
    if operator.name == "target_mean" and cache.data.class_count > 2:
        return  # the classes' numbers mean nothing
    if operator.family == "fact":
        return  # only the graph can say what it looks up
    singles = [key.parts[0] for key in context.keys if len(key.parts) == 1]
    anything = [*context.pool.formulas, *cache.data.row_columns]
    most = int(_MAX_COMBINATIONS ** (1 / len(operator.inputs)))

    def fitting(slot: Slot) -> list[Formula]:
        offered = dict.fromkeys(singles if slot is Slot.KEY else anything)
        return [each for each in offered if slot.accepts(cache.kind(each))][:most]

    choices = list(map(fitting, operator.inputs))
    for places in sorted(product(*(range(len(choice)) for choice in choices)), key=max):
        args = [choice[place] for choice, place in zip(choices, places, strict=True)]
        if len(set(args)) == len(args):
            yield cache.space.understanding.localised(call(operator, *args))


def of_operators(names: Iterable[str], context: ProposalContext) -> Iterator[Formula]:
    for name in names:
        yield from islice(
            applications(context.cache.space.operators[name], context), _MAX_PER_OPERATOR
        )


def _of_own_operators(context: ProposalContext) -> Iterator[Formula]:
    return of_operators((n for n in context.cache.space.operators if n not in OPERATORS), context)


PROPOSERS = (Proposer(_of_own_operators),)
