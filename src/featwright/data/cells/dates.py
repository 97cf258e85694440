"""Parse dates, as seconds since 1970, and durations, as seconds. A time with no zone is UTC."""

import re
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

_EPOCH = datetime(1970, 1, 1)
_EPOCH_UTC = _EPOCH.replace(tzinfo=UTC)
_SERIAL_OF_EPOCH = 25569
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), start=1)
    for length in (3, 4, None)
}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+)?"
_MONTH, _DAY = r"(?P<month>[a-z]{3,9})\.?", r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR, _GAP = r"(?P<year>\d{4}|\d\d)", r"[-/.,\s]*"
_SPELLINGS = [
    re.compile(_WEEKDAY + spelling)
    for spelling in (
        r"(?P<year>\d{4})(?P<gap>[-/.])(?P<month>\d\d?)(?P=gap)(?P<day>\d\d?)",
        r"(?P<first>\d\d?)(?P<gap>[-/.])(?P<second>\d\d?)(?P=gap)" + _YEAR,
        r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",
        r"(?P<year>\d{4})[-/](?P<month>\d\d)",
        r"(?P<month>\d\d?)/(?P<year>\d{4})",
        _DAY + _GAP + _MONTH + _GAP + _YEAR,
        _MONTH + _GAP + _DAY + r"[-/.,\s]+" + _YEAR,
        _MONTH + _GAP + r"(?P<year>\d{4})",
        r"(?P<year>\d{4})[-/\s]" + _MONTH + r"[-/\s]" + _DAY,
        r"(?P<year>\d{4})[年년] ?(?P<month>\d\d?)[月월] ?(?P<day>\d\d?)[日일]",
    )
]
# Many languages write each part of a date as an ordinal: 2019. 04. 19. or 19. 4. 2019.
_ORDINAL_DOT = re.compile(r"(?<=\d)\.\s(?=\d)")
_TIME = re.compile(
    r"(?:t|,?\s+(?:at\s+)?)(\d\d?):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?\s*(?:([ap])\.?m\.?)?"
    r"\s*(?:z|utc|gmt)?(?:([-+])(\d\d):?(\d\d)?)?$"
)


def to_seconds(moment: datetime) -> float:
    return (moment - (_EPOCH_UTC if moment.tzinfo else _EPOCH)).total_seconds()


def parse_date(text: str, dayfirst: bool | None = None) -> float | None:
    """The moment that a trimmed cell names, or None where it is no date.

    With no order given, 01.02.2024 has the day first and 01/02/2024 the month.

    >>> parse_date("January 2, 1970"), parse_date("02/01/1970 1:00 AM", dayfirst=True)
    (86400.0, 90000.0)
    """
    if len(text) == 10 or text[10:11] in ("T", " ") or text[8:9] == "T":
        try:
            return to_seconds(datetime.fromisoformat(text))
        except ValueError:
            pass
    if len(text) > 64:
        return None
    text = text.casefold()
    time = _TIME.search(text)
    day = _parse_day(text[: time.start()] if time else text, dayfirst)
    if day is None or time is None:
        return None if day is None else to_seconds(day)
    since_midnight = _parse_time(*time.groups(""))
    return None if since_midnight is None else (day - _EPOCH + since_midnight).total_seconds()


def could_be_date(text: str) -> bool:
    """Whether a trimmed cell is a date in either order of day and month."""
    return any(parse_date(text, dayfirst) is not None for dayfirst in (False, True))


def parse_serial_date(text: str) -> float | None:
    """A spreadsheet's count of days. Only for a column that is known to hold dates.

    >>> parse_serial_date("25570.5")
    129600.0
    """
    if re.fullmatch(r"[1-7]\d{4}(\.\d+)?", text):
        return float(round((float(text) - _SERIAL_OF_EPOCH) * 86400))
    return None


@lru_cache(maxsize=4096)
def _parse_day(text: str, dayfirst: bool | None) -> datetime | None:
    text = _ORDINAL_DOT.sub(".", text).removesuffix(".")
    match = next(filter(None, (spelling.fullmatch(text) for spelling in _SPELLINGS)), None)
    if match is None:
        return None
    parts = match.groupdict()
    if "first" in parts:
        swap = parts["gap"] == "." if dayfirst is None else dayfirst
        parts["month"], parts["day"] = match.group(
            *(("second", "first") if swap else ("first", "second"))
        )
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year += 1900 if year >= 69 else 2000
    try:
        month = _MONTHS.get(parts["month"]) or int(parts["month"])
        return datetime(year, month, int(parts.get("day", 1)))
    except ValueError:
        return None


