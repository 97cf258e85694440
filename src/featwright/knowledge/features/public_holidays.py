"""Whether a date is a public holiday where its row is."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from featwright.formulas import Call
from featwright.kinds import Columns, Floats, Kind, Values
from featwright.knowledge.features import gazetteer
from featwright.knowledge.features.calendars import calendar, region, regions
from featwright.knowledge.features.facts import fitted, tally_of
from featwright.knowledge.features.families import Point
from featwright.knowledge.features.gazetteer import Place
from featwright.knowledge.features.proposal import Proposal
from featwright.knowledge.mapping.terms import Term
from featwright.knowledge.ontology.index import Ontology

_MOST_DATES = 3
_MOST_CALENDARS = 60
# A plan knows the holidays of its training years, up to this many, and of some years ahead.
_YEARS_BEHIND, _YEARS_AHEAD = 40, 10
_LAST_YEAR = 2098
_TRUST = 0.6
# A city is sometimes taken for its namesake abroad, so a few strays do not make a second country.
_ONE_COUNTRY = 0.8
_AREAS = frozenset({"State", "Region", "Country", "Location"})


class _Whereabouts(NamedTuple):
    codes: Mapping[str, str]
    """The calendar for each value of the column."""
    column: Term | None = None


@dataclass
class PublicHolidays:
    terms: Sequence[Term]
    columns: Columns
    ontology: Ontology
    places: Mapping[Term, Mapping[str, Place]]

    def features(self, points: Sequence[Point]) -> Iterator[Proposal]:
        dates = [t for t in self.terms if t.kind is Kind.DATE and "BirthDate" not in t.classes]
        where = self._whereabouts(points) if dates else None
        for term in dates[:_MOST_DATES]:
            if where and (years := _years(self._values(term))):
                yield from self._holiday(term, where, years)

    def _values(self, term: Term) -> Values:
        return self.columns[term.column]

    def _whereabouts(self, points: Sequence[Point]) -> _Whereabouts | None:
        stated = self.ontology.graph.text("Date", "holidaysIn")
        if stated and not calendar(stated, range(0)):
            problem = f':holidaysIn takes a code such as "DE" or "GB-ENG", not {stated!r}'
            raise self.ontology.graph.error("Date", problem)
        found = _Whereabouts({"": stated}) if stated else self._countries(points)
        countries = set(found.codes.values()) if found else set()
        if len(countries) > 1 or "-" in stated:
            return found
        country = next(iter(countries), None)
        for term in self._areas():
            if codes := regions(tally_of(self._values(term)), country):
                return _Whereabouts(codes, term)
        return found

    def _areas(self) -> list[Term]:
        return [t for t in self.terms if t.classes & _AREAS and self._values(t).dtype == object]

    def _countries(self, points: Sequence[Point]) -> _Whereabouts | None:
        for term in sorted(self.places, key=lambda term: "Country" not in term.classes):
            tally = tally_of(self._values(term))
            codes = {name: place.country for name, place in self.places[term].items()}
            if "Country" in term.classes:
                # England and Scotland are called countries, and keep different holidays.
                nations = {name: region(name, "GB") for name in tally if name not in codes}
                return _Whereabouts(codes | {n: c for n, c in nations.items() if c}, term)
            rows: Counter[str] = Counter()
            for name, code in codes.items():
                rows[code] += tally[name]
            country, most = rows.most_common(1)[0]
            is_one = most >= _ONE_COUNTRY * rows.total()
            return _Whereabouts({"": country}) if is_one else _Whereabouts(codes, term)
        for point in points[:1]:
            latitude, longitude = (float(np.nanmedian(self._values(term))) for term in point[:2])
            if near := gazetteer.country_at(latitude, longitude):
                return _Whereabouts({"": near})
        return None

    def _holiday(self, term: Term, where: _Whereabouts, years: range) -> Iterator[Proposal]:
        formula: Call | None = None
        if where.column and len(set(where.codes.values())) > 1:
            place = f"the row's {where.column.formula}"
            formula = self._by_place(term, where.column, where.codes, years)
        elif state := calendar(place := next(iter(where.codes.values())), years):
            formula = fitted("is_holiday", state, term.formula, place)
        if formula:
            yield Proposal(
                formula,
                f"{term.name}_is_holiday",
                Kind.BOOLEAN,
                "Holiday",
                self.ontology.ancestors["Holiday"],
                confidence=_TRUST,
                sentence=f"Whether {term.formula} is a public holiday in {place}.",
            )

    def _by_place(self, term: Term, column: Term, codes: Mapping[str, str], years: range) -> Call:
        commonest = (codes[name] for name in tally_of(self._values(column)) if name in codes)
        wanted = sorted(list(dict.fromkeys(commonest))[:_MOST_CALENDARS])
        state = [
            {"places": sorted(name for name in codes if codes[name] == code), **found}
            for code in wanted
            if (found := calendar(code, years))
        ]
        return fitted("is_local_holiday", state, term.formula, column.formula)


def _years(dates: Floats) -> range:
    """Those around the middle of the dates. A year such as 9999 or 2099 only means "never"."""
    present = dates[~np.isnan(dates)].astype("datetime64[s]")
    years = present.astype("datetime64[Y]").astype(int) + 1970
    years = years[years <= _LAST_YEAR]
    if not len(years):
        return range(0)
    last = int(years[years <= np.median(years) + _YEARS_BEHIND].max())
    return range(max(int(years.min()) - 1, last - _YEARS_BEHIND, 1), last + _YEARS_AHEAD + 1)
