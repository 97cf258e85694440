"""Find the columns that fill each general pattern, such as a part and its whole, or a series."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from featwright.formulas import Constant, Evaluator
from featwright.kinds import Kind
from featwright.knowledge.features.binding import Binding
from featwright.knowledge.features.column_matching import ColumnMatcher, sureness_of
from featwright.knowledge.features.families import (
    MOST_MEMBERS,
    Amounts,
    Families,
    grouped,
    has_year,
)
from featwright.knowledge.features.pairs import Counterparts, Rates
from featwright.knowledge.features.part_whole import PartWhole
from featwright.knowledge.ontology.concepts import DomainFormula
from featwright.knowledge.ontology.index import Ontology
from featwright.knowledge.terms import Term

# These may take features too, and so come after the named formulas.
LATE_PATTERNS = ("per unit", "per time", "cycle")
_MOST_PLACES = 4
_MOST_DATES = 10
_MOST_CYCLES = 5
_MOST_SHARES = 4
_FEWEST_FLAGS = 4
_SERIES_SIZE = 20
# How much more alike neighbours are than the ends, in a series that runs through time.
_DRIFT = 0.1
# The share of rows in which a low may exceed its high.
_DISORDER = 0.05


def _paired(names: tuple[str, str], found: Iterable[tuple[Term, Term, float]]) -> Iterator[Binding]:
    for first, second, sureness in found:
        yield Binding({names[0]: [first], names[1]: [second]}, sureness=sureness)


def _shared_words(terms: Sequence[Term], otherwise: str) -> str:
    shared = [word for word in terms[0].words if all(word in term.words for term in terms)]
    return "_".join(shared) or otherwise.lower()


def period_of(term: Term, ontology: Ontology) -> float | None:
    """The length of the term's cycle in its own unit, if it has one."""
    period = ontology.concept(term.concept).cycle if term.concept else None
    if period and "Angle" in term.classes:
        degree = ontology.units.parse("deg")
        rate = degree and term.measure and degree.rate_to(term.measure)
        return round(period * rate[0], 6) if rate else None
    return period


