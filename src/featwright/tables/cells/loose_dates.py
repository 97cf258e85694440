"""Dates with a zone's name, with their parts in an unusual order, or as Unix times."""

import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from featwright.tables.cells.dates import parse_date

UNIX_SCALES = {"unix s": 1.0, "unix ms": 1e3, "unix us": 1e6, "unix ns": 1e9}
# A Unix time beyond these seconds is thousands of years off, and so in another unit.
UNIX_LIMIT = 6e10
# Where an abbreviation has several meanings, as CST and IST do, this is the commonest.
_ABBREVIATIONS = """
    Z UT UTC GMT WET 0, BST CET MEZ WAT WEST 1, CAT CEST EET MESZ SAST 2, EAT EEST MSK 3, PKT 5,
    IST 5.5, ICT WIB 7, AWST HKT PHT SGT 8, JST KST 9, ACST 9.5, AEST 10, ACDT 10.5, AEDT 11,
    NZST 12, NZDT 13, NDT -2.5, ADT ART BRT -3, NST -3.5, AST EDT -4, CDT EST -5, CST MDT -6,
    MST PDT -7, AKDT PST -8, AKST -9, HST -10
"""
_ZONE_HOURS = {
    name: float(hours)
    for *names, hours in map(str.split, _ABBREVIATIONS.split(","))
    for name in names
}
_ZONE_REGIONS = {"ET": "US/Eastern", "CT": "US/Central", "MT": "US/Mountain", "PT": "US/Pacific"}
_CLOCK_ANYWHERE = re.compile(
    r"(?:(?<=\d)T|(?<=\d{4}):|(?<![\d:+]))(?P<clock>\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?![\d:])"
    r"(?:\s*(?i:[ap]\.?m\b\.?))?)\s*(?:(?:UTC|GMT)?(?P<offset>[-+]\d\d?(?::?\d\d)?)(?![-/.\d]))?"
)
_ZONE_BY_NAME = re.compile(
    r"[\[(]?(?<![A-Za-z])(?:(?P<region>[A-Z][A-Za-z]+(?:/[A-Z][A-Za-z_-]+){1,2})"
    rf"|(?P<short>{'|'.join([*_ZONE_HOURS, *_ZONE_REGIONS])})|[A-Z][A-Za-z ]+ Time)\b[\])]?"
)
_JOINING_WORDS = re.compile(r"^(?:[\s,|@-]|on\b|at\b)+|(?:[\s,|@-]|\bon|\bat)+$")
_SHORT_YEAR_FIRST = re.compile(r"(\d\d)([-/.])(\d\d?)\2(\d\d?)")


def parse_loose_date(
    text: str, dayfirst: bool | None = None, yearfirst: bool = False
) -> float | None:
    """The moment that a trimmed cell names, or None where it is no date.

    >>> parse_loose_date("19:00 EST, 1 Jan 1970"), parse_loose_date("70-01-03", yearfirst=True)
    (86400.0, 172800.0)
    """
    found = clock_and_offset(text, dayfirst, yearfirst)
    return None if found is None else round(found[0] - (found[1] or 0.0), 6)


def clock_and_offset(
    text: str, dayfirst: bool | None = None, yearfirst: bool = False
) -> tuple[float, float | None] | None:
    """What the cell's own clock shows, and the seconds by which that leads UTC, if it says."""
    if len(text) > 100:
        return None
    zone = _ZONE_BY_NAME.search(text)
    rest = _ZONE_BY_NAME.sub(" ", re.sub(r"(?:UTC|GMT)(?=[-+]\d)", "", text))
    time = _CLOCK_ANYWHERE.search(rest)
    day = f"{rest[: time.start()]} {rest[time.end() :]}" if time else rest
    day = _JOINING_WORDS.sub("", " ".join(day.split()))
    if yearfirst and (short := _SHORT_YEAR_FIRST.fullmatch(day)):
        day = f"{19 if int(short[1]) >= 69 else 20}{day}"
    shown = parse_date(f"{day} {time['clock']}" if time else day, dayfirst)
    if shown is None:
        return None
    if time and time["offset"]:
        return shown, _written_offset(time["offset"])
    if not zone:
        return shown, None
    offset = _named_offset(zone["region"] or zone["short"] or "", shown)
    return None if offset is None else (shown, offset)


def _written_offset(text: str) -> float:
    digits = text[1:].replace(":", "")
    hours, minutes = (digits[:-2], digits[-2:]) if len(digits) > 2 else (digits, "0")
    return (int(hours) * 3600.0 + int(minutes) * 60) * (-1 if text[0] == "-" else 1)


def _named_offset(name: str, shown: float) -> float | None:
    if name in _ZONE_HOURS:
        return _ZONE_HOURS[name] * 3600.0
    try:
        zone = ZoneInfo(_ZONE_REGIONS.get(name, name))
        clock = datetime.fromtimestamp(0, UTC) + timedelta(seconds=shown)
    except (KeyError, OSError, OverflowError, ValueError):
        return None
    return (clock.replace(tzinfo=zone).utcoffset() or timedelta()).total_seconds()
