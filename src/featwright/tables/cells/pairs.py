"""Two coordinates in one cell."""

import re
from typing import Any

import numpy as np

PAIR_PARTS = ("first of pair", "second of pair")
_COORDINATE = r"([-+]?\d{1,3}(?:\.\d*)?(?:e-\d+)?)"
_SEXAGESIMAL = r"""(?:°\s*(?:(\d\d?(?:\.\d+)?)['\u2032]\s*(?:(\d\d?(?:\.\d+)?)["\u2033])?)?)?"""
_ANGLE = rf"{_COORDINATE}{_SEXAGESIMAL}\s*([nsew])?"
_TWO_ANGLES = re.compile(rf"(?:geo:)?[(\[]?\s*{_ANGLE}(?:\s*[,;/|]\s*|\s+){_ANGLE}\s*[)\]]?")
# WKT and GeoJSON put the longitude first.
_POINT = re.compile(rf"point\b[^\d(\[]*[(\[]\s*{_COORDINATE}[\s,]+{_COORDINATE}\s*[)\]]")
_LABELLED = [
    re.compile(rf"""\b(?:{label})['"]?\s*[:=]\s*['"]?{_COORDINATE}(?!\d)""")
    for label in ("lat|latitude", "lon|lng|long|longitude")
]
_NUMPY_SCALAR = re.compile(r"np\.\w+\(([^)]*)\)")


def parse_pair(cell: Any) -> tuple[float, float] | None:
    """The two numbers as written, but the latitude first where the cell says which that is.

    >>> parse_pair((40.5, -74)), parse_pair("POINT (-74 40.5)"), parse_pair("74°W 40°30'N")
    ((40.5, -74.0), (40.5, -74.0), (40.5, -74.0))
    """
    text = str(cell.tolist() if isinstance(cell, np.ndarray) else cell).strip().casefold()
    if len(text) > 200:
        return None
    text = _NUMPY_SCALAR.sub(r"\1", text)
    if match := _TWO_ANGLES.fullmatch(text):
        parts = match.groups("")
        first, second = _in_degrees(*parts[:4]), _in_degrees(*parts[4:])
        return (second, first) if parts[3] in ("e", "w") else (first, second)
    if match := _POINT.search(text):
        return float(match[2]), float(match[1])
    latitude, longitude = (label.search(text) for label in _LABELLED)
    return (float(latitude[1]), float(longitude[1])) if latitude and longitude else None


def _in_degrees(degrees: str, minutes: str, seconds: str, side: str) -> float:
    size = abs(float(degrees)) + float(minutes or 0) / 60 + float(seconds or 0) / 3600
    return -size if degrees[0] == "-" or side in ("s", "w") else size
