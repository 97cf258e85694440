"""Numbers as people write them: 1,250.5 or 1.250,5, with a currency, a percent sign or a unit."""

import re
from typing import Any

_MINUS = "-−–"
_CURRENCY = r"(?:[A-Z]{1,2})?\$|[€£¥₹₽₩₺]|(?:USD|EUR|GBP|CHF|JPY|INR|CAD|AUD|Rs\.?)(?=\s)"
# Any word may follow a space. With no space only a known unit may: 300xx and 4WD are labels.
_JOINED_UNIT = (
    r"[%‰$€£¥₹₽₩₺+]|°[CF]?|[kmµ]?g|[kcm]?m[²³]?|lbs?|oz|ft|m[lL]|[kM]?Wh|kW|[kMG]?Hz|[KkMGT]B|"
    r"cc|CC|b?hp|mph|km/h|kmpl|rpm|Nm|mAh|ms|min|hrs?|sqft"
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


def bare_floats(cells: list[Any]) -> list[float] | None:
    """What `parse_number` gives with a decimal point, but quickly; None unless all are so plain."""
    try:
        return None if "_" in "".join(cells) else list(map(float, cells))
    except (TypeError, ValueError):
        return None


def unit_key(unit: str) -> str:
    """The same for two spellings of one unit, such as "Month" and "months"."""
    return unit if len(unit) < 3 else unit.casefold().removesuffix("s")
