"""Columns that belong together, going by their names, concepts and units."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple, TypeVar

from featwright.kinds import Kind
from featwright.knowledge.mapping.terms import Term
from featwright.knowledge.ontology.index import Ontology
from featwright.knowledge.ontology.words import Words

MOST_MEMBERS = 30
AXES = ("Latitude", "Longitude")
# Columns in these roles describe the same thing over again, so they are no parts of a whole.
SUMMARIES = ("average", "low", "high")
RETOLD = (*SUMMARIES, "previous", "current", "planned", "actual", "start", "end")
PERIODIC = frozenset({"hourly", "daily", "weekly", "monthly", "yearly", "annual"})
_VAGUE = frozenset({"number", "count", "no", "amount"})

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


class Point(NamedTuple):
    latitude: Term
    longitude: Term
    label: str


def grouped(items: Iterable[Item], key: Callable[[Item], Key | None]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for item in items:
        if found := key(item):
            groups.setdefault(found, []).append(item)
    return groups


def has_year(term: Term) -> bool:
    return len(_number(term)) == 4


def _number(term: Term) -> str:
    return next((word for word in reversed(term.words) if word.isdigit()), "")


def _unnumbered(term: Term) -> Words:
    number = _number(term)
    return tuple(word for word in term.words if word != number)


class Families:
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
        """Columns whose names differ in one number alone, or in having one, in its order."""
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
        """x7 and feature_12 say nothing, so their like are no family."""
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
        """The words that say what it is of, without those that only count or qualify."""
        language = self._language
        words = (
            w for w in term.words if not language.qualifies(w) and w not in language.prepositions
        )
        return (
            frozenset(language.normal(w for w in words if w not in language.units.loose)) - _VAGUE
        )

    def _label(self, term: Term) -> str:
        """The words of its name that do not name its concept."""
        meanings = {w: {entry.concept for entry in self._lexicon.spelt((w,))} for w in term.words}
        return "_".join(word for word in term.words if meanings[word].isdisjoint(term.classes))
