"""Group a table's numeric columns into families by name, and compare them by value."""

import itertools
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd

from featwright.formulas import Evaluator
from featwright.kinds import Floats, Kind
from featwright.knowledge.ontology.index import Ontology
from featwright.knowledge.ontology.words import Words
from featwright.knowledge.terms import Term

MOST_MEMBERS = 30
AXES = ("Latitude", "Longitude")
# Columns in these roles describe the same thing over again, so they are no parts of a whole.
SUMMARIES = ("average", "low", "high")
RESTATEMENTS = (*SUMMARIES, "previous", "current", "planned", "actual", "start", "end")
PERIODIC = frozenset({"hourly", "daily", "weekly", "monthly", "yearly", "annual"})
_VAGUE = frozenset({"number", "count", "no", "amount"})
_ADDITIVE = frozenset(
    {"Extensive", "Interval", "Ingredient", "Stock", "Flow", "Size", "Capacity", "WorkingHours"}
)
# Every two amounts are compared, so a wide table gives only this many, the best named first.
_MOST_AMOUNTS = 150
_FEWEST_ROWS = 20
_YEARS = (1800, 2100)
# The share of rows in which a part may exceed its whole, through errors in the data.
_ERRORS = 0.005
# A bound is no accident if this share of the parts, and this many, exceed other rows' wholes.
_BY_CHANCE, _FEWEST_BY_CHANCE = 0.04, 10

Item = TypeVar("Item")
GroupKey = TypeVar("GroupKey", bound=Hashable)


class Point(NamedTuple):
    latitude: Term
    longitude: Term
    label: str


def grouped(
    items: Iterable[Item], key: Callable[[Item], GroupKey | None]
) -> dict[GroupKey, list[Item]]:
    """Group items by a key, leaving out those whose key is None or empty."""
    groups: dict[GroupKey, list[Item]] = {}
    for item in items:
        if found := key(item):
            groups.setdefault(found, []).append(item)
    return groups


def centred(values: Floats) -> Floats:
    """Centre values and scale them to a length of 1, so that a dot product is a correlation."""
    blank = np.isnan(values)
    gaps = np.where(blank, 0.0, values - values[~blank].sum() / max((~blank).sum(), 1))
    return gaps / (np.linalg.norm(gaps) or 1.0)


def has_year(term: Term) -> bool:
    return len(_number(term)) == 4


def _number(term: Term) -> str:
    return next((word for word in reversed(term.words) if word.isdigit()), "")


def _unnumbered(term: Term) -> Words:
    number = _number(term)
    return tuple(word for word in term.words if word != number)


class Families:
    """The numeric columns that belong together, going by their names and concepts."""

    def __init__(self, terms: Sequence[Term], ontology: Ontology) -> None:
        self.numbers = [t for t in terms if t.kind is Kind.NUMBER and "Code" not in t.classes]
        self._lexicon = ontology.lexicon
        self._language = ontology.language
        self.stem = cache(self._stem)

    @cached_property
    def points(self) -> list[Point]:
        """Each latitude with its longitude. A start comes before an end."""
        latitudes, longitudes = ([t for t in self.numbers if axis in t.classes] for axis in AXES)
        by_label = {self._label(term): term for term in longitudes}
        points = [
            Point(term, by_label[label], label)
            for term in latitudes
            if (label := self._label(term)) in by_label
        ]
        if not points and len(latitudes) == len(longitudes) == 1:
            return [Point(latitudes[0], longitudes[0], "")]
        order: dict[str | None, int] = {"start": -1, "end": 1}
        return sorted(points, key=lambda point: order.get(point.latitude.role, 0))

    @cached_property
    def vectors(self) -> dict[Words, dict[str, Term]]:
        """Columns whose names differ only in x, y and perhaps z."""
        vectors: dict[Words, dict[str, Term]] = {}
        for term in self.numbers:
            if len(axes := [word for word in term.words if word in ("x", "y", "z")]) == 1:
                stem = tuple(word for word in term.words if word not in axes)
                vectors.setdefault(stem, {})[axes[0]] = term
        return {stem: axes for stem, axes in vectors.items() if axes.keys() >= {"x", "y"}}

    @cached_property
    def series(self) -> dict[Words, list[Term]]:
        """Columns whose names differ only in a number, sorted by that number."""
        named = (t for t in self.numbers if t.classes.isdisjoint(AXES) and not self.is_nameless(t))
        return {
            stem: sorted(members, key=lambda term: (len(_number(term)), _number(term)))
            for stem, members in grouped(named, _unnumbered).items()
            if 1 < len(members) <= MOST_MEMBERS
        }

    def pairs(self, first: str, second: str) -> Iterator[tuple[Term, Term, Words]]:
        """Columns whose names differ only in having these two roles, and the words they share."""
        firsts, seconds = self._by_role.get(first, {}), self._by_role.get(second, {})
        for stem, term in seconds.items():
            if firsts.get(stem, term) is not term:
                yield firsts[stem], term, stem

    def is_nameless(self, term: Term) -> bool:
        """Whether the name says nothing, as x7 and feature_12 do. Those form no family."""
        stem = "".join(word for word in term.words if not word.isdigit())
        return len(stem) < 3 or stem in self._language.placeholders

    @cached_property
    def _by_role(self) -> dict[str, dict[Words, Term]]:
        found: dict[str, dict[Words, Term]] = {}
        for term in self.numbers:
            for word in term.words:
                if role := self._language.roles.get(word):
                    stem = self._language.normal(other for other in term.words if other != word)
                    found.setdefault(role, {})[stem] = term
        return found

    def _stem(self, term: Term) -> frozenset[str]:
        """The words that name the term's subject, without those that only count or qualify."""
        language = self._language
        words = set(term.words) - language.prepositions - language.units.loose.keys()
        return frozenset(language.normal(w for w in words if not language.qualifies(w))) - _VAGUE

    def _label(self, term: Term) -> str:
        """The words of the term's name that do not name its concept."""
        meanings = {w: {entry.concept for entry in self._lexicon.spelt((w,))} for w in term.words}
        return "_".join(word for word in term.words if meanings[word].isdisjoint(term.classes))


