"""Two coordinates in one cell."""

import json
import re
import unicodedata
from typing import Any, TypeVar

import numpy as np

from featwright.data.cells.dates import UNIX_SCALES
from featwright.kinds import Floats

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


_Numbers = TypeVar("_Numbers", float, Floats)

DURATIONS = ("duration", "duration in minutes")
LOOSE_DATES = ("loose date", "year first")
NOTATIONS = (
    *(*DURATIONS, "limit", "bytes", "float32", *PAIR_PARTS),
    *(*LOOSE_DATES, *UNIX_SCALES, "interval", "list", "date"),
)
LIMIT_SIGNS = "<>=≤≥ "
WHOLE_EDGES = ((".0,", ","), (".0]", "]"), (".0)", ")"))
# Multiplying by this and subtracting leaves the 24 leading bits of a float (Veltkamp's split).
FLOAT32_SPLIT = 2.0**29 + 1
_UNDETECTED = re.compile(r"<\s*(?:lod|loq|lloq|m?dl)|bdl|not detected", re.IGNORECASE)
_PRINTED_BYTES = re.compile(r"b'([^'\\]*)'|bytearray\(b'([^'\\]*)'\)")


def without_limit_sign(text: str) -> str:
    """A result that lay beyond what could be measured, as that limit.

    >>> without_limit_sign("< 0.5"), without_limit_sign("<LOD")
    ('0.5', '0')
    """
    return "0" if _UNDETECTED.fullmatch(text) else text.lstrip(LIMIT_SIGNS)


def decoded(cell: Any) -> Any:
    """Bytes as their text, also where a program printed them as b'1.5'."""
    if isinstance(cell, bytes | bytearray):
        return cell.decode(errors="replace")
    printed = isinstance(cell, str) and _PRINTED_BYTES.fullmatch(cell)
    return "".join(printed.groups("")) if printed else cell


def as_list(cell: Any) -> Any:
    """Python, NumPy, Arrow and JSON each hold a list in their own way, and print it so."""
    if isinstance(cell, str) and cell.startswith('["'):
        try:
            return json.loads(cell)
        except (ValueError, RecursionError):
            return cell
    if isinstance(cell, set | frozenset):
        return sorted(cell, key=str)
    if isinstance(cell, np.ndarray):
        return cell.tolist()
    return list(cell) if isinstance(cell, tuple) else cell


def tidy(text: str) -> str:
    """The same text whether accents were saved apart, as macOS does, or spaces as no-break."""
    return text if text.isascii() else unicodedata.normalize("NFC", text).replace("\xa0", " ")


def with_whole_edges(text: str) -> str:
    """pandas spells (5, 10] as (5.0, 10.0] in a column that has a blank."""
    for long, short in WHOLE_EDGES:
        text = text.replace(long, short)
    return text


def to_float32(values: _Numbers) -> _Numbers:
    """Rounded by plain arithmetic, which a database with no 32-bit floats can repeat."""
    scaled = values * FLOAT32_SPLIT
    return scaled - (scaled - values)
