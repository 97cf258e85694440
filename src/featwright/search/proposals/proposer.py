"""The record that says where some operators are worth trying, and what it has to go on."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from featwright.formulas import Formula
from featwright.search.models.model import Model
from featwright.search.screening.operands import ProposalContext


def on_request(_: Model) -> bool:
    return False


@dataclass(frozen=True)
class Proposer:
    """One way to come up with candidates. Those that the settings or rules forbid are left out.

    Attributes:
        propose: Gives the candidates, the most promising first.
        usual: Whether a search for this model runs it unasked.
        answers: The operators that, named in `operators=`, make it run for any model.
    """

    propose: Callable[[ProposalContext], Iterable[Formula]]
    usual: Callable[[Model], bool] = lambda _: True
    answers: tuple[str, ...] = ()
