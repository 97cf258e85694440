"""The columns that could be amounts of something, and what their values say of two of them."""

import itertools
from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np
import pandas as pd

from featwright.formulas import Evaluator
from featwright.kinds import Floats
from featwright.knowledge.features.families import SUMMARIES, Families
from featwright.knowledge.mapping.terms import Term
from featwright.knowledge.ontology.index import Ontology

ADDITIVE = frozenset({"Extensive", "Interval", "Ingredient", "Stock", "Flow", "Size"})
# Every two amounts are compared, so a wide table gives only this many, the best named first.
_MOST_AMOUNTS = 150
_FEWEST_ROWS = 20
_YEARS = (1800, 2100)
# The share of rows in which a part may exceed its whole, through errors in the data.
_SLIPS = 0.005
# A part lies within its whole by design if, paired with other rows' wholes, this share would not.
_BY_CHANCE, _FEWEST_BY_CHANCE = 0.04, 10


class Amounts:
    def __init__(self, families: Families, ontology: Ontology, values: Evaluator) -> None:
        self._families = families
        self.values = values
        self._not_additive = frozenset(ontology.graph.listed("cues", "notAdditive"))
        self.present = cache(self._present)
        self._ranks = cache(self._standard_ranks)

    @cached_property
    def members(self) -> list[Term]:
        """Numbers from zero up, which neither their names nor their concepts make a rate."""
        named = sorted(self._families.numbers, key=self._families.is_nameless)
        return [term for term in named if self.is_amount(term)][:_MOST_AMOUNTS]

    def is_amount(self, term: Term) -> bool:
        is_known = "Feature" in term.classes
        if (is_known and ADDITIVE.isdisjoint(term.classes)) or "Intensive" in term.classes:
            return False
        if term.role in SUMMARIES or not self._not_additive.isdisjoint(term.words):
            return False
        values = self.present(term)
        if len(values) < _FEWEST_ROWS or values[0] < 0 or len(np.unique(values)) < 3:
            return False
        return bool(term.concept or values[0] < _YEARS[0] or values[-1] > _YEARS[1])

    def is_whole_number(self, term: Term) -> bool:
        return not (self.present(term) % 1).any()

    def is_positive(self, term: Term) -> bool:
        """Whether it is never below zero, and so has a zero from which a ratio can count."""
        return bool((self.present(term)[:1] >= 0).all())

    def median(self, term: Term) -> float:
        values = self.present(term)
        return float(values[len(values) // 2]) if len(values) else 0.0

    def are_of_a_size(self, terms: Sequence[Term], within: float) -> bool:
        sizes = [float(np.abs(values).mean()) for t in terms if len(values := self.present(t))]
        return len(sizes) == len(terms) and max(sizes) <= within * min(sizes)

    def share_above(self, one: Term, other: Term) -> float:
        """The share of rows, of those that have both, in which one exceeds the other."""
        gaps = self.values(one.formula) - self.values(other.formula)
        rows = len(gaps) - np.count_nonzero(np.isnan(gaps))
        return np.count_nonzero(gaps > 0) / rows if rows else 1.0

    def lies_within(self, part: Term, whole: Term) -> bool:
        return self.share_above(part, whole) <= _SLIPS < self.share_above(whole, part)

    def inside(self, whole: Term) -> list[Term]:
        """The members that lie within it."""
        above = (self._table > self.values(whole.formula)).mean(axis=1)
        likely = itertools.compress(self.members, above <= _SLIPS)
        return [part for part in likely if self.lies_within(part, whole)]

    def is_bounded_by(self, part: Term, whole: Term) -> bool:
        """Whether a part stays inside row by row, and not merely by being a smaller thing."""
        parts, wholes = self.present(part), self.present(whole)
        by_chance = np.searchsorted(wholes, parts).mean() / len(wholes)
        return bool(by_chance >= max(_BY_CHANCE, _FEWEST_BY_CHANCE / len(parts)))

    def correlation(self, one: Term, other: Term) -> float:
        """By rank."""
        return float(self._ranks(one) @ self._ranks(other))

    @cached_property
    def _table(self) -> Floats:
        return np.array([self.values(term.formula) for term in self.members])

    def _present(self, term: Term) -> Floats:
        values = self.values(term.formula)
        return np.sort(values[~np.isnan(values)])

    def _standard_ranks(self, term: Term) -> Floats:
        ranks = pd.Series(self.values(term.formula)).rank()
        centred = (ranks - ranks.mean()).fillna(0.0).to_numpy()
        return centred / (np.linalg.norm(centred) or 1.0)
