"""The candidates for a readable model's terms: their plainest form, their columns, their price."""

import math
from collections.abc import Iterator, Mapping
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from featwright.formulas import (
    Call,
    Column,
    Constant,
    Formula,
    call,
    inputs,
    size,
    uses_target,
    walk,
)
from featwright.formulas.operators.effects import MOST_LEVELS, MOST_POINTS
from featwright.formulas.tree import is_call_to
from featwright.kinds import Floats, Kind, Values
from featwright.search import thresholds
from featwright.search.additive.basis import Basis, basis_of
from featwright.search.problem import Problem
from featwright.search.screening.cache import FormulaCache
from featwright.search.terms.model import Term
from featwright.search.terms.monotone import Monotone

# The most values of a whole number that may be taken as levels, as hours are.
_MOST_CODES = 31
# Functions of one number, which its curve has no need of.
_BENDS = (
    *("log", "sqrt", "square", "cube", "inverse", "power", "exp", "abs", "hinge", "bin", "cell"),
    *("cycle_sin", "cycle_cos"),
)
# Statistics with one value for each group. The first only number the groups in an obscure way.
_OF_GROUP_ROWS = ("group_mean", "group_sum", "group_spread")
_OF_GROUPS = (*_OF_GROUP_ROWS, "count", "target_mean", "class_rate")


class _Known(NamedTuple):
    """What is kept of a proposed term.

    Attributes:
        luck: The evidence that the best of the similar candidates would have by chance.
        order: How many rounds it is built on, which is 0 for a column.
    """

    basis: Basis
    luck: float
    order: int


