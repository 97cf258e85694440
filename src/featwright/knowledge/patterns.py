"""Groups of columns that belong together. The ontology's formulas name these as their :pattern."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from featwright.formulas import Constant, Evaluator
from featwright.kinds import Kind
from featwright.knowledge.binding import Binding
from featwright.knowledge.concepts import DomainFormula
from featwright.knowledge.loading import Ontology
from featwright.knowledge.terms import Term
from featwright.knowledge.words import Words

PATTERNS = (
    *("place", "two places", "two dates", "vector", "two vectors", "two angles", "cycle"),
    *("range", "counterparts", "series", "scores", "flags"),
    *("part and total", "parts", "part among parts"),
)
_MOST_PLACES = 4
_MOST_DATES = 10
_MOST_MEMBERS = 30
_MOST_TOTALS = 8
_FEWEST_FLAGS = 4
# The share of rows in which a part must not exceed its total.
_CONTAINED = 0.99


def _grouped(terms: Iterable[Term], key: Callable[[Term], Any]) -> dict[Any, list[Term]]:
    groups: dict[Any, list[Term]] = {}
    for term in terms:
        if found := key(term):
            groups.setdefault(found, []).append(term)
    return groups


def _shared_words(terms: Sequence[Term], otherwise: str) -> str:
    shared = [word for word in terms[0].words if all(word in term.words for term in terms)]
    return "_".join(shared) or otherwise.lower()


class Patterns:
    """Each pattern is a method: "two places" is `two_places`."""

    def __init__(self, terms: Sequence[Term], ontology: Ontology, values: Evaluator) -> None:
        self._terms = terms
        self._ontology = ontology
        self._language = ontology.language
        self._values = values
        self._numbers = [t for t in terms if t.kind is Kind.NUMBER and "Code" not in t.classes]

    def find(self, formula: DomainFormula) -> Iterator[Binding]:
        if formula.pattern not in PATTERNS:
            known = ", ".join(map(repr, PATTERNS))
            raise self._ontology.graph.error(
                formula.concept, f"its :pattern must be one of {known}"
            )
        return getattr(self, formula.pattern.replace(" ", "_"))()

    @cached_property
    def places(self) -> list[tuple[Term, Term, str]]:
        """Latitude, longitude and the words that they share; a start comes before an end."""
        latitudes, longitudes = (
            [term for term in self._numbers if name in term.classes]
            for name in ("Latitude", "Longitude")
        )
        places = []
        for latitude in latitudes:
            own = self._without_concept(latitude)
            mates = [term for term in longitudes if self._without_concept(term) == own]
            if mates or len(latitudes) == len(longitudes) == 1:
                places.append((latitude, (mates or longitudes)[0], "_".join(own) if mates else ""))
        return sorted(
            places, key=lambda place: (place[0].role == "end") - (place[0].role == "start")
        )

    def place(self) -> Iterator[Binding]:
        for latitude, longitude, label in self.places[:_MOST_PLACES]:
            yield Binding({"lat": [latitude], "lon": [longitude]}, {"place": label})

    def two_places(self) -> Iterator[Binding]:
        for start, end in itertools.combinations(self.places[:_MOST_PLACES], 2):
            terms = {"lat1": [start[0]], "lon1": [start[1]], "lat2": [end[0]], "lon2": [end[1]]}
            yield Binding(terms, {"from": start[2] or "here", "to": end[2] or "here"})

    def two_dates(self) -> Iterator[Binding]:
        dates = [term for term in self._terms if term.kind is Kind.DATE][:_MOST_DATES]
        dates.sort(key=self._median)
        # Neighbours in time first: they are the steps of the story.
        for gap in range(1, len(dates)):
            for earlier, later in zip(dates, dates[gap:], strict=False):
                yield Binding({"earlier": [earlier], "later": [later]})

    def range(self) -> Iterator[Binding]:
        for low, high, stem in self._pairs("low", "high"):
            yield Binding({"low": [low], "high": [high]}, {"stem": "_".join(stem)})

    def counterparts(self) -> Iterator[Binding]:
        for roles in self._language.counterparts:
            for first, second, _ in self._pairs(*roles) if roles != ("low", "high") else ():
                if first.classes.isdisjoint(("Latitude", "Longitude")):
                    yield Binding({"first": [first], "second": [second]})
        for members in self._series.values():
            if len(members) == 2:
                yield Binding({"first": members[:1], "second": members[1:]}, trust=0.7)

    def part_and_total(self) -> Iterator[Binding]:
        totals = [term for term in self._numbers if term.role == "total"][:_MOST_TOTALS]
        for total in totals:
            stem = set(self._stem(total))
            for part in self._numbers:
                is_akin = (stem and stem <= set(self._stem(part))) or self._same_sort(part, total)
                if part is not total and is_akin and self._lies_within(part, total):
                    yield Binding({"part": [part], "total": [total]})

    def series(self) -> Iterator[Binding]:
        for stem, members in self._series.items():
            if len(members) > 2:
                terms = {"members": members, "first": members[:1], "last": members[-1:]}
                yield Binding(terms, {"stem": "_".join(stem)})

    def parts(self) -> Iterator[Binding]:
        for sort, members in self._parts.items():
            yield Binding({"members": members}, {"stem": _shared_words(members, sort[0])})

    def part_among_parts(self) -> Iterator[Binding]:
        for members in self._parts.values():
            for part in members[: 1 if len(members) == 2 else None]:
                yield Binding({"members": members, "part": [part]})

    def scores(self) -> Iterator[Binding]:
        scored = (term for term in self._numbers if "Score" in term.classes)
        by_scale = _grouped(scored, lambda term: np.fmax.reduce(self._values(term.formula)))
        for members in by_scale.values():
            if 2 < len(members) <= _MOST_MEMBERS:
                yield Binding({"members": members}, {"stem": _shared_words(members, "score")})

    def flags(self) -> Iterator[Binding]:
        flags = [
            term for term in self._terms if term.kind is Kind.BOOLEAN and "Sex" not in term.classes
        ]
        families = _grouped(flags, lambda term: term.words[:1] if len(term.words) > 1 else None)
        for members in (*families.values(), flags):
            if _FEWEST_FLAGS <= len(members) <= _MOST_MEMBERS and not self._is_anonymous(
                members[0]
            ):
                yield Binding({"members": members}, {"stem": _shared_words(members, "yes")})

    def vector(self) -> Iterator[Binding]:
        for stem, axes in self._vectors.items():
            yield Binding({axis: [term] for axis, term in axes.items()}, {"stem": "_".join(stem)})

    def two_vectors(self) -> Iterator[Binding]:
        for (here, start), (there, end) in itertools.combinations(self._vectors.items(), 2):
            differing = set(here) ^ set(there)
            if start.keys() == end.keys() and all(map(self._language.qualifies, differing)):
                terms = {f"{axis}1": [term] for axis, term in start.items()}
                terms |= {f"{axis}2": [term] for axis, term in end.items()}
                yield Binding(terms, {"from": "_".join(here), "to": "_".join(there)})

    def two_angles(self) -> Iterator[Binding]:
        angles = [term for term in self._numbers if "Angle" in term.classes]
        for first, second in itertools.combinations(angles, 2):
            yield Binding({"first": [first], "second": [second]})

    def cycle(self) -> Iterator[Binding]:
        for term in self._numbers:
            period = term.concept and self._ontology.concept(term.concept).cycle
            if period and "Angle" in term.classes:
                degree = self._ontology.units.parse("deg")
                rate = degree and term.measure and degree.rate_to(term.measure)
                period = rate and round(period * rate[0], 6)
            if period:
                constant = Term(Constant(period), "", Kind.NUMBER)
                yield Binding({"position": [term], "period": [constant]})

    @cached_property
    def _vectors(self) -> dict[Words, dict[str, Term]]:
        """Columns whose names differ only in x, y and perhaps z."""
        vectors: dict[Words, dict[str, Term]] = {}
        for term in self._numbers:
            if len(axes := [word for word in term.words if word in ("x", "y", "z")]) == 1:
                vectors.setdefault(tuple(w for w in term.words if w not in axes), {})[axes[0]] = (
                    term
                )
        return {stem: axes for stem, axes in vectors.items() if axes.keys() >= {"x", "y"}}

    @cached_property
    def _series(self) -> dict[Words, list[Term]]:
        """Columns whose names differ in one number alone, or in having one, in its order."""

        def number(term: Term) -> str:
            return next((word for word in reversed(term.words) if word.isdigit()), "")

        def stem(term: Term) -> Words:
            return tuple(word for word in term.words if word != number(term))

        named = (term for term in self._numbers if not self._is_anonymous(term))
        return {
            words: sorted(members, key=lambda term: (len(number(term)), number(term)))
            for words, members in _grouped(named, stem).items()
            if 1 < len(members) <= _MOST_MEMBERS
            and members[0].classes.isdisjoint(("Latitude", "Longitude"))
        }

    @cached_property
    def _parts(self) -> dict[Any, list[Term]]:
        """Columns that measure the same thing in the same unit, and so add up."""

        def sort(term: Term) -> Any:
            unit = term.measure and term.measure.unit
            if "Area" in term.classes or "Ingredient" in term.classes:
                return "area" if "Area" in term.classes else "ingredients", unit
            if term.concept and ("Extensive" in term.classes or "Interval" in term.classes):
                return term.concept, unit
            return ("amount", unit) if unit and term.classes <= {"Feature", "Quantity"} else None

        in_series = {
            term for members in self._series.values() if len(members) > 2 for term in members
        }
        summaries = ("average", "low", "high", "previous", "current", "planned")
        plain = (t for t in self._numbers if t.role not in summaries and t not in in_series)
        return {
            key: parts
            for key, members in _grouped(plain, sort).items()
            if 1 < len(parts := self._without_totals(members)) <= _MOST_MEMBERS
        }

    def _without_totals(self, members: list[Term]) -> list[Term]:
        parts = [term for term in members if term.role != "total"]
        return parts or members

    def _pairs(self, first: str, second: str) -> Iterator[tuple[Term, Term, Words]]:
        """Columns whose names differ only in having these two roles."""

        def stem(term: Term, role: str) -> Words | None:
            rest = tuple(word for word in term.words if self._language.roles.get(word) != role)
            return self._language.normal(rest) if rest != term.words else None

        firsts = {stem(term, first): term for term in self._numbers}
        for term in self._numbers:
            if (words := stem(term, second)) is not None and firsts.get(words, term) is not term:
                yield firsts[words], term, words

    def _stem(self, term: Term) -> Words:
        return self._language.normal(w for w in term.words if not self._language.qualifies(w))

    def _without_concept(self, term: Term) -> Words:
        spelt = self._ontology.lexicon.spelt
        return tuple(
            w for w in term.words if all(e.concept not in term.classes for e in spelt((w,)))
        )

    def _is_anonymous(self, term: Term) -> bool:
        stem = "".join(word for word in term.words if not word.isdigit())
        return len(stem) < 3 or stem in self._language.placeholders

    @staticmethod
    def _same_sort(part: Term, total: Term) -> bool:
        return (
            total.concept in part.classes
            and "Extensive" in total.classes
            and total.concept != "Count"
        )

    def _lies_within(self, part: Term, total: Term) -> bool:
        if part.role in ("average", "low", "high") or "Intensive" in part.classes:
            return False
        small, large = self._values(part.formula), self._values(total.formula)
        return bool(np.mean((small > large) | (small < 0)) <= 1 - _CONTAINED)

    def _median(self, term: Term) -> float:
        values = self._values(term.formula)
        present = values[~np.isnan(values)]
        return float(np.median(present)) if len(present) else 0.0
