"""Calendars of public holidays, each named by a code such as "DE", "GB-ENG" or "CA-ON"."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable
from datetime import date
from functools import cache, lru_cache
from typing import Any

from featwright.knowledge.features.gazetteer import fold

_EPOCH = date(1970, 1, 1)
_NEARLY_ALL = 0.8
# Two letters could be the code of anything, so it takes several to point to a country.
_FEWEST_CODES, _LONGEST_CODE = 4, 3
_COMPASS = re.compile(r"((north|south|east|west)(ern)?|central|centre|center|coast|capital)+|\d+")


@lru_cache(maxsize=256)
def calendar(code: str, years: range) -> dict[str, Any] | None:
    """The state of `is_holiday`, for those of the years that are known. None for no such code."""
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


def regions(names: Counter[str], country: str | None) -> dict[str, str]:
    """The calendar of each name, if nearly all the rows name regions of just one country."""
    keys = {name: fold(name) for name in names}
    fitting = []
    for code in [country] if country else _regions():
        known = _regions().get(code, {})
        found = {name: known[key] for name, key in keys.items() if key in known}
        telling = [keys[name] for name in found if not _COMPASS.fullmatch(keys[name])]
        is_told = len(telling) >= _FEWEST_CODES or any(len(k) > _LONGEST_CODE for k in telling)
        if (country or is_told) and sum(
            map(names.__getitem__, found)
        ) > _NEARLY_ALL * names.total():
            fitting.append(found)
    return fitting[0] if len(fitting) == 1 else {}


def region(name: str, country: str) -> str | None:
    return _regions().get(country, {}).get(fold(name))


def _days(code: str, years: Iterable[int]) -> tuple[list[date], bool]:
    """With whether the library warned that it lacks some holidays of these years."""
    import holidays

    country, _, part = code.partition("-")
    with warnings.catch_warnings(record=True, action="always") as said:
        found = holidays.country_holidays(country, subdiv=part or None, years=years)
    return sorted(found), any(warning.category is UserWarning for warning in said)


@cache
def _regions() -> dict[str, dict[str, str]]:
    """For each country, from the folded names and codes of its regions to their calendars."""
    import holidays

    found = {}
    for country, parts in holidays.list_supported_countries(include_aliases=False).items():
        if parts:
            aliases = getattr(holidays, country).get_entity().subdivisions_aliases
            names = {**{part: part for part in parts}, **aliases}
            found[country] = {fold(name): f"{country}-{part}" for name, part in names.items()}
    return found
