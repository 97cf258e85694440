"""Any operator, on the strongest inputs that fit. Its record is all that this needs."""

from collections.abc import Iterable, Iterator
from itertools import islice, product

from featwright.formulas import OPERATORS, Formula, Operator, Slot, call
from featwright.search.proposals.proposer import ProposalContext, Proposer

_MAX_PER_OPERATOR = 600
_MAX_COMBINATIONS = 20_000


def applications(operator: Operator, ground: ProposalContext) -> Iterator[Formula]:
    """An operator on distinct inputs, the strongest first. None where it needs a constant."""
    bench = ground.bench
    if operator.name == "target_mean" and bench.data.class_count > 2:
        return  # the classes' numbers mean nothing
    if operator.family == "fact":
        return  # only the graph can say what it looks up
    singles = [key.parts[0] for key in ground.keys if len(key.parts) == 1]
    anything = [*ground.pool.formulas, *bench.data.sources]
    most = int(_MAX_COMBINATIONS ** (1 / len(operator.inputs)))

    def fitting(slot: Slot) -> list[Formula]:
        offered = dict.fromkeys(singles if slot is Slot.KEY else anything)
        return [each for each in offered if slot.accepts(bench.kind(each))][:most]

    choices = list(map(fitting, operator.inputs))
    for places in sorted(product(*(range(len(choice)) for choice in choices)), key=max):
        args = [choice[place] for choice, place in zip(choices, places, strict=True)]
        if len(set(args)) == len(args):
            yield bench.space.understanding.localised(call(operator, *args))


def of_operators(names: Iterable[str], ground: ProposalContext) -> Iterator[Formula]:
    for name in names:
        yield from islice(
            applications(ground.bench.space.operators[name], ground), _MAX_PER_OPERATOR
        )


def _of_own_operators(ground: ProposalContext) -> Iterator[Formula]:
    return of_operators((n for n in ground.bench.space.operators if n not in OPERATORS), ground)


PROPOSERS = (Proposer(_of_own_operators),)