class Candidates:
    """Every term that has been proposed so far."""

    def __init__(self, problem: Problem, monotone: Monotone) -> None:
        self._problem, self._space, self._monotone = problem, problem.space, monotone
        self._cache = FormulaCache(problem)
        self._known: dict[Term, _Known] = {}
        self._cross_fitted: dict[Formula, Values] = {}

    def given(self, formula: Formula) -> Term:
        """The term of a formula that the user wants just as it is."""
        term = next(self._terms_of(formula))
        self._learn(term, rivals=1)
        return term

    def admit(self, tried: Mapping[Formula, int]) -> list[Term]:
        """The terms of those that are allowed. `tried` counts how many like each were tried."""
        self._cache.clear()
        terms = []
        for proposed, rivals in tried.items():
            formula = proposed if proposed in self._space.formulas else self._plainest(proposed)
            if not (formula and self._is_allowed(formula)):
                continue
            for term in self._terms_of(formula):
                self._learn(term, rivals)
                terms.append(term)
        return [term for term in terms if self.basis(term).width]

    def basis(self, term: Term) -> Basis:
        return self._known[term].basis

    def columns(self, term: Term) -> Floats:
        return self.basis(term)(self._values(term.formula))

    def order(self, term: Term) -> int:
        return self._known[term].order

    def price(self, term: Term, scale: float, odds: float) -> float:
        """The evidence that it needs: for its luck, and for the trouble of reading it.

        Args:
            scale: The evidence that cutting the error gives, for each share of it.
            odds: The log of the odds against any one column being of use.
        """
        formula, known = term.formula, self._known[term]
        if not known.order or formula in self._space.formulas:
            return max(odds, thresholds.EVIDENCE_FOR_A_TERM) + thresholds.TERM_COST * scale
        luck = thresholds.EVIDENCE_FOR_A_TERM + thresholds.LUCK_OF_TERMS * known.luck
        return luck + self._share_to_cut(formula) * scale

    def _share_to_cut(self, formula: Formula) -> float:
        """The share of the error that a formula must cut. Length and fitted constants raise it."""
        share, doublings = self._space.price_of(formula), math.log2(size(formula))
        if formula in self._space.inferred or len(inputs(formula)) == 1:
            return share + thresholds.KNOWN_TERM_COST * doublings
        constants = (part.value for part in walk(formula) if isinstance(part, Constant))
        is_fitted = any(each != 1 and not isinstance(each, str) for each in constants)
        return share + thresholds.FOUND_TERM_COST * (doublings + is_fitted)

    def _learn(self, term: Term, rivals: int) -> None:
        if term not in self._known:
            parts = (self._known.get(Term(each)) for each in walk(term.formula)[:-1])
            order = isinstance(term.formula, Call) + max([0, *(p.order for p in parts if p)])
            basis = basis_of(self._values(term.formula), is_table=term.is_table)
            self._known[term] = _Known(basis, math.log(rivals), order)

    def _values(self, formula: Formula) -> Values:
        """Cross-fitted values are slow to compute, so they are kept beyond their round."""
        if not uses_target(formula):
            return self._cache.values(formula)
        if formula not in self._cross_fitted:
            self._cross_fitted[formula] = self._cache.values(formula)
        return self._cross_fitted[formula]

    def _terms_of(self, formula: Formula) -> Iterator[Term]:
        """A curve of a number, a table of anything else, and a table too for a place in a cycle."""
        kind = self._cache.kind(formula)
        if kind is Kind.DATE:
            yield Term(call("decimal_year", formula))
            return
        yield Term(formula, is_table=kind is not Kind.NUMBER)
        if kind is Kind.NUMBER and self._may_be_codes(formula):
            yield Term(formula, is_table=True)
        if is_call_to(formula, "day_of_year") and "cell" in self._space.operators:
            yield Term(call("cell", formula, 7), is_table=True)

    def _may_be_codes(self, formula: Formula) -> bool:
        """Whether it runs evenly through more whole numbers than a curve has points."""
        is_part = not isinstance(formula, Call) or formula.operator.concept == "DatePart"
        if not is_part or self._monotone.direction(formula) != 0:
            return False
        values, counts = np.unique_counts(self._values(formula))
        is_run = MOST_POINTS < len(values) <= _MOST_CODES and np.all(np.diff(values) == 1)
        return bool(is_run and 20 * counts.min() > counts.max())

    def _plainest(self, formula: Formula) -> Formula | None:
        """The simplest formula whose curve or table can do all that this one's can."""
        if not isinstance(formula, Call):
            return formula
        name, is_inferred = formula.operator.name, formula in self._space.inferred
        if name in _BENDS:
            return self._plainest(formula.args[0])
        if name in _OF_GROUPS and (groups := self._as_one_key(formula)):
            return groups
        if name in _OF_GROUP_ROWS and not is_inferred:
            return None
        if name == "abs_diff":
            formula = self._space.as_candidate(call("subtract", *formula.args)) or formula
        return formula if is_inferred else self._oriented(formula)

    def _as_one_key(self, statistic: Call) -> Formula | None:
        """The groups of a statistic as one category, if a table can list them."""
        keys = statistic.keys
        if self._cache.codes(*keys).max() >= MOST_LEVELS:
            return None
        if len(keys) == 1:
            return keys[0]
        numbers = (each for each in map(self._values, keys) if each.dtype != object)
        if any(np.any(each % 1 > 0) for each in numbers):  # a cross would round them
            return None
        return self._space.as_candidate(reduce(partial(call, "cross"), keys))

    def _oriented(self, formula: Formula) -> Formula:
        """Choose between a / b and b / a, or a - b and b - a, in a way that other rows repeat."""
        if not (isinstance(formula, Call) and formula.operator.name in ("divide", "subtract")):
            return formula
        flipped = self._space.as_candidate(Call(formula.operator, formula.args[::-1]))
        values = self._values(formula)
        is_ratio = formula.operator.name == "divide"
        if not flipped or (is_ratio and np.fmin.reduce(values) <= 0):
            return formula
        # The plainer wins, and then a share below 1 or a difference above 0.
        is_usual = np.nanmedian(values) <= 1 if is_ratio else np.nanmedian(values) >= 0
        merits = {
            each: (each in self._space.inferred, self._space.preference_for(each), usual)
            for each, usual in ((formula, is_usual), (flipped, not is_usual))
        }
        return max(merits, key=merits.__getitem__)

    def _is_allowed(self, formula: Formula) -> bool:
        if formula not in self._space.formulas and self._problem.is_clock(formula):
            return False
        if type(formula) is Column and formula.name not in self._problem.data.usable:
            return False
        return self._monotone.direction(formula) is not None
