"""Count back from a time in SQL, as `Timing` and `data/calendar.py` do.

Times are plain seconds here, since no two databases agree on zones or on the ends of months.
"""

import numpy as np

from featwright.data.calendar import DAYS_TO_1970, INSTANT, MEAN_MONTH, changes_on_clock
from featwright.data.timing import Timing
from featwright.engines.sql.steps import Steps
from featwright.formulas import sql_number
from featwright.formulas.operators.dates import DAY, clock_changes
from featwright.formulas.window import Span
from featwright.kinds import Floats


class SqlCalendar:
    """Each method takes the name of a step that holds a time, and gives that of another."""

    def __init__(self, timing: Timing, steps: Steps) -> None:
        self._timing, self._steps, self._step = timing, steps, steps.step

    def before(
        self, time: str, span: Span | None, further: float = 0.0, *, in_full: bool = False
    ) -> str:
        if span is None:
            return time
        if not self._timing.follows_calendar(span):
            return self._less(time, span.length + further)
        shown = self._to_clock(time, self._timing.zone)
        if span.months:
            shown = self._months_before(shown, span.months, in_full=in_full)
        else:
            shown = self._less(shown, span.length)
        return self._less(self._from_clock(shown, self._timing.zone), further)

    def predicted_at(self, time: str) -> str:
        return self.before(time, self._timing.horizon)

    def latest_target(self, time: str) -> str:
        finished = self.before(self.predicted_at(time), self._timing.label_span, in_full=True)
        if not self._timing.past_age:
            return finished
        old = self.before(time, self._timing.past_age, in_full=True)
        return self._steps.add(f"CASE WHEN {old} < {finished} THEN {old} ELSE {finished} END")

    def midnight(self, time: str, zone: str, days_later: int = 0) -> str:
        day = self._day(self._to_clock(time, zone))
        return self._from_clock(self._step(f"({day} + {days_later}) * 86400"), zone)

    def late_if_date_only(self, time: str, zone: str) -> str:
        late = self._less(self.midnight(time, zone, 1), INSTANT)
        is_date_only = f"{time} = {self.midnight(time, zone)}"
        return self._steps.add(f"CASE WHEN {is_date_only} THEN {late} ELSE {time} END")

    def _less(self, time: str, seconds: float) -> str:
        return self._steps.add(f"{time} - ({sql_number(seconds)})") if seconds else time

    def _day(self, shown: str) -> str:
        return self._step(f"FLOOR({shown} / 86400.0)")

    def _to_clock(self, time: str, zone: str) -> str:
        if not zone:
            return time
        return self._opaque(f"{time} + {self._offset(time, *clock_changes(zone))}")

    def _from_clock(self, shown: str, zone: str) -> str:
        if not zone:
            return shown
        return self._opaque(f"{shown} - {self._offset(shown, *changes_on_clock(zone))}")

    def _months_before(self, shown: str, count: int, *, in_full: bool) -> str:
        day = self._day(shown)
        nearest = self._step(f"FLOOR(({day} + {DAYS_TO_1970}) / {MEAN_MONTH} + 0.5)")
        is_ahead = f"{self._first_day_of(nearest)} > {day}"
        month = self._step(f"CASE WHEN {is_ahead} THEN {nearest} - 1 ELSE {nearest} END")
        start, end, start_then, end_then = (
            self._first_day_of(f"({month} + {more})") for more in (0, 1, -count, 1 - count)
        )
        same, last = f"{start_then} + {day} - {start}", f"({end_then} - 1)"
        on_last = f"{shown} + ({last} - {day}) * 86400"
        beyond = f"{last} * 86400 - {INSTANT}" if in_full else on_last
        moved = self._step(
            f"CASE WHEN {day} + 1 = {end} THEN {on_last} WHEN {same} >= {last} THEN {beyond} "
            f"ELSE {shown} + ({same} - {day}) * 86400 END"
        )
        return self._opaque(moved)

    def _opaque(self, sql: str) -> str:
        """Add a step that names earlier ones so often that it must never be written out in full."""
        return self._steps.add(self._steps.dialect.opaque.format(x=sql))

    def _first_day_of(self, month: str) -> str:
        years = self._step(f"FLOOR({month} / 12.0)")
        leap_days = f"FLOOR({years} / 4.0) - FLOOR({years} / 100.0) + FLOOR({years} / 400.0)"
        in_year = f"FLOOR((153 * ({month} - 12 * {years}) + 2) / 5.0)"
        return self._step(f"365 * {years} + {leap_days} + {in_year} - {DAYS_TO_1970}")

    def _offset(self, time: str, changes: Floats, offsets: Floats) -> str:
        """Look up the offset that holds at a time. A CASE for each change is slow to plan.

        Time is cut into periods of one change at most. A text has an entry for each: the next
        change from the period's start, and the offsets before and after it.
        """
        if not len(changes):
            return f"({offsets[0]:.0f})"
        first, width = changes[0], np.diff(changes).min(initial=365 * DAY)
        coming = np.searchsorted(changes, np.arange(first, changes[-1] + 1, width))
        table = "".join(
            f"{changes[at]:+011.0f}{offsets[at]:+06.0f}{offsets[at + 1]:+06.0f}" for at in coming
        )
        period = self._step(f"FLOOR(({time} - {first:.1f}) / {width:.1f})")
        last = len(coming) - 1
        held = f"CASE WHEN {period} < 0 THEN 0 WHEN {period} > {last} THEN {last} ELSE {period} END"
        entry = self._step(f"SUBSTRING('{table}', CAST({held} AS INTEGER) * 23 + 1, 23)")
        change, before, after = (
            f"CAST(SUBSTRING({entry}, {start}, {length}) AS DOUBLE)"
            for start, length in ((1, 11), (12, 6), (18, 6))
        )
        return self._step(f"CASE WHEN {time} < {change} THEN {before} ELSE {after} END")
