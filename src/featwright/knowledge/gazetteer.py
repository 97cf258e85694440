"""Cities and countries by name, from GeoNames. Each list is read when it is first needed."""

import csv
import gzip
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from importlib import resources
from typing import NamedTuple

import numpy as np

# A name means the largest city that bears it only where that one dwarfs every other.
_DWARFS = 20
_ONE_COUNTRY = 0.8
_FEWEST_WITNESSES = 3
_NEAR_DEGREES = 0.5


class Place(NamedTuple):
    country: str
    population: float
    latitude: float
    longitude: float


class _Index(NamedTuple):
    by_name: dict[str, list[list[str]]]
    by_other_name: dict[str, list[list[str]]]

    def bearers(self, name: str) -> list[Place]:
        key = fold(name)
        rows = self.by_name.get(key) or self.by_other_name.get(key, [])
        return [Place(row[2], *(float(cell or "nan") for cell in row[3:])) for row in rows]


def fold(name: str) -> str:
    """
    >>> fold("São Paulo")
    'saopaulo'
    """
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name.casefold()))


@cache
def _index(file: str) -> _Index:
    text = gzip.decompress((resources.files(__package__) / "geonames" / file).read_bytes()).decode()
    index = _Index({}, {})
    for row in list(csv.reader(text.splitlines()))[1:]:
        index.by_name.setdefault(row[0], []).append(row)
        for other in row[1].split():
            index.by_other_name.setdefault(other, []).append(row)
    return index


def countries(names: Iterable[str]) -> dict[str, Place]:
    """The country of each name or ISO code that means just one."""
    bearers = {name: _index("countries.csv.gz").bearers(name) for name in names}
    return {name: places[0] for name, places in bearers.items() if len(places) == 1}


def cities(names: Iterable[str]) -> dict[str, Place]:
    """The city of each name that is not ambiguous. "Paris, France" says which is meant.

    Where nearly all the names that can be placed are in one country, so must the others be.
    """
    bearers = {name: _bearers(name) for name in names}
    clear = {name: place for name, places in bearers.items() if (place := _plain_choice(places))}
    tally = Counter(place.country for place in clear.values()).most_common(1)
    if not tally or tally[0][1] < max(_ONE_COUNTRY * len(clear), _FEWEST_WITNESSES):
        return clear
    found = {}
    for name, places in bearers.items():
        at_home = [place for place in places if place.country == tally[0][0]]
        # A small town abroad is more likely the namesake of one at home that is too small to list.
        abroad = [place for place in places if place.population >= 500_000 or "," in name]
        if place := _plain_choice(at_home or (places if abroad else [])):
            found[name] = place
    return found


def country_at(latitude: float, longitude: float) -> str | None:
    """The country of every listed city near the point, where that is one country."""
    rows = [row for rows in _index("cities.csv.gz").by_name.values() for row in rows]
    positions = np.array([row[4:] for row in rows], dtype=np.float64)
    is_near = (np.abs(positions - (latitude, longitude)) <= _NEAR_DEGREES).all(axis=1)
    near = {rows[at][2] for at in np.flatnonzero(is_near)}
    return near.pop() if len(near) == 1 else None


def _bearers(name: str) -> list[Place]:
    city, comma, rest = name.rpartition(",")
    if comma and (country := countries([rest]).get(rest)):
        return [p for p in _index("cities.csv.gz").bearers(city) if p.country == country.country]
    return _index("cities.csv.gz").bearers(name)


def _plain_choice(places: Sequence[Place]) -> Place | None:
    ranked = sorted(places, key=lambda place: -place.population)
    if len(ranked) > 1 and ranked[0].population <= _DWARFS * ranked[1].population:
        return None
    return ranked[0] if ranked else None
