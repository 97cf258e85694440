"""Operators on dates: their parts, time zones, and the time between two.

A date is held as seconds since 1970.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta
from functools import lru_cache, partial
from zoneinfo import ZoneInfo

import numpy as np

from featwright.errors import InputError
from featwright.formulas.operator import Operator, Slot, SqlInput
from featwright.formulas.tree import Call, Column, Constant, Formula
from featwright.kinds import Floats, Kind, Values

DAY = 86_400.0
_UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# The tz database vouches for its rules from 1970 on. This covers the century from then.
_CLOCK_DAYS = 36_525
_OF_THE_CALENDAR = ("DatePart", "DateFlag")

_of_date = partial(Operator, inputs=(Slot.DATE,), unit="none", interpretability=0.95, family="date")


def calendar(date: Floats, unit: str) -> Values:
    return np.floor(date / DAY).astype("datetime64[D]").astype(f"datetime64[{unit}]")


def count_from(start: Values, end: Values, unit: str) -> Floats:
    return (end - start) / np.timedelta64(1, unit)  # type: ignore[call-overload]


def year(date: Floats) -> Floats:
    return count_from(np.array("1970", "datetime64[Y]"), calendar(date, "Y"), "Y") + 1970


def month(date: Floats) -> Floats:
    return count_from(calendar(date, "Y"), calendar(date, "M"), "M") + 1


def day(date: Floats) -> Floats:
    return count_from(calendar(date, "M"), calendar(date, "D"), "D") + 1


def day_of_year(date: Floats) -> Floats:
    return count_from(calendar(date, "Y"), calendar(date, "D"), "D") + 1


def weekday(date: Floats) -> Floats:
    # 1 January 1970 was a Thursday.
    return (np.floor(date / DAY) + 3) % 7 + 1


def hour(date: Floats) -> Floats:
    return np.floor(date % DAY / 3600)


def time_of_day(date: Floats) -> Floats:
    return np.floor(date % DAY / 60) / 60


def is_weekend(date: Floats) -> Floats:
    return np.heaviside(weekday(date) - 6, 1.0)


def is_rush_hour(date: Floats) -> Floats:
    clock = hour(date)
    return (1 - is_weekend(date)) * ((abs(clock - 8) <= 1) | (abs(clock - 17) <= 1))


def date_only(date: Floats) -> Floats:
    return np.floor(date / DAY) * DAY


def days_between(start: Floats, end: Floats) -> Floats:
    return (end - start) / DAY


@lru_cache(maxsize=32)
def clock_changes(zone: str) -> tuple[Floats, Floats]:
    """Find when a zone's clocks change, and the seconds that they lead UTC between changes."""
    if fixed := re.fullmatch(r"([-+])(\d\d):(\d\d)", str(zone)):
        lead = int(fixed[2]) * 3600.0 + int(fixed[3]) * 60
        return np.empty(0), np.array([-lead if fixed[1] == "-" else lead])
    try:
        rules = ZoneInfo(str(zone))
    except (KeyError, OSError, ValueError) as error:
        raise InputError(
            f'There is no time zone {zone!r}. Give one such as "Europe/Paris" or "+01:00".'
        ) from error

    def offset(second: int) -> float:
        local = (_UNIX_EPOCH + timedelta(seconds=second)).astimezone(rules)
        return (local.utcoffset() or timedelta()).total_seconds()

    starts, offsets = [], [offset(0)]
    for end in range(86_400, _CLOCK_DAYS * 86_400, 86_400):
        if offset(end) != offsets[-1]:
            day = range(end - 86_400, end + 1)
            starts.append(day[bisect_left(day, True, key=lambda at: offset(at) != offsets[-1])])
            offsets.append(offset(end))
    return np.array(starts, np.float64), np.array(offsets)


def in_zone(date: Floats, zone: str) -> Floats:
    starts, offsets = clock_changes(zone)
    return date + offsets[np.searchsorted(starts, date, side="right")]


def _in_zone_sql(date: SqlInput, zone: SqlInput) -> str:
    """Write out the clock changes, since SQLite knows no zones and others may know older rules."""
    offset = _offset_sql(date, *clock_changes(str(zone.value)))
    return f"MAKE_TIMESTAMP(CAST(ROUND((EPOCH({date}) + {offset}) * 1e6) AS BIGINT))"


