"""Fit the chosen terms, and write the result as formulas that any engine can run."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from featwright.formulas import Evaluator, Formula, call, inputs
from featwright.kinds import Floats, Values
from featwright.search.additive.basis import BLANK_NODE, OTHER_NODE, Basis, basis_of
from featwright.search.additive.effects import Effect, Order, simplified
from featwright.search.additive.loss import Loss
from featwright.search.additive.regression import Rows, fit_additive, parts_of
from featwright.search.dataset import Dataset
from featwright.search.folds import Folds
from featwright.search.scorer import training_values
from featwright.search.terms.monotone import Monotone

_MOST_ROWS = 100_000


class Term(NamedTuple):
    """A curve over a formula, or a table of its values."""

    formula: Formula
    is_table: bool = False


@dataclass(frozen=True, eq=False)
class TermModel:
    """A score for each output: its base, plus an effect of each formula.

    Attributes:
        terms: As they were chosen, the most important first.
        formulas: What each effect is applied to. A monotone one has floors on its inputs.
        importance: Each term's share of the sum of the effects' standard deviations.
    """

    loss: Loss
    base: Floats
    terms: tuple[Term, ...]
    formulas: tuple[Formula, ...]
    effects: tuple[Effect, ...]
    importance: Floats

    def effect_formulas(self, output: int) -> list[Formula]:
        pairs = zip(self.formulas, self.effects, strict=True)
        return [as_formula(formula, effect, output) for formula, effect in pairs]

    def predict(self, evaluator: Evaluator, rows: int) -> Floats:
        """In the shape of `Dataset.truth`."""
        scores = np.tile(self.base, (rows, 1))
        for output in range(self.loss.outputs):
            scores[:, output] += sum(map(evaluator, self.effect_formulas(output)))
        return self.loss.predictions(scores)


def as_formula(formula: Formula, effect: Effect, output: int) -> Formula:
    nodes, values = effect.nodes.tolist(), effect.values[:, output].tolist()
    pairs = [part for pair in zip(nodes, values, strict=False) for part in pair]
    # An input that only has blanks to tell has no node.
    pairs = pairs or [0.0, values[OTHER_NODE]]
    if effect.is_table:
        return call("effect_table", formula, values[BLANK_NODE], values[OTHER_NODE], *pairs)
    return call("effect_curve", formula, values[BLANK_NODE], *pairs)


def rows_of(data: Dataset) -> Rows:
    repeats = 1.0 if data.copies is None else len(data) / len(np.unique(data.copies))
    return Rows(data.truth, data.evidence, repeats)


def fit_terms(
    terms: Sequence[Term], loss: Loss, data: Dataset, folds: Folds, monotone: Monotone
) -> TermModel:
    """A term that ends up flat is left out."""
    inner = folds.cross_fitting(data)
    values = [training_values(*data.for_formula(each.formula), inner) for each in terms]
    some, sample = folds.with_rare_events(data.only(()), _MOST_ROWS)
    values = [each[some] for each in values]
    bases = [
        basis_of(own, is_table=term.is_table, fine=True)
        for term, own in zip(terms, values, strict=True)
    ]
    columns = [basis(own) for basis, own in zip(bases, values, strict=True)]
    rows = rows_of(sample)._replace(weights=sample.weights)
    fit = fit_additive(columns, parts_of(bases), rows, loss)
    orders = [_order(term, basis, monotone) for term, basis in zip(terms, bases, strict=True)]
    base, effects = simplified(fit, bases, orders)
    spreads = np.array([_spread(*each, rows.weights) for each in zip(effects, values, strict=True)])
    ranked = [at for at in np.argsort(-spreads, kind="stable") if not effects[at].is_flat]
    return TermModel(
        loss,
        base,
        terms=tuple(terms[at] for at in ranked),
        formulas=tuple(monotone.guarded(terms[at].formula) for at in ranked),
        effects=tuple(effects[at] for at in ranked),
        importance=spreads[ranked] / (spreads[ranked].sum() or 1.0),
    )


def _order(term: Term, basis: Basis, monotone: Monotone) -> Order | None:
    if not (direction := monotone.direction(term.formula)):
        return None
    nodes = np.arange(len(basis.nodes))
    if basis.nodes.dtype == object:
        scale, levels = monotone.orders[inputs(term.formula)[0]], basis.nodes.tolist()
        nodes = np.array([levels.index(each) for each in scale if each in levels], np.intp)
    return Order(nodes[::direction])


def _spread(effect: Effect, values: Values, weights: Floats) -> float:
    basis = Basis(effect.nodes, effect.is_table, effect.values, np.zeros(0, np.intp), effect.rows)
    by_row = basis(values)
    apart = by_row - weights @ by_row / weights.sum()
    return float(np.sqrt(weights @ np.square(apart).sum(axis=1) / weights.sum()))
