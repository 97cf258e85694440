"""The ways in which a family of columns can fill a formula that names a :pattern."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from featwright.formulas import Constant, Evaluator
from featwright.kinds import Kind
from featwright.knowledge.features.binding import Binding
from featwright.knowledge.features.families import AXES, MOST_MEMBERS, SUMMARIES, Families, grouped
from featwright.knowledge.mapping.terms import Term
from featwright.knowledge.ontology.concepts import DomainFormula
from featwright.knowledge.ontology.index import Ontology

PATTERNS = (
    *("place", "two places", "two dates", "vector", "two vectors", "two angles", "cycle"),
    *("range", "counterparts", "series", "scores", "flags"),
    *("part and total", "parts", "part among parts"),
)
_MOST_PLACES = 4
_MOST_DATES = 10
_MOST_TOTALS = 8
_FEWEST_FLAGS = 4
# The share of rows in which a part must not exceed its total.
_CONTAINED = 0.99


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
        self.families = Families(terms, ontology)
        self._numbers = self.families.numbers

    def find(self, formula: DomainFormula) -> Iterator[Binding]:
        if formula.pattern not in PATTERNS:
            known = ", ".join(map(repr, PATTERNS))
            raise self._ontology.graph.error(
                formula.concept, f"its :pattern must be one of {known}"
            )
        return getattr(self, formula.pattern.replace(" ", "_"))()

    def place(self) -> Iterator[Binding]:
        for latitude, longitude, label in self.families.points[:_MOST_PLACES]:
            yield Binding({"lat": [latitude], "lon": [longitude]}, {"place": label})

    def two_places(self) -> Iterator[Binding]:
        for start, end in itertools.combinations(self.families.points[:_MOST_PLACES], 2):
            terms = {"lat1": [start.latitude], "lon1": [start.longitude]}
            terms |= {"lat2": [end.latitude], "lon2": [end.longitude]}
            yield Binding(terms, {"from": start.label or "here", "to": end.label or "here"})

    def two_dates(self) -> Iterator[Binding]:
        dates = [term for term in self._terms if term.kind is Kind.DATE][:_MOST_DATES]
        dates.sort(key=self._median)
        # Neighbours in time first: they are the steps of the story.
        for gap in range(1, len(dates)):
            for earlier, later in zip(dates, dates[gap:], strict=False):
                yield Binding({"earlier": [earlier], "later": [later]})

    def range(self) -> Iterator[Binding]:
        for low, high, stem in self.families.pairs("low", "high"):
            yield Binding({"low": [low], "high": [high]}, {"stem": "_".join(stem)})

    def counterparts(self) -> Iterator[Binding]:
        for roles in self._language.counterparts:
            for first, second, _ in self.families.pairs(*roles) if roles != ("low", "high") else ():
                if first.classes.isdisjoint(AXES):
                    yield Binding({"first": [first], "second": [second]})
        for members in self.families.series.values():
            if len(members) == 2:
                yield Binding({"first": members[:1], "second": members[1:]}, trust=0.7)

    def part_and_total(self) -> Iterator[Binding]:
        totals = [term for term in self._numbers if term.role == "total"][:_MOST_TOTALS]
        for total in totals:
            stem = self.families.stem(total)
            for part in self._numbers:
                is_akin = (stem and stem <= self.families.stem(part)) or self._same_sort(
                    part, total
                )
                if part is not total and is_akin and self._lies_within(part, total):
                    yield Binding({"part": [part], "total": [total]})

    def series(self) -> Iterator[Binding]:
        for stem, members in self.families.series.items():
            if len(members) > 2:
                terms = {"members": members, "first": members[:1], "last": members[-1:]}
                yield Binding(terms, {"stem": "_".join(stem)})

    def parts(self) -> Iterator[Binding]:
        for sort, members in self.families.parts:
            yield Binding({"members": members}, {"stem": _shared_words(members, sort)})

    def part_among_parts(self) -> Iterator[Binding]:
        for _, members in self.families.parts:
            for part in members[: 1 if len(members) == 2 else None]:
                yield Binding({"members": members, "part": [part]})

    def scores(self) -> Iterator[Binding]:
        scored = (term for term in self._numbers if "Score" in term.classes)
        by_scale = grouped(scored, lambda term: np.fmax.reduce(self._values(term.formula)))
        for members in by_scale.values():
            if 2 < len(members) <= MOST_MEMBERS:
                yield Binding({"members": members}, {"stem": _shared_words(members, "score")})

    def flags(self) -> Iterator[Binding]:
        flags = [
            term for term in self._terms if term.kind is Kind.BOOLEAN and "Sex" not in term.classes
        ]
        families = grouped(flags, lambda term: term.words[:1] if len(term.words) > 1 else None)
        for members in (*families.values(), flags):
            if _FEWEST_FLAGS <= len(members) <= MOST_MEMBERS and not self.families.is_nameless(
                members[0]
            ):
                yield Binding({"members": members}, {"stem": _shared_words(members, "yes")})

    def vector(self) -> Iterator[Binding]:
        for stem, axes in self.families.vectors.items():
            yield Binding({axis: [term] for axis, term in axes.items()}, {"stem": "_".join(stem)})

    def two_vectors(self) -> Iterator[Binding]:
        for (here, start), (there, end) in itertools.combinations(self.families.vectors.items(), 2):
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

    @staticmethod
    def _same_sort(part: Term, total: Term) -> bool:
        return (
            total.concept in part.classes
            and "Extensive" in total.classes
            and total.concept != "Count"
        )

    def _lies_within(self, part: Term, total: Term) -> bool:
        if part.role in SUMMARIES or "Intensive" in part.classes:
            return False
        small, large = self._values(part.formula), self._values(total.formula)
        return bool(np.mean((small > large) | (small < 0)) <= 1 - _CONTAINED)

    def _median(self, term: Term) -> float:
        values = self._values(term.formula)
        present = values[~np.isnan(values)]
        return float(np.median(present)) if len(present) else 0.0
