"""Days and months on the clocks of a time zone. A time is seconds since 1970, and "" is UTC.

`engines/sql/calendar.py` does the same sums in SQL.
"""

import numpy as np

from featwright.formulas.operators.dates import DAY, clock_changes, in_zone
from featwright.kinds import Floats

# The least that two times can differ by.
INSTANT = 1e-6
# Months are counted from March of the year 0, which puts a leap day at the end of its year.
DAYS_TO_1970, MEAN_MONTH = 719_468, 365.2425 / 12


def to_clock(times: Floats, zone: str) -> Floats:
    """What the zone's clocks show at these times."""
    return in_zone(times, zone) if zone else times


def from_clock(shown: Floats, zone: str) -> Floats:
    """When the zone's clocks show this."""
    if not zone:
        return shown
    changes, offsets = changes_on_clock(zone)
    return shown - offsets[np.searchsorted(changes, shown, side="right")]


def changes_on_clock(zone: str) -> tuple[Floats, Floats]:
    """`clock_changes` as the clocks show them. A skipped or repeated hour has the old offset."""
    starts, offsets = clock_changes(zone)
    return starts + np.maximum(offsets[:-1], offsets[1:]), offsets


def midnight(times: Floats, zone: str, days_later: int = 0) -> Floats:
    """When each time's day begins, or a later day."""
    return from_clock((np.floor(to_clock(times, zone) / DAY) + days_later) * DAY, zone)


def late_if_date_only(times: Floats, zone: str) -> Floats:
    """Move each midnight to the last instant of its day."""
    return np.where(times == midnight(times, zone), midnight(times, zone, 1) - INSTANT, times)


def months_before(shown: Floats, count: float, *, in_full: bool) -> Floats:
    """The same day and hour of an earlier month. The last day of a month goes with the last day.

    Args:
        in_full: Reach the last day of a month only from the last day of another.
    """
    day = np.floor(shown / DAY)
    nearest = np.floor((day + DAYS_TO_1970) / MEAN_MONTH + 0.5)
    month = nearest - (first_day_of(nearest) > day)
    same = first_day_of(month - count) + day - first_day_of(month)
    last = first_day_of(month - count + 1) - 1
    is_last = day + 1 == first_day_of(month + 1)
    moved = shown + (np.where(is_last | (same >= last), last, same) - day) * DAY
    return np.where(~is_last & (same >= last), last * DAY - INSTANT, moved) if in_full else moved


def first_day_of(month: Floats) -> Floats:
    """In days since 1970."""
    years, months = np.divmod(month, 12)
    leap_days = years // 4 - years // 100 + years // 400
    return 365 * years + leap_days + (153 * months + 2) // 5 - DAYS_TO_1970