def _offset_sql(date: str, starts: Floats, offsets: Floats) -> str:
    if not len(starts):
        return f"({offsets[0]:.0f})"
    middle = len(starts) // 2
    change = _UNIX_EPOCH + timedelta(seconds=starts[middle])
    before = _offset_sql(date, starts[:middle], offsets[: middle + 1])
    after = _offset_sql(date, starts[middle + 1 :], offsets[middle + 1 :])
    return f"CASE WHEN {date} < '{change:%Y-%m-%d %H:%M:%S}' THEN {before} ELSE {after} END"


def in_local_time(formula: Formula, zones: Mapping[str, str]) -> Formula:
    """Make a formula read each date's hour, weekday and other parts in that column's zone.

    `zones` has the zone of some columns. The time between two dates needs none.

    >>> from featwright.formulas import parse
    >>> print(in_local_time(parse("hour(a) + days_between(a, b)"), {"a": "Asia/Tokyo"}))
    hour(in_zone(a, "Asia/Tokyo")) + days_between(a, b)
    """
    if not zones or not isinstance(formula, Call):
        return formula
    first, *rest = (in_local_time(arg, zones) for arg in formula.args)
    reads_calendar = formula.operator.concept in _OF_THE_CALENDAR
    if reads_calendar and isinstance(first, Column) and first.name in zones:
        first = Call(_IN_ZONE, (first, Constant(zones[first.name])))
    return Call(formula.operator, (first, *rest))


def _part(function: Callable[[Floats], Floats], sql: str, phrase: str) -> Operator:
    name = function.__name__
    wording = f"the {phrase} of {{0}}"
    return _of_date(
        name, function, sql=sql, wording=wording, label=f"{{0}}_{name}", concept="DatePart"
    )


_IN_ZONE = _of_date(
    "in_zone",
    in_zone,
    inputs=(Slot.DATE, Slot.LITERAL),
    output=Kind.DATE,
    sql=_in_zone_sql,
    wording="{0} in the time zone {1}",
    label="{0}",
    interpretability=1.0,
)
OPERATORS = (
    _part(year, "YEAR({0})", "year"),
    _part(month, "MONTH({0})", "month"),
    _part(day, "DAY({0})", "day of the month"),
    _part(day_of_year, "DAYOFYEAR({0})", "day of the year"),
    _part(weekday, "ISODOW({0})", "weekday (Monday is 1)"),
    _part(hour, "HOUR({0})", "hour"),
    _part(time_of_day, "HOUR({0}) + MINUTE({0}) / 60.0", "time of day, in hours,"),
    _of_date(
        "is_weekend",
        is_weekend,
        output=Kind.BOOLEAN,
        sql="CASE WHEN ISODOW({0}) >= 6 THEN 1 WHEN {0} IS NOT NULL THEN 0 END",
        wording="{0} is a Saturday or Sunday",
        label="{0}_is_weekend",
        concept="DateFlag",
    ),
    _of_date(
        "is_rush_hour",
        is_rush_hour,
        output=Kind.BOOLEAN,
        sql="CASE WHEN ISODOW({0}) < 6 AND HOUR({0}) IN (7, 8, 9, 16, 17, 18) THEN 1 "
        "WHEN {0} IS NOT NULL THEN 0 END",
        wording="{0} is on a weekday from 7:00 to 9:59 or 16:00 to 18:59",
        label="{0}_is_rush_hour",
        concept="DateFlag",
    ),
    _of_date(
        "date",
        date_only,
        output=Kind.DATE,
        sql="DATE_TRUNC('day', {0})",
        wording="the date of {0}",
        label="{0}",
        interpretability=1.0,
        concept="DatePart",
    ),
    _IN_ZONE,
    _of_date(
        "days_between",
        days_between,
        inputs=(Slot.DATE, Slot.DATE),
        sql="(EPOCH({1}) - EPOCH({0})) / 86400.0",
        wording="the days from {0} to {1}",
        label="days_{0}_to_{1}",
        unit="day",
        concept="TimeBetween",
    ),
)
