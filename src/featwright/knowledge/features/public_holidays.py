"""Propose whether a date is a public holiday at its row's place.

A calendar is named by a code such as "DE", "GB-ENG" or "CA-ON".
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from featwright.formulas import Call
from featwright.global_state import thread_warnings
from featwright.kinds import Columns, Floats, Kind, Values
from featwright.knowledge.features import gazetteer
from featwright.knowledge.features.facts import fitted, tally_of
from featwright.knowledge.features.families import Point
from featwright.knowledge.features.gazetteer import Place, name_key
from featwright.knowledge.ontology.index import Ontology
from featwright.knowledge.terms import Proposal, Term

_MOST_DATES = 3
_MOST_CALENDARS = 60
# A plan knows the holidays of its training years, up to this many, and of some years ahead.
_YEARS_BEHIND, _YEARS_AHEAD = 40, 10
_LAST_YEAR = 2098
_TRUST = 0.6
# A city is sometimes taken for its namesake abroad, so a few strays do not make a second country.
_ONE_COUNTRY = 0.8
_AREAS = frozenset({"State", "Region", "Country", "Location"})
_EPOCH = date(1970, 1, 1)
_NEARLY_ALL = 0.8
# Two letters could be the code of anything, so it takes several to point to a country.
_FEWEST_CODES, _LONGEST_CODE = 4, 3
_COMPASS = re.compile(r"((north|south|east|west)(ern)?|central|centre|center|coast|capital)+|\d+")


class _Calendars(NamedTuple):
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
        where = self._choose_calendars(points) if dates else None
        for term in dates[:_MOST_DATES]:
            if where and (years := _years(self._values(term))):
                yield from self._holiday(term, where, years)

    def _values(self, term: Term) -> Values:
        return self.columns[term.column]

    def _choose_calendars(self, points: Sequence[Point]) -> _Calendars | None:
        stated = self.ontology.graph.text("Date", "holidaysIn")
        if stated and not _calendar(stated, range(0)):
            problem = f':holidaysIn takes a code such as "DE" or "GB-ENG", not {stated!r}'
            raise self.ontology.graph.error("Date", problem)
        found = _Calendars({"": stated}) if stated else self._countries(points)
        countries = set(found.codes.values()) if found else set()
        if len(countries) > 1 or "-" in stated:
            return found
        country = next(iter(countries), None)
        for term in self._areas():
            if codes := _region_calendars(tally_of(self._values(term)), country):
                return _Calendars(codes, term)
        return found

    def _areas(self) -> list[Term]:
        return [t for t in self.terms if t.classes & _AREAS and self._values(t).dtype == object]

    def _countries(self, points: Sequence[Point]) -> _Calendars | None:
        for term in sorted(self.places, key=lambda term: "Country" not in term.classes):
            tally = tally_of(self._values(term))
            codes = {name: place.country for name, place in self.places[term].items()}
            if "Country" in term.classes:
                # England and Scotland are called countries, and keep different holidays.
                british = _all_regions()["GB"]
                nations = {name: british.get(name_key(name)) for name in tally if name not in codes}
                return _Calendars(codes | {n: c for n, c in nations.items() if c}, term)
            rows: Counter[str] = Counter()
            for name, code in codes.items():
                rows[code] += tally[name]
            country, most = rows.most_common(1)[0]
            is_one = most >= _ONE_COUNTRY * rows.total()
            return _Calendars({"": country}) if is_one else _Calendars(codes, term)
        if points:
            latitude, longitude = (float(np.nanmedian(self._values(t))) for t in points[0][:2])
            if near := gazetteer.country_at(latitude, longitude):
                return _Calendars({"": near})
        return None

    def _holiday(self, term: Term, where: _Calendars, years: range) -> Iterator[Proposal]:
        formula: Call | None = None
        if where.column and len(set(where.codes.values())) > 1:
            place = f"the row's {where.column.formula}"
            formula = self._by_place(term, where.column, where.codes, years)
        elif state := _calendar(place := next(iter(where.codes.values())), years):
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
            if (found := _calendar(code, years))
        ]
        return fitted("is_local_holiday", state, term.formula, column.formula)


def _years(dates: Floats) -> range:
    """The years that a calendar must cover. A year such as 9999 or 2099 only means "never"."""
    present = dates[~np.isnan(dates)].astype("datetime64[s]")
    years = present.astype("datetime64[Y]").astype(int) + 1970
    years = years[years <= _LAST_YEAR]
    if not len(years):
        return range(0)
    last = int(years[years <= np.median(years) + _YEARS_BEHIND].max())
    return range(max(int(years.min()) - 1, last - _YEARS_BEHIND, 1), last + _YEARS_AHEAD + 1)


@lru_cache(maxsize=256)
def _calendar(code: str, years: range) -> dict[str, Any] | None:
    """The state of `is_holiday`, for the years that are known. None if there is no such code."""
    try:
        days, has_gaps = _days(code, years)
        if has_gaps:
            by_year = (_days(code, [year]) for year in years)
            days = [day for found, is_partial in by_year if not is_partial for day in found]
    except NotImplementedError:
        return None
    first, last = (days[0].year, days[-1].year) if days else (_EPOCH.year + 1, _EPOCH.year)
    return {
        "days": [(day - _EPOCH).days for day in days],
        "first": (date(first, 1, 1) - _EPOCH).days,
        "last": (date(last, 12, 31) - _EPOCH).days,
    }


def _region_calendars(names: Counter[str], country: str | None) -> dict[str, str]:
    """The calendar of each name, if nearly all the rows name regions of just one country."""
    keys = {name: name_key(name) for name in names}
    fitting = []
    for code in [country] if country else _all_regions():
        known = _all_regions().get(code, {})
        found = {name: known[key] for name, key in keys.items() if key in known}
        telling = [keys[name] for name in found if not _COMPASS.fullmatch(keys[name])]
        is_told = len(telling) >= _FEWEST_CODES or any(len(k) > _LONGEST_CODE for k in telling)
        rows = sum(names[name] for name in found)
        if (country or is_told) and rows > _NEARLY_ALL * names.total():
            fitting.append(found)
    return fitting[0] if len(fitting) == 1 else {}


def _days(code: str, years: Iterable[int]) -> tuple[list[date], bool]:
    """List the holidays, and say whether the library warned that it lacks some."""
    import holidays

    country, _, part = code.partition("-")
    listed = partial(holidays.country_holidays, country, subdiv=part or None, years=list(years))
    with thread_warnings("ignore"):
        try:
            with thread_warnings("error", UserWarning):
                return sorted(listed()), False
        except UserWarning:
            return sorted(listed()), True


@cache
def _all_regions() -> dict[str, dict[str, str]]:
    """For each country, the calendars of its regions, by the keys of their names and codes."""
    import holidays

    found = {}
    for country, parts in holidays.list_supported_countries(include_aliases=False).items():
        if parts:
            aliases = getattr(holidays, country).get_entity().subdivisions_aliases
            names = {**{part: part for part in parts}, **aliases}
            found[country] = {name_key(name): f"{country}-{part}" for name, part in names.items()}
    return found
