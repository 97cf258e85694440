"""Parse numbers as people write them, and the rarer notations: places, limits, bytes and lists."""

import json
import re
import unicodedata
from typing import Any, TypeVar

import numpy as np

from featwright.data.cells.dates import UNIX_SCALES
from featwright.kinds import Floats

_MINUS = "-−–"
_CURRENCY = r"(?:[A-Z]{1,2})?\$|[€£¥₹₽₩₺]|(?:USD|EUR|GBP|CHF|JPY|INR|CAD|AUD|Rs\.?)(?=\s)"
# Any word may follow a space. With no space only a known unit may: 300xx and 4WD are labels.
_JOINED_UNIT = (
    r"[%‰$€£¥₹₽₩₺+]|°[CF]?|[kmµ]?g|[kcm]?m[²³]?|lbs?|oz|ft|m[lL]|[kM]?Wh|kW|[kMG]?Hz|[KkMGT]B|"
    r"cc|CC|b?hp|mph|km/h|kmpl|rpm|Nm|mAh|ms|mins?|hrs?|sqft|kgs|mi|yd|gal|psi|[hkM]Pa|kcal"
)
_SPACED_UNIT = r"(?:[^\W\d_]|[%‰$€£¥₹₽₩₺°])(?:[^\W\d_]|[/.²³^]|(?<=m)[23]){0,11}"
_SPACERS = " '’\u00a0\u202f\u2009"


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands}{_SPACERS}]\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}"
    return re.compile(
        rf"(?P<sign>[+{re.escape(_MINUS)}])?(?:(?P<currency>{_CURRENCY})\s*(?P<late_sign>[-−])?)?"
        rf"(?P<digits>(?:{grouped}|\d+)(?:[{decimal}]\d*)?|[{decimal}]\d+)"
        rf"(?P<exponent>[eE][-+]?\d+)?(?P<end_sign>-)?"
        rf"(?:(?P<joined>{_JOINED_UNIT})|\s+(?P<spaced>{_SPACED_UNIT}))?"
    )


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
# Digits and at most a decimal mark: no leading zero, and few enough digits to be held exactly.
PLAIN = {mark: re.compile(rf"-?(?:0|[1-9]\d{{0,14}})(?:[{mark}]\d+)?") for mark in ".,"}
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_TO_PLAIN = {
    ".": str.maketrans("", "", "," + _SPACERS),
    ",": str.maketrans(",", ".", "." + _SPACERS),
}


def parse_number(text: str, decimal: str = ".") -> tuple[float, str] | None:
    """The value and the unit of a trimmed cell, or None where it is no number.

    >>> parse_number("$1,250.50"), parse_number("1.250,5 kg", ","), parse_number("(12)")
    ((1250.5, '$'), (1250.5, 'kg'), (-12.0, ''))
    >>> parse_number("10+ years") is None
    True
    """
    if decimal == "." and "_" not in text:
        try:
            return float(text), ""
        except ValueError:
            pass
    if not text.isascii():
        text = text.translate(_FULL_WIDTH)
    bracketed = text.startswith(("(", "$(")) and text.endswith(")")
    match = _PATTERNS[decimal].fullmatch(text.replace("(", "", 1)[:-1] if bracketed else text)
    if match is None:
        return None
    sign, currency, late_sign, digits, exponent, end_sign, joined, spaced = match.groups("")
    plain = digits.translate(_TO_PLAIN[decimal])
    if plain.count(".") > 1 or (currency and (joined or spaced)):
        return None
    value = float(plain + exponent)
    negative = bracketed or late_sign or end_sign or sign not in ("", "+")
    return -value if negative else value, currency or joined or spaced


def could_be_number(text: str) -> bool:
    """Whether a trimmed cell is a number with either decimal mark."""
    return any(parse_number(text, mark) for mark in ".,")


