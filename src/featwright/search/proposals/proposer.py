"""The record that says where some operators are worth trying, and what it has to go on."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from featwright.formulas import Column, Formula
from featwright.formulas.canonical import rounded_edges
from featwright.kinds import Floats, Kind, Singles
from featwright.search.models.model import Model
from featwright.search.screening.keys import Key
from featwright.search.screening.pool import Pool
from featwright.search.screening.views import MODEL, TARGET
from featwright.search.screening.workbench import Workbench


@dataclass(frozen=True)
class ProposalContext:
    """What one round builds on: its operands, its keys, and the residuals to be explained."""

    bench: Workbench
    pool: Pool
    keys: Sequence[Key]
    views: Singles

    def columns(self, *kinds: Kind) -> list[Column]:
        data = self.bench.data
        return [each for each in data.sources if data.kinds[each.name] in kinds]

    def numbers(self, most: int) -> Iterator[tuple[Formula, Floats]]:
        """The numbers among this many of the strongest operands, with their values less blanks."""
        for formula in self.pool.formulas[:most]:
            values = self.bench.values(formula)
            values = values[~np.isnan(values)]
            if self.bench.kind(formula) is Kind.NUMBER and len(values):
                yield formula, values

    def cuts(self, formula: Formula, count: int) -> Iterator[list[float]]:
        """Up to `count` values at which the target steps, and then those for the model's misses."""
        values = self.bench.values(formula)
        present = ~np.isnan(values)
        # A tree computes in 32 bits, so it is given ranks.
        levels, ranks = np.unique(values[present], return_inverse=True)
        for view in (TARGET, MODEL):
            tree = DecisionTreeRegressor(max_leaf_nodes=count + 1, min_samples_leaf=5)
            nodes = tree.fit(ranks[:, None], self.views[view].T[present]).tree_
            if len(below := nodes.threshold[nodes.feature == 0].astype(np.intp)):
                edges = (levels[below] + levels[below + 1]) / 2
                yield rounded_edges(edges, np.std(levels))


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
