"""Features that look a value up: a city's population, a public holiday, the user's own facts.

Each carries its facts as its operator's fitted state, so a plan needs no graph to apply it.
"""

import itertools
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd

from featwright.formulas import OPERATORS, Call, Column, Lookup, call
from featwright.formulas.naming import slug
from featwright.kinds import Columns, Kind, Values
from featwright.knowledge.features import gazetteer
from featwright.knowledge.features.entities import entity_facts, named_entities
from featwright.knowledge.features.families import Point
from featwright.knowledge.features.gazetteer import Place
from featwright.knowledge.features.proposal import Proposal
from featwright.knowledge.mapping.terms import Term
from featwright.knowledge.ontology.index import Ontology

_LEAST_FOUND = 0.5
_MOST_NAMES = 50_000
_MOST_FACTS = 20
_MOST_DATES = 3
_MOST_CALENDARS = 5
# A plan knows the holidays of its training years, up to this many, and of some years ahead.
_YEARS_BEHIND, _YEARS_AHEAD = 40, 10
_PLACE_TRUST, _HOLIDAY_TRUST, _OWN_TRUST = 0.65, 0.6, 1.2
_EPOCH = date(1970, 1, 1)


def _frozen(state: Any, *_: object) -> Any:
    return state


def fitted(operator: str, state: Any, *args: Any) -> Call:
    return call(replace(OPERATORS[operator], fit=partial(_frozen, state)), *args)


def _tally(values: Values) -> Counter[Any]:
    return Counter(
        pd.Series(values, dtype=values.dtype).value_counts().iloc[:_MOST_NAMES].to_dict()
    )


def _is_mostly_found(tally: Counter[Any], found: Mapping[Any, Any]) -> bool:
    return bool(found) and sum(tally[name] for name in found) >= _LEAST_FOUND * tally.total()


