"""Operators on two points of latitude and longitude, in degrees: distance and direction."""

from functools import partial

import numpy as np

from featwright.formulas.operator import Operator, Slot
from featwright.kinds import Floats

_two_points = partial(Operator, inputs=(Slot.NUMBER,) * 4, family="place")


def haversine(lat1: Floats, lon1: Floats, lat2: Floats, lon2: Floats) -> Floats:
    lat1, lon1, lat2, lon2 = np.radians([lat1, lon1, lat2, lon2])
    across = np.cos(lat1) * np.cos(lat2) * np.sin((lon2 - lon1) / 2) ** 2
    half_chord = np.sqrt(np.abs(np.sin((lat2 - lat1) / 2) ** 2 + across))
    # The factor keeps rounding from carrying opposite points past the domain of arcsin.
    return 12742.0176 * np.arcsin(half_chord * 0.999999999999)


def bearing(lat1: Floats, lon1: Floats, lat2: Floats, lon2: Floats) -> Floats:
    lat1, lon1, lat2, lon2 = np.radians([lat1, lon1, lat2, lon2])
    east = np.sin(lon2 - lon1) * np.cos(lat2)
    north = np.cos(lat1) * np.sin(lat2) - np.sin(lat1) * np.cos(lat2) * np.cos(lon2 - lon1)
    return np.degrees(np.arctan2(east, north))


def _route(measure: str, lat1: str, lon1: str, lat2: str, lon2: str) -> str:
    return f"{measure}_{_place(lat1, lon1)}_to_{_place(lat2, lon2)}"


def _place(lat: str, lon: str) -> str:
    """Name a point by what its coordinates' labels share, as `pickup_lat` and `pickup_lon` do."""
    if lat.removeprefix("minus_").replace("_", "").isdigit():
        return "landmark"
    return "_".join(word for word in lat.split("_") if word in lon.split("_")) or "location"


OPERATORS = (
    _two_points(
        "haversine",
        haversine,
        sql="12742.0176 * ASIN(0.999999999999 * SQRT(ABS("
        "POWER(SIN((RADIANS({2}) - RADIANS({0})) / 2), 2) + COS(RADIANS({0})) * COS(RADIANS({2}))"
        " * POWER(SIN((RADIANS({3}) - RADIANS({1})) / 2), 2))))",
        wording="the distance in km from ({0}, {1}) to ({2}, {3})",
        label=partial(_route, "km"),
        unit="kilometre",
        interpretability=0.9,
        concept="GreatCircleDistance",
    ),
    _two_points(
        "bearing",
        bearing,
        sql="DEGREES(ATAN2(SIN(RADIANS({3}) - RADIANS({1})) * COS(RADIANS({2})), "
        "COS(RADIANS({0})) * SIN(RADIANS({2})) "
        "- SIN(RADIANS({0})) * COS(RADIANS({2})) * COS(RADIANS({3}) - RADIANS({1}))))",
        wording="the direction from ({0}, {1}) to ({2}, {3}), in degrees east of north",
        label=partial(_route, "bearing"),
        unit="degree",
        interpretability=0.85,
        concept="CompassBearing",
    ),
)
