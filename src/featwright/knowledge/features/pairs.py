"""Find pairs of columns to subtract or divide: counterparts, and amounts with their bases."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from featwright.knowledge.features.column_matching import ColumnMatcher, sureness_of
from featwright.knowledge.features.families import (
    AXES,
    PERIODIC,
    SUMMARIES,
    Amounts,
    Families,
    grouped,
    has_year,
)
from featwright.knowledge.ontology.index import Ontology
from featwright.knowledge.ontology.words import singular
from featwright.knowledge.terms import Term

# Of these, only a difference means anything.
_NO_TRUE_ZERO = frozenset({"Temperature", "CalendarYear", "Coordinate", "Angle", "Hour", "Score"})
_ORDERED = ("start", "end")
_YARDSTICKS = ("previous", "planned", "average", "away")
# Two readings of one thing are within this factor of each other, on average.
_LIKE_SIZE, _NEAR_SIZE = 10, 3
_AKIN = 0.3
# The share of rows in which more may be made or used than was attempted or allowed.
_OVERRUN = 0.25

# Counts that say how large the subject of a row is, so that any total may be divided by them.
_HEADS = frozenset({"People", "Households", "Games", "Followers"})
_SOLD = frozenset({"Items", "Orders", "Transactions", "Visits", "Nights", "UnitsProduced"})
# What is paid or taken for goods, and the measures by which goods are sold.
_TAKINGS = frozenset({"Revenue", "Sales", "Cost", "Expense", "Fee", "BillAmount", "Benefit"})
_SOLD_BY = frozenset({"Mass", "Volume", "Energy", "Distance"})
_MISHAPS = frozenset({"Failures", "FailedCalls", "SupportCalls", "Defects", "Returns"})
# Times over which something piles up.
_EXPOSURES = frozenset({"Tenure", "OperatingTime", "PolicyExposure", "MinutesPlayed"})
# The rank correlations from which an amount is taken to grow with its base.
_AT_ALL, _SOMEWHAT, _CLEARLY, _CLOSELY = 0.1, 0.25, 0.5, 0.75
_QUALIFIED_BASE = 0.9
_MOST_BASES = 20
# So many of one thing for each of another suggest a rate.
_MANY = 3
# A word ties two columns together only if no more than this many columns have it.
_MOST_ALIKE = 6
# Below this sureness, only the values speak for a base.
_NAMED, _MOST_GUESSES = 0.8, 2


class Pair(NamedTuple):
    first: Term
    second: Term
    sureness: float


class Counterparts:
    """Find two readings of one thing: before and after, plan and actual, value and reference."""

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

    def differences(self) -> Iterator[Pair]:
        yield from self._by_role()
        yield from self._with_reference()
        yield from self._by_number()

    def ratios(self) -> Iterator[Pair]:
        for pair in (*self._by_role(), *self._with_reference(), *self._of_a_kind()):
            if pair.first.role not in _ORDERED and all(map(self._has_true_zero, pair[:2])):
                yield pair

    def _by_role(self) -> Iterator[Pair]:
        for roles in self._language.counterparts:
            if "low" in roles:
                continue
            for first, second, _ in self._families.pairs(*roles):
                is_flow = roles[0] in ("outgoing", "attempted")
                if roles[0] == "attempted" and self._amounts.share_above(second, first) > _OVERRUN:
                    continue
                if first.classes.isdisjoint(AXES) and (is_flow or self._are_alike(first, second)):
                    yield Pair(first, second, 0.95)

    def _with_reference(self) -> Iterator[Pair]:
        """Pair a value with its reference, as `price` with `list_price` or `old_price`."""
        values = [term for term in self._numbers if not self._cues(term)]
        for reference in filter(self._cues, self._numbers):
            named = set(self._language.normal(reference.words))
            cues = set(self._language.normal(self._cues(reference)))
            stem = self._families.stem(reference) - cues
            for value in values:
                own = self._families.stem(value)
                is_about_it = own and own <= named and value.role in (None, "actual", "current")
                if is_about_it and self._are_alike(reference, value, _NEAR_SIZE):
                    yield Pair(reference, value, 0.95 if own == stem else 0.85)

    def _by_number(self) -> Iterator[Pair]:
        """Pair weight_2019 with weight_2020. With no known concept, the numbers must be years."""
        for members in self._families.series.values():
            if len(members) == 2 and self._are_alike(members[0], members[1], _NEAR_SIZE):
                dated = all(map(has_year, members))
                is_known = members[0].concept and self._amounts.correlation(*members) >= _AKIN
                if dated or is_known:
                    yield Pair(members[0], members[1], 0.95 if dated else 0.8)

    def _of_a_kind(self) -> Iterator[Pair]:
        """Pair the only two of a concept if they grow together, as body and brain weights do."""
        plain = (term for term in self._numbers if term.concept and term.role not in SUMMARIES)
        for members in grouped(plain, self._subject).values():
            if len(members) == 2 and self._amounts.correlation(*members) >= _AKIN:
                small, large = sorted(members, key=self._amounts.median)
                is_kin = small.concept in large.classes or large.concept in small.classes
                if is_kin and not any(map(str.isdigit, (*small.words, *large.words))):
                    yield Pair(large, small, 0.8)

    def _subject(self, term: Term) -> object:
        """What the term measures, going by its concept and the noun that ends its name."""
        if "Quantity" not in term.classes or term.classes & {"Ratio", "Count", "Duration"}:
            return None
        noun = self._language.normal(term.words[-1:])
        return (term.measure.dimension, noun) if term.measure else (term.concept, noun)

    def _cues(self, term: Term) -> list[str]:
        roles = self._language.roles
        return [w for w in term.words if w in self._references or roles.get(w) in _YARDSTICKS]

    def _are_alike(self, one: Term, other: Term, within: float = _LIKE_SIZE) -> bool:
        if one.measure and other.measure and one.measure.unit != other.measure.unit:
            if one.measure.unit is not None and other.measure.unit is not None:
                return one.measure.rate_to(other.measure) is not None
            if one.measure.dimension != other.measure.dimension:
                return False
        return self._amounts.are_of_a_size((one, other), within)

    def _has_true_zero(self, term: Term) -> bool:
        return _NO_TRUE_ZERO.isdisjoint(term.classes) and self._amounts.is_positive(term)


class Rate(NamedTuple):
    amount: Term
    base: Term
    sureness: float


class Rates:
    """Find amounts for each head, unit or period. A base may be one of the features `made`."""

    def __init__(
        self, families: Families, amounts: Amounts, matcher: ColumnMatcher, made: Sequence[Term]
    ) -> None:
        self._families = families
        self._amounts = amounts
        self._matcher = matcher
        # The name `litres` is all unit, and still says what it holds.
        self._named = [t for t in amounts.members if not (t.words and families.is_nameless(t))]
        known = _HEADS | _SOLD | _EXPOSURES
        self._bases = [t for t in made if t.classes & known and amounts.is_amount(t)] + self._named

    def per_unit(self) -> list[Rate]:
        bases = [base for base in self._bases if self._may_be_sold(base)]
        bases.sort(key=lambda base: not base.classes & (_HEADS | _SOLD))
        return self._best(bases, self._per_count)

    def per_time(self) -> list[Rate]:
        return self._best(
            [base for base in self._bases if "Interval" in base.classes], self._per_time
        )

    def _best(self, bases: Sequence[Term], grade: Callable[[Term, Term], float]) -> list[Rate]:
        """Choose one base for each amount, and list the surest rates first."""
        found, correlation = [], self._amounts.correlation
        for amount in self._named:
            rates = [
                Rate(amount, base, sureness)
                for base in bases[:_MOST_BASES]
                if _are_apart(amount, base) and (sureness := grade(amount, base))
            ]
            # An amount that grows with many counts is a total over none of them in particular.
            if sum(rate.sureness < _NAMED for rate in rates) > _MOST_GUESSES:
                rates = [rate for rate in rates if rate.sureness >= _NAMED]
            if rates:
                found.append(max(rates, key=lambda r: (r.sureness, correlation(r.amount, r.base))))
        return sorted(found, key=lambda rate: -rate.sureness)

    def _per_count(self, amount: Term, base: Term) -> float:
        growth, counts = self._amounts.correlation(amount, base), self._may_count(amount)
        if not self._is_count(base):
            return self._per_sold(amount, growth)
        if not counts and growth >= _SOMEWHAT and self._share_a_subject(amount, base):
            return 0.95
        if base.classes & (_HEADS | _SOLD):
            is_plain = not self._matcher.qualifiers(base) and sureness_of(base) > 0.9
            # The values must show that renter_households is the base of this amount.
            trust = 1.0 if is_plain else _QUALIFIED_BASE if growth >= _CLEARLY else 0.0
            return trust * self._per_known_count(amount, base, growth)
        if not base.classes & _MISHAPS and (sureness := self._per_sold(amount, growth)):
            return sureness
        # A count with a concept of its own has formulas that say what it is a base for.
        is_new = base.concept in (None, "Count")
        is_measured = not counts and (bool(amount.concept) or amount.role == "total")
        if is_new and is_measured and growth >= _CLEARLY:
            return 0.75
        # Only the values suggest this rate, as they would for eggs per hen.
        is_many = self._amounts.median(amount) >= _MANY * max(self._amounts.median(base), 1)
        is_unknown = amount.concept in (None, "Count") or not counts
        return 0.65 if is_new and is_unknown and is_many and growth >= _CLOSELY else 0.0

    def _per_sold(self, amount: Term, growth: float) -> float:
        """Rate an amount of money as the takings from its base, which gives a mean price."""
        if growth < _CLEARLY or "Stock" in amount.classes:
            return 0.0
        return 0.79 if amount.classes & _TAKINGS else 0.7 if "Money" in amount.classes else 0.0

    def _per_known_count(self, amount: Term, base: Term, growth: float) -> float:
        if amount.classes & {"Households", "Games"} or amount.concept == base.concept:
            return 0.0
        if "Money" in amount.classes and amount.classes & {"Income", "Expense", "Revenue"}:
            # A household shares its income, but takings that ignore a count are not from it.
            is_shared = "People" in base.classes or "Income" not in amount.classes
            is_shared &= "Revenue" not in amount.classes or growth >= _AT_ALL
            if not (is_shared or growth >= _CLEARLY):
                return 0.0
            return 0.95 if growth >= _SOMEWHAT else 0.85
        if self._may_count(amount) and not base.classes & _HEADS:
            return 0.0
        if growth >= (_SOMEWHAT if amount.concept else _CLEARLY):
            return 0.9 if amount.concept else 0.8
        is_among = "Population" in base.classes and self._amounts.lies_within(amount, base)
        return 0.8 if is_among and self._is_count(amount) else 0.0

    def _per_time(self, amount: Term, base: Term) -> float:
        is_total = amount.role == "total" or bool(amount.classes & {"Count", "Amount", "Flow"})
        is_level = amount.classes & {"Income", "Stock", "Instalment", "Interval", *_HEADS}
        if not is_total or is_level or not PERIODIC.isdisjoint(amount.words):
            return 0.0
        growth = self._amounts.correlation(amount, base)
        if base.classes & _EXPOSURES:
            # Calls and claims pile up even where chance hides that they do.
            is_event = {"Count", "Flow"} <= amount.classes or amount.role == "total"
            if growth >= _SOMEWHAT:
                return 0.9
            return 0.75 if is_event else 0.0
        if "Count" in amount.classes or growth < _CLEARLY:
            return 0.0
        return 0.9 if self._share_a_subject(amount, base) else self._per_sold(amount, growth)

    def _is_count(self, term: Term) -> bool:
        """Whether the term holds whole numbers, and is a count by its concept or a plural name."""
        is_plural = bool(term.words) and singular(term.words[-1]) != term.words[-1]
        is_named_so = "Count" in term.classes or (not term.concept and is_plural)
        return is_named_so and self._amounts.is_whole_number(term)

    def _may_be_sold(self, term: Term) -> bool:
        is_whole = not term.concept and self._amounts.is_whole_number(term)
        return self._is_count(term) or is_whole or bool(term.classes & _SOLD_BY)

    def _may_count(self, term: Term) -> bool:
        has_plural = not term.concept and any(singular(word) != word for word in term.words)
        return "Count" in term.classes or has_plural

    def _share_a_subject(self, one: Term, other: Term) -> bool:
        """Whether the two names share a word that few other columns have."""
        stem = self._families.stem
        return any(
            sum(word in stem(term) for term in self._families.numbers) <= _MOST_ALIKE
            for word in stem(one) & stem(other)
        )


def _are_apart(amount: Term, base: Term) -> bool:
    """Whether the base is neither the amount nor summed from it, which would make a share."""
    return amount is not base and not (base.is_feature and set(amount.words) <= set(base.words))