def bare_floats(cells: list[Any]) -> list[float] | None:
    """What `parse_number` gives with a decimal point, but quickly; None unless all are so plain."""
    try:
        return None if "_" in "".join(cells) else list(map(float, cells))
    except (TypeError, ValueError):
        return None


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
YEAR_MONTH, YEAR_MONTH_DAY = "year and month", "year, month and day"
NOTATIONS = (
    *(*DURATIONS, "limit", "bytes", "float32", *PAIR_PARTS),
    *(*LOOSE_DATES, *UNIX_SCALES, "interval", "list", "date", YEAR_MONTH, YEAR_MONTH_DAY),
)
LIMIT_SIGNS = "<>=≤≥ "
WHOLE_EDGES = ((".0,", ","), (".0]", "]"), (".0)", ")"))
# Multiplying by this and subtracting leaves the 24 leading bits of a float (Veltkamp's split).
FLOAT32_SPLIT = 2.0**29 + 1
_WORD_GAP = re.compile(r"(?<=[^\W\d_])[\s_-]+(?=[^\W_])|(?<=\d)[\s_-]+(?=[^\W\d_])")
_LEADING_ZEROS = re.compile(r"(?<![\d.,])0+(?=\d)")
_UNDETECTED = re.compile(r"<\s*(?:lod|loq|lloq|m?dl)|bdl|not detected", re.IGNORECASE)
_ESCAPE = r"""\\(?:[\\'"nrt]|x[0-9a-f]{2}|u[0-9a-f]{4})"""
_PRINTED_ITEM = (
    rf"""'(?:[^'\\]|{_ESCAPE})*'|"(?:[^"\\]|{_ESCAPE})*"|None|nan"""
    r"|-?[0-9]{1,20}(?:\.[0-9]*)?(?:e[-+][0-9]+)?"
)
_PRINTED_ARRAY = re.compile(rf"\[\s*(?:{_PRINTED_ITEM})(?:\s+(?:{_PRINTED_ITEM}))*\s*\]")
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


def printed_array(cell: Any) -> list[Any]:
    """The items of an array as NumPy prints it, with no commas; none for any other cell.

    >>> printed_array("['red' 'sky blue']"), printed_array("[1.  2.5]"), printed_array("[1, 2]")
    (['red', 'sky blue'], [1.0, 2.5], [])
    """
    if not (isinstance(cell, str) and _PRINTED_ARRAY.fullmatch(cell)):
        return []
    return [_printed_item(item) for item in re.findall(_PRINTED_ITEM, cell)]


def _printed_item(item: str) -> Any:
    if item[0] in "'\"":
        return item[1:-1].encode("latin-1", "backslashreplace").decode("unicode_escape")
    if item == "None":
        return None
    return int(item) if item.lstrip("-").isdigit() else float(item)


def as_list(cell: Any) -> Any:
    """A Python list, whether the cell holds or prints one as NumPy, Arrow or JSON does."""
    if isinstance(cell, str) and cell.startswith('["'):
        try:
            return json.loads(cell)
        except (ValueError, RecursionError):
            return cell
    if items := printed_array(cell):
        return items
    if isinstance(cell, set | frozenset):
        return sorted(cell, key=str)
    if isinstance(cell, np.ndarray):
        return cell.tolist()
    return list(cell) if isinstance(cell, tuple) else cell


def tidy(text: str) -> str:
    """The same text whether accents were saved apart, as macOS does, or spaces as no-break."""
    return text if text.isascii() else unicodedata.normalize("NFC", text).replace("\xa0", " ")


def loosened(text: str) -> str:
    """The same for texts that differ only in case, in what parts their words, or in padding.

    >>> loosened("Part Paid") == loosened("part_paid"), loosened("C-007") == loosened("c7")
    (True, True)
    >>> loosened("A-") == loosened("A"), loosened("1-23") == loosened("12-3")
    (False, False)
    """
    return _LEADING_ZEROS.sub("", _WORD_GAP.sub("", text.casefold()))


def with_whole_edges(text: str) -> str:
    """Spell (5.0, 10.0] as (5, 10]. pandas gives the first in a column that has a blank."""
    for long, short in WHOLE_EDGES:
        text = text.replace(long, short)
    return text


def to_float32(values: _Numbers) -> _Numbers:
    """Rounded by plain arithmetic, which a database with no 32-bit floats can repeat."""
    scaled = values * FLOAT32_SPLIT
    return scaled - (scaled - values)
