"""Guess the time zone of a column of dates, from its type or from the offsets in its cells."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

import pandas as pd

from featwright.data.cells.dates import (
    clock_and_offset,
)
from featwright.data.cells.reading import (
    Reading,
    distinct,
    spell,
)
from featwright.data.form_guessing import is_plausible_date

# Stands for the zone of a column whose offsets no one zone has.
SEVERAL = "several"
_GLANCE, _SAMPLE = 50, 2000
# Many zones share their clocks, so these are tried before the others.
_POPULOUS = (
    *("America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles"),
    *("Europe/London", "Europe/Berlin", "Europe/Athens", "Australia/Sydney", "Pacific/Auckland"),
)


def zone_of(column: pd.Series, reading: Reading) -> str:
    """Find the column's zone: "Asia/Tokyo", "+09:00", or nothing for UTC and for no zone."""
    if column.dtype.kind == "M":
        zone = getattr(next(iter(column.dropna().iloc[:1]), None), "tzinfo", None)
        name = _name_of(zone) if zone else ""
        if name is not None:
            return unless_utc(name)
    cells = distinct(column.iloc[:: max(len(column) // _SAMPLE, 1)])[1]
    if not any(_offsets(cells[:_GLANCE], reading)):
        return ""
    offsets = list(_offsets(cells, reading))
    different = {offset for _, offset in offsets}
    if len(different) == 1:
        return _spelt(different.pop())
    names = (*_POPULOUS, *sorted(available_timezones()))
    return next((name for name in names if _has_offsets(ZoneInfo(name), offsets)), SEVERAL)


def unless_utc(name: str) -> str:
    """Give a zone's name, or nothing where it means UTC."""
    return "" if name.removeprefix("Etc/") in ("UTC", "GMT", "+00:00") else name


def _name_of(zone: tzinfo) -> str | None:
    """Find a zone's name, which zoneinfo calls its key and pytz its zone."""
    return getattr(zone, "key", None) or getattr(zone, "zone", None)


def _offsets(cells: Sequence[Any], reading: Reading) -> Iterator[tuple[float, float]]:
    """The moment and the offset of each cell that states one."""
    for cell in cells:
        found = clock_and_offset(spell(cell), reading.dayfirst, reading.notation == "year first")
        if found and found[1] is not None and is_plausible_date(found[0]):
            yield found[0] - found[1], found[1]


def _has_offsets(zone: ZoneInfo, offsets: list[tuple[float, float]]) -> bool:
    start = datetime(1970, 1, 1, tzinfo=UTC)
    return all(
        (start + timedelta(seconds=moment)).astimezone(zone).utcoffset() == timedelta(0, offset)
        for moment, offset in offsets
    )


def _spelt(offset: float) -> str:
    hours, minutes = divmod(round(abs(offset) / 60), 60)
    return unless_utc(f"{'-' if offset < 0 else '+'}{hours:02}:{minutes:02}")
