"""Look up cities and countries by name, in GeoNames. Each list is read when first needed."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pandas as pd

# A shared name means its largest city only if that is this many times the size of the next.
_DOMINANCE = 20
_ONE_COUNTRY = 0.8
_FEWEST_IN_COUNTRY = 3
_NEAR_DEGREES = 0.5


class Place(NamedTuple):
    country: str
    population: float
    latitude: float
    longitude: float


def name_key(name: str) -> str:
    """Reduce a name to its letters and digits, in lower case and without accents.

    >>> name_key("São Paulo")
    'saopaulo'
    """
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name.casefold()))


@cache
def _table(file: str) -> pd.DataFrame:
    # Namibia's code is NA, and Thailand has a city called Nan.
    blanks = {"latitude": [""], "longitude": [""]}
    path = Path(__file__).with_name("geonames") / file
    return pd.read_csv(path, keep_default_na=False, na_values=blanks)


def _places_named(file: str, names: Iterable[str]) -> dict[str, list[Place]]:
    """The places of each name. Other names count only where no place has it as its own."""
    keys, table = {name: name_key(name) for name in names}, _table(file)
    found: dict[tuple[str, int], list[Place]] = {}
    for key, is_other, *place in table[table["name"].isin(keys.values())].itertuples(index=False):
        found.setdefault((key, is_other), []).append(Place(*place))
    return {name: found.get((key, 0)) or found.get((key, 1), []) for name, key in keys.items()}


def countries(names: Iterable[str]) -> dict[str, Place]:
    """The country of each name or ISO code that means just one."""
    named = _places_named("countries.csv.gz", names)
    return {name: places[0] for name, places in named.items() if len(places) == 1}


def cities(names: Iterable[str]) -> dict[str, Place]:
    """The city of each name that is not ambiguous. "Paris, France" says which is meant.

    Where nearly all the names that can be placed are in one country, so must the others be.
    """
    named = _cities_named(list(names))
    clear = {name: place for name, places in named.items() if (place := _unambiguous(places))}
    tally = Counter(place.country for place in clear.values()).most_common(1)
    if not tally or tally[0][1] < max(_ONE_COUNTRY * len(clear), _FEWEST_IN_COUNTRY):
        return clear
    found = {}
    for name, places in named.items():
        at_home = [place for place in places if place.country == tally[0][0]]
        # A small town abroad is more likely the namesake of one at home that is too small to list.
        abroad = [place for place in places if place.population >= 500_000 or "," in name]
        if place := _unambiguous(at_home or (places if abroad else [])):
            found[name] = place
    return found


def country_at(latitude: float, longitude: float) -> str | None:
    """The country of every listed city near the point, where that is one country."""
    table = _table("cities.csv.gz")
    gaps = (table[["latitude", "longitude"]] - [latitude, longitude]).abs()
    near = table["country"][(gaps <= _NEAR_DEGREES).all(axis=1)].unique()
    return str(near[0]) if len(near) == 1 else None


def _cities_named(names: Sequence[str]) -> dict[str, list[Place]]:
    parts = {name: name.rpartition(",") for name in names if "," in name}
    named = _places_named("cities.csv.gz", [*names, *(city for city, _, _ in parts.values())])
    stated = countries(country for _, _, country in parts.values()) if parts else {}
    for name, (city, _, country) in parts.items():
        if country in stated:
            named[name] = [p for p in named[city] if p.country == stated[country].country]
    return {name: named[name] for name in names}


def _unambiguous(places: Sequence[Place]) -> Place | None:
    ranked = sorted(places, key=lambda place: -place.population)
    if len(ranked) > 1 and ranked[0].population <= _DOMINANCE * ranked[1].population:
        return None
    return ranked[0] if ranked else None
