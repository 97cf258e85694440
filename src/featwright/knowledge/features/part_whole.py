"""Find parts and their wholes, from the columns' names, units and values."""

import itertools
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from featwright.formulas import Formula, calls
from featwright.formulas.canonical import terms
from featwright.knowledge.features.column_matching import ColumnMatcher
from featwright.knowledge.features.families import (
    MOST_MEMBERS,
    PERIODIC,
    RESTATEMENTS,
    Amounts,
    Families,
    grouped,
)
from featwright.knowledge.ontology.index import Ontology
from featwright.knowledge.ontology.words import Words, is_plural
from featwright.knowledge.terms import SURE, Term

# How sure each kind of evidence makes a share.
_ADDS_UP, _NAMED, _KIN, _FILLS, _BOUNDED = 1.0, 0.95, 0.85, 0.75, 0.65
# Parts add up to their whole if they come this near to it, in this share of the rows.
_ROUNDING, _NEARLY_ALL = 0.02, 0.95
# The share of an addend that must come out of what the others leave of the whole.
_EXPLAINS = 0.8
# The share of rows in which named parts may together exceed their whole.
_OVERDRAWN = 0.1
# A part fills its whole if it equals it in this share of the rows.
_SOMETIMES = 0.02
_MOST_SKIPPED = 3
_FEW_BOUNDS, _FEW_BOUNDED = 2, 4


class Share(NamedTuple):
    part: Term
    whole: Term
    sureness: float


