"""Two columns that say one thing twice: before and after, plan and actual, value and reference."""

from collections.abc import Iterator
from typing import NamedTuple

from featwright.knowledge.features.amounts import Amounts
from featwright.knowledge.features.families import AXES, SUMMARIES, Families, grouped, has_year
from featwright.knowledge.mapping.terms import Term
from featwright.knowledge.ontology.index import Ontology

# Of these, only a difference means anything.
_NO_TRUE_ZERO = frozenset({"Temperature", "CalendarYear", "Coordinate", "Angle", "Hour", "Score"})
_ORDERED = ("start", "end")
_YARDSTICKS = ("previous", "planned", "average", "away")
# Two readings of one thing are within this factor of each other, on average.
_LIKE_SIZE, _NEAR_SIZE = 10, 3
_AKIN = 0.3


class Comparison(NamedTuple):
    first: Term
    second: Term
    sureness: float


class Comparisons:
    def __init__(self, families: Families, amounts: Amounts, ontology: Ontology) -> None:
        self._families = families
        self._amounts = amounts
        self._language = ontology.language
        self._references = frozenset(ontology.graph.listed("cues", "references"))
        self._numbers = [
            term
            for term in families.numbers
            if not families.is_nameless(term) and term.classes.isdisjoint((*AXES, "Category"))
        ]

    def differences(self) -> Iterator[Comparison]:
        yield from self._by_role()
        yield from self._with_reference()
        yield from self._by_number()

    def ratios(self) -> Iterator[Comparison]:
        for pair in (*self._by_role(), *self._with_reference(), *self._of_a_kind()):
            if pair.first.role not in _ORDERED and all(map(self._has_true_zero, pair[:2])):
                yield pair

    def _by_role(self) -> Iterator[Comparison]:
        for roles in self._language.counterparts:
            for first, second, _ in self._families.pairs(*roles) if "low" not in roles else ():
                is_flow = roles[0] in ("outgoing", "attempted")
                if first.classes.isdisjoint(AXES) and (is_flow or self._are_alike(first, second)):
                    yield Comparison(first, second, 0.95)

    def _with_reference(self) -> Iterator[Comparison]:
        """`price` beside `list_price`, `regional_mean_price` or `old_price`."""
        values = [term for term in self._numbers if not self._cues(term)]
        for reference in filter(self._cues, self._numbers):
            named = set(self._language.normal(reference.words))
            stem = self._families.stem(reference) - set(
                self._language.normal(self._cues(reference))
            )
            for value in values:
                own = self._families.stem(value)
                is_about_it = own and own <= named and value.role in (None, "actual", "current")
                if is_about_it and self._are_alike(reference, value, _NEAR_SIZE):
                    yield Comparison(reference, value, 0.95 if own == stem else 0.85)

    def _by_number(self) -> Iterator[Comparison]:
        """weight_2019 and weight_2020. Where nothing says what they are, only years will do."""
        for members in self._families.series.values():
            if len(members) == 2 and self._are_alike(members[0], members[1], _NEAR_SIZE):
                dated = all(map(has_year, members))
                is_known = members[0].concept and self._amounts.correlation(*members) >= _AKIN
                if dated or is_known:
                    yield Comparison(members[0], members[1], 0.95 if dated else 0.8)

    def _of_a_kind(self) -> Iterator[Comparison]:
        """The only two of their concept, which grow together: a body's weight and its brain's."""
        plain = (term for term in self._numbers if term.concept and term.role not in SUMMARIES)
        for members in grouped(plain, self._subject).values():
            if len(members) == 2 and self._amounts.correlation(*members) >= _AKIN:
                small, large = sorted(members, key=self._amounts.median)
                is_kin = small.concept in large.classes or large.concept in small.classes
                if is_kin and not any(map(str.isdigit, (*small.words, *large.words))):
                    yield Comparison(large, small, 0.8)

    def _subject(self, term: Term) -> object:
        """What it measures, going by its concept and the noun that ends its name."""
        if "Quantity" not in term.classes or term.classes & {"Ratio", "Count", "Duration"}:
            return None
        noun = self._language.normal(term.words[-1:])
        return (term.measure.dimension, noun) if term.measure else (term.concept, noun)

    def _cues(self, term: Term) -> list[str]:
        roles = self._language.roles
        return [
            word
            for word in term.words
            if word in self._references or roles.get(word) in _YARDSTICKS
        ]

    def _are_alike(self, one: Term, other: Term, within: float = _LIKE_SIZE) -> bool:
        if one.measure and other.measure and one.measure.unit != other.measure.unit:
            if one.measure.unit is not None and other.measure.unit is not None:
                return one.measure.rate_to(other.measure) is not None
            if one.measure.dimension != other.measure.dimension:
                return False
        return self._amounts.are_of_a_size((one, other), within)

    def _has_true_zero(self, term: Term) -> bool:
        return _NO_TRUE_ZERO.isdisjoint(term.classes) and self._amounts.is_positive(term)
