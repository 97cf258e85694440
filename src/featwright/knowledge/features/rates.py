"""An amount for each head, unit or period. A total grows with what it is a total over."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from featwright.knowledge.features.amounts import Amounts
from featwright.knowledge.features.belonging import Belonging, sureness_of
from featwright.knowledge.features.families import PERIODIC, Families
from featwright.knowledge.mapping.terms import Term
from featwright.knowledge.ontology.words import singular

# Counts that are the size of the row, so that any total may be shared out over them.
_HEADS = frozenset({"People", "Households", "Games"})
_SOLD = frozenset({"Items", "Orders", "Transactions", "Visits", "Nights", "UnitsProduced"})
# Times over which something piles up.
_EXPOSURES = frozenset({"Tenure", "OperatingTime", "PolicyExposure", "MinutesPlayed"})
# The rank correlations from which an amount is taken to grow with its base.
_SOMEWHAT, _CLEARLY, _CLOSELY = 0.25, 0.5, 0.75
_MOST_BASES = 20
# So many of one thing for each of another suggest a rate.
_MANY = 3
# A word ties two columns together only if no more than this many columns have it.
_MOST_ALIKE = 6
# Below this sureness, only the values speak for a base.
_NAMED, _MOST_GUESSES = 0.8, 2


class Rate(NamedTuple):
    amount: Term
    base: Term
    sureness: float


def _telling(rates: list[Rate]) -> list[Rate]:
    """An amount that grows with many counts is a total over none of them in particular."""
    named = [rate for rate in rates if rate.sureness >= _NAMED]
    return rates if len(rates) - len(named) <= _MOST_GUESSES else named


class Rates:
    """`made` is the features so far, some of which are counts, as the size of a party is."""

    def __init__(
        self, families: Families, amounts: Amounts, belonging: Belonging, made: Sequence[Term]
    ) -> None:
        self._families = families
        self._amounts = amounts
        self._belonging = belonging
        self._named = [term for term in amounts.members if not families.is_nameless(term)]
        known = _HEADS | _SOLD | _EXPOSURES
        self._bases = [t for t in made if t.classes & known and amounts.is_amount(t)] + self._named

    def per_unit(self) -> list[Rate]:
        bases = [base for base in self._bases if self._is_count(base)]
        bases.sort(key=lambda base: not base.classes & (_HEADS | _SOLD))
        return self._best(bases, self._for_each)

    def per_time(self) -> list[Rate]:
        return self._best([base for base in self._bases if "Interval" in base.classes], self._over)

    def _best(self, bases: Sequence[Term], judge: Callable[[Term, Term], float]) -> list[Rate]:
        """One base for each amount. The surest first."""
        found = [
            max(rates, key=lambda r: (r.sureness, self._amounts.correlation(r.amount, r.base)))
            for amount in self._named
            if (rates := _telling(list(self._rates(amount, bases[:_MOST_BASES], judge))))
        ]
        return sorted(found, key=lambda rate: -rate.sureness)

    def _rates(
        self, amount: Term, bases: Sequence[Term], judge: Callable[[Term, Term], float]
    ) -> Iterator[Rate]:
        for base in bases:
            # A count that a feature was summed from is a share of that feature, and no rate.
            is_apart = amount is not base and not (
                base.is_feature and set(amount.words) <= set(base.words)
            )
            if is_apart and (sureness := judge(amount, base)):
                yield Rate(amount, base, sureness)

    def _for_each(self, amount: Term, base: Term) -> float:
        growth, counts = self._amounts.correlation(amount, base), self._may_count(amount)
        if not counts and growth >= _SOMEWHAT and self._share_a_subject(amount, base):
            return 0.95
        if base.classes & (_HEADS | _SOLD):
            is_plain = not self._belonging.qualifiers(base) and sureness_of(base) > 0.9
            return self._for_each_known(amount, base, growth) if is_plain else 0.0
        # A count with a concept of its own has formulas that say what it is a base for.
        is_new = base.concept in (None, "Count")
        is_measured = not counts and (bool(amount.concept) or amount.role == "total")
        if is_new and is_measured and growth >= _CLEARLY:
            return 0.75
        # Eggs and hens: only the values say that there are so many of one for each of the other.
        is_many = self._amounts.median(amount) >= _MANY * max(self._amounts.median(base), 1)
        is_unknown = amount.concept in (None, "Count") or not counts
        return 0.65 if is_new and is_unknown and is_many and growth >= _CLOSELY else 0.0

    def _for_each_known(self, amount: Term, base: Term, growth: float) -> float:
        if amount.classes & {"Households", "Games"} or amount.concept == base.concept:
            return 0.0
        if "Money" in amount.classes and amount.classes & {"Income", "Expense", "Revenue"}:
            is_shared = "People" in base.classes or "Income" not in amount.classes
            is_shared = is_shared or growth >= _CLEARLY
            return 0.0 if not is_shared else 0.95 if growth >= _SOMEWHAT else 0.85
        if self._may_count(amount) and not base.classes & _HEADS:
            return 0.0
        if growth >= (_SOMEWHAT if amount.concept else _CLEARLY):
            return 0.9 if amount.concept else 0.8
        is_among = "Population" in base.classes and self._amounts.lies_within(amount, base)
        return 0.8 if is_among and self._is_count(amount) else 0.0

    def _over(self, amount: Term, base: Term) -> float:
        is_total = amount.role == "total" or bool(amount.classes & {"Count", "Amount", "Flow"})
        is_level = amount.classes & {"Income", "Stock", "Instalment", "Interval", *_HEADS}
        if not is_total or is_level or not PERIODIC.isdisjoint(amount.words):
            return 0.0
        growth = self._amounts.correlation(amount, base)
        if base.classes & _EXPOSURES:
            # Calls and claims pile up even where chance hides that they do.
            is_event = {"Count", "Flow"} <= amount.classes or amount.role == "total"
            return 0.9 if growth >= _SOMEWHAT else 0.75 * is_event
        if "Count" in amount.classes or growth < _CLEARLY:
            return 0.0
        return 0.9 if self._share_a_subject(amount, base) else 0.0

    def _is_count(self, term: Term) -> bool:
        """A column of no known concept counts things if they are whole and its name is a plural."""
        is_plural = bool(term.words) and singular(term.words[-1]) != term.words[-1]
        is_named_so = "Count" in term.classes or (not term.concept and is_plural)
        return is_named_so and self._amounts.is_whole_number(term)

    def _may_count(self, term: Term) -> bool:
        has_plural = not term.concept and any(singular(word) != word for word in term.words)
        return "Count" in term.classes or has_plural

    def _share_a_subject(self, one: Term, other: Term) -> bool:
        """A word that many columns share, such as a prefix, ties no two of them together."""
        stem = self._families.stem
        return any(
            sum(word in stem(term) for term in self._families.numbers) <= _MOST_ALIKE
            for word in stem(one) & stem(other)
        )