def _parse_time(
    hour: str, minute: str, second: str, half: str, sign: str, zone_hour: str, zone_minute: str
) -> timedelta | None:
    if int(hour) > (12 if half else 24):
        return None
    hours = int(hour) % 12 + 12 * (half == "p") if half else int(hour)
    zone = timedelta(hours=int(zone_hour or 0), minutes=int(zone_minute or 0))
    local = timedelta(
        hours=hours, minutes=int(minute), seconds=float(second.replace(",", ".") or 0)
    )
    return local + zone if sign == "-" else local - zone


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
    """Like `parse_date`, but the time may stand anywhere, and the zone may be named.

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
        clock = _EPOCH_UTC + timedelta(seconds=shown)
    except (KeyError, OSError, OverflowError, ValueError):
        return None
    return (clock.replace(tzinfo=zone).utcoffset() or timedelta()).total_seconds()


_SECONDS_IN = {
    name: seconds
    for names, seconds in (
        ("w wk wks week weeks", 604_800.0),
        ("d day days", 86_400.0),
        ("h hr hrs hour hours", 3600.0),
        ("m min mins minute minutes", 60.0),
        ("s sec secs second seconds", 1.0),
        ("ms millisecond milliseconds", 0.001),
    )
    for name in names.split()
}
_AMOUNT = r"\d{1,12}(?:[.,]\d+)?"
_AMOUNT_WITH_UNIT = re.compile(rf"({_AMOUNT}) ?([a-z]+)")
_IN_WORDS = re.compile(rf"-?(?:{_AMOUNT} ?[a-z]+\.?(?:,? and |,? )?)+")
_IN_ISO = re.compile(
    rf"-?p(?:0y)?(?:0m)?(?=.)((?:{_AMOUNT}[wd]){{0,2}})(?:t((?:{_AMOUNT}[hms])+))?"
)
_WITH_COLONS = re.compile(
    r"(?:(?P<days>-?\d{1,9})(?: days?,? |d |\.(?=\d\d:\d\d:)))?(?P<sign>[-+])?"
    r"(?P<first>\d{1,6})[:h](?P<second>[0-5]\d)(?::(?P<third>[0-5]\d))?(?P<fraction>[.,]\d+)?"
    r"(?:z| utc|[-+]\d\d(?::\d\d)?(?<=.{11}))?"
)
_OF_TWELVE_HOURS = re.compile(r"(1[0-2]|0?\d)(?:[:.]([0-5]\d)(?::([0-5]\d))?)? ?([ap])\.?m\.?")


def parse_duration(text: str, short_in_minutes: bool = False) -> float | None:
    """The seconds in a trimmed cell, or None where it is no duration and no time of day.

    2:30 is two and a half hours, or with `short_in_minutes`, as many minutes.

    >>> [parse_duration(text) for text in ("1 days 00:00:05", "2:30 AM", "PT1M", "1h 30m", "7")]
    [86405.0, 9000.0, 60.0, 5400.0, None]
    """
    if len(text) > 64:
        return None
    text = " ".join(text.casefold().split())
    if match := _WITH_COLONS.fullmatch(text):
        return _with_colons(match, short_in_minutes and ":" in text)
    if match := _OF_TWELVE_HOURS.fullmatch(text):
        hours, minutes, seconds, half = match.groups("0")
        return (int(hours) % 12 + 12 * (half == "p")) * 3600.0 + int(minutes) * 60 + int(seconds)
    match = _IN_ISO.fullmatch(text)
    if not match and not _IN_WORDS.fullmatch(text):
        return None
    parts = _AMOUNT_WITH_UNIT.findall(" ".join(match.groups("")) if match else text)
    if any(unit not in _SECONDS_IN for _, unit in parts):
        return None
    total = sum(float(amount.replace(",", ".")) * _SECONDS_IN[unit] for amount, unit in parts)
    return round(-total if text[0] == "-" else total, 6) + 0.0


def _with_colons(match: re.Match[str], short_in_minutes: bool) -> float:
    days, sign, first, second, third, fraction = match.groups("")
    seconds = int(first) * 60 + int(second)
    if third or days or not (short_in_minutes or fraction):
        seconds = seconds * 60 + int(third or 0)
    clock = seconds + float(fraction.replace(",", ".") or 0)
    return round(int(days or 0) * 86_400.0 + (-clock if sign == "-" else clock), 6)