@dataclass
class Facts:
    terms: Sequence[Term]
    columns: Columns
    ontology: Ontology

    def __post_init__(self) -> None:
        self._places = {term: found for term in self.terms if (found := self._located(term))}

    def features(self, points: Sequence[Point]) -> Iterator[Proposal]:
        yield from self._of_places()
        yield from self._of_entities()
        dates = [t for t in self.terms if t.kind is Kind.DATE and "BirthDate" not in t.classes]
        if dates:
            column, calendars = self._calendars(points)
            for term in dates[:_MOST_DATES]:
                yield from self._holiday(term, column, calendars)

    def _values(self, term: Term) -> Values:
        assert isinstance(term.formula, Column)
        return self.columns[term.formula.name]

    def _located(self, term: Term) -> dict[str, Place]:
        finders = {"Country": gazetteer.countries, "City": gazetteer.cities}
        for concept, find in finders.items():
            if {concept, "Location"} & term.classes and self._values(term).dtype == object:
                tally = _tally(self._values(term))
                if _is_mostly_found(tally, found := find(tally)):
                    return found
        return {}

    def _fact(
        self,
        term: Term,
        name: str,
        values: Mapping[Any, float],
        trust: float,
        concept: str | None = None,
    ) -> Proposal:
        keys = sorted(values)
        lookup = Lookup(
            (np.array(keys, dtype=self._values(term).dtype),),
            np.array([values[key] for key in keys]),
        )
        return Proposal(
            fitted("fact", lookup, term.formula, name),
            f"{term.name}_{slug(name)}",
            Kind.NUMBER,
            concept,
            self.ontology.ancestors[concept] if concept else frozenset(),
            self.ontology.units.parse("deg") if concept in ("Latitude", "Longitude") else None,
            trust,
            term.words,
            term.role,
            f"The {name} of {term.formula}, from {'GeoNames' if concept else 'your ontology'}.",
        )

    def _of_places(self) -> Iterator[Proposal]:
        positions = []
        for term, places in self._places.items():
            if term.kind is Kind.CONSTANT:
                continue
            made = []
            for name in ("population", "latitude", "longitude"):
                values = {key: getattr(place, name) for key, place in places.items()}
                known = {key: value for key, value in values.items() if not np.isnan(value)}
                made.append(self._fact(term, name, known, _PLACE_TRUST, name.title()))
            yield from made
            positions.append((term, made[1].formula, made[2].formula))
        for (start, *here), (end, *there) in itertools.combinations(positions, 2):
            if start.concept == end.concept:
                yield Proposal(
                    call("haversine", *here, *there),
                    f"distance_{start.name}_to_{end.name}",
                    Kind.NUMBER,
                    "PlaceDistance",
                    self.ontology.ancestors["PlaceDistance"],
                    self.ontology.units.parse("km"),
                    _PLACE_TRUST,
                    sentence=f"The distance from {start.formula} to {end.formula}, by GeoNames.",
                )

    def _of_entities(self) -> Iterator[Proposal]:
        entities = named_entities(self.ontology) if self.ontology.facts else {}
        for term in self.terms if entities else ():
            if term.kind in (Kind.CATEGORY, Kind.ID, Kind.TEXT) or "Code" in term.classes:
                tally = _tally(self._values(term))
                names = {
                    key: gazetteer.fold(key if isinstance(key, str) else f"{key:.0f}")
                    for key in tally
                }
                found = {key: entities[name] for key, name in names.items() if name in entities}
                facts = entity_facts(found.values(), self.ontology) if len(found) > 1 else {}
                for name, values in itertools.islice(facts.items(), _MOST_FACTS):
                    by_key = {
                        key: values[entity] for key, entity in found.items() if entity in values
                    }
                    yield self._fact(term, name, by_key, _OWN_TRUST)

    def _calendars(self, points: Sequence[Point]) -> tuple[Term | None, dict[str, str]]:
        """The column that tells the rows' countries, if they differ, and each value's country."""
        if stated := self.ontology.graph.text("Date", "holidaysIn"):
            return None, {"": stated}
        for term, places in self._places.items():
            tally = _tally(self._values(term))
            rows: Counter[str] = Counter()
            for name, place in places.items():
                rows[place.country] += tally[name]
            country, most = rows.most_common(1)[0]
            if most >= 0.8 * rows.total():
                return None, {"": country}
            if "Country" in term.classes and len(places) <= _MOST_CALENDARS:
                return term, {name: places[name].country for name in sorted(places)}
        for point in points[:1]:
            latitude, longitude = (float(np.nanmedian(self._values(term))) for term in point[:2])
            if near := gazetteer.country_at(latitude, longitude):
                return None, {"": near}
        return None, {}

    def _holiday(
        self, term: Term, column: Term | None, calendars: Mapping[str, str]
    ) -> Iterator[Proposal]:
        days = self._values(term)[~np.isnan(self._values(term))].astype("datetime64[s]")
        if not len(days):
            return
        first, last = (
            int(day.astype("datetime64[Y]").astype(int)) + 1970 for day in (days.min(), days.max())
        )
        last = min(last, date.max.year - _YEARS_AHEAD)
        years = range(max(first - 1, last - _YEARS_BEHIND, 1), last + _YEARS_AHEAD + 1)
        flags = []
        for value, country in calendars.items():
            if state := _holidays(country, years):
                flag = fitted("is_holiday", state, term.formula, country)
                flags.append(
                    call("and", call("one_hot", column.formula, value), flag) if column else flag
                )
            elif self.ontology.graph.text("Date", "holidaysIn"):
                raise self.ontology.graph.error(
                    "Date", f':holidaysIn takes a code such as "DE", not {country!r}'
                )
        if flags and len(flags) == len(calendars):
            where = column.formula if column else calendars[""]
            yield Proposal(
                reduce(partial(call, "or"), flags),
                f"{term.name}_is_holiday",
                Kind.BOOLEAN,
                "Holiday",
                self.ontology.ancestors["Holiday"],
                confidence=_HOLIDAY_TRUST,
                sentence=f"Whether {term.formula} is a public holiday in {where}.",
            )


def _holidays(country: str, years: range) -> dict[str, Any] | None:
    import holidays

    try:
        with warnings.catch_warnings():
            # Some calendars warn that years far ahead are estimates.
            warnings.simplefilter("ignore", UserWarning)
            days = holidays.country_holidays(country, years=years)
    except NotImplementedError:
        return None
    return {
        "days": sorted((day - _EPOCH).days for day in days),
        "first": (date(years[0], 1, 1) - _EPOCH).days,
        "last": (date(years[-1], 12, 31) - _EPOCH).days,
    }
