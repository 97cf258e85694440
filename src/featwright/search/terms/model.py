"""Fit the chosen terms, and write the result as formulas that any engine can run."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from featwright.formulas import Call, Evaluator, Formula, call
from featwright.formulas.lookup import FEWEST_ROWS
from featwright.kinds import Floats, Indices, Values
from featwright.search.additive.basis import BLANK_NODE, OTHER_NODE, basis_of, locate
from featwright.search.additive.effects import Effect, readable_effects, rounded
from featwright.search.additive.loss import Loss
from featwright.search.additive.regression import Rows, fit_additive, parts_of, spans_of
from featwright.search.dataset import Dataset
from featwright.search.folds import Folds
from featwright.search.scorer import training_values
from featwright.search.terms.monotone import Monotone

# The effects are fitted on a sample of this many rows, and the base on all.
MOST_ROWS = 100_000
# The rows contradict a constraint that leaves a term less than this share of its effect.
_CONTRADICTED = 0.15


class Term(NamedTuple):
    """A curve over a formula, or a table of its values."""

    formula: Formula
    is_table: bool = False


@dataclass(frozen=True, eq=False)
class FittedEffect(Effect):
    """An effect, with a summary of the training rows.

    Attributes:
        rows: How many rows lie nearest to each entry of `values`.
        means: The mean effect on each output.
        is_whole: Whether it is a curve over whole numbers.
    """

    rows: Floats
    means: Floats
    is_whole: bool

    @property
    def is_flat(self) -> bool:
        return not np.ptp(self.values[self.rows > 0], axis=0).any()


@dataclass(frozen=True, eq=False)
class TermModel:
    """A score for each output: its base, plus an effect of each formula.

    Attributes:
        terms: As they were chosen, the most important first.
        formulas: What each effect is applied to. A monotone one has floors on its inputs.
        importance: Each term's share of the sum of the effects' standard deviations.
        contradicted: The terms that would run against their constraint, and so do next to nothing.
    """

    loss: Loss
    base: Floats
    terms: tuple[Term, ...]
    formulas: tuple[Formula, ...]
    effects: tuple[FittedEffect, ...]
    importance: Floats
    contradicted: tuple[Term, ...] = ()

    def effect_formulas(self, output: int) -> list[Formula]:
        pairs = zip(self.formulas, self.effects, strict=True)
        return [_as_formula(formula, effect, output) for formula, effect in pairs]

    def predict(self, train: Dataset, test: Dataset) -> Floats:
        """Predict `test` as a plan fitted on `train` would, in the shape of `Dataset.truth`."""
        states: dict[Call, Any] = {}
        for term, formula in zip(self.terms, self.formulas, strict=True):
            pools = term.formula not in train.as_written
            learner = Evaluator(train.columns, None, train.stands_for, pools_rare=pools)
            learner.fit(formula, train.target)
            states |= learner.states
        evaluator, scores = Evaluator(test.columns, states), np.tile(self.base, (len(test), 1))
        for output in range(self.loss.outputs):
            scores[:, output] += sum(map(evaluator, self.effect_formulas(output)))
        return self.loss.predictions(scores)


def _as_formula(formula: Formula, effect: Effect, output: int) -> Formula:
    *listed, other, blank = effect.values[:, output].tolist()
    pairs = [part for pair in zip(effect.nodes.tolist(), listed, strict=True) for part in pair]
    # An input that only has blanks to tell has no node, and the operators need one.
    pairs = pairs or [0.0, other]
    if effect.is_table:
        return call("effect_table", formula, blank, other, *pairs)
    return call("effect_curve", formula, blank, *pairs)


def rows_of(data: Dataset) -> Rows:
    repeats = 1.0 if data.copies is None else len(data) / len(np.unique(data.copies))
    return Rows(data.truth, data.evidence, repeats)


def fit_terms(
    terms: Sequence[Term],
    loss: Loss,
    data: Dataset,
    folds: Folds,
    monotone: Monotone,
    kept: Collection[Term] = (),
) -> TermModel:
    """Fit an effect for each term. One that ends up flat is left out, unless it is `kept`."""
    if not terms:
        return TermModel(loss, loss.base(data.truth, data.weights), (), (), (), np.zeros(0))
    inner = folds.cross_fitting(data)
    values = [training_values(*data.for_formula(each.formula), inner) for each in terms]
    some, sample = folds.with_rare_events(data.only(()), MOST_ROWS)
    inputs = [_Input(term, own[some], monotone) for term, own in zip(terms, values, strict=True)]
    bases, columns = [each.basis for each in inputs], [each.columns() for each in inputs]
    rows = rows_of(sample)._replace(weights=sample.weights)
    fit = fit_additive(columns, parts_of(bases), rows, loss)
    base, readable = readable_effects(fit, bases, [each.order for each in inputs])

    scores, spreads = np.tile(base, (len(data), 1)), np.zeros(len(terms))
    effects, contradicted = [], []
    for at, span in enumerate(spans_of(bases)):
        effect, by_row = _on_all_rows(inputs[at].completed(readable[at]), values[at], data.weights)
        effects.append(effect)
        scores += by_row
        spreads[at] = _spread(by_row, data.weights)
        unconstrained = _spread(columns[at] @ fit.coefficients[:, span].T, rows.weights)
        if len(inputs[at].order) and spreads[at] < _CONTRADICTED * unconstrained:
            contradicted.append(terms[at])
    ranked = np.argsort(-spreads, kind="stable")
    staying = [at for at in ranked if terms[at] in kept or not effects[at].is_flat]
    return TermModel(
        loss,
        _rounded_base(base + loss.balance(scores, data.truth, data.weights), spreads.sum()),
        terms=tuple(terms[at] for at in staying),
        formulas=tuple(monotone.guarded(terms[at].formula) for at in staying),
        effects=tuple(effects[at] for at in staying),
        importance=spreads[staying] / (spreads[staying].sum() or 1.0),
        contradicted=tuple(contradicted),
    )


class _Input:
    """A term's values on the fitted rows, with their basis and any order that it must keep.

    A constrained table lists every level of its scale, since "any other" has no place in an order.
    A level with too few rows is fitted as the common one before it.
    """

    def __init__(self, term: Term, values: Values, monotone: Monotone) -> None:
        direction = monotone.direction(term.formula)
        self._stand_ins: dict[str | float, str | float] = {}
        if direction and term.is_table:
            self._stand_ins = _stand_ins(monotone.scale(term.formula), values)
            values = pd.Series(values).map(self._stand_ins).to_numpy(values.dtype)
        self._values = values
        self.basis = basis_of(values, is_table=term.is_table, fine=True)
        self.order = self._rising_nodes()[::direction] if direction else np.zeros(0, np.intp)

    def columns(self) -> Floats:
        return self.basis(self._values)

    def completed(self, effect: Effect) -> Effect:
        """The effect, with an entry for each level that another stood in for."""
        if not self._stand_ins:
            return effect
        levels = np.array(list(self._stand_ins), effect.nodes.dtype)
        listed = np.r_[self._node_of_each_level(), OTHER_NODE, BLANK_NODE]
        return replace(
            effect, nodes=levels, values=effect.values[listed], errors=effect.errors[listed]
        )

    def _node_of_each_level(self) -> Indices:
        """Where each level of the scale is in the basis. With no common level, that is "other"."""
        stand_ins = np.array(list(self._stand_ins.values()), self._values.dtype)
        return locate(stand_ins, self.basis.nodes, is_table=True)[0]

    def _rising_nodes(self) -> Indices:
        if self._stand_ins:
            return pd.unique(self._node_of_each_level())
        return np.arange(len(self.basis.nodes))


def _stand_ins(scale: Sequence[str | float], values: Values) -> dict[str | float, str | float]:
    """For each level, itself if it is common, and otherwise the last common one or the first."""
    counts = pd.Series(values).value_counts()
    common = [level for level in scale if counts.get(level, 0) >= FEWEST_ROWS]
    stand_in, stand_ins = (common or scale)[0], {}
    for level in scale:
        stand_in = stand_ins[level] = level if level in common else stand_in
    return stand_ins


def _on_all_rows(effect: Effect, values: Values, weights: Floats) -> tuple[FittedEffect, Floats]:
    """Summarise an effect on these rows, and give what it adds to each [row, output]."""
    node, share = locate(values, effect.nodes, is_table=effect.is_table)
    rises = np.diff(effect.values, axis=0, append=0.0)
    by_row = effect.values[node] + share[:, None] * rises[node]
    fitted = FittedEffect(
        **vars(effect),
        rows=np.bincount(node + (share > 0.5), minlength=len(effect.values)).astype(float),
        means=np.average(by_row, axis=0, weights=weights),
        is_whole=not effect.is_table and not np.any(values % 1 > 0),
    )
    return fitted, by_row


def _spread(by_row: Floats, weights: Floats) -> float:
    apart = by_row - np.average(by_row, axis=0, weights=weights)
    return math.sqrt(np.average(np.square(apart).sum(axis=1), weights=weights))


def _rounded_base(base: Floats, spread: float) -> Floats:
    """Keep three more digits than the effects have, so that the predictions keep their total."""
    return rounded(base, 6 - math.floor(math.log10(spread))) if spread >= 1e-200 else base