class PartWhole:
    def __init__(
        self, families: Families, amounts: Amounts, matcher: ColumnMatcher, ontology: Ontology
    ) -> None:
        self._families = families
        self._amounts = amounts
        self._ontology = ontology
        self._matcher = matcher
        self._values = amounts.values

    @property
    def shares(self) -> list[Share]:
        """The parts and wholes that their names or a sum vouch for."""
        return [share for share in self._found if share.sureness >= _KIN]

    @property
    def bounded(self) -> list[Share]:
        """The parts and wholes whose only evidence is that one never exceeds the other."""
        found = [share for share in self._found if share.sureness < _KIN]
        return [s for s in found if s.sureness == _FILLS or len(found) <= _FEW_BOUNDED]

    @cached_property
    def _found(self) -> list[Share]:
        """Each part with its surest whole, or else its tightest. The surest shares come first."""
        amounts = self._amounts
        around: dict[Term, list[Term]] = {part: [] for part in amounts.members}
        found: dict[Term, list[Share]] = {part: [] for part in amounts.members}
        for whole in amounts.members:
            inside = [part for part in amounts.inside(whole) if not _differ_in_unit(part, whole)]
            for part in inside:
                around[part].append(whole)
            for part in self._addends(whole, inside):
                found[part].append(Share(part, whole, _ADDS_UP))
        best = [
            max(shares, key=lambda share: (share.sureness, -amounts.median(share.whole)))
            for part, wholes in around.items()
            if (shares := found[part] or list(self._wholes_of(part, wholes)))
        ]
        return sorted(best, key=lambda share: (-share.sureness, -amounts.median(share.part)))

    def counts_twice(self, formula: Formula) -> bool:
        """Whether it adds a part to a whole that the values show to hold that part already."""
        held = [{s.part.formula, s.whole.formula} for s in self._found if s.sureness == _ADDS_UP]
        return any(pair <= set(terms(step)[0]) for pair in held for step in calls(formula))

    def unaccounted(self) -> Iterator[tuple[Term, list[Term]]]:
        """Each whole whose named parts leave something over, with those parts."""
        by_whole = grouped(self.shares, lambda s: s.whole if s.sureness >= _NAMED else None)
        for whole, shares in by_whole.items():
            parts = [share.part for share in shares]
            rest = self._values(whole.formula) - sum(self._values(part.formula) for part in parts)
            if shares[0].sureness < _ADDS_UP and np.mean(rest < 0) <= _OVERDRAWN:
                yield whole, parts

    @cached_property
    def siblings(self) -> list[tuple[str, list[Term]]]:
        """Groups of parts whose whole the table lacks, each with a name for that whole."""
        placed = {term for share in self.shares for term in (share.part, share.whole)}
        loose = [term for term in self._amounts.members if term.concept and term not in placed]
        mixed = (term for term in loose if "Ingredient" in term.classes and term.confidence >= SURE)
        found = [
            ("ingredients", members)
            for members in grouped(mixed, lambda term: (_unit(term),)).values()
            if len({term.concept for term in members}) == len(members) > 2
        ]
        for (concept, _, noun), members in grouped(loose, self._sibling_key).items():
            # A total that leaves out some column of the same sort would be no total.
            alike = [t for t in loose if t.concept == concept and t.words[-1:] == noun]
            if all(term in members for term in alike):
                found.append(("_".join(noun) or concept.lower(), members))
        return [
            (name, members)
            for name, members in found
            if 1 < len(members) <= MOST_MEMBERS
            and (name == "ingredients" or not self._are_nested(members))
        ]

    def _addends(self, whole: Term, inside: Sequence[Term]) -> list[Term]:
        """Find the parts that add up to the whole. The largest few may fit only by chance."""
        rows = self._values(whole.formula) > 0
        parts = {t: np.nan_to_num(self._values(t.formula)[rows]) for t in inside[:MOST_MEMBERS]}
        ordered = sorted(parts, key=lambda term: -parts[term].sum())
        for skipped in range(min(len(ordered) - 1, _MOST_SKIPPED)):
            rest, taken = self._values(whole.formula)[rows], list[Term]()
            slack = _ROUNDING * rest
            for term in ordered[skipped:]:
                left = rest - parts[term]
                explains = np.abs(rest).sum() - np.abs(left).sum() > _EXPLAINS * parts[term].sum()
                if explains and np.mean(left >= -slack) >= _NEARLY_ALL:
                    rest, taken = left, [*taken, term]
            if len(taken) > 1 and np.mean(np.abs(rest) <= slack) >= _NEARLY_ALL:
                # Where little is left, anything small would fit into it.
                missed = np.abs(rest).sum()
                needed = [term for term in taken if missed < parts[term].sum()]
                return needed if len(needed) > 1 else []
        return []

    def _by_name(self, part: Term, whole: Term) -> float:
        """How surely the names and units make one a part of the other; 0 if they deny it."""
        families = self._families
        if families.is_nameless(part) or families.is_nameless(whole) or part.role in RESTATEMENTS:
            return 0.0
        ours, theirs = families.stem(part), families.stem(whole)
        if ours == theirs and (part.role == whole.role or whole.role != "total"):
            return 0.0
        # A month's charges are a rate, and no part of the charges to date.
        if PERIODIC.intersection(part.words) != PERIODIC.intersection(whole.words):
            return 0.0
        narrowing = self._matcher.qualifiers(whole)
        is_bare = whole.concept == part.concept and not narrowing
        is_same_sort = whole.concept in part.classes - {"Count"} and narrowing <= ours
        if part.role != "total" and whole.role == "total" and (is_same_sort or theirs <= ours):
            return _NAMED if theirs or is_same_sort else _KIN
        noun = self._ontology.language.noun
        # Walks and home runs are both plays, but only a kind of walk is among the walks.
        is_a_kind = is_bare and noun(part.words) == noun(whole.words) and "Count" in whole.classes
        if is_a_kind and not self._amounts.share_above(part, whole):
            return _NAMED
        are_counts = self._counts(part), self._counts(whole)
        # Glazed pots are pots, but pot lids are not.
        is_new_noun = not theirs.issuperset(self._ontology.language.normal(part.words[-1:]))
        has_own_noun = all(are_counts) and is_plural(part.words[-1]) and is_new_noun
        is_narrower = theirs and theirs < ours and _is_unnumbered(part) and not has_own_noun
        if is_narrower and are_counts[0] == are_counts[1]:
            return _KIN
        if all(are_counts) or (part.measure and whole.measure and part.measure.dimension):
            is_total = whole.role == "total" and (part.role != "total" or theirs & ours)
            return _KIN if is_total or "Capacity" in whole.classes else _BOUNDED
        # A unit that one name states, or an amount of money, may be the other's too.
        is_unsaid = not (part.measure and whole.measure) and not any(are_counts)
        return _BOUNDED if is_unsaid and ours & theirs else 0.0

    def _wholes_of(self, part: Term, around: Sequence[Term]) -> Iterator[Share]:
        """Pick a part's wholes from `around`, the amounts that it lies within for any reason."""
        bounds = [whole for whole in around if self._amounts.is_bounded_by(part, whole)]
        for whole in around:
            sureness = self._by_name(part, whole)
            if sureness == _BOUNDED and whole in bounds:
                # Where all grows with the size of the row, each amount is bounded by many others.
                is_telling, reaches = len(bounds) <= _FEW_BOUNDS, self._reaches(part, whole)
                if self._amounts.share_above(part, whole) or not (is_telling or reaches):
                    continue
                sureness = _FILLS if reaches else _BOUNDED
            if sureness == _NAMED or (sureness and whole in bounds):
                yield Share(part, whole, sureness)

    def _reaches(self, part: Term, whole: Term) -> bool:
        parts, wholes = self._values(part.formula), self._values(whole.formula)
        return bool(np.mean((parts == wholes) & (wholes > 0)) >= _SOMETIMES)

    def _counts(self, term: Term) -> bool:
        may_count = not term.concept or bool(term.classes & {"Count", "Capacity", "Size"})
        return may_count and self._amounts.is_whole_number(term)

    def _sibling_key(self, term: Term) -> tuple[str, object, Words] | None:
        """What siblings share: a concept, a unit, and a name but for the word before its noun."""
        language, lexicon = self._ontology.language, self._ontology.lexicon
        words = [w for w in term.words if not language.qualifies(w) or w in language.roles]
        words = [w for w in words if language.roles.get(w) != "total"]
        if term.role in RESTATEMENTS or not term.concept or not _is_unnumbered(term):
            return None
        if "Interval" in term.classes and not _unit(term):
            return None
        if "Ingredient" in term.classes or not language.prepositions.isdisjoint(words):
            return None
        counted = [w for w in words if not any(e.concept == "Count" for e in lexicon.spelt((w,)))]
        if not counted or counted[0] in self._ontology.units.loose:
            return None
        noun = language.normal(counted[1:])
        # With no noun, only a unit that closes the name says what is measured: sand_kg, lime_kg.
        has_unit = _unit(term) and term.name.lower().startswith(term.words[0])
        return (term.concept, _unit(term), noun) if noun or has_unit else None

    def _are_nested(self, members: Sequence[Term]) -> bool:
        """Whether one member holds all the others, or repeats another."""
        amounts = self._amounts
        largest = max(members, key=amounts.median)
        return all(t is largest or amounts.lies_within(t, largest) for t in members) or any(
            amounts.correlation(*pair) > 0.98 for pair in itertools.combinations(members, 2)
        )


def _is_unnumbered(term: Term) -> bool:
    """Whether the name has no number, which would mark a repeated reading and not a part."""
    return not any(map(str.isdigit, term.words))


def _unit(term: Term) -> object:
    return term.measure.unit if term.measure else None


def _differ_in_unit(one: Term, other: Term) -> bool:
    if not (one.measure and other.measure):
        return False
    if one.measure.unit is None or other.measure.unit is None:
        return one.measure.dimension != other.measure.dimension
    return not one.measure.same_unit(other.measure)
