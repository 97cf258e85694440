"""Dates in their usual spellings, as seconds since 1970 in UTC. A time with no zone is UTC."""

import re
from datetime import UTC, datetime, timedelta
from functools import lru_cache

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
    )
]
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