class Patterns:
    """Find bindings by pattern. Each pattern is a public method: "two places" is `two_places`.

    Attributes:
        made: The features so far. It must be set before any of the LATE_PATTERNS is found.
    """

    def __init__(
        self,
        terms: Sequence[Term],
        families: Families,
        ontology: Ontology,
        values: Evaluator,
        matcher: ColumnMatcher,
    ) -> None:
        self.made: Sequence[Term] = ()
        self._terms = terms
        self._matcher = matcher
        self._ontology = ontology
        self._values = values
        self._families = families
        self._numbers = families.numbers
        self._amounts = Amounts(families, ontology, values)
        self.part_whole = PartWhole(families, self._amounts, matcher, ontology)
        self._counterparts = Counterparts(families, self._amounts, ontology)

    def find(self, formula: DomainFormula) -> Iterator[Binding]:
        if formula.pattern not in PATTERNS:
            problem = f"its :pattern must be one of {', '.join(map(repr, PATTERNS))}"
            raise self._ontology.graph.error(formula.concept, problem)
        return getattr(self, formula.pattern.replace(" ", "_"))()

    def place(self) -> Iterator[Binding]:
        for latitude, longitude, label in self._families.points[:_MOST_PLACES]:
            yield Binding({"lat": [latitude], "lon": [longitude]}, {"place": label})

    def two_places(self) -> Iterator[Binding]:
        for start, end in itertools.combinations(self._families.points[:_MOST_PLACES], 2):
            terms = {"lat1": [start.latitude], "lon1": [start.longitude]}
            terms |= {"lat2": [end.latitude], "lon2": [end.longitude]}
            yield Binding(terms, {"from": start.label or "here", "to": end.label or "here"})

    def two_dates(self) -> Iterator[Binding]:
        dates = [term for term in self._terms if term.kind is Kind.DATE][:_MOST_DATES]
        dates.sort(key=self._amounts.median)
        # Dates that are next to each other in time come first.
        for gap in range(1, len(dates)):
            for earlier, later in zip(dates, dates[gap:], strict=False):
                if self._amounts.share_above(earlier, later) > 0.5:
                    earlier, later = later, earlier
                sureness = 1.0 if gap == 1 else 0.85
                yield Binding({"earlier": [earlier], "later": [later]}, sureness=sureness)

    def range(self) -> Iterator[Binding]:
        for low, high, stem in self._families.pairs("low", "high"):
            if self._amounts.share_above(low, high) <= _DISORDER:
                yield Binding({"low": [low], "high": [high]}, {"stem": "_".join(stem)})

    def counterparts(self) -> Iterator[Binding]:
        return _paired(("first", "second"), self._counterparts.differences())

    def proportions(self) -> Iterator[Binding]:
        return _paired(("first", "second"), self._counterparts.ratios())

    def part_and_total(self) -> Iterator[Binding]:
        return _paired(("part", "total"), self.part_whole.shares)

    def count_and_bound(self) -> Iterator[Binding]:
        return _paired(("part", "total"), self.part_whole.bounded)

    def parts_and_total(self) -> Iterator[Binding]:
        for total, parts in self.part_whole.unaccounted():
            yield Binding({"members": parts, "total": [total]}, sureness=0.9)

    def parts(self) -> Iterator[Binding]:
        for name, members in self.part_whole.siblings:
            yield Binding({"members": members}, {"stem": name}, 0.9)

    def part_among_parts(self) -> Iterator[Binding]:
        for _, members in self.part_whole.siblings:
            largest = sorted(members, key=self._amounts.median, reverse=True)
            for part in largest[: min(len(members) - 1, _MOST_SHARES)]:
                yield Binding({"members": members, "part": [part]}, sureness=0.85)

    def per_unit(self) -> Iterator[Binding]:
        return _paired(("amount", "count"), self._rates().per_unit())

    def per_time(self) -> Iterator[Binding]:
        return _paired(("amount", "time"), self._rates().per_time())

    def series(self) -> Iterator[Binding]:
        for stem, members in self._families.series.items():
            if len(members) > 2 and self._amounts.are_of_a_size(members, _SERIES_SIZE):
                terms = {"members": members, "first": members[:1], "last": members[-1:]}
                yield Binding(terms, {"stem": "_".join(stem)}, 0.85)

    def ordered_series(self) -> Iterator[Binding]:
        """The series that run through time, unlike sensor_1 to sensor_9, which have no trend."""
        correlation = self._amounts.correlation
        for binding in self.series():
            members = binding.terms["members"]
            near = np.mean([correlation(*pair) for pair in itertools.pairwise(members)])
            if all(map(has_year, members)) or near > correlation(members[0], members[-1]) + _DRIFT:
                yield binding

    def scores(self) -> Iterator[Binding]:
        scored = (term for term in self._numbers if "Score" in term.classes)
        by_scale = grouped(scored, lambda term: np.fmax.reduce(self._values(term.formula)))
        for members in by_scale.values():
            if 2 < len(members) <= MOST_MEMBERS:
                yield Binding({"members": members}, {"stem": _shared_words(members, "score")}, 0.85)

    def flags(self) -> Iterator[Binding]:
        """Flags whose names begin or end alike, or else a long run of them side by side."""
        runs = [list(run) for found, run in itertools.groupby(self._terms, self._is_flag) if found]
        flags = [term for run in runs for term in run if len(term.words) > 1]
        by_start = grouped(flags, lambda term: term.words[0]).values()
        by_end = grouped(flags, lambda term: term.words[-1]).values()
        named = [members for members in (*by_start, *by_end) if len(members) >= _FEWEST_FLAGS]
        for members in named or [run for run in runs if len(run) > _FEWEST_FLAGS]:
            # Of the flags of one category, at most one is set.
            most = np.fmax.reduce(sum(self._values(term.formula) for term in members))
            if len(members) <= MOST_MEMBERS and most > 1:
                labels = {"stem": _shared_words(members, "yes")}
                yield Binding({"members": members}, labels, 0.85 if named else 0.7)

    def vector(self) -> Iterator[Binding]:
        for stem, axes in self._families.vectors.items():
            # Sizes and positions have an x and a y too, but their length means nothing.
            is_place = any(term.classes & {"Position", "Coordinate"} for term in axes.values())
            if not is_place and not any(map(self._amounts.is_positive, axes.values())):
                terms = {axis: [term] for axis, term in axes.items()}
                yield Binding(terms, {"stem": "_".join(stem)}, 0.85)

    def two_vectors(self) -> Iterator[Binding]:
        for (here, start), (there, end) in itertools.combinations(
            self._families.vectors.items(), 2
        ):
            differing = set(here) ^ set(there)
            if start.keys() == end.keys() and all(
                map(self._ontology.language.qualifies, differing)
            ):
                terms = {f"{axis}1": [term] for axis, term in start.items()}
                terms |= {f"{axis}2": [term] for axis, term in end.items()}
                yield Binding(terms, {"from": "_".join(here), "to": "_".join(there)})

    def two_angles(self) -> Iterator[Binding]:
        angles = [term for term in self._numbers if "Angle" in term.classes]
        for first, second in itertools.combinations(angles, 2):
            yield Binding({"first": [first], "second": [second]}, sureness=0.85)

    def cycle(self) -> Iterator[Binding]:
        return itertools.islice(self._cycles(), _MOST_CYCLES)

    def _cycles(self) -> Iterator[Binding]:
        made = sorted((t for t in self.made if t.kind is Kind.NUMBER), key=lambda t: -t.confidence)
        for term in (*self._numbers, *made):
            if period := period_of(term, self._ontology):
                constant = Term(Constant(period), "", Kind.NUMBER)
                terms = {"position": [term], "period": [constant]}
                yield Binding(terms, sureness=sureness_of(term))

    def _rates(self) -> Rates:
        return Rates(self._families, self._amounts, self._matcher, self.made)

    def _is_flag(self, term: Term) -> bool:
        is_named = not self._families.is_nameless(term)
        return term.kind is Kind.BOOLEAN and "Sex" not in term.classes and is_named


PATTERNS = tuple(
    name.replace("_", " ") for name in vars(Patterns) if not name.startswith("_") and name != "find"
)