class Amounts:
    """The columns that could be amounts of something, and statistics that compare two of them."""

    def __init__(self, families: Families, ontology: Ontology, values: Evaluator) -> None:
        self._families = families
        self.values = values
        self._not_additive = frozenset(ontology.graph.listed("cues", "notAdditive"))
        self.present = cache(self._present)
        self._ranks = cache(self._centred_ranks)

    @cached_property
    def members(self) -> list[Term]:
        """The columns that are never negative, and are not rates by name or by concept."""
        named = sorted(self._families.numbers, key=self._families.is_nameless)
        return [term for term in named if self.is_amount(term)][:_MOST_AMOUNTS]

    def is_amount(self, term: Term) -> bool:
        is_known = "Feature" in term.classes
        if (is_known and _ADDITIVE.isdisjoint(term.classes)) or "Intensive" in term.classes:
            return False
        own = itertools.takewhile(lambda word: word != "of", term.words)  # lines_of_code are lines
        if term.role in SUMMARIES or not self._not_additive.isdisjoint(own):
            return False
        values = self.present(term)
        if len(values) < _FEWEST_ROWS or values[0] < 0 or len(np.unique(values)) < 3:
            return False
        return bool(term.concept or values[0] < _YEARS[0] or values[-1] > _YEARS[1])

    def is_whole_number(self, term: Term) -> bool:
        return not (self.present(term) % 1).any()

    def is_positive(self, term: Term) -> bool:
        """Whether the term is never below zero, so that a ratio of it has a meaning."""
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
        return self.share_above(part, whole) <= _ERRORS < self.share_above(whole, part)

    def inside(self, whole: Term) -> list[Term]:
        """The members that lie within `whole`."""
        above = (self._table > self.values(whole.formula)).mean(axis=1)
        likely = itertools.compress(self.members, above <= _ERRORS)
        return [part for part in likely if self.lies_within(part, whole)]

    def is_bounded_by(self, part: Term, whole: Term) -> bool:
        """Whether a part stays inside row by row, and not merely by being a smaller thing."""
        parts, wholes = self.present(part), self.present(whole)
        by_chance = np.searchsorted(wholes, parts).mean() / len(wholes)
        return bool(by_chance >= max(_BY_CHANCE, _FEWEST_BY_CHANCE / len(parts)))

    def correlation(self, one: Term, other: Term) -> float:
        """The rank correlation of two terms."""
        return float(self._ranks(one) @ self._ranks(other))

    @cached_property
    def _table(self) -> Floats:
        return np.array([self.values(term.formula) for term in self.members])

    def _present(self, term: Term) -> Floats:
        values = self.values(term.formula)
        return np.sort(values[~np.isnan(values)])

    def _centred_ranks(self, term: Term) -> Floats:
        return centred(pd.Series(self.values(term.formula)).rank().to_numpy())
