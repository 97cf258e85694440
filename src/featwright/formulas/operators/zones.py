"""Moments as the clocks of one time zone show them."""

import re
from bisect import bisect_left
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np

from featwright.errors import InputError
from featwright.formulas.sql import SqlInput
from featwright.kinds import Floats

_UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# The tz database vouches for its rules from 1970 on. This covers the century from then.
_CLOCK_DAYS = 36_525


def in_zone(date: Floats, zone: str) -> Floats:
    starts, offsets = clock_changes(zone)
    return date + offsets[np.searchsorted(starts, date, side="right")]


@lru_cache(maxsize=32)
def clock_changes(zone: str) -> tuple[Floats, Floats]:
    """When the zone's clocks change, and the seconds that they lead UTC before and after each."""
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


def in_zone_sql(date: SqlInput, zone: SqlInput) -> str:
    """The changes are written out, since SQLite knows no zones and others may know older rules."""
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
